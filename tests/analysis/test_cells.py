"""What a cell's spans show together. The logs are made up, at one sample a second, and each span holds 450 J."""

import numpy as np
import pytest

from tests.logs.importing import Importer, column

SPAN_S, IDLE_W = 6.0, 10.0
RISE_AND_FALL = ([0, 1.5, 4.5, 6], [0, 100, 100, 0])
FLAT = ([0, 6], [75, 75])


def imported(folder, phases, kind, *flags, shape=RISE_AND_FALL, window_s=0.0, lag_s=0.0):
    """Each reading is the mean of the `window_s` that ends `lag_s` before its stamp."""
    starts = 30 + 15 * np.arange(len(phases)) + np.asarray(phases)
    times, fine = np.arange(starts[-1] + 15), np.arange(-2000, 8001) / 1000
    drawn = np.append(0, np.interp(fine[1:] - 0.0005, *shape, left=0, right=0).cumsum()) / 1000
    window_s = window_s or 0.001
    joules = [sum(np.interp(times - lag_s - back - start, fine, drawn) for start in starts) for back in (0, window_s)]
    watts = IDLE_W + (joules[0] - joules[1]) / window_s + np.random.default_rng(0).normal(0, 0.05, len(times))
    log = "time (s),power (W)\n" + "".join(f"{time},{each:.3f}\n" for time, each in zip(times, watts, strict=True))
    windows = "start,stop\n" + "".join(f"{start:.4f},{start + SPAN_S:.4f}\n" for start in starts)
    return Importer(folder).run(log, "--idle=0:25", f"--kind={kind}", *flags, windows=windows)


def spread(count):
    return (0.1 + np.arange(count) * 0.618034) % 1


def energy(run):
    found = run["summary"][0]["net_energy_j"]
    return found["mean"], found["ci95"]


def test_the_interval_shrinks_with_trials_only_if_they_fall_on_different_points_of_the_meters_interval(tmp_path):
    few, many, alike = (energy(imported(tmp_path, each, "instant")) for each in (spread(5), spread(40), [0.1] * 40))
    for mean, half_width in (few, many, alike):
        assert abs(mean - 450) <= half_width
    assert many[1] < few[1] / 2 < alike[1] / 4


@pytest.mark.parametrize(("window_s", "told"), [(0.0, "instant"), (1.0, "mean")])
def test_an_unknown_meters_kind_is_told_from_the_run(tmp_path, window_s, told):
    run = imported(tmp_path, spread(6), "unknown", window_s=window_s)
    assert set(column(run, "sample_kind")) == {told}
    stated = imported(tmp_path, spread(6), told, window_s=window_s)
    assert column(run, "net_energy_j") == pytest.approx(column(stated, "net_energy_j"), rel=1e-3)


@pytest.mark.parametrize("shape", [RISE_AND_FALL, FLAT], ids=["rise and fall", "flat"])
@pytest.mark.parametrize("trials", [1, 3, 12])
@pytest.mark.parametrize(
    ("window_s", "lag_s"), [(0, 0), (1, 0), (0.5, 0), (0.8, 0), (2, 0), (0, 0.3), (0, 0.7), (1, 0.3), (1, 0.9)]
)
def test_an_unknown_meter_that_lags_or_averages_otherwise_still_holds_the_truth(
    tmp_path, shape, trials, window_s, lag_s
):
    run = imported(tmp_path, spread(trials), "unknown", shape=shape, window_s=window_s, lag_s=lag_s)
    missed = [span for span in run["spans"] if abs(span["net_energy_j"] - 450) > span["uncertainty_j"]]
    mean, half_width = energy(run)
    assert len(missed) <= trials // 6
    assert trials == 1 or abs(mean - 450) <= half_width


def test_work_after_the_stop_is_not_taken_for_a_meter_that_averages(tmp_path):
    run = imported(tmp_path, spread(12), "unknown", shape=([0, 6.4], [75, 75]))
    assert set(column(run, "sample_kind")) == {"unknown"}
    assert column(run, "net_energy_j") == pytest.approx([450] * 12, rel=0.01)


@pytest.mark.parametrize(
    "shape",
    [([-0.3, 6], [75, 75]), ([0, 0.2, 0.201, 6], [220, 220, 70, 70])],
    ids=["start-up before the marker", "a burst after it"],
)
def test_many_trials_show_on_which_side_of_a_marker_an_edges_excess_lies(tmp_path, shape):
    (alone,) = imported(tmp_path, [0.5], "mean", shape=shape, window_s=1)["spans"]
    mean, half_width = energy(imported(tmp_path, spread(30), "mean", shape=shape, window_s=1))
    assert abs(alone["net_energy_j"] - 450) <= alone["uncertainty_j"]
    assert abs(mean - 450) <= min(half_width, 0.02 * 450)
    assert half_width < 0.6 * alone["uncertainty_j"]
