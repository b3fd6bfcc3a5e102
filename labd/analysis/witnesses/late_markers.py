"""Checks a span's markers against their witnesses: what held them up, the device's clock, and the steps in the load."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from labd.analysis.idle.baseline import Idle
from labd.analysis.trace import Trace
from labd.markers.device_clock import PlacedMarkers
from labd.markers.pairing import Span
from labd.model.clock import SECOND, nanoseconds
from labd.model.records import HoldupCause, Timeline

Cause = HoldupCause | Literal["link", "rate", "clocks"]

SURELY_LATE_S = 0.15
"""Markers and fast meters that are sound may be this far apart."""
_CLOCKS_APART_S, _CLOCKS_APART = 0.25, 0.001  # of the command's time
_SHORTEST_FOR_RATE_S = 0.25
_LOADED = 0.1  # of the load


@dataclass(frozen=True)
class Lateness:
    """Says how far apart the witnesses of one of a span's ends are, and why."""

    cause: Cause
    apart_s: float
    loaded_s: float
    """How much of that time the load may have been on."""
    is_moved: bool = False
    """The end now stands where a better witness has it."""


@dataclass(frozen=True)
class _Bracket:
    """Bounds the time at which a marker may really have been printed."""

    cause: Cause
    first: int
    last: int


def check_markers(
    span: Span, clear: tuple[int, int], placed: PlacedMarkers, timeline: Timeline, meter: tuple[Trace, Idle] | None
) -> tuple[Span, list[Lateness]]:
    """Gives the span as the best witnesses have it. No other span lies in `clear`. `meter` is the headline one."""
    if span.instrument:
        return span, []
    found = [Lateness("clocks", behind_s, behind_s)] if (behind_s := _host_behind_s(timeline)) else []
    brackets = [_bracket(span, side, placed, timeline) for side in (0, 1)]
    ends = [span.start, span.stop]
    for side, bracket in enumerate(brackets):
        if not bracket:
            continue
        if side and span.cut_short:
            # The work really ran until labd stopped it, but for longer than was asked.
            if bracket.cause in ("stall", "suspension"):
                found.append(Lateness(bracket.cause, (bracket.last - bracket.first) / SECOND, 0.0))
            continue
        stated, has_room = ends[side], clear[0] <= bracket.first and bracket.last <= clear[1]
        step = _step(span, bracket, side, *meter, timeline.quiet_from) if meter and has_room else None
        ends[side], lateness = _judge(stated, bracket, side, step)
        if bracket.cause == "late-flush":
            # Two prompt lines may arrive together too, so only a load that plainly began earlier is a doubt.
            is_earlier = step and lateness and lateness.is_moved and lateness.loaded_s
            ends[side], lateness = stated, replace(lateness, is_moved=False) if lateness and is_earlier else None
        if ends[0] >= ends[1] and ends[side] != stated:
            ends[side], lateness = _judge(stated, replace(bracket, last=max(bracket.last, stated)), side, None)
        found += filter(None, [lateness])
    return replace(span, start=ends[0], stop=ends[1]) if found else span, found


def _bracket(span: Span, side: int, placed: PlacedMarkers, timeline: Timeline) -> _Bracket | None:
    stamp = (span.start, span.stop)[side]
    if span.is_timed and not (side and span.cut_short):
        arrived = [placed.arrivals.get(time, time) for time in (span.start, span.stop)]
        # Markers that were kept and printed together say nothing by their arrival.
        came_apart = arrived[1] - arrived[0] >= max((span.stop - span.start) / 2, nanoseconds(_SHORTEST_FOR_RATE_S))
        is_late = arrived[side] - stamp > nanoseconds(SURELY_LATE_S)
        return _Bracket("rate", stamp, arrived[side]) if came_apart and is_late else None
    began = timeline.earliest(timeline.command_start)
    floor = max(timeline.earliest(span.start), began) if side else began
    latest = max(min(stamp, _end_by_the_device(timeline)), floor)
    if (holdup := timeline.holdup_at(stamp)) and not (side and holdup.cause == "late-flush"):
        since = max(holdup.since, floor)
        return _Bracket(holdup.cause, since, max(latest, since)) if since < stamp else None
    return _Bracket("link", floor, latest) if latest < stamp else None


def _clocks_apart_s(timeline: Timeline) -> float:
    """Gives how much longer the command took by the host's clock than by the device's, if that is beyond doubt."""
    if timeline.device_duration_s is None:
        return 0.0
    apart_s = (timeline.command_end - timeline.command_start) / SECOND - timeline.device_duration_s
    return apart_s if abs(apart_s) > _CLOCKS_APART_S + _CLOCKS_APART * timeline.device_duration_s else 0.0


def _end_by_the_device(timeline: Timeline) -> int:
    """Gives the time after which output must have been held up on its way. A second console may just run behind."""
    apart_s = _clocks_apart_s(timeline)
    return timeline.command_end - nanoseconds(apart_s) if apart_s > 0 else timeline.quiet_to


def _host_behind_s(timeline: Timeline) -> float:
    """Gives the time that the device saw pass and the host did not, beyond any known holdup of the start."""
    explained_s = (timeline.command_start - timeline.earliest(timeline.command_start)) / SECOND
    behind_s = -_clocks_apart_s(timeline) - explained_s
    return behind_s if behind_s > SURELY_LATE_S else 0.0


def _step(span: Span, bracket: _Bracket, side: int, trace: Trace, idle: Idle, origin: int) -> tuple[int, int] | None:
    """Bounds when the load stepped up for a start, or down for a stop. Gives None if it is on throughout.

    If it is off throughout, the step lies beyond the bracket's inner end.
    """
    if idle.power_w is None:
        return None
    start, stop, first, last = (
        (time - origin) / SECOND for time in (span.start, span.stop, bracket.first, bracket.last)
    )
    whole = trace.values[trace.around(min(start, first), max(stop, last))] - idle.power_w
    load_w, flicker_w = float(np.percentile(whole, 90)) if len(whole) else 0.0, idle.flicker_w(trace)
    reach_s = trace.slack_s + trace.late_s + trace.early_s
    trailing_s = 0.0 if trace.channel.kind == "instant" else trace.channel.interval_s
    near = trace.around(first - reach_s, last + reach_s + trailing_s)
    times, above = trace.times[near], trace.values[near] - idle.power_w
    loaded = np.flatnonzero(above > max(flicker_w, _LOADED * load_w))
    if load_w <= 2 * flicker_w or len(times) < 2 or (len(times) - 1 if side else 0) in loaded:
        return None
    if not len(loaded):
        opens = closes = float(times[0] if side else times[-1])
    elif side:
        opens, closes = times[loaded[-1]] - trailing_s, times[loaded[-1] + 1]
        closes -= trailing_s if trace.channel.kind == "mean" else 0.0
    else:
        opens, closes = times[loaded[0] - 1], times[loaded[0]]
    return origin + nanoseconds(opens), origin + nanoseconds(closes)


def _judge(stated: int, bracket: _Bracket, side: int, step: tuple[int, int] | None) -> tuple[int, Lateness | None]:
    """Decides where one end of the span is to stand, and what stays in doubt."""
    cause, first, last, slack = bracket.cause, bracket.first, bracket.last, nanoseconds(SURELY_LATE_S)
    whole_s, nearest = (last - first) / SECOND, min(stated, last)
    if not step or step[1] < first - slack or step[0] > last + slack:
        is_idle = step and (step[1] < first if side else step[0] > last)
        return nearest, Lateness(cause, whole_s, 0.0 if is_idle else whole_s, nearest != stated)
    opens, closes = (min(max(time, first), last) for time in step)
    if opens - slack / 2 <= stated <= closes + slack / 2:
        # The program's exit ends both its load and the wait of its last output.
        apart = last - first if cause == "buffer" and side else max(stated - opens, closes - stated)
        return stated, Lateness(cause, apart / SECOND, apart / SECOND) if apart > slack else None
    moved, blur_s = (opens + closes) // 2, (closes - opens) / 2 / SECOND
    apart_s = max(abs(moved - stated) / SECOND, blur_s)
    takes_in_more = moved > stated if side else moved < stated
    return moved, Lateness(cause, apart_s, apart_s if takes_in_more else blur_s, is_moved=True)
