"""What a reader is told about a log, and what it gives back."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labd.model.clock import SECOND
from labd.model.errors import InputError
from labd.model.flags import Doubt, merged
from labd.model.imports import METER
from labd.model.samples import Block, Channel, Floats, SampleKind

Role = Literal["time", "power", "current", "voltage", "counter", "energy"]
Chunk = tuple[Floats, Floats]
"""Seconds from the first sample, and watts."""

CurrentIn = Literal["none", "beside", "alone"]
PinLevels = Callable[[], Iterator[tuple[Floats, NDArray[np.uint8]]]]
"""Reads the file from its start: seconds from the first sample, and a bit for each pin that is high, D0 lowest."""

LONGEST_S = 4e9


class Readings(NamedTuple):
    """Holds consecutive samples of a log, at seconds from its first."""

    times: Floats
    values: Floats
    amperes: Floats | None


@dataclass(frozen=True)
class LogOptions:
    """`LogOptions` holds the user's options as typed, such as `COL:UNIT`. The file must settle whatever is None."""

    time: str | None = None
    power: str | None = None
    current: str | None = None
    voltage: str | None = None
    counter: str | None = None
    where: Mapping[str, str] = field(default_factory=dict)
    kind: SampleKind | None = None
    energy: str | None = None
    format: str | None = None


@dataclass(frozen=True)
class ColumnRole:
    """A `ColumnRole` tells the user which column gave a quantity, and in what unit."""

    role: Role
    column: str | None
    """None where no column holds it, as for a voltage that was typed."""
    unit: str

    def __str__(self) -> str:
        return f"{self.role} from {self.column} ({self.unit})" if self.column else f"{self.role}: {self.unit}"


@dataclass(frozen=True)
class TimeOrigin:
    """A `TimeOrigin` gives the time of a log's first sample, on the log's own clock."""

    seconds: float
    absolute: bool = False
    """Whether `seconds` is Unix time."""
    zoned: bool = False
    """False for dates that name no zone: they are read as UTC."""
    unit: str | None = None
    """What makes `parse_times` read other times as the log's are read, such as "ms" or "dmy"."""

    def would_shift(self, shortest_s: float) -> bool:
        """Whether a stretch of that length moves, if the log's own times are taken to count from its first sample."""
        return not self.absolute and abs(self.seconds) > shortest_s / 100


@dataclass(frozen=True)
class Finding:
    """A `Finding` is a doubt about a log, with the times that it concerns."""

    doubt: Doubt
    stretches: tuple[tuple[float, float], ...] = ()
    """The times that it touches, in seconds from the first sample. With none, it holds for the whole log."""

    def touches(self, start: float, stop: float) -> bool:
        return not self.stretches or any(low < stop and high > start for low, high in self.stretches)


@dataclass
class Log:
    """A `Log` is an opened power log of any format, which gives its watts or amperes in the order of time."""

    path: Path
    format: str
    used: list[ColumnRole]
    origin: TimeOrigin
    kind: SampleKind
    """As a channel's: a `mean` is of the interval that ends at its time."""
    interval_s: float
    """The usual time between samples."""
    chunks: Callable[[], Iterator[Readings]]
    """Reads the file from its start. Times never decrease, and every value is finite. Raises InputError."""
    notes: list[str] = field(default_factory=list)
    """What was taken for granted, such as a unit: a sentence each."""
    findings: list[Finding] = field(default_factory=list)
    """Complete once `chunks` has been read to its end."""
    step_j: float = 0.0
    """A coarse counter's step, known by then too. Infinite if it never moved."""
    is_total: bool = False
    """Each value covers all the time since the one before, as a counter's does."""
    rails: Mapping[str, LogOptions] = field(default_factory=dict)
    """The program's figures, such as its rails, packages or cards, each with the options that read it alone."""
    current: CurrentIn = "none"
    """Whether it has amperes `beside` its watts, or `alone` as its values."""
    supply_v: float | None = None
    """A fixed voltage, by which its watts give the current."""
    pins: PinLevels | None = None

    @property
    def channels(self) -> list[Channel]:
        """Its power and its current, as far as it has them."""
        # Rounded, so that two logs of one meter count as measured alike.
        interval_s = float(f"{self.interval_s:.2g}")
        power = Channel(f"{METER}.power", "power", self.kind, interval_s, supply_v=self.supply_v)
        current = Channel(f"{METER}.current", "current", self.kind, interval_s)
        return {"none": [power], "beside": [power, current], "alone": [current]}[self.current]

    @property
    def channel(self) -> Channel:
        """The one that its values are of."""
        return self.channels[0]

    def blocks(self, first: int) -> Iterator[Block]:
        """Reads all its channels from the start, and stamps the first sample with that time. Raises InputError."""
        main, last = self.channel.name, self.channels[-1].name
        for seconds, values, amperes in self.chunks():
            if seconds[-1] > LONGEST_S or max(values.max(), -values.min()) > np.finfo(np.float32).max:
                raise InputError(f"{self.path}: a time or a reading is too large to keep. Check the columns' units.")
            times = first + np.rint(seconds * SECOND).astype(np.int64)
            yield Block(main, times, values)
            if amperes is not None and (known := np.abs(amperes) < np.finfo(np.float32).max).any():
                yield Block(last, times, amperes) if known.all() else Block(last, times[known], amperes[known])

    def doubts(self, start: float = -float("inf"), stop: float = float("inf")) -> list[Doubt]:
        """Those that touch the window, one for each flag."""
        return list(merged(finding.doubt for finding in self.findings if finding.touches(start, stop)))
