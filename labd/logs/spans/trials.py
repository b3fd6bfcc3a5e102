"""Imported spans as trials: each is one, and those of one name and parameters are repetitions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from labd.logs.spans.marked import MarkedSpan
from labd.markers.pairing import Span, clear_stretches
from labd.model.markers import Marker
from labd.model.records import PlannedTrial, Timeline

# Beyond the ends of a log there is no other span.
_FAR = 10**15


def planned_trials(marked: Sequence[MarkedSpan]) -> list[PlannedTrial]:
    cells: dict[tuple[str, ...], int] = {}
    repeats: Counter[tuple[int, str]] = Counter()
    planned = []
    for number, each in enumerate(marked, 1):
        cell = cells.setdefault(tuple(each.params.values()), len(cells))
        repeats[cell, each.span.name] += 1
        planned.append(PlannedTrial(number, cell, each.params, {}, [], repeats[cell, each.span.name], False))
    return planned


def moved(span: Span, by: int) -> Span:
    values, points = ([replace(each, time=each.time + by) for each in own] for own in (span.values, span.points))
    return replace(span, start=span.start + by, stop=span.stop + by, values=values, points=points)


def timelines(spans: Sequence[Span], first: int, last: int, idle: tuple[int, int] | None) -> Iterator[Timeline]:
    for span, (clear_from, clear_to) in zip(spans, clear_stretches(spans, first - _FAR, last + _FAR), strict=True):
        yield Timeline(clear_from, idle, span.start, span.stop, clear_to, {})


def markers_of(span: Span, default_ops: float | None) -> list[Marker]:
    """Those that give the span again, on the run's clock alone."""
    ops = span.ops if span.stated_ops or default_ops is None else default_ops
    inside = [replace(each, device_time=None) for each in (*span.points, *span.values)]
    return [Marker(span.start, "start", span.name), *inside, Marker(span.stop, "stop", span.name, ops)]
