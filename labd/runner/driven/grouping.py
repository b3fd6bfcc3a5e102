"""Makes trials of a program's spans. Each span is one, except that a train of short ones is priced together."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from operator import attrgetter

from labd.analysis.pooling.trains import MANY, SHORT
from labd.analysis.trace import margin_s
from labd.markers.pairing import Span, clear_stretches
from labd.model.clock import nanoseconds
from labd.model.program import ClosedSpan
from labd.model.samples import Channel


def as_trials(spans: Sequence[ClosedSpan], meter: Channel | None, until: int | None) -> list[list[ClosedSpan]]:
    """`spans` are in the order of their starts. What may still be joined by a span after `until` is left for later."""
    short, reach = (nanoseconds(SHORT * meter.interval_s), nanoseconds(margin_s(meter))) if meter else (0, 0)
    groups = [[span] for span in spans if span.stop - span.start >= short]
    groups += _trains([span for span in spans if span.stop - span.start < short], reach)
    ended = (group for group in groups if until is None or max(span.stop for span in group) < until - reach)
    found = [own for group in ended for own in ([group] if len(group) >= MANY else [[span] for span in group])]
    return sorted(found, key=lambda own: own[0].start)


def _trains(spans: Sequence[ClosedSpan], reach: int) -> Iterator[list[ClosedSpan]]:
    """Any other short span ends a train, or its work would pass for a pause in it."""
    train: list[ClosedSpan] = []
    stops: dict[str, int] = {}
    last_stop = 0
    for span in spans:
        if train and not (
            span.start - last_stop < reach
            and span.params == train[0].params
            and span.start >= stops.get(span.name, 0)
            and not (span.raised or train[0].raised)
        ):
            yield train
            train, stops, last_stop = [], {}, 0
        train.append(span)
        stops[span.name], last_stop = span.stop, max(last_stop, span.stop)
    if train:
        yield train


def rooms(
    trials: Sequence[Sequence[ClosedSpan]], closed: Sequence[ClosedSpan], open_since: int | None, first: int, last: int
) -> list[tuple[int, int]]:
    """Gives how far before and after each trial no other span runs or has an edge, from `first` to `last`.

    `closed` has all the spans, in the order of their stops.
    """
    near = closed[bisect_left(closed, first, key=attrgetter("stop")) :]
    spans = [Span(span.name, span.start, span.stop) for span in near]
    spans += [] if open_since is None else [Span("", open_since, max(last, open_since + 1))]
    clear = dict(zip((span.number for span in near), clear_stretches(spans, first, last), strict=False))
    return [(clear[own[0].number][0], clear[max(own, key=attrgetter("stop")).number][1]) for own in trials]
