import math
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np
import pandas as pd

from labd.logs.log_format import ColumnRole, LogContents, LogFile, LogOptions, Rows, StatedTotal, TimeOrigin
from labd.logs.programs.live import LivePolls
from labd.logs.programs.polls import LineFigures, Poll, PollGatherer
from labd.logs.programs.program_log import ProgramLog, sum_note, with_unit
from labd.logs.table.numbers import numbers
from labd.logs.text_blocks import blocks
from labd.logs.times.spellings import AmbiguousTime, TimeSpelling, spelling_of
from labd.logs.times.time_column import fixed_interval
from labd.logs.units import HeaderUnit, unit_of

_FIRST_POLLS, _AT_ONCE = 500, 20_000
_MOST_FIRST_LINES = 200_000
_LATE_S = 1e-3


class LineLog(ProgramLog):
    """A `LineLog` reads a program's output line by line. Each pass has its own instance, so `parse` may keep state."""

    takes: Sequence[str] = ("time", "power")
    signature: str
    """A pattern that only this program's output matches."""
    unit: str
    """Of the figures. `parse` may change it, and `kind`, on seeing a header."""
    keeps_printing: str | None = ""
    """For a live meter: a pattern for the commands that go on printing. None if it cannot be read live."""
    stamp_unit: str | None = None
    """As after `--time COL:`, such as "s" or "mdy"."""
    no_stamps = ""
    """How to make the program stamp its lines, and its default interval."""

    def __init__(self) -> None:
        self.where: Mapping[str, str] = {}
        self.columns: Sequence[str] = ()
        """The names of its columns, if it has any, so that `--power` can take a number."""
        self.totals: dict[str, StatedTotal] = {}
        """By rail: what the program itself says of the whole log."""
        self.notes: list[str] = []

    @abstractmethod
    def parse(self, line: str) -> LineFigures | None:
        """None for a line of the program's that holds no figure. Raises ValueError for any other."""

    def pieces(self, file: LogFile) -> Iterator[tuple[int, str, bool]]:
        """Each line's number and text, and whether it is the last and lacks its end."""
        number = 0
        for block in blocks(file):
            *lines, unfinished = block.replace("\0", "").split("\n")
            yield from ((at, line, False) for at, line in enumerate(lines, number + 1))
            number += len(lines)
            yield number + 1, unfinished, True

    def is_wanted(self, row: Mapping[str, str]) -> bool:
        """Whether `--where` lets it through. Its cells are by their column's name, in lower case."""
        by_number = {str(at): row.get(name.casefold()) for at, name in enumerate(self.columns, 1)}
        return all(row.get(name, by_number.get(name)) == value for name, value in self.where.items())

    def is_whole(self, last_line: str) -> bool:
        """Whether a last line with no line end shows that nothing of it is missing."""
        return False

    def live_reader(self, command: str, rail: str | None) -> LivePolls:
        return LivePolls(type(self)(), rail)

    def recognises(self, file: LogFile) -> bool:
        return bool(re.search(self.signature, file.head, re.M | re.I))

    def read(self, file: LogFile, options: LogOptions) -> LogContents:
        parser = self._fresh(options)
        polls = (each for each in islice(_polls(parser, file), _MOST_FIRST_LINES) if isinstance(each, Poll))
        first = list(islice(polls, _FIRST_POLLS))
        if options.where and "where" in self.takes and not first:
            raise ValueError(f"--where: no row matches. Its columns are {', '.join(parser.columns)}.")
        rails = [*{rail: None for poll in first for rail, value in poll.values.items() if math.isfinite(value)}]
        typed, unit = with_unit(options.power, parser.header_unit)
        if typed and typed.isdecimal() and 0 < int(typed[:9]) <= len(parser.columns):
            typed = parser.columns[int(typed[:9]) - 1]
        chosen = parser.choose_rails(rails, typed)
        interval_s = fixed_interval(options.time)
        spelling = None if interval_s else self._spelling(first, options.time)
        reading = _PollRows(file, chosen, unit, spelling, interval_s or 0.0)
        start = next((poll for poll in first if math.isfinite(poll.sum_of(chosen))), first[0])
        has_lengths = bool(spelling and start.length_s)
        kind = "mean" if has_lengths else parser.kind
        time = ColumnRole("time", "the stamps", spelling.name) if spelling else _given(reading.interval_s)
        return LogContents(
            [time, ColumnRole("energy" if parser.kind == "energy" else unit.role, " + ".join(chosen), unit.symbol)],
            lambda: reading.rows(self._fresh(options), has_lengths),
            kind,
            clock=TimeOrigin(0, spelling.absolute, spelling.zoned, spelling.unit) if spelling else TimeOrigin(0),
            time_flag="--time 1",
            notes=[*parser.notes, *sum_note(chosen)],
            first_length_s=(start.length_s if has_lengths else interval_s) if kind in ("mean", "energy") else None,
            is_gapless=has_lengths,
            rails={rail: replace(options, power=rail) for rail in rails},
        )

    @property
    def header_unit(self) -> HeaderUnit:
        unit = unit_of(self.unit)
        assert unit
        return unit

    def _fresh(self, options: LogOptions) -> Self:
        parser = type(self)()
        parser.where = {name.strip().casefold(): value.strip() for name, value in options.where.items()}
        return parser

    def _spelling(self, first: list[Poll], typed: str | None) -> TimeSpelling:
        stamps = pd.Series([poll.stamp for poll in first if poll.stamp], dtype=str)
        unit = ",".join(filter(None, [self.stamp_unit, (typed or "").partition(":")[2]])) or None
        try:
            spelling = spelling_of(stamps, numbers, None, unit) if 2 * len(stamps) > len(first) else None
        except AmbiguousTime as error:
            raise ValueError(f"{error}. Give --time 1:UNIT, with {' or '.join(error.units)}.") from None
        if not spelling:
            mend = "Give the interval that it ran with, and its unit, as --time INTERVAL."
            raise ValueError(f"this log of {self.title} holds no times. {mend} {self.no_stamps}".strip())
        return spelling


def _given(interval_s: float) -> ColumnRole:
    return ColumnRole("time", None, f"{interval_s:g} s a reading, as given")


@dataclass(frozen=True)
class _Damage:
    line: int
    is_cut: bool = False


def _polls(parser: LineLog, file: LogFile) -> Iterator[Poll | _Damage]:
    gatherer = PollGatherer()
    for number, text, is_unfinished in parser.pieces(file):
        if not (line := text.strip()):
            continue
        if is_unfinished and not parser.is_whole(line):
            yield _Damage(number, is_cut=True)
            continue
        try:
            if (figures := parser.parse(line)) and (closed := gatherer.add(figures, number)):
                yield closed
        except ValueError:
            # What stands above the first reading is a title.
            yield from [_Damage(number)] if gatherer.open else []
    if gatherer.open:
        yield gatherer.open


@dataclass(frozen=True)
class _PollRows:
    """Says how one file's polls become rows."""

    file: LogFile
    rails: list[str]
    unit: HeaderUnit
    spelling: TimeSpelling | None
    interval_s: float

    def rows(self, parser: LineLog, has_lengths: bool) -> Iterator[Rows]:
        found, count, latest_s = _polls(parser, self.file), 0, math.nan
        read_stamps = self.spelling.reader() if self.spelling else None
        for batch in iter(lambda: list(islice(found, _AT_ONCE)), []):
            polls = [each for each in batch if isinstance(each, Poll)]
            values = np.array([poll.sum_of(self.rails) for poll in polls]) * self.unit.factor
            lines = np.array([poll.line for poll in polls], np.int64)
            damaged = [each.line for each in batch if isinstance(each, _Damage) and not each.is_cut]
            times = (count + np.arange(len(polls), dtype=np.float64)) * self.interval_s
            if read_stamps and polls:
                times = read_stamps(pd.Series([poll.stamp or "" for poll in polls], dtype=str))
            if has_lengths and polls:
                lengths = np.array([poll.length_s or np.nan for poll in polls])
                values = values / lengths if parser.kind == "energy" else values
                damaged += (lines[np.diff(times, prepend=latest_s) > 1.5 * lengths + _LATE_S] - 1).tolist()
                latest_s = times[-1]
            count += len(polls)
            cut = next((each.line for each in batch if isinstance(each, _Damage) and each.is_cut), None)
            yield Rows(times, np.where(np.isnan(values), np.inf, values), lines, cut).with_damaged(damaged)
        if all(rail in parser.totals for rail in self.rails):
            own = [parser.totals[rail] for rail in self.rails]
            total = replace(own[0], joules=sum(each.joules for each in own))
            yield Rows(np.empty(0), np.empty(0), np.empty(0, np.int64), total=total)
