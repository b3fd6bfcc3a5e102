"""A span's energy, how far it may be off, and what is doubtful about it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from labd.analysis import advice
from labd.analysis.baseline import Idle
from labd.analysis.hold import hold, shortest_span_s
from labd.analysis.rules import Measurement
from labd.analysis.stale import frozen_s
from labd.analysis.trace import Trace
from labd.model.flags import Doubt, Flag
from labd.model.spans import (
    Uncertainty,
)

_MOST_MISSING = 0.25  # of the span; beyond it there is no number
_MOST_WANDER = 0.1  # of the net power
_FEWEST_STEPS = 10
CLEAR_OF_NOISE = 1.5  # times the 95 % bound: about 3 standard errors


@dataclass(frozen=True)
class Energy:
    rule: str | None
    samples: int
    """How many are stamped between the markers."""
    gross_j: float | None
    net_j: float | None
    mean_power_w: float | None
    """Gross energy over duration."""
    doubts: tuple[Doubt, ...]
    """At most one for each flag."""
    uncertainty: Uncertainty | None = None
    """Of the net energy. None exactly where that is."""


def span_energy(
    trace: Trace,
    start: float,
    stop: float,
    idle: Idle,
    *,
    clear_from: float,
    clear_to: float,
    cut: tuple[bool, bool] = (False, False),
) -> Energy:
    """No other span runs or has an edge from `clear_from` to `start`, or from `stop` to `clear_to`.

    An edge that is `cut` is no step: the load is under way before such a start, and may end at any time after such a
    stop.
    """
    duration, interval = stop - start, trace.channel.interval_s
    samples = trace.count(start, stop)
    doubts = [*idle.doubts, *_about_the_meter(trace, start, stop)]
    no_baseline = idle.power_w is None and not idle.doubts
    if no_baseline:
        doubts.append(advice.NO_BASELINE)

    missing = trace.missing_s(start, stop)
    if missing:
        seen = f"{missing:.3g} s of the {duration:.3g} s span has no samples"
        doubts.append(advice.gap(seen, interval, trace.delivered_s(start, stop)))
    held = hold(trace, start, stop, cut_start=cut[0]) if duration > 0 else None
    if held is None and (not missing or duration < shortest_span_s(trace)):
        doubts.append(advice.short_span(duration, shortest_span_s(trace)))
    if held is None or missing > _MOST_MISSING * duration:
        return Energy(None, samples, None, None, None, _one_each(doubts))
    if frozen := frozen_s(trace, start, stop, idle.power_w, clear_to):
        refresh = min(frozen, trace.changes.closest_s)
        doubts.append(advice.stale(refresh, interval, 2 * refresh / _MOST_MISSING))
        if duration <= refresh:
            return Energy(None, samples, None, None, None, _one_each(doubts))

    estimate = Measurement(trace, start, stop, idle, (clear_from, clear_to), cut, missing).estimate(held)
    gross, uncertainty = estimate.gross_j, estimate.uncertainty
    if frozen:
        # An edge is out of sight for up to one refresh.
        swing_w = float(np.ptp(np.append(trace.values[held.samples], idle.power_w or trace.values[0])))
        uncertainty = uncertainty.model_copy(update={"gaps_j": math.hypot(uncertainty.gaps_j, refresh * swing_w)})
    doubts += estimate.doubts
    if idle.power_w is None and not no_baseline:
        return Energy(estimate.rule, samples, gross, None, gross / duration, _one_each(doubts))
    net = gross - (idle.power_w or 0.0) * duration
    doubts += faint_load(trace, idle, net / duration, duration)
    if net < -uncertainty.total_j * CLEAR_OF_NOISE:
        doubts.append(advice.negative_energy(gross / duration, idle.power_w))
    return Energy(estimate.rule, samples, gross, net, gross / duration, _one_each(doubts), uncertainty)


def _about_the_meter(trace: Trace, start: float, stop: float) -> Iterator[Doubt]:
    if trace.channel.uncalibrated:
        yield Doubt(Flag.UNCALIBRATED, trace.channel.uncalibrated)
    if trace.is_clipped(start, stop):
        seen = f"Readings reached {trace.channel.full_scale:.3g} W, the most that the meter can measure"
        yield Doubt(Flag.OVER_RANGE, f"{seen}, so the energy may be too low: use a meter for higher currents.")


def faint_load(trace: Trace, idle: Idle, net_w: float, duration: float) -> Iterator[Doubt]:
    scatter = CLEAR_OF_NOISE * math.hypot(idle.error_w, idle.scatter.of_mean(duration))
    if abs(net_w) < _FEWEST_STEPS * trace.step_w:
        yield advice.coarse_meter(net_w, trace.step_w, _FEWEST_STEPS)
    elif abs(net_w) < scatter:
        yield advice.within_noise(net_w, scatter, 4 * max(duration, idle.length_s))
    elif idle.wander_w > _MOST_WANDER * abs(net_w):
        yield advice.unstable_baseline(idle.wander_w, idle.length_s)


def _one_each(doubts: list[Doubt]) -> tuple[Doubt, ...]:
    return tuple({doubt.flag: doubt for doubt in doubts}.values())
