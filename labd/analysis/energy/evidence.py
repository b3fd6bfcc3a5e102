"""Chooses the rule for one span on one meter, and applies it before any other span is looked at."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from labd.analysis.energy import advice, noise
from labd.analysis.energy.averaging_rule import from_means
from labd.analysis.energy.estimate import HOLD, INTERPOLATE, Estimate, MeteredSpan
from labd.analysis.energy.exact_edges import between_pins, from_dense_log, from_few_readings
from labd.analysis.energy.instant_rule import from_readings, shortest_span_s
from labd.analysis.energy.line_up import SamplePlacement
from labd.analysis.energy.unknown_kind import EitherKind, read_both_ways
from labd.analysis.idle.baseline import Idle
from labd.analysis.trace import memory_s
from labd.analysis.witnesses.stale_readings import HeldReading, held_reading
from labd.model.flags import Doubt, Flag
from labd.model.samples import SampleKind

_SURELY_FRESH = 250_000  # samples in a span of a log: no plug is polled so often
_MOST_MISSING = 0.25  # of the span; beyond it there is no number


@dataclass(frozen=True)
class Evidence:
    """Holds all that the second stage needs to know of a span on one meter. It holds no samples."""

    kind: SampleKind
    samples: int
    """How many are stamped between the markers."""
    idle: Idle
    step_w: float
    place: SamplePlacement
    doubts: tuple[Doubt, ...]
    estimate: Estimate | EitherKind | None = None
    too_short: Doubt | None = None
    """The advice to give if no rule gives the span a figure."""
    stale_j: float = 0.0
    refresh_s: float = 0.0
    """How seldom the meter's value refreshes, if it is stale."""
    held: HeldReading | None = None
    """None if the meter was plainly live."""
    disputed_j: float = 0.0
    """What the witnesses of its markers disagree about."""
    unrest_j: float = 0.0
    """What the idle device may have done during it, by another trial's longer rests."""
    load_w: float = 0.0
    still_s: float = 0.0
    """For how long the reading stood still, if it did so all through the span."""
    is_noisy: bool = False
    """Nearly every reading differs from the one before, so a reading that stands still would be a frozen one."""
    answers: bool | None = None
    """Whether its load, if it has one, follows the markers."""


def weigh(span: MeteredSpan) -> Evidence:
    trace, start, stop, duration = span.trace, span.start, span.stop, span.duration
    interval, missing_s = trace.channel.interval_s, trace.missing_s(start, stop)
    doubts = [*span.idle.doubts, *_about_the_meter(span)]
    if missing_s:
        seen = f"{missing_s:.3g} s of the {duration:.3g} s span has no samples"
        doubts.append(advice.gap(seen, interval, trace.delivered_s(start, stop)))
    enough_s = shortest_span_s(span.trace)
    too_short = advice.short_span(duration, enough_s) if not missing_s or duration < enough_s else None
    place = SamplePlacement(duration, (trace.phase(start), trace.phase(stop)), span.idle_w)
    found = Evidence(trace.channel.kind, trace.count(start, stop), span.idle, trace.step_w, place, tuple(doubts))
    # A log cannot be made again, so its holes are bridged however long they are.
    if duration <= 0 or not len(trace.times) or (missing_s > _MOST_MISSING * duration and not trace.is_log):
        return replace(found, too_short=too_short if duration < enough_s else None)
    found = replace(found, estimate=_by_its_rule(span), too_short=too_short)
    may_be_stale = span.marked and found.estimate and not (trace.is_log and found.samples > _SURELY_FRESH)
    if not (may_be_stale and (held := held_reading(span))):
        return found
    found = replace(found, held=held)
    return on_a_stale_meter(found, held) if held.is_stale else found


def on_a_stale_meter(evidence: Evidence, held: HeldReading) -> Evidence:
    """Revises a span whose meter is shown to be stale."""
    duration, refresh_s, idle = evidence.place.duration, held.refresh_s, evidence.idle
    stale = advice.stale(refresh_s, held.interval_s, 2 * refresh_s / _MOST_MISSING)
    others = (each for each in evidence.doubts if each.flag != Flag.STALE)
    evidence = replace(evidence, doubts=(*others, stale), refresh_s=refresh_s)
    if duration <= refresh_s:
        return replace(evidence, estimate=None, too_short=None)
    # An edge is out of sight for up to one refresh, and the rests may hold the end of a load.
    idle_w = held.lowest_w if idle.power_w is None else idle.power_w
    swing_w = max(held.highest_w, idle_w) - min(held.lowest_w, idle_w)
    spilt_j = duration * max(idle_w - held.lowest_w, 0.0) if idle.length_s else 0.0
    return replace(evidence, stale_j=refresh_s * swing_w + spilt_j)


def _by_its_rule(span: MeteredSpan) -> Estimate | EitherKind | None:
    trace, channel = span.trace, span.trace.channel
    if trace.pinned:
        return between_pins(span)
    # The means of a whole log add up to its energy, with no edge to place.
    is_all_means = channel.kind == "mean" and span.start <= trace.times[0] and trace.times[-1] <= span.stop
    if trace.is_log and (trace.is_dense or trace.condensed or is_all_means):
        return from_dense_log(span)
    if channel.kind == "mean":
        return from_means(span)
    if trace.count(span.start, span.stop) < 2 and not span.marked:
        return from_few_readings(span)
    if trace.is_dense and span.duration > 5 * channel.interval_s + 2 * memory_s(channel):
        return _from_dense_readings(span)
    return from_readings(span) if channel.kind == "instant" else read_both_ways(span)


def _from_dense_readings(span: MeteredSpan) -> Estimate | None:
    """Treats dense readings as means. They show where the load stepped, so a late marker changes no energy."""
    trace, channel = span.trace, span.trace.channel
    near = trace.around(span.start - 1, span.stop + 1)
    times, watts = trace.times[near], trace.values[near]
    means = replace(
        trace,
        channel=replace(channel, kind="mean"),
        times=times[1:],
        values=(watts[1:] + watts[:-1]) / 2,
        markers_early_s=trace.markers_early_s + memory_s(channel),
    )
    inside = trace.values[trace.within(span.start, span.stop)]
    if len(inside) < 2 or not (estimate := from_means(replace(span, trace=means))):
        return None
    load_w = abs(estimate.gross_j / span.duration - span.idle_w)
    ripple_j = noise.ripple_w(inside, load_w) / math.sqrt(len(inside)) * span.duration
    rule = INTERPOLATE if estimate.rule == INTERPOLATE else HOLD
    return replace(estimate, rule=rule, between_j=math.hypot(ripple_j, load_w * channel.interval_s))


def _about_the_meter(span: MeteredSpan) -> Iterator[Doubt]:
    channel = span.trace.channel
    if channel.uncalibrated:
        yield Doubt(Flag.UNCALIBRATED, channel.uncalibrated)
    if span.trace.is_clipped(span.start, span.stop):
        seen = f"Readings reached {channel.full_scale:.3g} W, the most that the meter can measure"
        yield Doubt(Flag.OVER_RANGE, f"{seen}, so the energy may be too low: use a meter for higher currents.")
