"""Picks the spans and the gaps between points that are too short for a meter, and lays them out as pieces."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import itemgetter
from statistics import median

import numpy as np

from labd.analysis.energy.mean_edges import guard_band_s
from labd.analysis.pooling.pieces import Pieces
from labd.analysis.trace import Trace
from labd.markers.pairing import Span
from labd.model.clock import SECOND
from labd.model.grouping import grouped
from labd.model.samples import Floats

MANY = 8
SHORT, TOO_SHORT = 4, 2
"""In intervals. `MANY` spans that are `SHORT` are priced better together; those `TOO_SHORT` get no figure alone."""

_MOST_RARE_NAMES = 200
_SLIVER = 0.02  # of the other work's duration, and of its time
_TOGETHER_NS, _MOST_TOGETHER = 50_000, 0.25
_JITTERS_IN_BOUND = 7.5  # the bound on a span's duration is for a busy host, whose markers are mostly prompt

Subject = tuple[str, ...]
"""A span's name, or that and the names of two neighbouring points in it."""


def names_to_pool(spans: Sequence[Span], clear: Sequence[tuple[int, int]], trace: Trace) -> set[str]:
    """`clear` has, for each span, the stretch around it in which no other runs or has an edge."""
    interval, reach = trace.channel.interval_s * SECOND, guard_band_s(trace) * SECOND
    meter, many, few = trace.channel.name.partition(".")[0], set(), []
    for name, calls in grouped(zip(spans, clear, strict=True), lambda call: call[0].name).items():
        length = median(span.stop - span.start for span, _ in calls) / interval
        room = median(min(span.start - first, last - span.stop) for span, (first, last) in calls)
        if length >= SHORT or calls[0][0].instrument == meter:
            continue
        if len(calls) >= MANY and (room < reach or (length < TOO_SHORT and trace.channel.kind != "mean")):
            many.add(name)
        elif length < TOO_SHORT and room < reach:
            few.append(name)
    rare = [span for span in spans if span.name in few] if len(few) <= _MOST_RARE_NAMES else []
    if many:
        whole = envelope([span for span in spans if span.name in many])
        return many | {
            span.name for span in rare if whole.start - reach < span.stop and span.start < whole.stop + reach
        }
    is_one_train = len(rare) > 1 and all(after.start - before.stop < reach for before, after in pairwise(rare))
    return set(few) if is_one_train else set()


def has_short_gaps(span: Span, trace: Trace) -> bool:
    gaps = grouped(gaps_of(span), lambda gap: gap[:2]).values() if len(span.points) >= MANY else ()
    longest = SHORT * trace.channel.interval_s * SECOND
    return any(len(own) >= MANY and median(last - first for *_, first, last in own) < longest for own in gaps)


def gaps_of(span: Span) -> Iterator[tuple[str, str, int, int]]:
    """Gives the names and the times of each two neighbouring points."""
    inside = [(point.name, point.time) for point in span.points if span.start <= point.time <= span.stop]
    for (first, opens), (second, closes) in pairwise([("start", span.start), *inside, ("stop", span.stop)]):
        yield first, second, opens, closes


def envelope(spans: Sequence[Span]) -> Span:
    """Gives one span, with no name, from the first start to the last stop."""
    return Span("", spans[0].start, max(span.stop for span in spans), is_timed=spans[0].is_timed)


def came_together(spans: Sequence[Span]) -> bool:
    """Whether so many starts arrived with their stops that the times say nothing of the work."""
    together = sum(span.stop - span.start < (1 if span.is_timed else _TOGETHER_NS) for span in spans)
    return together > _MOST_TOGETHER * len(spans)


def lay_out(
    spans: Sequence[Span], others: Sequence[Span], trace: Trace, origin: int, held_s: float = 0.0
) -> tuple[Pieces, dict[Subject, list[int]]]:
    """Gives the pieces from the first span to the last, and the kinds that make up each subject.

    `others` are the longer spans around and among them. Markers were usually held up by `held_s` on their way.
    """
    whole, is_bunched = envelope(spans), came_together(spans)
    # What each name does from a time on. None is nothing, and an empty subject is one that is not asked about.
    changes: list[tuple[int, str, Subject | None]] = []
    for span in others:
        changes += [(span.start, span.name, ()), (span.stop, span.name, None)]
    for span in spans:
        steps = ((opens, (span.name, first, second)) for first, second, opens, _ in gaps_of(span))
        changes += [
            (time, span.name, doing) for time, doing in (steps if span.points else [(span.start, (span.name,))])
        ]
        changes.append((span.stop, span.name, None))
    changes.sort(key=itemgetter(0))

    long = math.inf if is_bunched else SHORT * trace.channel.interval_s * SECOND
    running: dict[str, Subject] = {}
    numbers: dict[tuple[bool, str, frozenset[tuple[str, Subject]]], int] = {}
    edges, kinds = [], []
    for (time, name, doing), (until, *_) in pairwise(changes):
        if doing is None:
            running.pop(name, None)
        else:
            running[name] = doing
        if whole.start <= time and until <= whole.stop:
            # What a span does before a nested one differs from what it does after.
            kind = until - time > long, name * any(running.values()), frozenset(running.items())
            edges.append(time - origin)
            kinds.append(numbers.setdefault(kind, len(numbers)))

    subjects: dict[Subject, list[int]] = defaultdict(list)
    maybe_idle = []
    for (is_long, _, active), number in numbers.items():
        asked = {subject for _, doing in active if doing for subject in (doing, doing[:1])}
        for subject in asked:
            subjects[subject].append(number)
        maybe_idle += [number] * (not asked and not is_long)
    times = np.array([*edges, whole.stop - origin]) / SECOND
    maybe_idle += [] if is_bunched else _slivers(np.diff(times), kinds, sorted(set().union(*subjects.values())))
    jitter_s = math.inf if is_bunched else max(trace.marker_jitter_s / _JITTERS_IN_BOUND, held_s)
    return Pieces(times, np.array(kinds), maybe_idle, jitter_s), subjects


def _slivers(durations: Floats, kinds: list[int], work: list[int]) -> list[int]:
    """Gives the kinds of work that are hardly more than the time between two markers, and must not tie others."""
    seconds, counts = np.bincount(kinds, durations)[work], np.bincount(kinds)[work]
    usual_s = (seconds / counts)[counts >= counts.max() / 4].max()
    is_sliver = (seconds < _SLIVER * seconds.max()) & (seconds < _SLIVER * usual_s * counts)
    return [kind for kind, is_one in zip(work, is_sliver, strict=True) if is_one]
