"""Where a table's watts come from."""

from dataclasses import dataclass, field

import numpy as np

from labd.logs.log import ColumnRole
from labd.logs.table.header import LogColumn
from labd.logs.table.sheet import Sheet
from labd.logs.times.time_column import TimeColumn
from labd.model.samples import Floats

MAINS_V = 80
"""Above it, a supply is taken to alternate, so that volts times amperes may be more than watts."""
_FEWEST_COUNTS = 3


@dataclass
class PowerColumns:
    reading: LogColumn
    """Of power, current or a counter."""
    voltage: LogColumn | float | None = None
    """What a current is multiplied by."""
    notes: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[LogColumn]:
        return [self.reading, *([self.voltage] if isinstance(self.voltage, LogColumn) else [])]

    @property
    def used(self) -> list[ColumnRole]:
        used = [ColumnRole(column.read_as.role, column.label, column.read_as.symbol) for column in self.columns]
        return used + (
            [ColumnRole("voltage", None, f"{self.voltage:g} V, as given")] if isinstance(self.voltage, float) else []
        )


def in_si(sheet: Sheet, column: LogColumn) -> Floats:
    return sheet.values(column) * column.read_as.factor


def level(values: Floats) -> float:
    """The mean size, without the wildest rows. 0 if there are no values."""
    sizes = np.sort(np.abs(values[np.isfinite(values)]))
    return float(sizes[: len(sizes) - len(sizes) // 20].mean()) if len(sizes) else 0.0


def counted_rate(counts: Floats, timing: TimeColumn) -> float:
    """How fast a running total rises, per second. 0 if it is none, or moves too seldom to tell."""
    known = np.isfinite(counts) & np.isfinite(timing.seconds)
    rises, steps = np.diff(counts[known]), np.diff(timing.seconds[known])
    forward = (rises >= 0) & (steps >= 0)
    ups, downs = int((rises > 0).sum()), int((rises < 0).sum())
    if ups < max(_FEWEST_COUNTS, 10 * downs) or not steps[forward].any():
        return 0.0
    return float(rises[forward].sum() / steps[forward].sum())


def agrees(one: float, other: float, within: float) -> bool:
    return one > 0 and other > 0 and 1 / (1 + within) <= one / other <= 1 + within
