"""Makes trials of the spans that are laid over a log. Each is one, except that pooled spans share theirs."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from labd.analysis.pooling.trains import MANY, envelope, names_to_pool
from labd.analysis.trace import make_trace
from labd.logs.spans.marked import MarkedSpan, MarkedSpans, markers_of
from labd.markers.pairing import Span, clear_stretches
from labd.model.clock import nanoseconds
from labd.model.flags import Flag
from labd.model.grouping import grouped
from labd.model.markers import Marker
from labd.model.samples import Channel

_LONGEST_PAUSE, _LONGEST_PAUSE_S = 100, 5.0  # the first in intervals
_FAR = 2**63


@dataclass(frozen=True)
class LoggedTrial:
    """Holds the spans of one trial, and one span that encloses them."""

    whole: MarkedSpan
    spans: Sequence[Span]

    def markers(self, default_ops: float | None) -> list[Marker]:
        timed = [
            (min(max(marker.time, span.start), span.stop), marker)
            for span in self.spans
            for marker in markers_of(span, default_ops)
        ]
        return [marker for _, marker in (sorted(timed, key=lambda each: each[0]) if len(self.spans) > 1 else timed)]


def as_trials(laid: MarkedSpans, channel: Channel, logged: tuple[int, int]) -> list[LoggedTrial]:
    """The spans are on the log's clock. A train of pooled ones ends at a long pause, or at another span's edge."""
    inside = [each for each in laid.marked if logged[0] <= each.span.start and each.span.stop <= logged[1]]
    names = _names_to_pool(inside, channel, are_steps=laid.are_steps)
    pooled = [each for each in inside if each.span.name in names]
    taken = set(map(id, pooled))
    alone = [each for each in laid.marked if id(each) not in taken]
    edges = sorted(time for each in alone for time in (each.span.start, each.span.stop))
    longest = nanoseconds(max(_LONGEST_PAUSE * channel.interval_s, _LONGEST_PAUSE_S))
    trains: list[list[MarkedSpan]] = []
    busy_until = 0
    for each in pooled:
        is_new = each.span.start - busy_until > longest
        is_new |= (
            bisect_right(edges, each.span.start) > bisect_right(edges, busy_until - 1) and each.span.start >= busy_until
        )
        if is_new or not trains:
            trains.append([])
        trains[-1].append(each)
        busy_until = max(busy_until, each.span.stop)
    return sorted(map(_trial, [*([each] for each in alone), *trains]), key=lambda each: each.whole.span.start)


def _names_to_pool(marked: Sequence[MarkedSpan], channel: Channel, *, are_steps: bool) -> set[str]:
    spans = [each.span for each in marked]
    names = names_to_pool(spans, clear_stretches(spans, -_FAR, _FAR), make_trace(channel, [], []))
    if are_steps:
        return names
    # A table's windows may stand for stretches of time, and not for calls. Those that hold a sample keep their own.
    interval = nanoseconds(channel.interval_s)
    return {
        name
        for name, own in grouped(
            (each for each in marked if each.span.name in names), lambda each: each.span.name
        ).items()
        if len(own) >= MANY
        and all(each.span.stop - each.span.start < interval and not each.params for each in own)
        and all(before.span.stop <= after.span.start for before, after in pairwise(own))
    }


def _trial(marked: list[MarkedSpan]) -> LoggedTrial:
    spans = [each.span for each in marked]
    if len(marked) == 1:
        return LoggedTrial(marked[0], spans)
    # A doubt of one call's ends means nothing for their mean.
    doubts = dict.fromkeys(doubt for each in marked for doubt in each.doubts if doubt.flag != Flag.LATE_MARKERS)
    return LoggedTrial(MarkedSpan(envelope(spans), doubts=tuple(doubts)), spans)
