"""A radio that advertises whatever the benchmark does, on a fast meter that averages."""

import numpy as np
import pytest

from labd.analysis.energy.estimate import MeteredSpan
from labd.analysis.energy.span_energy import span_energy
from labd.analysis.idle.baseline import Idle, measure_idle
from labd.analysis.trace import Trace
from labd.model.flags import Flag
from labd.model.samples import Channel

SLEEP_W, ADVERT_W, ADVERT_S, STEP_S = 9e-6, 20.7e-3, 0.0025, 0.001
METER = Channel("ppk2.power", "power", "mean", STEP_S, own_clock=True)


def measured(chance, load_w, duration, adverts, late_s, *, has_baseline=False):
    """Gives the span's result and its true net energy."""
    start = 1 + chance.uniform(0, 0.01)

    def drawn(times):
        radio = np.clip(np.subtract.outer(times, start + np.array(adverts)), 0, ADVERT_S).sum(axis=-1)
        return load_w * np.clip(times - start, 0, duration) + ADVERT_W * radio

    times = np.arange(0, 3, STEP_S)
    watts = SLEEP_W + np.diff(drawn(np.append(-STEP_S, times))) / STEP_S + chance.normal(0, 1e-6, len(times))
    trace = Trace(METER, times, watts)
    idle = measure_idle(trace, 0.1, 0.8) if has_baseline else Idle(SLEEP_W)
    span = MeteredSpan(trace, start + late_s[0], start + duration + late_s[1], idle)
    return span_energy(span), drawn(start + duration) - drawn(start)


@pytest.mark.parametrize("duration", [0.05, 0.5])
@pytest.mark.parametrize("load_w", [0, 1e-4, 1e-3, 1e-2])
def test_adverts_beside_a_span_are_not_taken_for_its_own(load_w, duration):
    chance, held = np.random.default_rng(2), 0
    for _ in range(60):
        adverts = np.arange(-1, 2, 0.1) + chance.uniform(0, 0.1)
        energy, truth_j = measured(chance, load_w, duration, adverts, chance.uniform(0, 0.002, 2))
        held += abs(energy.net_j - truth_j) <= energy.uncertainty.total_j + 0.005 * truth_j + 1e-8
    assert held >= 57


def test_a_burst_before_a_late_marker_is_the_span_s_on_a_device_that_otherwise_sleeps():
    energy, truth_j = measured(np.random.default_rng(3), 0, 0.5, np.arange(0, 0.5, 0.03), (0.015, 0.015))
    assert energy.net_j == pytest.approx(truth_j, rel=0.002)
    assert energy.uncertainty.total_j < ADVERT_W * ADVERT_S / 2


@pytest.mark.parametrize("has_baseline", [False, True])
@pytest.mark.parametrize("burst_at", [-0.035, -0.02, -0.01, -0.005, 0.055, 0.07, 0.085])
def test_a_lone_burst_just_outside_a_marker_may_be_the_span_s_or_not(burst_at, has_baseline):
    chance = np.random.default_rng(4)
    for _ in range(10):
        energy, _ = measured(chance, 0, 0.05, [burst_at], (0, 0), has_baseline=has_baseline)
        for truth_j in 0, ADVERT_W * ADVERT_S:
            assert abs(energy.net_j - truth_j) <= energy.uncertainty.total_j + 0.005 * ADVERT_W * ADVERT_S
        assert Flag.BUSY_EDGES in [doubt.flag for doubt in energy.doubts]
