"""Tells a meter that repeats an old value from one that reads a steady load.

Repeats alone show nothing, since a coarse meter repeats itself too. But a live meter answers when the load changes.
"""

import numpy as np

from labd.analysis.trace import JITTER_S, Trace, memory_s

_FEWEST_REPEATS = 4
_FLICKER_STEPS = 2.5  # a live meter's reading may creep by this much
_NOISE = 0.05  # of the reading: a smaller change is noise rather than a load
_FINE = 0.001  # of the reading: no real device is steady to a step this small


def frozen_s(trace: Trace, start: float, stop: float, idle_w: float | None, clear_to: float) -> float:
    """Gives the longest that a stale reading stood still around the span, or 0 if the meter is not shown stale."""
    interval, changes = trace.channel.interval_s, trace.changes
    answer_s = memory_s(trace.channel) + trace.late_s + trace.longest_step_s + interval
    shortest_s = max(_FEWEST_REPEATS * interval, answer_s)
    if changes.closest_s < shortest_s:
        return 0.0
    first, last = changes.times.searchsorted([start, stop])
    since = changes.times[first - 1] if first else trace.times[0]
    until = changes.times[last] if last < len(changes.times) else trace.times[-1]
    longest = float(np.diff([since, *changes.times[first:last], until]).max())
    if longest < shortest_s:
        return 0.0

    def changed(begin: float, end: float, by_w: float = 0.0) -> bool:
        return bool((changes.sizes[slice(*changes.times.searchsorted([begin, end]))] > by_w).any())

    flicker_w = _FLICKER_STEPS * trace.step_w
    opens, closes = (changed(edge - trace.early_s - JITTER_S, edge + answer_s) for edge in (start, stop))
    if flicker_w < changes.smallest_w < _NOISE * abs(trace.values[0]):
        # The readings have noise, so they would not repeat if they were fresh.
        return 0.0 if opens and closes else longest

    answering = int(trace.times.searchsorted(start + answer_s - interval))
    reading = float(trace.values[min(answering, len(trace.values) - 1)])
    before = float(trace.values[0]) if idle_w is None else idle_w
    if abs(reading - before) > max(flicker_w, _NOISE * abs(before)):
        return 0.0
    # The meter has not answered the start. A span that begins by waiting looks the same, if nothing ever flickers.
    if changed(start + answer_s, clear_to, flicker_w):
        return longest
    fine = trace.step_w <= _FINE * abs(reading)
    return longest if fine and idle_w is not None and not len(changes.times) else 0.0
