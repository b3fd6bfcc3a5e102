"""One span of one log, asked for in three ways."""

import numpy as np
import pytest

from labd.analysis import stretch
from tests.logs.importing import Importer

SAME = "samples", "duration_s", "gross_energy_j", "net_energy_j", "uncertainty_j"


def log(step_s):
    """Idle at 1 W, and from 10.37 to 16.37 s a rise to 3 W and a fall, with noise."""
    times = np.arange(0, 25, step_s)
    watts = 1 + np.interp(times, [10.37, 11.5, 15.9, 16.37], [0.8, 2, 2, 1], left=0, right=0)
    watts += np.random.default_rng(0).normal(0, 0.01, len(times))
    return "time (s),power (W)\n" + "".join(f"{time:.3f},{each:.4f}\n" for time, each in zip(times, watts, strict=True))


def three_ways(folder, text, start, stop, *flags):
    importer = Importer(folder)
    stamped = f"[{start:.3f}] @labd start a\n[{stop:.3f}] @labd stop a\n"
    timed = f"@labd start a t={round(start * 1e9)}\n@labd stop a t={round(stop * 1e9)}\n"
    runs = [importer.run(text, *flags, windows=f"start,stop\n{start},{stop}\n")]
    runs += [importer.run(text, *flags, "--offset=0", console=console) for console in (stamped, timed)]
    alone = importer.json("energy", "power.txt", f"--from={start}", f"--to={stop}", *flags)
    assert alone["uncertainty_j"] > 0
    for run in runs:
        assert run["spans"][0]["rule"] == alone["rule"]
        # The store keeps seven digits of each sample.
        assert [run["spans"][0][key] for key in SAME] == pytest.approx([alone[key] for key in SAME], rel=1e-4)
    return alone


@pytest.mark.parametrize("kind", ["instant", "mean", "unknown"])
@pytest.mark.parametrize("step_s", [1, 0.1, 0.01])
@pytest.mark.parametrize(
    ("start", "stop", "idle"), [(10.37, 16.37, "--idle=0:9"), (12.2, 15.7, "--idle-power=1"), (10.37, 15.1, "--ops=2")]
)
def test_the_figure_and_its_interval_are_the_same(tmp_path, kind, step_s, start, stop, idle):
    three_ways(tmp_path, log(step_s), start, stop, f"--kind={kind}", idle)


def test_also_where_the_samples_are_too_many_to_keep(tmp_path, monkeypatch):
    monkeypatch.setattr(stretch, "MOST_MEANS", 500)
    alone = three_ways(tmp_path, log(0.001), 10.37, 16.37, "--idle=0:9")
    assert alone["net_energy_j"] == pytest.approx(1.4 * 1.13 + 2 * 4.4 + 1.5 * 0.47, rel=1e-3)
    assert alone["samples"] == 6001


def test_rows_that_are_means_cover_the_interval_that_ends_at_their_time(tmp_path):
    (tmp_path / "p.csv").write_text("time (s),power (W)\n0,9\n1,2\n2,2\n3,4\n")
    energies = [Importer(tmp_path).json("energy", "p.csv", f"--kind={kind}") for kind in ("mean", "Instant")]
    assert [each["gross_energy_j"] for each in energies] == pytest.approx([8, 10.5])


def test_a_counters_window_from_row_to_row_is_their_difference(tmp_path):
    rows = "".join(f"{second},{joules}\n" for second, joules in enumerate([0, 2, 4, 16, 28, 30, 32]))
    (tmp_path / "c.csv").write_text(f"time_s,energy_j\n{rows}")
    for flags, truth in ((["--from=1", "--to=5"], 28), (["--from=2", "--to=4"], 24), ([], 32)):
        found = Importer(tmp_path).json("energy", "c.csv", *flags)
        assert found["gross_energy_j"] == pytest.approx(truth)
        assert found["uncertainty_j"] < 0.05 * truth


def means_of(*loads):
    """Rows of 1 s at an idle 2 W. Each load is its watts, its start and its stop."""
    rows = (2 + sum(w * max(min(t, stop) - max(t - 1, start), 0) for w, start, stop in loads) for t in range(45))
    return "time (s),power (W)\n" + "".join(f"{second},{watts:.4f}\n" for second, watts in enumerate(rows))


@pytest.mark.parametrize("kind", ["mean", "unknown"])
def test_a_burst_in_the_row_that_holds_the_stop_is_in_the_interval(tmp_path, kind):
    found = three_ways(
        tmp_path, means_of((1, 20.2, 25.8), (10, 25.3, 25.8)), 20.2, 25.8, "--idle=0:10", f"--kind={kind}"
    )
    assert abs(found["net_energy_j"] - 10.6) <= 1.01 * found["uncertainty_j"]


def test_a_burst_in_the_row_that_two_windows_share_is_in_the_interval(tmp_path):
    text, windows = means_of((5, 20.5, 30.5), (20, 25.1, 25.5)), "start,stop\n20.5,25.5\n25.5,30.5\n"
    spans = Importer(tmp_path).run(text, "--idle=0:10", "--kind=mean", windows=windows)["spans"]
    for span, truth in zip(spans, (33, 25), strict=True):
        assert abs(span["net_energy_j"] - truth) <= span["uncertainty_j"]
