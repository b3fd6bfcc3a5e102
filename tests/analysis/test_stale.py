"""A meter that is read every second, with a load of 100 W on 60 W."""

import numpy as np
import pytest

from labd.analysis.idle.baseline import measure_idle
from tests.analysis.simulation import between
from tests.analysis.test_energy import KINDS, energy_of, flags, trace_of


def measured(kind, span, watts_at, resolution=None, refresh=None, phase=0.0, noise=0.0):
    times = np.arange(-14.5, span + 4)
    taken = times if refresh is None else (times - phase) // refresh * refresh + phase
    _, reading = np.unique(taken, return_inverse=True)
    watts = watts_at(taken) + np.random.default_rng(int(phase)).normal(0, noise, len(times))[reading]
    if resolution:
        watts = np.round(watts / resolution) * resolution
    trace = trace_of(kind, times, watts, resolution=resolution)
    return energy_of(trace, 0, span, measure_idle(trace, -10.5, -0.5))


def load(begin, end, watts=100):
    return lambda times: 60 + watts * between(begin, end, times)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("span", [8, 45, 300])
@pytest.mark.parametrize(("resolution", "noise"), [(None, 0.3), (0.01, 0.3), (None, 0), (1.0, 0.3)])
def test_a_value_that_refreshes_every_30_s_never_gives_a_wrong_number_unflagged(kind, span, resolution, noise):
    energies = [measured(kind, span, load(0, span), resolution, 30, phase + 0.2, noise) for phase in range(30)]
    for energy in energies:
        # If no refresh falls in the span, a coarse meter shows what it would of a load too light to see.
        too_light = resolution == 1 and "below-resolution" in flags(energy)
        assert "stale" in flags(energy) or too_light or abs(energy.net_j - 100 * span) < 3 * energy.uncertainty.total_j


def test_a_long_span_on_a_stale_meter_gets_a_number_with_a_wide_interval():
    energy = measured("instant", 600, load(0, 600), refresh=30, phase=20.2, noise=0.3)
    (advice,) = (doubt.advice for doubt in energy.doubts if doubt.flag == "stale")
    assert "stood still for 30 s" in advice
    assert "at least 240 s" in advice
    assert 1500 < abs(energy.net_j - 60_000) < energy.uncertainty.total_j


def test_a_short_span_on_a_stale_meter_gets_no_number():
    energy = measured("unknown", 20, load(0, 20), resolution=1.0, refresh=30, phase=10.2)
    assert (energy.net_j, flags(energy)) == (None, ["stale"])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "watts_at",
    [
        load(0, 120),
        load(0, 120, watts=2),
        load(0, 120, watts=0.2),
        load(-0.4, 200),
        lambda times: load(0, 120)(times) + times / 30,
    ],
    ids=["steady", "light", "too light to see", "busy all round", "warming up"],
)
def test_a_noiseless_load_on_a_coarse_meter_is_not_stale(kind, watts_at):
    energy = measured(kind, 120, watts_at, resolution=1.0)
    assert "stale" not in flags(energy)
    assert energy.net_j is not None
