from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from labd.logs.log import TimeOrigin
from labd.logs.times.dates import ORDERS
from labd.logs.times.spellings import TimeSpelling
from labd.logs.units import unit_of
from labd.markers.pairing import Span
from labd.model.flags import Doubt

Clock = Literal["log", "own", "clock", "local", "zoned"]
"""Times count from the log's first sample; from a zero of their own; as `H:MM:SS`; or as dates with no zone, or one."""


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
