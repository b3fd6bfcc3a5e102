"""Markers with `t=`, against the times at which they truly happened."""

import numpy as np
import pytest

from labd.markers.device_clock import place
from labd.model.errors import TrialError
from labd.model.markers import Marker

HOST_ZERO = 1_800_000_000 * 10**9
FIFTY_YEARS = 50 * 365 * 86400


def printed(true_s, late_s, *, offset_s=0.0, drift=0.0, kinds=None):
    return [
        Marker(
            HOST_ZERO + round((true + late) * 1e9),
            kind,
            "a",
            device_time=round(offset_s * 1e9) + round(true * (1 + drift) * 1e9),
        )
        for true, late, kind in zip(true_s, late_s, kinds or ["point"] * len(true_s), strict=True)
    ]


def errors_s(placed, true_s):
    return np.array([(marker.time - HOST_ZERO) / 1e9 for marker in placed.markers]) - true_s


@pytest.mark.parametrize("offset_s", [0.9, -0.9, FIFTY_YEARS])
def test_a_long_trial_with_a_drifting_clock_and_late_markers(offset_s):
    true_s = np.arange(1, 3600, 1.0)
    late_s = np.random.default_rng(1).uniform(0, 0.5, len(true_s))
    placed = place(printed(true_s, late_s, offset_s=offset_s, drift=100e-6), HOST_ZERO)
    assert np.abs(errors_s(placed, true_s)).max() < 0.003
    assert placed.late_s < 0.01


@pytest.mark.parametrize("count", [2, 3, 10])
def test_when_every_marker_is_late_the_stated_doubt_holds_the_error(count):
    generator, true_s, held = np.random.default_rng(count), 5 + 4.0 * np.arange(count), 0
    for _ in range(500):
        placed = place(printed(true_s, generator.uniform(0, 0.5, count), drift=100e-6), HOST_ZERO)
        errors = errors_s(placed, true_s)
        assert np.ptp(errors) < 0.005
        held += -placed.early_s <= errors.min() and errors.max() <= placed.late_s
    assert held / 500 > 0.93


def test_markers_printed_afterwards_are_placed_by_the_clock_marker_and_in_doubt_without_it():
    markers = printed([2, 5, 6.5], [4.5, 1.5, 0], offset_s=77, kinds=["start", "stop", "clock"])
    placed = place(markers, HOST_ZERO)
    assert errors_s(placed, [2, 5, 6.5]) == pytest.approx(0, abs=1e-6)
    assert (placed.unanchored, placed.late_s < 0.005) == (False, True)
    without = place(markers[:2], HOST_ZERO)
    assert without.unanchored
    assert without.late_s >= 1.5


def test_parallel_instances_that_print_afterwards_are_put_in_order():
    markers = printed([1, 4, 2, 5, 6], [5, 2, 4, 1, 0], kinds=["start", "stop", "start", "stop", "clock"])
    assert [marker.kind for marker in place(markers, HOST_ZERO).markers] == ["start", "start", "stop", "stop", "clock"]


def test_a_clock_that_jumps_fails_the_trial():
    markers = printed([1], [0]) + printed([2], [0], offset_s=3600)
    with pytest.raises(TrialError, match="nanoseconds, from one clock"):
        place(markers, HOST_ZERO)


@pytest.mark.parametrize("kinds", [["start", "stop"], ["start", "stop", "clock"]])
def test_microseconds_given_as_nanoseconds_are_noticed(kinds):
    true_s = [1, 3, 3.001][: len(kinds)]
    assert place(printed(true_s, [0] * len(kinds), drift=-0.999, kinds=kinds), HOST_ZERO).slowness == pytest.approx(
        1000
    )
    assert place(printed(true_s, [0] * len(kinds), kinds=kinds), HOST_ZERO).slowness is None


@pytest.mark.parametrize("rate", [0.5, 0.95, 1.05])
def test_a_clock_at_the_wrong_rate_is_noticed(rate):
    true_s = np.arange(1.0, 7.0)
    late_s = np.random.default_rng(1).uniform(0, 0.005, len(true_s))
    placed = place(printed(true_s, late_s, drift=rate - 1), HOST_ZERO)
    assert placed.slowness == pytest.approx(1 / rate, rel=0.01)


def test_chance_lateness_is_seldom_taken_for_a_wrong_rate():
    generator, true_s = np.random.default_rng(2), np.arange(1.0, 7.0)
    placings = [place(printed(true_s, generator.uniform(0, 0.5, 6)), HOST_ZERO) for _ in range(500)]
    assert sum(placed.slowness is not None for placed in placings) <= 5


def test_markers_printed_afterwards_on_a_slow_line_are_not_a_wrong_rate():
    true_s = np.arange(1.0, 8.0)
    arrived_s = 7 + 0.06 * np.arange(7)
    markers = printed([*true_s, 7.42], [*(arrived_s - true_s), 0], kinds=["point"] * 7 + ["clock"])
    assert place(markers, HOST_ZERO).slowness is None


def test_many_markers_that_were_printed_at_once_are_not_taken_for_kept_ones():
    true_s = 1 + np.arange(200) * 0.001
    late_s = np.where(np.arange(200) // 30 == 3, 0.03 - np.arange(200) % 30 * 0.001, 0)
    placed = place(printed(true_s, late_s), HOST_ZERO)
    assert (placed.unanchored, placed.late_s) == (False, pytest.approx(0, abs=0.001))
