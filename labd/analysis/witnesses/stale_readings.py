"""Tells a meter that repeats an old value from one that reads a steady load.

Repeats alone show nothing, since a coarse meter repeats itself too. But a live meter answers when the load changes.
"""

from dataclasses import dataclass

import numpy as np

from labd.analysis.energy.estimate import MeteredSpan
from labd.analysis.trace import JITTER_S, memory_s

_FEWEST_REPEATS = 4
_FLICKER_STEPS = 2.5  # a live meter's reading may creep by this much
_NOISE = 0.05  # of the reading: a smaller change is noise rather than a load
_FINE = 0.001  # of the reading: no real device is steady to a step this small


@dataclass(frozen=True)
class HeldReading:
    """A `HeldReading` is one that changed so seldom around a span that the meter may be stale."""

    refresh_s: float
    """The longest that such a meter can take to refresh."""
    is_stale: bool
    """This span alone shows that it is. If not, another span on the meter may."""
    interval_s: float
    lowest_w: float
    highest_w: float


def held_reading(span: MeteredSpan) -> HeldReading | None:
    """Gives None if the reading shows the meter to be live."""
    trace, start, stop = span.trace, span.start, span.stop
    interval, changes = trace.channel.interval_s, trace.changes
    answer_s = memory_s(trace.channel) + trace.late_s + trace.longest_step_s + interval
    shortest_s = max(_FEWEST_REPEATS * interval, answer_s)
    if changes.closest_s < shortest_s:
        return None
    first, last = changes.times.searchsorted([start, stop])
    since = changes.times[first - 1] if first else trace.times[0]
    until = changes.times[last] if last < len(changes.times) else trace.times[-1]
    longest = float(np.diff([since, *changes.times[first:last], until]).max())
    if longest < shortest_s:
        return None

    def changed(begin: float, end: float, by_w: float = 0.0) -> bool:
        return bool((changes.sizes[slice(*changes.times.searchsorted([begin, end]))] > by_w).any())

    flicker_w, refresh_s = _FLICKER_STEPS * trace.step_w, min(longest, changes.closest_s)
    follows = all(changed(edge - trace.early_s - JITTER_S, edge + answer_s) for edge in (start, stop))
    if flicker_w < changes.smallest_w < _NOISE * abs(trace.values[0]):
        # The readings have noise, so they would not repeat if they were fresh.
        is_stale = not follows
    else:
        # A span that begins by waiting looks like one that was not answered, if nothing ever flickers.
        is_too_still = trace.step_w <= _FINE * abs(trace.values[0]) and not len(changes.times)
        is_late = changed(start + answer_s, span.clear[1], flicker_w)
        is_unanswered = _is_as_at_rest(span, start + answer_s - interval, flicker_w)
        is_stale = is_unanswered and (is_late or (is_too_still and span.idle.power_w is not None))
    if follows and not (is_stale or changed(stop + answer_s, span.clear[1], flicker_w)):
        return None
    shown = trace.values[trace.around(start - refresh_s, stop + refresh_s)]
    return HeldReading(refresh_s, is_stale, interval, float(shown.min()), float(shown.max()))


def _is_as_at_rest(span: MeteredSpan, time: float, flicker_w: float) -> bool:
    """A stale meter shows the last load in a rest, so the rest's last reading counts as well as its mean."""
    trace, idle = span.trace, span.idle

    def reading_at(time: float) -> float:
        return float(trace.values[min(int(trace.times.searchsorted(time)), len(trace.values) - 1)])

    mean_w = idle.before_w if idle.is_two_sided else idle.power_w
    at_rest = [float(trace.values[0]) if mean_w is None else mean_w]
    if span.command and idle.is_two_sided:
        at_rest.append(reading_at(span.command[0] - span.outward_s[0] - trace.channel.interval_s))
    return any(abs(reading_at(time) - each) <= max(flicker_w, _NOISE * abs(each)) for each in at_rest)
