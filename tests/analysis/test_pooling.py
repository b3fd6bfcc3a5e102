"""Operations that are shorter than a sample. The truth is each one's power times its time."""

import json
import re

import numpy as np
import pytest

from tests.analysis.trains import Operation, train
from tests.logs.importing import Importer

AES, SHA = Operation("aes", 0.005, 4.0), Operation("sha", 0.012, 1.0)


def made(operations=(AES, SHA), **keys):
    return train(operations, np.random.default_rng(5), **keys)


def assert_right(figure, truth, within=0.03):
    assert figure.mean == pytest.approx(truth, rel=within)
    assert abs(figure.mean - truth) <= figure.ci95 < within * truth


def console(marks, ending=lambda name: ""):
    return "".join(f"[{time:.6f}] @labd {what} {name}{ending(name) * (what == 'stop')}\n" for time, what, name in marks)


def imported(folder, work, **files):
    return Importer(folder).run(work.log(), "--idle=0:7", "--kind=mean", "--offset=0", **files)


@pytest.mark.parametrize(
    "keys",
    [{}, {"lag_s": 0.27}, {"late_s": 0.0005}, {"width": 3}, {"gap": (0, 0.004)}, {"gap": (0, 0.004), "gap_w": 3}],
    ids=str,
)
def test_two_kinds_mixed_at_random(keys):
    rows = made(**keys).on_a_bench()
    assert_right(rows["aes"].energy_per_op_j, 0.020)
    assert_right(rows["sha"].energy_per_op_j, 0.012)
    assert [(row.rule, row.flags) for row in rows.values()] == [("pooled", [])] * 2


@pytest.mark.parametrize("late_s", [0, 0.003])
def test_a_fixed_rotation_gives_the_total_and_no_split(late_s):
    work = made(order="fixed", late_s=late_s)
    rows = work.on_a_bench()
    assert_right(rows["aes+sha"].net_energy_j, work.joules.sum(), 0.01)
    assert_right(rows["aes+sha"].energy_per_op_j, 0.032, 0.01)
    for name in ("aes", "sha"):
        assert (rows[name].energy_per_op_j.mean, rows[name].flags) == (None, ["not-separable"])
        assert '"aes+sha" has their total' in rows[name].advice["not-separable"]


@pytest.mark.parametrize("gap_w", [0, 4])
def test_a_fixed_gap_may_be_idle_or_busy_so_the_interval_reaches_both(gap_w):
    row = made([AES], gap=(0.005, 0.005), gap_w=gap_w).on_a_bench()["aes"]
    assert abs(row.energy_per_op_j.mean - 0.020) <= row.energy_per_op_j.ci95
    assert row.flags == ["busy-edges"]


def test_markers_that_a_pipe_held_back_give_no_figure_in_silence():
    work = made([AES])
    row = work.on_a_bench([(np.ceil(time * 2) / 2, what, name) for time, what, name in work.marks()])["aes"]
    assert abs(row.energy_per_op_j.mean - 0.020) <= row.energy_per_op_j.ci95
    assert "late-markers" in row.flags


def test_a_span_around_the_loop_keeps_its_own_figure_and_the_calls_add_up_to_it():
    work = made()
    rows = work.on_a_bench([(work.starts[0], "start", "all"), *work.marks(), (work.stops[-1], "stop", "all")])
    assert rows["all"].rule != "pooled"
    assert [rows[name].calls.mean for name in ("all", "aes")] == [1, work.names.count("aes")]
    assert_right(rows["aes"].total_net_energy_j, 0.020 * work.names.count("aes"))
    totals = sum(rows[name].total_net_energy_j.mean for name in ("aes", "sha"))
    assert totals == pytest.approx(rows["all"].net_energy_j.mean, rel=0.005)
    assert not any(row.flags for row in rows.values())


def test_a_step_within_each_call_is_not_told_from_the_call():
    work = made()
    marks = []
    for time, what, name in work.marks():
        marks.append((time, what, name))
        if (what, name) == ("start", "sha"):
            marks += [(time + 0.001, "start", "pad"), (time + 0.004, "stop", "pad")]
    rows = work.on_a_bench(marks)
    assert_right(rows["sha"].energy_per_op_j, 0.012)
    assert rows["pad"].net_energy_j.mean is None
    assert '"sha" has their total' in rows["pad"].advice["not-separable"]


def test_a_step_that_follows_each_of_two_kinds_leaves_none_of_the_three_a_figure():
    work = made()
    marks = []
    for time, what, name in work.marks():
        steps = [(time - 0.002, "stop", name), (time - 0.002, "start", "log"), (time, "stop", "log")]
        marks += steps if what == "stop" else [(time, what, name)]
    rows = work.on_a_bench(marks)
    assert [rows[name].net_energy_j.mean for name in ("aes", "sha", "log")] == [None] * 3
    assert_right(next(row for name, row in rows.items() if "+" in name).net_energy_j, work.joules.sum(), 0.01)


def test_calls_that_sometimes_wait_at_idle_keep_their_energy():
    stalled = Operation("aes", 0.105, 4.0 / 21, np.append(21.0, np.zeros(20)))
    rows = made([*[AES] * 19, stalled, *[SHA] * 20]).on_a_bench()
    assert_right(rows["aes"].energy_per_op_j, 0.020, 0.05)
    assert_right(rows["sha"].energy_per_op_j, 0.012, 0.05)


def test_calls_within_an_outer_span_are_told_from_its_own_work():
    marks, work = [], made([AES, SHA, Operation("outer", 0.002, 5.0)])
    is_open = False
    for time, what, name in work.marks():
        if name != "outer":
            marks.append((time, what, name))
        elif what == "start":
            marks += [(time, "stop", name)] * is_open + [(time, "start", name)]
            is_open = True
    rows = work.on_a_bench([*marks, (work.stops[-1], "stop", "outer")])
    assert_right(rows["aes"].energy_per_op_j, 0.020)
    assert_right(rows["sha"].energy_per_op_j, 0.012)


def test_the_part_that_every_pause_has_may_be_work():
    printing = Operation("aes", 0.006, 4.0)
    work = made([printing], gap=(0, 0.02))
    row = work.on_a_bench([(time - 0.001 * (what == "stop"), what, name) for time, what, name in work.marks()])["aes"]
    assert abs(row.energy_per_op_j.mean - 0.020) <= row.energy_per_op_j.ci95
    assert row.flags == ["busy-edges"]


def test_instant_readings_give_a_wide_interval_that_holds():
    rng = np.random.default_rng(6)
    found = [train([AES, SHA], rng, width=0).on_a_bench(kind="instant")["aes"].energy_per_op_j for _ in range(12)]
    assert sum(abs(each.mean - 0.020) <= each.ci95 < 0.010 for each in found) >= 10


def test_points_of_equal_time_share_the_energy_as_80_to_20():
    work = made([Operation("hot", 0.025, 4.0, scatter=0.8), Operation("cool", 0.025, 1.0, scatter=0.8)], order="fixed")
    (row,) = work.on_a_bench(work.points()).values()
    gaps = {(gap.from_, gap.to): gap for gap in row.points}
    hot = work.joules[::2].sum()
    assert_right(gaps["hot", "cool"].net_energy_j, hot)
    assert gaps["hot", "cool"].share_of_time == pytest.approx(0.5, abs=0.02)
    assert gaps["hot", "cool"].share_of_energy == pytest.approx(0.8, abs=0.02)
    assert not row.flags


def test_points_in_a_fixed_rotation_give_their_total():
    work = made(order="fixed")
    (row,) = work.on_a_bench(work.points()).values()
    assert {gap.net_energy_j.mean for gap in row.points if gap.duration_s.mean > 1} == {None}
    total = re.search(r"Together they take (\S+) J", row.advice["not-separable"])[1]
    assert float(total) == pytest.approx(work.joules.sum(), rel=0.01)


def test_an_imported_console_lists_each_call_and_is_analysed_again_to_the_same(tmp_path):
    work = made(lag_s=0.15, length_s=10)
    run = imported(tmp_path, work, console=console(work.marks(), lambda name: " ops=4" * (name == "aes")))
    rows = {row["name"]: row for row in run["summary"]}
    assert rows["aes"]["energy_per_op_j"]["mean"] == pytest.approx(0.005, rel=0.03)
    assert rows["sha"]["energy_per_op_j"]["ci95"] < 0.03 * 0.012
    assert [(row["rule"], row["n"], row["flags"]) for row in rows.values()] == [("pooled", 1, [])] * 2
    assert [span["name"] for span in run["spans"]] == work.names
    assert [span["start_s"] for span in run["spans"]] == pytest.approx(work.starts, abs=1e-5)
    assert sum(span["net_energy_j"] for span in run["spans"]) == pytest.approx(work.joules.sum(), rel=0.01)
    assert Importer(tmp_path).json("analyze", "last") == run


def test_a_table_of_short_windows_is_pooled_too(tmp_path):
    work = made(length_s=10)
    rows = zip(work.starts, work.stops, work.names, strict=True)
    run = imported(tmp_path, work, windows="start,stop,name\n" + "".join(f"{a:.6f},{b:.6f},{c}\n" for a, b, c in rows))
    found = {row["name"]: row["energy_per_op_j"]["mean"] for row in run["summary"]}
    assert found == pytest.approx({"aes": 0.020, "sha": 0.012}, rel=0.03)


def odd_marks(rng):
    """Spans of any length and number, nested, with points, with no time between them or a long one."""
    marks, now = [], 8.5
    lengths = rng.choice([0, 1e-6, 1e-4, 0.005, 0.03, 0.3], size=5) * rng.uniform(1, 1.5, 5)
    scatter, names, has_inner, has_points = rng.choice([0, 1]), rng.choice([1, 2, 40]), *(rng.random(2) < 0.3)
    for _ in range(rng.choice([2, 3, 9, 40, 300])):
        name, (own, inner, gap) = f"op{rng.integers(names)}", lengths[:3] * (1 + scatter * rng.uniform(-1, 1, 3))
        marks += [(now, "start", name), *[(now + own / 2, "point", "half")] * int(has_points)]
        marks += [(now + own, "start", "inner"), (now + own + inner, "stop", "inner")] * int(has_inner)
        marks.append((now := now + own + inner * has_inner, "stop", name))
        if (now := now + gap + (rng.random() < 0.02)) > 11:
            break
    return marks


def test_any_train_gives_finite_figures_or_a_flag():
    work = made(length_s=4)
    for seed in range(60):
        rng = np.random.default_rng(seed)
        for row in work.on_a_bench(odd_marks(rng), rng.choice(["mean", "instant", "unknown"])).values():
            json.dumps(row.model_dump(), allow_nan=False)
            assert row.flags or row.net_energy_j.mean is not None, seed
