import numpy as np
import pytest

from labd.analysis.meters.frame_grid import fit_grid
from tests.analysis.simulation import arrivals


@pytest.mark.parametrize("interval", [0.1, 1.0])
def test_the_grid_follows_a_rate_that_wanders_for_two_hours(interval):
    elapsed = np.arange(0, 7200, interval)
    ends = np.cumsum(interval * (1.02 + 0.02 * np.sin(elapsed / 600)))
    times, _ = fit_grid(arrivals(np.random.default_rng(0), ends), interval)
    assert np.percentile(np.abs(times - ends), 99) < 0.03
    assert np.diff(times).min() > 0


def test_six_frames_lie_closer_to_the_truth_than_they_arrived():
    for seed in range(200):
        rng = np.random.default_rng(seed)
        ends = np.arange(6) / rng.uniform(0.96, 1)
        stamps = arrivals(rng, ends)
        times, _ = fit_grid(stamps, 1.0)
        assert np.abs(times - ends).max() < (stamps - ends).max()


@pytest.mark.parametrize("lost", [0, 1, 2, 7, 600])
def test_lost_frames_leave_one_hole_and_a_backlog_none(lost):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        ends = np.delete(np.arange(150 + lost), np.arange(90, 90 + lost)) * 0.103
        times, _ = fit_grid(arrivals(rng, ends, stall_at=3.0), 0.1)
        steps = np.diff(times)
        assert steps[steps > 0.15] == pytest.approx([0.103 * (lost + 1)] if lost else [], abs=0.03)


@pytest.mark.parametrize("frames", [40, 100, 400])
def test_the_rates_error_covers_a_loss_too_brief_to_leave_a_hole(frames):
    period, held = 2 / 48.3, []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        ends = np.delete(np.arange(frames + 1), rng.integers(frames)) * period
        times, error = fit_grid(ends + rng.exponential(0.002, frames), 0.04)
        held.append(abs(np.median(np.diff(times)) / period - 1) <= 1.96 * error)
    assert sum(held) >= 90


def test_frames_that_share_a_stamp_are_spread_out():
    ends = np.arange(60) * 0.104
    times, _ = fit_grid(np.repeat(ends[4::5], 5), 0.1)
    assert times == pytest.approx(ends, abs=0.001)


def test_a_meter_faster_than_it_says_is_followed():
    ends = np.arange(600) * 0.1 * 50 / 60
    times, _ = fit_grid(arrivals(np.random.default_rng(0), ends), 0.1)
    assert times == pytest.approx(ends, abs=0.02)
