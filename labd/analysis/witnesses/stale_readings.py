"""Tells a meter that repeats an old value from one that reads a steady load.

Repeats alone show nothing, since a coarse meter repeats itself too. But a live meter answers when the load changes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labd.analysis.energy.estimate import MeteredSpan
from labd.analysis.trace import JITTER_S, Trace, memory_s
from labd.model.samples import Floats

_FEWEST_REPEATS = 4
_FLICKER_STEPS = 2.5  # a live meter's reading may creep by this much
_NOISE = 0.05  # of the reading: a smaller change is noise rather than a load
_FINE = 0.001  # of the reading: no real device is steady to a step this small
_NEAREST_CHANGES = 2  # on each side of a marker
_FEWEST_BEATS = 4
_OFF_THE_BEAT = 1.5  # intervals: a refresh shows at the next reading


@dataclass(frozen=True)
class HeldReading:
    """A `HeldReading` is one that changed so seldom around a span that the meter may be stale."""

    refresh_s: float
    """The longest that such a meter can take to refresh."""
    is_stale: bool
    """This span alone shows that it is."""
    is_suspect: bool
    """The reading stayed where the rest left it, and jumped later. A meter that is stale shows a load in that rest."""
    changes_s: tuple[float, ...]
    """When the reading changed nearest to the markers, from the span's start."""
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
    is_late = changed(start + answer_s, span.clear[1], flicker_w)

    def reading_at(time: float) -> float:
        return float(trace.values[min(int(trace.times.searchsorted(time)), len(trace.values) - 1)])

    def stayed_at(watts: float) -> bool:
        return abs(reading_at(start + answer_s - interval) - watts) <= max(flicker_w, _NOISE * abs(watts))

    if flicker_w < changes.smallest_w < _NOISE * abs(trace.values[0]):
        # The readings have noise, so they would not repeat if they were fresh.
        is_stale = not follows
    else:
        # A span that begins by waiting looks like one that was not answered, if nothing ever flickers.
        idle_w = span.idle.before_w if span.idle.is_two_sided else span.idle.power_w
        is_too_still = idle_w is not None and trace.step_w <= _FINE * abs(trace.values[0]) and not len(changes.times)
        is_stale = (is_late or is_too_still) and stayed_at(float(trace.values[0]) if idle_w is None else idle_w)
    if follows and not (is_stale or changed(stop + answer_s, span.clear[1], flicker_w)):
        return None
    is_suspect = is_late and stayed_at(reading_at(start - span.outward_s[0] - interval))
    near = (changes.times[max(at - _NEAREST_CHANGES, 0) : at + _NEAREST_CHANGES] for at in (first, last))
    changes_s = tuple(float(time - start) for times in near for time in times)
    shown = _levels(trace, trace.around(start - refresh_s, stop + refresh_s))
    return HeldReading(refresh_s, is_stale, is_suspect, changes_s, interval, float(shown.min()), float(shown.max()))


def _levels(trace: Trace, samples: slice) -> Floats:
    """Gives each value that the samples hold. It reads only the changes, since a still reading may fill the trace."""
    times, watts = trace.times[samples], trace.values[samples]
    changed_at = trace.changes.times[slice(*trace.changes.times.searchsorted([times[0], times[-1]], "right"))]
    return np.append(watts[0], watts[times.searchsorted(changed_at, "right") - 1])


def steady_refresh_s(spans: Sequence[tuple[float, HeldReading]]) -> float | None:
    """Gives the period of a suspect meter whose changes keep a beat of their own, and not the benchmark's.

    `spans` gives when each span on the meter began in its run, and its reading.
    """
    if not any(held.is_stale or held.is_suspect for _, held in spans):
        return None
    slack_s = _OFF_THE_BEAT * spans[0][1].interval_s
    gaps = np.diff(sorted(start + time for start, held in spans for time in held.changes_s))
    # Neighbouring spans see the same changes.
    if len(gaps := gaps[gaps > slack_s]) < _FEWEST_BEATS:
        return None
    beats = np.rint(gaps / gaps[gaps < gaps.min() + 2 * slack_s].mean())
    counted, elapsed_s = (np.append(0, each.cumsum()) for each in (beats, gaps))
    period_s = float(np.polyfit(counted, elapsed_s, 1)[0])
    return period_s if np.ptp(elapsed_s - period_s * counted) <= slack_s else None
