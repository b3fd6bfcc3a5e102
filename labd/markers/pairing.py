"""Pairs markers into spans."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field

from labd.model.errors import TrialError
from labd.model.markers import Marker

WHOLE_COMMAND = "command"
UNNAMED = "work"


@dataclass
class Span:
    """A `Span` is the stretch of time from a start marker to its stop marker, with the markers inside it."""

    name: str
    start: int
    stop: int
    instances: int = 1
    ops_at_start: list[float] = field(default_factory=list)
    ops_at_stop: list[float] = field(default_factory=list)
    values: list[Marker] = field(default_factory=list)
    points: list[Marker] = field(default_factory=list)
    cut_short: bool = False
    """It was still open when `until` stopped the command."""
    instrument: str | None = None
    """Whose pin marked it."""
    is_timed: bool = False
    """Its markers carry the device's own time."""

    @property
    def stated_ops(self) -> list[float]:
        """Patterns may find the same count at both ends."""
        return self.ops_at_stop or self.ops_at_start

    @property
    def ops(self) -> float:
        """An instance that states none counts as one operation."""
        return sum(self.stated_ops) + max(self.instances - len(self.stated_ops), 0)


def find_spans(markers: Sequence[Marker], command_start: int, command_end: int, cut_short: bool = False) -> list[Span]:
    """In the order that they start. Raises TrialError if the markers do not pair up."""
    pairing = _Pairing()
    for marker in markers:
        pairing.take(marker)
    for span in pairing.open.values():
        if not cut_short:
            mend = "Print one stop marker for each start"
            raise TrialError(f'the span "{span.name}" was started and never stopped. {mend}')
        span.stop, span.cut_short = command_end, True
    closed = {span.name for span in pairing.spans if not span.cut_short}
    # In a loop that `until` breaks off, the unfinished turn is not one more repeat.
    spans = [
        span for span in pairing.spans if not span.cut_short or (span.name not in closed and span.start < span.stop)
    ] or [Span(WHOLE_COMMAND, command_start, command_end, points=pairing.stray_points, cut_short=cut_short)]
    (pairing.last_closed or spans[-1]).values[:0] = pairing.early_values
    return spans


def clear_stretches(spans: Sequence[Span], first: int, last: int) -> list[tuple[int, int]]:
    """For each span, how far before and after it no other span runs or has an edge, within `first` to `last`."""
    starts = sorted(span.start for span in spans)
    stops = sorted(span.stop for span in spans)
    stretches = []
    for span in spans:
        stopped = bisect_right(stops, span.start) - (span.stop == span.start)
        busy_before = bisect_right(starts, span.start) - 1 > stopped
        started = bisect_left(starts, span.stop) + (span.stop == span.start)
        busy_after = started - 1 > bisect_left(stops, span.stop)
        clear_from = span.start if busy_before else stops[stopped - 1] if stopped else first
        clear_to = span.stop if busy_after else starts[started] if started < len(starts) else last
        stretches.append((clear_from, clear_to))
    return stretches


class _Pairing:
    def __init__(self) -> None:
        self.spans: list[Span] = []
        self.open: dict[str, Span] = {}
        self.last_closed: Span | None = None
        self.early_values: list[Marker] = []
        self.stray_points: list[Marker] = []
        self._running: dict[str, int] = {}

    def take(self, marker: Marker) -> None:
        if marker.kind == "start":
            self._start(marker)
        elif marker.kind == "stop":
            self._stop(marker)
        elif marker.kind == "point":
            innermost = next(reversed(self.open.values()), None)
            (innermost.points if innermost else self.stray_points).append(marker)
        elif marker.kind == "value" or (marker.kind == "sample" and marker.unit != "°C"):
            owner = next(reversed(self.open.values()), self.last_closed)
            (owner.values if owner else self.early_values).append(marker)

    def _start(self, marker: Marker) -> None:
        if marker.name in self.open:
            self.open[marker.name].instances += 1
        else:
            name = marker.name or UNNAMED
            self.open[marker.name] = Span(name, marker.time, marker.time, instrument=marker.instrument)
            self.spans.append(self.open[marker.name])
        self._running[marker.name] = self._running.get(marker.name, 0) + 1
        if marker.number is not None:
            self.open[marker.name].ops_at_start.append(marker.number)

    def _stop(self, marker: Marker) -> None:
        # Of a pair of patterns, only one may have a `name` group.
        key = marker.name or next(reversed(self.open), "")
        if key not in self.open and "" in self.open:
            key = ""
        if key not in self.open:
            name = marker.name or UNNAMED
            raise TrialError(f'the span "{name}" was stopped but not started. Print one start marker for each stop')
        span = self.open[key]
        span.name = marker.name or span.name
        span.stop, span.is_timed = marker.time, marker.device_time is not None
        if marker.number is not None:
            span.ops_at_stop.append(marker.number)
        self._running[key] -= 1
        if not self._running[key]:
            self.last_closed = self.open.pop(key)
