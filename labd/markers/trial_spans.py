"""From a trial's markers to its spans, and what is doubtful about their times."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from labd.markers.device_clock import PlacedMarkers, place
from labd.markers.pairing import WHOLE_COMMAND, Span, find_spans
from labd.model import clock
from labd.model.errors import TrialError
from labd.model.flags import Doubt, Flag
from labd.model.markers import Marker
from labd.model.records import Timeline
from labd.model.repeating import CommandPart
from labd.spec.campaign import Window

TIMED_JITTER_S = 0.002  # some clocks count only milliseconds


def spans_of(markers: Sequence[Marker], timeline: Timeline) -> tuple[PlacedMarkers, list[Span]]:
    """Raises TrialError if the markers make no sense."""
    if program := timeline.program:
        placed = PlacedMarkers(list(markers), program.clock_doubt_s, program.clock_doubt_s)
    else:
        placed = place(markers, timeline.earliest(timeline.command_start), timeline.earliest)
    if timeline.parts:
        return placed, [_span_of(part, placed.markers, timeline) for part in timeline.parts]
    return placed, find_spans(placed.markers, timeline.command_start, timeline.command_end, timeline.cut_short)


def _span_of(part: CommandPart, markers: Sequence[Marker], timeline: Timeline) -> Span:
    """What `teardown` prints is about any one call of a batch, but about no one count of `ops_variable`."""
    printed = [each for each in markers if each.kind in ("value", "sample") and part.start <= each.time <= part.end]
    if part.kind in ("batch", "once"):
        printed += [each for each in markers if each.kind == "value" and each.time > timeline.command_end]
    return replace(find_spans(printed, part.start, part.end)[0], name=part.name)


def windowed(span: Span, window: Window | None) -> tuple[Span, Doubt | None]:
    if not window:
        return span, None
    lasted, wanted = (span.stop - span.start) / clock.SECOND, window.skip + (window.length or 0)
    if lasted <= window.skip:
        raise TrialError(f'window: the span "{span.name}" lasted {lasted:.3g} s, and {window.skip:g} s are skipped')
    stop = min(span.stop, span.start + clock.nanoseconds(wanted)) if window.length else span.stop
    advice = f"The span ended after {lasted:.3g} s, before its window did: make it at least {wanted:g} s."
    doubt = Doubt(Flag.SHORT_WINDOW, advice) if wanted - lasted > 0.01 * wanted else None
    return replace(span, start=span.start + clock.nanoseconds(window.skip), stop=stop), doubt


def marker_doubts(span: Span, placed: PlacedMarkers) -> Iterator[Doubt]:
    if span.instrument:
        return
    if placed.slowness:
        seen = f"The markers took {placed.slowness:.3g} times as long to arrive as their t= says"
        yield Doubt(Flag.LATE_MARKERS, f"{seen}: see that t counts nanoseconds, and print `clock` at once.")
    elif placed.unanchored:
        seen = f"The markers arrived in one burst, so the span may lie up to {placed.late_s:.2g} s earlier"
        yield Doubt(Flag.LATE_MARKERS, f"{seen}: end with `@labd clock t=NOW`, all in nanoseconds.")
    elif span.stop == span.start and span.name != WHOLE_COMMAND:
        seen = "Both markers arrived together, as they do through a pipe or when the work is under 1 ms"
        yield Doubt(Flag.LATE_MARKERS, f"{seen}: flush each one, or repeat short work in a loop between them.")
