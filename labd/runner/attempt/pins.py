from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from labd.bench.connected import ConnectedBench
from labd.markers.scanner import MOST_MARKERS
from labd.model import clock
from labd.model.errors import TrialError
from labd.model.markers import Marker
from labd.model.records import Timeline

# A meter's clock is only fitted to the host's, and runs some milliseconds behind the console.
_EARLY, _LATE = clock.nanoseconds(0.005), clock.nanoseconds(0.04)
_WIRING = "Check its wire, and that the logic port has the board's VCC and ground"


class PinEdges:
    """Collects the spans that instruments' pins mark during one attempt."""

    def __init__(self, bench: ConnectedBench) -> None:
        self._bench = bench
        instruments = bench.definition.settings.instruments.values()
        self._names = [name for entry in instruments for name in entry.settings.span_names()]
        self.are_watched = bool(self._names)
        self._heard: list[Marker] = []

    @contextmanager
    def listening(self) -> Iterator[None]:
        for recorder in self._bench.recorders.values():
            recorder.on_markers = self._hear
        try:
            yield
        finally:
            for recorder in self._bench.recorders.values():
                recorder.on_markers = None

    def during(self, timeline: Timeline, printed: Sequence[Marker]) -> list[Marker]:
        """Raises TrialError if they, or they and the `printed` markers, cannot be trusted."""
        if len(self._heard) > MOST_MARKERS:
            raise TrialError(f"the pins changed over {MOST_MARKERS:,} times, which is the limit. {_WIRING}")
        if twice := next((each.name for each in printed if each.kind == "start" and each.name in self._names), None):
            raise TrialError(f'the span "{twice}" is marked both by a pin and on the console. Rename one')
        self._check_was_idle(timeline)
        last = timeline.command_end + _LATE if timeline.cut_short else timeline.quiet_to
        edges = [edge for edge in self._heard if timeline.command_start - _EARLY <= edge.time <= last]
        # A pin that was already high gives no span until it rises again.
        firsts = {edge.name: edge for edge in reversed(edges)}
        edges = [edge for edge in edges if edge.kind == "start" or edge is not firsts[edge.name]]
        if self._names and not any(marker.kind == "start" for marker in (*edges, *printed)):
            raise TrialError(f'the pin of the span "{self._names[0]}" never rose. {_WIRING}')
        return edges

    def _check_was_idle(self, timeline: Timeline) -> None:
        if not timeline.baseline:
            return
        start, end = timeline.baseline
        firsts = {edge.name: edge for edge in reversed(self._heard) if edge.time >= start}
        for edge in firsts.values():
            if edge.kind == "stop" or edge.time < end - _EARLY:
                raise TrialError(
                    f'the pin of the span "{edge.name}" was high while idle power was measured. '
                    "Keep it low and the device idle between trials, or give a fixed baseline, such as 12 mW"
                )

    def _hear(self, markers: Sequence[Marker]) -> None:
        if len(self._heard) <= MOST_MARKERS:
            self._heard += markers
