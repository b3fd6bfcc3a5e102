"""When a run's attempts and spans were, in few enough bytes to shade a trace of 10,000 trials."""

from collections.abc import Iterator
from typing import NamedTuple

from labd.model import clock
from labd.model.document import RunDocument
from labd.model.records import AttemptStatus, RunRecord
from labd.store import trials
from labd.store.database import Transaction


class AttemptStretch(NamedTuple):
    """Says when an attempt was, in seconds from the start of the run. One that is running reaches to now."""

    trial: int
    attempt: int
    status: AttemptStatus
    from_s: float
    to_s: float


class SpanStretch(NamedTuple):
    """Says when a span was, or one `part` of it, in seconds from the start of the run."""

    trial: int
    name: str
    part: str | None
    from_s: float
    to_s: float


def attempt_stretches(tx: Transaction, run: RunRecord) -> list[AttemptStretch]:
    """In the order of their trials."""
    origin, until = run.origin, run.ended_at or clock.now()
    return [
        AttemptStretch(
            trial, attempt, status, (start - origin) / clock.SECOND, ((end or until) - origin) / clock.SECOND
        )
        for trial, attempt, status, start, end in trials.attempt_times(tx, run.id)
    ]


def span_stretches(run: RunDocument, meter: str | None = None) -> Iterator[SpanStretch]:
    """A batch's or a slope's own time is that of one call, so its parts show when the device worked."""
    for span in run.spans:
        # Each meter has its own copy of a span.
        if span.meter != (meter or run.spans[0].meter):
            continue
        if not span.parts:
            yield SpanStretch(span.trial, span.name, None, span.start_s, span.start_s + span.duration_s)
        for part in sorted(span.parts, key=lambda each: each.offset_s):
            start_s = span.start_s + part.offset_s
            yield SpanStretch(
                span.trial, span.name, f"{part.kind} of {part.size:,}", start_s, start_s + part.duration_s
            )
