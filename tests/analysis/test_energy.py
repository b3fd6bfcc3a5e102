import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labd.analysis.energy.estimate import MeteredSpan
from labd.analysis.energy.span_energy import span_energy
from labd.analysis.idle.baseline import Idle, measure_idle
from labd.analysis.trace import make_trace
from labd.model.samples import Channel
from tests.analysis.simulation import SERVER, Lindy, PowerSpy, Scene, between, ideal, trial, trials, worst

KINDS = ["instant", "mean", "unknown"]


def trace_of(kind, times, watts, interval=1.0, **channel):
    return make_trace(Channel("power", "power", kind, interval, **channel), times, np.broadcast_to(watts, len(times)))


def step(kind, times, low=1.0, high=3.0, until=100):
    """`high` from 0 to `until`, read every second on the half second."""
    share = np.clip(times, 0, until) - np.clip(times - 1, 0, until) if kind == "mean" else between(0, until, times)
    return trace_of(kind, times, low + (high - low) * share)


def energy_of(trace, start, stop, idle_w=1.0, clear=(-np.inf, np.inf), cut=(False, False)):
    idle = idle_w if isinstance(idle_w, Idle) else Idle(idle_w)
    return span_energy(MeteredSpan(trace, start, stop, idle, clear, cut))


def flags(result):
    return [doubt.flag for doubt in result.doubts]


SECONDS = np.arange(-20.5, 110)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fixed_rate", [False, True])
@pytest.mark.parametrize("rate", [1, 100, 10_000])
def test_2_w_for_10_s_is_20_j(kind, fixed_rate, rate):
    trace = trace_of(kind, np.arange(10 * rate + 1) / rate, np.float32(2), 1 / rate, fixed_rate=fixed_rate)
    energy = energy_of(trace, 0, 10, None)
    assert (energy.gross_j, energy.net_j) == pytest.approx((20, 20))
    assert flags(energy) == ["no-baseline"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("high", "net"), [(3.0, 200), (0.5, -50), (-1.0, -200)])
def test_idle_power_is_subtracted_and_signs_are_kept(kind, high, net):
    energy = energy_of(step(kind, SECONDS, high=high), 0, 100)
    assert (energy.gross_j, energy.net_j) == pytest.approx((100 * high, net))
    assert (energy.samples, flags(energy)) == (100, ["negative-energy"] if net < 0 else [])


def test_calibration_is_applied():
    trace = trace_of("instant", SECONDS, 2.0, gain=1.5, offset=-0.5)
    assert energy_of(trace, 0, 10).gross_j == pytest.approx(25)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("hole", "net"),
    [((50, 51), 200), ((-3, 3), 200), ((97, 103), 200), ((95, 200), 200), ((-50, 4), 200), ((20, 80), None)],
)
def test_a_hole_is_flagged_and_a_large_one_gives_no_number(kind, hole, net):
    energy = energy_of(step(kind, SECONDS[~between(*hole, SECONDS)]), 0, 100)
    assert flags(energy) == ["gap"]
    assert energy.net_j == pytest.approx(net)


def test_a_hole_in_the_guard_band_is_flagged_and_one_further_off_is_not():
    beside, far = (energy_of(step("mean", SECONDS[~between(at, at + 1, SECONDS)]), 0, 100) for at in (101, 105))
    assert (beside.rule, flags(beside), beside.net_j) == ("hold", ["gap"], pytest.approx(200))
    assert (far.rule, flags(far)) == ("guard-band", [])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fixed_rate", [False, True])
@pytest.mark.parametrize("times", [SECONDS[::2], SECONDS[:5], []], ids=["half the rate", "ended", "none"])
def test_a_meter_that_does_not_deliver_gives_no_number(kind, fixed_rate, times):
    energy = energy_of(trace_of(kind, times, 3.0, fixed_rate=fixed_rate), 0, 100)
    assert (energy.rule, energy.gross_j, flags(energy)) == (None, None, ["gap"])
    assert energy.doubts[0].advice.endswith("lengthen its interval to 2 s.")


@pytest.mark.parametrize("meter", [ideal("instant"), Lindy(True)])
def test_the_length_advised_for_a_short_span_is_enough(meter):
    (short,) = trials(meter, Scene(meter.channel.interval_s / 2, idle=60, load=100), 1)
    assert (short.energy.gross_j, short.flags) == (None, {"few-samples"})
    advised = float(re.search(r"at least ([\d.]+) s", short.energy.doubts[0].advice)[1])
    assert advised < 6 * meter.channel.interval_s
    assert all(outcome.energy.net_j for outcome in trials(meter, Scene(advised, idle=60, load=100, jitter=0), 100))


@pytest.mark.parametrize("meter", [ideal("mean"), PowerSpy(1.0), PowerSpy(0.1)])
def test_a_span_shorter_than_a_mean_has_a_figure(meter):
    outcomes = trials(meter, Scene(meter.channel.interval_s / 2, idle=60, load=100), 100)
    assert worst(outcomes) < 3
    assert not any(outcome.flags for outcome in outcomes)


def test_short_spans_that_share_a_mean_get_no_figure():
    energy = energy_of(step("mean", SECONDS, until=0.4), 0, 0.2, clear=(-20, 0.2))
    assert (energy.net_j, flags(energy)) == (None, ["few-samples"])


def test_a_short_span_says_that_the_commands_start_up_may_be_in_its_sample():
    trace = trace_of("mean", SECONDS, 1 + 2 * 0.5 * (SECONDS == 0.5))
    energy = span_energy(MeteredSpan(trace, 0, 0.2, Idle(1.0), command=(-0.3, 0.2)))
    assert flags(energy) == ["busy-edges"]
    assert abs(energy.net_j - 0.4) <= energy.uncertainty.total_j < 0.7


def test_spans_back_to_back_are_held_and_flagged():
    energy = energy_of(step("mean", SECONDS), 0, 10, clear=(-20, 10))
    assert (energy.rule, flags(energy), energy.net_j) == ("hold", ["busy-edges"], pytest.approx(20))


def test_work_beyond_the_markers_is_left_out_and_disputed():
    """2 W above idle, for half a second beyond each end of the 10 s span."""
    energy = energy_of(trace_of("mean", SECONDS, 1 + 2 * between(-0.5, 10.5, SECONDS - 0.5)), 0, 10)
    assert (energy.rule, flags(energy), energy.net_j) == ("hold", ["busy-edges"], pytest.approx(20))
    assert energy.uncertainty.total_j >= 2


def test_a_load_that_falls_short_of_the_markers_is_believed():
    energy = energy_of(trace_of("mean", SECONDS, 1 + 2 * between(0.5, 9.5, SECONDS - 0.5)), 0, 10)
    assert (energy.rule, flags(energy), energy.net_j) == ("guard-band", [], pytest.approx(18))


def test_a_burst_that_one_reading_catches_is_flagged():
    trace = trace_of("instant", SECONDS, 1 + 2 * between(0, 10, SECONDS) + 4 * between(5, 6, SECONDS))
    assert flags(energy_of(trace, 0, 10)) == ["uneven-load"]


def test_a_burst_in_the_first_reading_of_an_unknown_meter_is_flagged():
    trace = trace_of("unknown", SECONDS, 1 + 2 * between(0, 10, SECONDS) + 4 * between(0, 1, SECONDS))
    assert flags(energy_of(trace, 0, 10)) == ["uneven-load"]


def test_a_small_board_on_a_coarse_meter_is_flagged():
    idle_and_load = np.random.default_rng(0).uniform([0.5, 2.5], [1.5, 3.5], (200, 2))
    outcomes = [trial(0, Lindy(False), Scene(10, idle, load)) for idle, load in idle_and_load]
    assert all(outcome.flags == {"below-resolution"} for outcome in outcomes)
    assert 180 <= sum(outcome.covered for outcome in outcomes) < 200
    assert not any(outcome.flags for outcome in trials(Lindy(False), SERVER, 20))


def test_a_load_within_the_noise_is_signed_and_flagged():
    outcomes = trials(ideal("instant"), Scene(10, idle=1, load=0.01, noise=0.05, baseline=10), 100)
    assert min(outcome.energy.net_j for outcome in outcomes) < 0
    assert sum("below-resolution" in outcome.flags for outcome in outcomes) >= 90
    assert sum(outcome.covered for outcome in outcomes) >= 90
    assert sum(outcome.energy.net_j < outcome.energy.uncertainty.total_j for outcome in outcomes) >= 85
    assert sum("negative-energy" in outcome.flags for outcome in outcomes) <= 1


def test_the_baseline_is_weighted_by_time_and_keeps_its_spikes():
    # Means of 1 W over 1.2 s and of 2 W over 0.8 s, by turns: 2.8 J every 2 s.
    times = np.cumsum(np.tile([1.2, 0.8], 30))
    idle = measure_idle(trace_of("mean", times, np.tile([1.0, 2.0], 30)), 10, 51)
    assert (idle.power_w, idle.doubts) == (pytest.approx(1.4, rel=0.01), ())


def test_the_baseline_holds_no_reading_that_may_have_seen_the_command():
    channel = Channel("power", "power", "unknown", 1.0)
    times = np.arange(-10.1, 5)
    assert measure_idle(make_trace(channel, times, 1 + (times > -0.2), width_s=0.4), -5, 0).power_w == 1


def test_a_baseline_too_short_leaves_net_energy_unknown():
    trace = step("mean", SECONDS)
    idle = measure_idle(trace, -0.3, 0)
    energy = energy_of(trace, 0, 100, idle)
    assert (energy.gross_j, energy.net_j, flags(energy)) == (pytest.approx(300), None, ["few-samples"])
    advised = float(re.search(r"at least (\d+) s", energy.doubts[0].advice)[1])
    assert measure_idle(trace, -advised, 0).power_w == 1


def test_a_baseline_with_a_long_hole_is_flagged():
    assert flags(measure_idle(step("instant", SECONDS[~between(-8, -3, SECONDS)]), -10, 0)) == ["gap"]


@pytest.mark.parametrize(("leftover", "load"), [(1.0, 20.0), (0.1, 0.5)])
def test_a_baseline_that_has_not_settled_is_flagged(leftover, load):
    trace = trace_of("instant", SECONDS, 1 + leftover * (SECONDS < -7) + load * between(0, 100, SECONDS))
    assert flags(energy_of(trace, 0, 100, measure_idle(trace, -10, 0))) == ["unstable-baseline"]


@given(
    kind=st.sampled_from(KINDS),
    fixed_rate=st.booleans(),
    steps=st.lists(st.sampled_from([0, 0.001, 0.5, 1, 1, 1, 1.04, 2, 7]), max_size=40),
    start=st.floats(-2, 30),
    duration=st.floats(0, 30),
)
@pytest.mark.filterwarnings("error")
def test_a_steady_load_is_exact_or_unknown_with_a_reason(kind, fixed_rate, steps, start, duration):
    trace = trace_of(kind, np.cumsum(steps), 2.0, fixed_rate=fixed_rate)
    assert measure_idle(trace, start, start + duration).power_w in (None, pytest.approx(2))
    energy = energy_of(trace, start, start + duration, 2.0)
    assert (energy.uncertainty is None) == (energy.net_j is None)
    assert energy.uncertainty is None or 0 <= energy.uncertainty.total_j < np.inf
    assert energy.doubts if energy.gross_j is None else energy.gross_j == pytest.approx(2 * duration)
