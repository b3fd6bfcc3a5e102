"""Gives a span's energy from instant readings: a trapezoid between them, and their mean out to each marker."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labd.analysis.energy import advice, noise
from labd.analysis.energy.edge_neighbours import Neighbours, steady_slope
from labd.analysis.energy.estimate import HOLD, INTERPOLATE, Estimate, MeteredSpan
from labd.analysis.trace import JITTER_S, Trace, memory_s
from labd.model.flags import Doubt
from labd.model.samples import Floats

_BETWEEN = 0.75  # of Student's bound: a real load is smoother than noise, so even steps sample it better than chance
_MOST_IN_BURSTS = 0.02  # of the net energy
_MOST_DISPLACED = 100  # readings
_STILL_OUTSIDE = 0.25  # of the step at a marker


@dataclass(frozen=True)
class _UnseenEnd:
    """Holds the energy between a marker and the nearest reading that is trusted."""

    joules: float
    unseen_j: float
    power_w: float
    runs_through: bool = False


def from_readings(span: MeteredSpan, *, settled: bool = False) -> Estimate | None:
    """Gives None if the span has too few. With `settled`, it skips first readings that may still be catching up."""
    trace, interval = span.trace, span.trace.channel.interval_s
    inside = _trusted(span, settled)
    times, watts = trace.times[inside], trace.values[inside]
    if len(watts) < 2:
        return None
    slope, mean_w, middle = steady_slope(times, watts), float(watts.mean()), float(times.mean())

    def level(time: float) -> float:
        return mean_w + slope * (time - middle)

    opening, closing = (_edge(span, inside, side, level) for side in (0, 1))
    gross = float(np.trapezoid(watts, times)) + opening.joules + closing.joules
    load_w = abs(gross / span.duration - span.idle_w)
    # Where readings are missing or passed over, the rest count for more than their share.
    count = min(len(watts), span.duration / interval)
    idle_noise_j = span.idle.scatter.of_mean(count * interval) * span.duration
    ripple_j = _BETWEEN * noise.ripple_w(watts, load_w) / math.sqrt(len(watts)) * span.duration
    both_run = opening.runs_through and closing.runs_through
    step_w = max(abs(edge.power_w - span.idle_w) for edge in (opening, closing))
    # A shift of the whole trace matters if the span ends at another power than it began.
    shifted_j = abs(closing.power_w - opening.power_w) * trace.shift_s
    # A reading that looks like the outside may as well be the span's own light edge.
    passed_over_j = 0.0 if settled else (trace.count(span.start, span.stop) - len(watts)) * interval * load_w
    displaced_j = _displaced_j(span, inside)
    displaced = advice.busy_edges("The load seems to come earlier or later than the markers say", 2 * interval)
    return Estimate(
        INTERPOLATE if both_run or span.cut[0] else HOLD,
        gross,
        noise_j=idle_noise_j,
        between_j=math.sqrt(max(ripple_j**2 - idle_noise_j**2, 0.0)),
        unseen_j=math.hypot(opening.unseen_j, closing.unseen_j),
        baseline_j=span.idle.error_w * span.duration,
        steady_j=noise.rounding_j(span, watts),
        markers_j=math.hypot(0.0 if all(span.cut) else trace.marker_jitter_s * step_w, shifted_j, passed_over_j),
        gaps_j=noise.gaps_j(span, watts, load_w),
        disputed_j=displaced_j,
        summed=None if settled else _summed(span),
        doubts=(*_bursts(span, watts, load_w), *([displaced] if displaced_j else [])),
    )


def is_flat(span: MeteredSpan) -> bool:
    """Tells whether the readings keep to one level, once they have caught up with the start."""
    watts = span.trace.values[_trusted(span, settled=True)]
    return len(watts) > 1 and float(np.ptp(watts)) <= 3 * noise.flicker_w(span, watts.mean() - span.idle_w)


def shortest_span_s(trace: Trace) -> float:
    """Gives the length of the shortest span that has two readings, wherever in the interval it begins."""
    step = max(1.05 * trace.channel.interval_s, min(trace.channel.interval_s + trace.width_s, trace.longest_step_s))
    needed = memory_s(trace.channel) + trace.late_s + trace.early_s + 2 * step
    return min(needed + 2 * JITTER_S, needed / 0.8)


def _trusted(span: MeteredSpan, settled: bool) -> slice:
    """Selects the readings between the markers, less those near one that seem by their value to lie outside."""
    trace, (after_start, before_stop) = span.trace, span.inward_s
    stamped = trace.within(span.start, span.stop)
    catching_up = memory_s(trace.channel) if settled and not span.cut[0] else 0.0
    sure = trace.within(span.start + after_start + catching_up, span.stop - before_stop)
    if sure.start >= sure.stop:
        return sure if settled else stamped
    first, end, watts = stamped.start, stamped.stop, trace.values
    share = 1.0 if settled else _STILL_OUTSIDE
    if first:
        first += _as_outside(watts[first : sure.start], watts[first - 1], watts[sure.start], share, span)
    if end < len(watts):
        end -= _as_outside(watts[sure.stop : end][::-1], watts[end], watts[sure.stop - 1], share, span)
    return slice(first, end)


def _as_outside(doubtful: Floats, outside_w: float, inside_w: float, share: float, span: MeteredSpan) -> int:
    """Counts the readings in a row that have come less than `share` of the way from the outside power to the inside."""
    if not len(doubtful) or abs(inside_w - outside_w) <= noise.flicker_w(span):
        return 0
    return _in_a_row((doubtful - outside_w) / (inside_w - outside_w) < share)


def _edge(span: MeteredSpan, inside: slice, side: int, level: Callable[[float], float]) -> _UnseenEnd:
    """Estimates the start (`side` 0) or the stop (1). `level` is the readings' mean, with any steady trend."""
    trace, marker, inward = span.trace, (span.start, span.stop)[side], 1 - 2 * side
    distances, watts = (trace.times[inside][::inward] - marker) * inward, trace.values[inside][::inward]
    length, interval = float(distances[0]), trace.channel.interval_s
    near = Neighbours.of(distances, watts, length, interval)
    beyond = inside.stop if side else inside.start - 1
    if not 0 <= beyond < len(trace.times):
        if length <= trace.slack_s:
            return _UnseenEnd(watts[0] * length, 0.0, float(watts[0]), runs_through=True)
    elif (outside := (trace.times[beyond] - marker) * inward) <= 0:
        outside_w = float(trace.values[beyond])
        is_near = length - outside <= trace.longest_step_s
        if (span.cut[0] and not side and is_near) or near.go_on_at(outside_w, span):
            power = float(np.interp(length / 2, [outside, length], [outside_w, watts[0]]))
            surprise_w = max(abs(outside_w - watts[0]) - near.change_w, 0.0)
            return _UnseenEnd(power * length, noise.UNSEEN_SHARE * surprise_w * length, power, runs_through=True)

    # The outer reading stands for half an interval, and the rest is given the level of all the readings.
    half = min(float(np.diff(distances).mean()), trace.longest_step_s) / 2
    power = level(marker + inward * length / 2)
    joules = power * length + half * (watts[0] - level(marker + inward * length))
    has_outside = span.idle.power_w is None and 0 <= beyond < len(trace.times)
    rest_w = float(trace.values[beyond]) if has_outside else span.idle_w
    unseen_w = near.change_w if span.cut[side] else noise.UNSEEN_SHARE * abs(float(watts.mean()) - rest_w)
    return _UnseenEnd(float(joules), unseen_w * length, near.held_w)


def _summed(span: MeteredSpan) -> tuple[float, float]:
    stamped = span.trace.within(span.start, span.stop)
    times, watts = span.trace.times[stamped], span.trace.values[stamped] - span.idle_w
    step_s = float(np.ptp(times)) / (len(times) - 1)
    return float(np.trapezoid(watts, times) + step_s * (watts[0] + watts[-1]) / 2), step_s * len(times)


def _displaced_j(span: MeteredSpan, inside: slice) -> float:
    """Gives the energy of loaded readings just outside one marker, if as many idle ones lie just inside the other."""
    if not span.expects_steps or any(span.cut) or span.trace.channel.kind != "instant":
        return 0.0
    above = span.trace.values[max(inside.start - _MOST_DISPLACED, 0) : inside.stop + _MOST_DISPLACED] - span.idle_w
    first = min(inside.start, _MOST_DISPLACED)
    end = first + inside.stop - inside.start
    load_w = float(np.median(above[first:end]))
    if load_w <= 4 * noise.flicker_w(span):
        return 0.0
    is_idle, is_loaded = above < load_w / 4, above > 3 * load_w / 4
    late = min(_in_a_row(is_idle[first:end]), _in_a_row(is_loaded[end:]))
    early = min(_in_a_row(is_idle[first:end][::-1]), _in_a_row(is_loaded[:first][::-1]))
    return max(late, early) * span.trace.channel.interval_s * load_w


def _in_a_row(truths: NDArray[np.bool]) -> int:
    return int(np.append(truths, False).argmin())


def _bursts(span: MeteredSpan, watts: Floats, load_w: float) -> tuple[Doubt, ...]:
    """Flags readings that stand out above both their neighbours, since they hint at bursts that were missed."""
    beside = np.concatenate((watts[1:2], watts, watts[-2:-1]))
    above = watts - np.maximum(beside[:-2], beside[2:]) - noise.flicker_w(span)
    unseen_j = float(np.linalg.norm(above[above > load_w / 2])) * span.trace.channel.interval_s
    is_much = span.marked and unseen_j > _MOST_IN_BURSTS * load_w * span.duration
    return (advice.uneven_load(unseen_j, span.duration),) if is_much else ()
