"""Idle power between two rests, where it is known at every moment."""

from itertools import product

import numpy as np
import pytest

from labd.analysis.idle.rest_review import RestReview
from labd.analysis.idle.rests import Rest, measure_rests
from labd.analysis.trace import Trace
from labd.model.clock import SECOND, nanoseconds
from labd.model.records import BenchSnapshot
from labd.model.samples import Channel

LOAD_W = 2.46
NOISE_W = 0.005
LENGTHS_S = (0.5, 1.0, 1.6, 2.6, 4.0, 6.5, 10.0)


def idle_in_the_span(idle_w, before_s, after_s, seed):
    """Of a span from 0 to 1 s."""
    times = np.arange(-12.0, 14.0, 0.1) + 0.05
    watts = idle_w(times) + np.random.default_rng(seed).normal(0, NOISE_W, len(times))
    trace = Trace(Channel("wall", "power", "mean", 0.1), times, watts)
    return measure_rests(Rest(trace, -0.1 - before_s, -0.1), Rest(trace, 1.6, 1.6 + after_s)).at(0.5)


@pytest.mark.parametrize("before_s", LENGTHS_S)
def test_waiting_longer_on_a_drift_that_began_with_the_command_does_not_make_it_a_step(before_s):
    for after_s in LENGTHS_S:
        for seed in range(10):
            idle = idle_in_the_span(lambda times: 0.86 + 0.02 * np.maximum(times, 0), before_s, after_s, seed)
            assert abs(idle.power_w - 0.87) <= 4 * idle.error_w + abs(idle.disputed_w), (after_s, seed)
            assert abs(idle.disputed_w) < 0.02 * LOAD_W, (after_s, seed)


def test_a_drift_that_began_with_the_command_is_followed():
    idles = [idle_in_the_span(lambda times: 0.86 + 0.02 * np.maximum(times, 0), 1.0, 10.0, seed) for seed in range(10)]
    assert np.mean([idle.power_w for idle in idles]) == pytest.approx(0.87, abs=0.004)


@pytest.mark.parametrize("spike_s", [1.55, 1.65, 1.75])
def test_one_spike_just_after_the_command_does_not_make_a_drift_a_step(spike_s):
    def idle_w(times):
        return 0.86 + 0.02 * np.maximum(times, 0) + 0.12 * np.isclose(times, spike_s)

    for seed in range(10):
        idle = idle_in_the_span(idle_w, 2.6, 10.0, seed)
        assert abs(idle.power_w - 0.87) <= idle.error_w + abs(idle.disputed_w), seed
        assert abs(idle.disputed_w) < 0.015 * LOAD_W, seed


def test_a_long_flat_rest_before_does_not_make_a_later_drift_seem_earlier():
    for seed in range(10):
        idle = idle_in_the_span(lambda times: 0.86 + 0.1 * np.maximum(times, 0), 6.5, 10, seed)
        assert idle.power_w == pytest.approx(0.91, abs=0.005), seed


@pytest.mark.parametrize("first_w", [0.05, 0.1])
def test_a_step_in_the_span_is_not_hidden_by_a_larger_one_in_the_rest_after(first_w):
    for later_s in 5, 6.5, 8, 10:
        idle = idle_in_the_span(lambda times, at=later_s: 0.86 + first_w * (times > 0) + 0.5 * (times > at), 1, 10, 1)
        assert abs(idle.power_w - 0.86 - first_w) <= 4 * idle.error_w + abs(idle.disputed_w), later_s


@pytest.mark.parametrize("ramp_s", [0.01, 1, 5])
@pytest.mark.parametrize("begins_s", [0, 0.5, 1, 2, 3, 6])
def test_the_interval_reaches_the_truth_whenever_and_however_a_fan_starts(begins_s, ramp_s):
    def idle_w(times):
        return 0.86 + 0.5 * np.clip((times - begins_s) / ramp_s, 0, 1)

    true_w = idle_w(np.linspace(0, 1, 1001)).mean()
    for before_s in LENGTHS_S:
        for after_s in LENGTHS_S:
            idle = idle_in_the_span(idle_w, before_s, after_s, seed=1)
            assert abs(idle.power_w - true_w) <= 4 * idle.error_w + abs(idle.disputed_w), (before_s, after_s)


@pytest.mark.parametrize("watts_a_second", [0.005, 0.02, -0.02, 0.1])
@pytest.mark.parametrize(("begins_s", "lasts_s"), [(0, 20), (1, 20), (2, 20), (2, 4)])
def test_a_drift_does_not_pass_for_noise_that_makes_the_rests_agree(begins_s, lasts_s, watts_a_second):
    def idle_w(times):
        return 2 + watts_a_second * np.clip(times - begins_s, 0, lasts_s)

    true_w = idle_w(np.linspace(0, 1, 1001)).mean()
    for seed, before_s in enumerate(LENGTHS_S):
        idle = idle_in_the_span(idle_w, before_s, 10, seed)
        assert abs(idle.power_w - true_w) <= idle.error_w + abs(idle.disputed_w) + NOISE_W, before_s


@pytest.mark.parametrize(("step_w", "watts_a_second"), [(0.2, -0.02), (-0.1, 0.02), (-0.1, 0.1)])
def test_a_step_in_the_span_is_not_hidden_by_a_drift_that_undoes_it(step_w, watts_a_second):
    def idle_w(times):
        return 2 + step_w * (times > 0) + watts_a_second * np.maximum(times - 1.5, 0)

    for seed, (before_s, after_s) in enumerate(product(LENGTHS_S, LENGTHS_S[3:])):
        idle = idle_in_the_span(idle_w, before_s, after_s, seed)
        assert abs(idle.power_w - 2 - step_w) <= idle.error_w + abs(idle.disputed_w) + 2 * NOISE_W, (before_s, after_s)


@pytest.mark.parametrize("watts_a_second", [0.02, 0.1])
def test_rests_that_lie_on_one_line_keep_a_narrow_interval(watts_a_second):
    idles = [idle_in_the_span(lambda times: 2 + watts_a_second * times, 1, 1, seed) for seed in range(100)]
    # Student's factor for three degrees of freedom, on the mean of one rest's ten readings.
    assert np.median([idle.error_w for idle in idles]) < 3.18 * NOISE_W / 10**0.5


@pytest.mark.filterwarnings("error")
def test_a_drifting_rest_may_have_many_readings_with_one_stamp():
    times = np.arange(-4, 6, 0.05)
    watts = 2 + 0.1 * np.maximum(times, 0) + np.random.default_rng(1).normal(0, NOISE_W, len(times))
    trace = Trace(Channel("wall", "power", "mean", 0.05), np.floor(times + 1e-6), watts)
    idle = measure_rests(Rest(trace, -3, -0.1), Rest(trace, 2, 5.5)).at(0.5)
    assert abs(idle.power_w - 2.05) <= idle.error_w + abs(idle.disputed_w)


class Recorded:
    def __init__(self, times, watts):
        self.times, self.watts = times, watts

    def trace(self, request):
        return Trace(request.channel, self.times - request.origin / SECOND, self.watts)


@pytest.mark.parametrize("seed", range(5))
def test_the_end_of_a_tail_is_not_yet_a_rest(seed):
    """The device idles at 0.78 W, works from 5 to 7 s, and then falls back in steps for 3 s."""
    times = np.arange(0, 20, 0.1) + 0.05
    steps = np.floor(4 * (times - 7))
    tail_w = np.where((steps >= 0) & (steps < 12), 0.4 * 0.7**steps, 0)
    watts = 0.78 + LOAD_W * (abs(times - 6) < 1) + tail_w + np.random.default_rng(seed).normal(0, 0.005, len(times))
    rig = BenchSnapshot(None, {}, {"wall": None}, [Channel("wall.power", "power", "mean", 0.1)], "wall")
    review = RestReview(Recorded(times, watts), rig, is_stated=False)
    review.take((0, nanoseconds(4.5)), (nanoseconds(5), nanoseconds(7)))
    taken = [
        watts[(start < times) & (times < start + length)].mean()
        for start in np.arange(7.5, 12, 0.1)
        for length in (0.5, 0.8, 1.3)
        if review.of_second(nanoseconds(start), nanoseconds(start + length)).excess <= 1
    ]
    assert len(taken) > 50
    assert max(taken) - 0.78 < 0.01 * LOAD_W
