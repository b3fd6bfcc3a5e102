"""The spans to be laid over a power log, and the trials that they become."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from labd.logs.log import TimeOrigin
from labd.logs.times.dates import ORDERS
from labd.logs.times.spellings import TimeSpelling
from labd.logs.units import unit_of
from labd.markers.pairing import Span, clear_stretches
from labd.model.flags import Doubt
from labd.model.markers import Marker
from labd.model.records import PlannedTrial, Timeline

Clock = Literal["log", "own", "clock", "local", "zoned"]
"""Times count from the log's first sample; from a zero of their own; as `H:MM:SS`; or as dates with no zone, or one."""
# Beyond the ends of a log there is no other span.
_FAR = 10**15


def date_form(origin: TimeOrigin, cell: str) -> str | None:
    """What the power log's dates are read with, as far as it suits this one: a zone, and the order of day and month."""
    parts = [] if unit_of(origin.unit or "") else (origin.unit or "").split(",")
    return ",".join(part for part in parts if part != "ymd" and not (part in ORDERS and cell[:4].isdigit())) or None


def clock_of(spelling: TimeSpelling, cell: str, of_numbers: Clock) -> Clock:
    """`cell` is one of those that are spelt so."""
    if spelling.absolute:
        return "zoned" if spelling.zoned else "local"
    return "clock" if ":" in cell else of_numbers


@dataclass(frozen=True)
class MarkedSpan:
    """A `MarkedSpan` is one span from a console or a table of windows, with its parameters and doubts."""

    span: Span
    """In nanoseconds."""
    params: dict[str, str] = field(default_factory=dict)
    doubts: tuple[Doubt, ...] = ()


@dataclass(frozen=True)
class MarkedSpans:
    """`MarkedSpans` holds the spans to be laid over a power log, on the clock of the file that they came from."""

    path: Path
    marked: list[MarkedSpan]
    clock: Clock
    are_steps: bool = False
    """Markers stand at steps in the load. A window of a table need not."""
    late_s: float = 0.0
    early_s: float = 0.0
    """How much later, and earlier, than the truth all the times may be."""
    jitter_s: float = 0.0
    """How far a duration may be off."""
    notes: list[str] = field(default_factory=list)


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
