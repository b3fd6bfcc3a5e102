"""Intervals against the true energy of simulated loads."""

import re
from dataclasses import replace

import numpy as np
import pytest

from labd.analysis.idle.baseline import Idle, measure_idle
from labd.analysis.statistics.scatter import measure_scatter
from labd.analysis.trace import make_trace
from tests.analysis.population import METERS, answered, coverage, flagged, numbered, population
from tests.analysis.simulation import Lindy, PowerSpy, Scene, arrivals, between, ideal, trial, trials, worst
from tests.analysis.test_energy import KINDS, SECONDS, energy_of, flags, step, trace_of


@pytest.fixture(scope="module")
def spans():
    return population(seed=7, each=250)


def test_the_interval_holds_the_truth_95_times_in_100(spans):
    assert 93 <= coverage(spans) <= 99
    for meter in METERS:
        assert coverage([span for span in spans if span.case.meter == meter]) >= 90, meter
    assert coverage([span for span in spans if span.case.wander]) >= 90
    assert coverage([span for span in spans if span.case.step]) >= 90
    assert coverage([span for span in spans if any(span.case.busy)]) >= 90


def test_most_spans_get_a_number_and_steady_ones_no_flag(spans):
    assert answered(spans) >= 95
    assert flagged(spans) < 2


def test_an_unflagged_span_is_hardly_ever_far_off(spans):
    assert np.mean([span.miss > 3 for span in numbered(spans) if not span.energy.doubts]) < 0.003


def test_every_mend_names_a_number(spans):
    doubts = [doubt for span in spans for doubt in span.energy.doubts]
    noisy = trace_of("instant", SECONDS, np.random.default_rng(0).normal(1, 0.05, len(SECONDS)))
    settling = trace_of("instant", SECONDS, 1 + (SECONDS < -7) + 20 * (SECONDS > 0))
    for trace, idle in [
        (step("mean", SECONDS[::2]), Idle(None)),
        (step("mean", SECONDS), Idle(5.0)),
        (trace_of("instant", SECONDS, 1 + 2 * (SECONDS > 30)), Idle(1.0)),
        (trace_of("instant", SECONDS, 3.0, resolution=1.0), Idle(1.0)),
        (noisy, measure_idle(noisy, -10, 0)),
        (settling, measure_idle(settling, -10, 0)),
    ]:
        doubts += energy_of(trace, 0, 100, idle).doubts
    assert len({doubt.flag for doubt in doubts}) >= 9
    assert all(re.search(r": .*\d", doubt.advice) for doubt in doubts)


@pytest.mark.parametrize("length", [1, 10, 50])
def test_the_bound_on_a_mean_allows_for_correlation(length):
    # 10 samples a second, correlated over 0.5 s. The bound comes from 5 s, and is tried on a later stretch.
    lags = np.abs(np.subtract.outer(np.arange(150), np.arange(150)))
    series = np.random.default_rng(0).multivariate_normal(np.zeros(150), np.exp(-lags / 5), 500, method="cholesky")
    held = [abs(each[-length:].mean()) <= measure_scatter(each[:50], 0.1).of_mean(length / 10) for each in series]
    assert 0.9 <= np.mean(held) <= 0.99


@pytest.mark.parametrize(
    ("interval", "span", "baseline", "usual", "most"), [(1.0, 3.3, 3, 3, 5), (1.0, 3.3, 5, 3, 5), (0.1, 1, 3, 2, 4)]
)
def test_a_clean_span_on_a_powerspy_has_a_useful_interval(interval, span, baseline, usual, most):
    outcomes = trials(PowerSpy(interval), Scene(span, baseline=baseline, jitter=0.005), 100)
    widths = [outcome.uncertainty for outcome in outcomes]
    assert np.median(widths) < usual
    assert max(widths) < most
    assert np.percentile([abs(outcome.error) for outcome in outcomes], 95) < 1.5
    assert worst(outcomes) < most


@pytest.mark.parametrize("meter", [ideal("instant"), ideal("mean"), PowerSpy(1.0), Lindy(True)])
@pytest.mark.parametrize("periods", [0.3, 1.1, 2.5])
def test_a_very_short_span_gets_an_interval_that_holds_or_advice(meter, periods):
    outcomes = trials(meter, Scene(periods, idle=60, load=100, noise=0.3), 60)
    refused = [outcome for outcome in outcomes if outcome.energy.net_j is None]
    assert all("make it at least" in outcome.energy.doubts[0].advice for outcome in refused)
    assert len(refused) + sum(outcome.covered for outcome in outcomes) >= 0.9 * 60


def test_noise_makes_rounding_average_out_and_nothing_else_does():
    times, noise = np.arange(-100, 110, 0.1), np.random.default_rng(0).normal(0, 0.6, 2100)
    watts = 10.4 + 20.2 * between(0, 100, times)
    widths = []
    for readings in (watts, watts + noise):
        trace = trace_of("instant", times, readings.round(), 0.1, resolution=1.0)
        energy = energy_of(trace, 0, 100, measure_idle(trace, -95, -1))
        assert abs(energy.net_j - 2020) < 1.1 * energy.uncertainty.total_j
        widths.append(energy.uncertainty.total_j)
    # 95 % of the differences of two uniform rounding errors are within 1 - √0.05 of a step.
    assert widths[0] == pytest.approx(100 * (1 - 0.05**0.5), rel=0.01)
    assert widths[1] < widths[0] / 4


@pytest.mark.parametrize("kind", KINDS)
def test_a_longer_hole_is_more_uncertain(kind):
    none, short, long = (
        energy_of(step(kind, SECONDS[~between(50, 50 + hole, SECONDS)]), 0, 100).uncertainty.gaps_j
        for hole in (0, 2, 20)
    )
    assert 0 == none < short < long / 5


def test_losing_the_frame_that_holds_the_stop_is_flagged():
    outcome = trial(319, PowerSpy(0.1, loses=True), Scene(3))
    assert (outcome.flags, abs(outcome.error) < 1) == ({"gap"}, True)


def test_a_frame_lost_near_the_end_is_flagged_or_within_the_interval():
    meter = PowerSpy(0.1)
    for seed in range(150):
        rng = np.random.default_rng(seed)
        ends = np.arange(-5 + rng.uniform(0, 0.1), 3.6, 0.102)
        watts = 1 + 2 * (np.clip(ends, 0, 3) - np.clip(ends - 0.102, 0, 3)) / 0.102 + rng.normal(0, 0.01, len(ends))
        kept = np.arange(len(ends)) != ends.searchsorted(rng.uniform(2.7, 3.1))
        trace = make_trace(meter.channel, arrivals(rng, ends[kept]), watts[kept])
        energy = energy_of(trace, 0, 3, measure_idle(trace, -4.5, -0.35))
        error = abs(energy.net_j - 6)
        assert error < 1.5 * energy.uncertainty.total_j, seed
        assert energy.doubts or error < 0.015 * 6, seed


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shift", [-2.0, 2.0])
def test_markers_that_may_be_shifted_cost_no_energy(kind, shift):
    trace = step(kind, SECONDS, until=20)
    wary = replace(trace, markers_late_s=max(shift, 0), markers_early_s=max(-shift, 0))
    energy = energy_of(wary, shift, 20 + shift)
    assert (energy.net_j, flags(energy)) == (pytest.approx(40), [])
    unwary = energy_of(trace, shift, 20 + shift)
    if kind == "unknown" and shift < 0:
        # Such a meter may take that long to show the start, so its settled readings give the true figure.
        assert (unwary.net_j, flags(unwary)) == (pytest.approx(40), [])
    else:
        assert flags(unwary) == ["uneven-load" if kind == "unknown" else "busy-edges"]


@pytest.mark.parametrize("kind", ["instant", "mean"])
def test_a_window_through_a_ramp_is_interpolated(kind):
    trace = trace_of(kind, SECONDS, 30 + (SECONDS - 0.5 if kind == "mean" else SECONDS))
    energy = energy_of(trace, 10.2, 30.2, cut=(True, True))
    assert (energy.rule, flags(energy)) == ("interpolate", [])
    assert energy.gross_j == pytest.approx(20 * 50.2, abs=0.11)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("overrun", [0.05, 0.3, 50])
def test_what_follows_a_cut_stop_does_not_count(kind, overrun):
    energy = energy_of(step(kind, SECONDS, until=10.1 + overrun), 0, 10.1, cut=(False, True))
    assert (energy.rule, energy.net_j, flags(energy)) == ("hold", pytest.approx(20.2), [])


def test_the_other_edge_of_a_cut_span_is_still_checked():
    trace = step("mean", SECONDS)
    burst = replace(trace, values=trace.values + 1.5 * (SECONDS == 0.5))
    energy = energy_of(burst, 0, 10, cut=(False, True))
    assert flags(energy) == ["busy-edges"]
    assert energy.net_j + energy.uncertainty.total_j > 21.5


def test_a_fixed_baseline_above_the_span_is_flagged():
    energy = energy_of(step("mean", SECONDS), 0, 100, Idle(5.0))
    assert energy.net_j < 0
    assert "negative-energy" in flags(energy)
