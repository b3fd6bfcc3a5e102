"""Idle power between two rests, where it is known at every moment."""

import numpy as np
import pytest

from labd.analysis.rests import Rest, measure_rests
from labd.analysis.trace import Trace
from labd.model.samples import Channel

LOAD_W = 2.46
LENGTHS_S = (0.5, 1.0, 1.6, 2.6, 4.0, 6.5, 10.0)


def idle_in_the_span(idle_w, before_s, after_s, seed):
    """Of a span from 0 to 1 s."""
    times = np.arange(-12.0, 14.0, 0.1) + 0.05
    watts = idle_w(times) + np.random.default_rng(seed).normal(0, 0.005, len(times))
    trace = Trace(Channel("wall", "power", "mean", 0.1), times, watts)
    return measure_rests(Rest(trace, -0.1 - before_s, -0.1), Rest(trace, 1.6, 1.6 + after_s)).at(0.5)


@pytest.mark.parametrize("before_s", LENGTHS_S)
def test_waiting_longer_on_a_drift_that_began_with_the_command_does_not_make_it_a_step(before_s):
    for after_s in LENGTHS_S:
        for seed in range(10):
            idle = idle_in_the_span(lambda times: 0.86 + 0.02 * np.maximum(times, 0), before_s, after_s, seed)
            assert abs(idle.power_w - 0.87) <= 4 * idle.error_w + abs(idle.disputed_w), (after_s, seed)
            assert abs(idle.disputed_w) < 0.02 * LOAD_W, (after_s, seed)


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
