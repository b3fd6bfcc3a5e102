"""Spans from a table of windows."""

import math
import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from labd.logs.log import TimeOrigin
from labd.logs.spans.marked import Clock, MarkedSpan, MarkedSpans, clock_of, date_form
from labd.logs.spans.windows_table import IGNORED, PARAMETER, Heading, read_table
from labd.logs.table.numbers import Mark, decimal_mark, either_way, numbers
from labd.logs.text_blocks import with_encoding_advice
from labd.logs.times.dates import ORDERS
from labd.logs.times.spellings import AmbiguousTime, spelling_of
from labd.logs.units import SI, unit_of
from labd.markers.pairing import UNNAMED, Span
from labd.model.clock import SECOND, nanoseconds
from labd.model.errors import InputError
from labd.model.markers import parse_ops
from labd.model.samples import Floats
from labd.spec.messages import one_line

_FURTHEST_S = 4.2e9
_HARMLESS_SHARE, _MOST_SHARED = 0.01, 0.5  # of the shorter of two windows
_TOTALS = re.compile(r"(grand |sub)?(totals?|sum|average|avg|mean|overall)\b", re.I)


def read_windows(path: Path, origin: TimeOrigin) -> MarkedSpans:
    """`origin` is the power log's, which tells a day from a month. Raises InputError."""
    return _WindowsReader(path, origin).read()


class _WindowsReader:
    def __init__(self, path: Path, origin: TimeOrigin) -> None:
        self._path, self._origin = path, origin
        self._table = table = read_table(path)
        self._places = {heading.role: at for at, heading in enumerate(table.headings)}
        figures = [cell for role in ("start", "stop", "duration", "ops") for cell in self._cells(role).values()]
        self._mark: Mark = decimal_mark(figures)[0]
        # Semicolons set the cells apart where commas mark decimals.
        self._time_mark: Mark = self._mark or ("," if table.separator == ";" and "." not in "".join(figures) else "")

    def read(self) -> MarkedSpans:
        self._refuse_totals()
        starts, stops, kind = self._edges()
        names, ops = self._cells("name"), self._ops()
        parameters = {one_line(each.name): at for at, each in enumerate(self._table.headings) if each.role == PARAMETER}
        marked = []
        for (line, cells), start, stop in zip(self._table.rows.items(), starts.tolist(), stops.tolist(), strict=True):
            if nanoseconds(stop) <= nanoseconds(start):
                raise self._refusal(line, "the window does not stop after it starts. Check its two times.")
            name = one_line(names.get(line) or UNNAMED)
            span = Span(name, nanoseconds(start), nanoseconds(stop), ops_at_stop=[ops[line]] if line in ops else [])
            marked.append(MarkedSpan(span, {key: one_line(cells[at]) for key, at in parameters.items()}))
        overlaps = self._overlaps(marked)
        is_total = len(marked) > 2 and re.match(r"(?i)(grand )?(total|sum)", marked[-1].span.name)
        if is_total and math.isclose(stops[-1], stops[:-1].sum()):
            raise self._refusal(line, "this row adds up the others, so it is not a window. Remove it.")
        return MarkedSpans(self._path, marked, kind, notes=self._notes() + overlaps)

    def _refuse_totals(self) -> None:
        """Before the times are read, as its blank cells could make the others' look wrong."""
        for line, cells in self._table.rows.items():
            if _TOTALS.match(next(filter(None, cells), "")):
                for role in "start", "stop" if "stop" in self._places else "duration":
                    if not re.search("[0-9]", text := cells[self._places[role]]):
                        raise self._refusal(line, f'the {role} "{text}" is not a time. Remove this row of totals.')

    def _edges(self) -> tuple[Floats, Floats, Clock]:
        headings = {heading.role: heading for heading in self._table.headings}
        if "stop" not in headings:
            self._refuse_bare_durations(headings["start"], headings["duration"])
            (starts, kind), (durations, _) = (self._times(headings[role].unit, role) for role in ("start", "duration"))
            return starts, starts + durations, kind
        units = {headings[role].unit for role in ("start", "stop")} - {None}
        if len(units) > 1:
            raise InputError(f"{self._path}: the starts and the stops have different units. Give both in one.")
        seconds, kind = self._times(next(iter(units), None), "start", "stop")
        return seconds[::2], seconds[1::2], kind

    def _refuse_bare_durations(self, start: Heading, duration: Heading) -> None:
        """Beside starts in another unit, they may be in that one or in seconds."""
        unit = unit_of(start.unit or "")
        is_bare = not re.search(r"[^\W\deE]|:", "".join(self._cells("duration").values()))
        if unit and unit != SI["time"] and is_bare and not duration.unit:
            seen = f'the starts are in {unit.symbol}, and "{duration.name}" names no unit'
            mend = f'Name it "{duration.name} ({unit.symbol})" or "{duration.name} (s)".'
            raise InputError(one_line(f"{self._path}: {seen}. {mend}"))

    def _times(self, unit: str | None, *roles: str) -> tuple[Floats, Clock]:
        """Row by row, so that midnight is seen to pass."""
        cells = [(line, row[self._places[role]]) for line, row in self._table.rows.items() for role in roles]
        texts = pd.Series([text for _, text in cells], dtype=str)
        self._refuse_either_way(cells, "," if not self._time_mark else "")
        as_numbers = partial(numbers, mark=self._time_mark, beside=unit_of(unit or "") or SI["time"])
        unit = unit or date_form(self._origin, cells[0][1])
        try:
            spelling = spelling_of(texts, as_numbers, None, unit)
            if spelling and spelling.absolute and spelling.note and self._origin.absolute:
                # The day or the month may come first: the order that is nearer to the power log holds.
                ways = [spelling_of(texts, as_numbers, None, ",".join(filter(None, (unit, each)))) for each in ORDERS]
                spelling = min(filter(None, ways), key=lambda way: abs(way.reader()(texts)[0] - self._origin.seconds))
        except AmbiguousTime as error:
            mend = " or ".join(f'"{roles[0]} ({each})"' for each in error.units)
            raise self._refusal(cells[0][0], f"{error}. Name the column {mend}.") from None
        seconds = spelling.reader()(texts) if spelling else np.full(len(cells), np.nan)
        # A cell with no digit is at fault itself; others may only have been read in the wrong way for it.
        odd = np.flatnonzero(~(np.abs(seconds) < _FURTHEST_S)).tolist()
        for at in sorted(odd, key=lambda at: bool(re.search("[0-9]", cells[at][1])))[:1]:
            line, text = cells[at]
            mend = "Write them all alike: 12.5, 0:00:12.5 or 2025-01-31 09:00:12.5."
            raise self._refusal(line, f'the {roles[at % len(roles)]} "{text}" is not a time. {mend}')
        assert spelling
        return seconds, clock_of(spelling, cells[0][1], "log")

    def _ops(self) -> dict[int, float]:
        cells = {line: text for line, text in self._cells("ops").items() if text}
        if cells and (blank := next((line for line in self._table.rows if line not in cells), None)):
            seen = f"ops is blank, though line {min(cells)} has a count"
            raise self._refusal(blank, f"{seen}. Write this window's, or 1 for the energy of the whole window.")
        for mark in "" if self._mark else ",.":
            self._refuse_either_way(list(cells.items()), mark)
        found = dict(zip(cells, numbers(pd.Series(list(cells.values()), dtype=str), self._mark).tolist(), strict=True))
        for line, ops in found.items():
            try:
                parse_ops(repr(ops))
            except ValueError:
                raise self._refusal(line, f'ops "{cells[line]}" is not a number above 0. Write it like 1000.') from None
        return found

    def _refuse_either_way(self, cells: list[tuple[int, str]], mark: str) -> None:
        for line, text in cells if mark else ():
            if either_way([text], mark):
                mend = f"Write {text.replace(mark, '')}, or {text.replace(mark, '.')}0."
                raise self._refusal(line, f'"{text}" is ambiguous: it may have thousands or decimals. {mend}')

    def _overlaps(self, marked: list[MarkedSpan]) -> list[str]:
        """Repetitions that share their samples would narrow the interval. Rounded times overlap a little."""
        rows = sorted(zip(self._table.rows, marked, strict=True), key=lambda row: row[1].span.start)
        furthest: dict[tuple[str, ...], tuple[int, Span]] = {}
        notes = []
        for line, each in rows:
            cell, span = (each.span.name, *each.params.values()), each.span
            other_line, other = furthest.setdefault(cell, (line, span))
            shared = min(other.stop, span.stop) - span.start if other_line != line else 0
            share = shared / min(other.stop - other.start, span.stop - span.start)
            if share > _MOST_SHARED:
                seen = f"line {other_line} has {'the same' if other == span else 'most of this'} window"
                raise self._refusal(line, f"{seen}, which would count twice. Keep one, or give each its own name.")
            if share > _HARMLESS_SHARE:
                seen = f"lines {other_line} and {line} overlap by {shared / SECOND:.3g} s, which counts in both"
                notes.append(f"{self._path.name}: the windows of {seen}. Check the table's times.")
            furthest[cell] = (line, span) if span.stop > other.stop else (other_line, other)
        return notes[:1]

    def _notes(self) -> list[str]:
        table = self._table
        if not table.has_header:
            return [f"{self._path.name} has no header: read as {', '.join(each.role for each in table.headings)}."]
        unused = [IGNORED, *(["duration"] if "stop" in self._places else [])]
        names = [f'"{each.name}"' for each in table.headings if each.role in unused and each.name]
        return [f"{self._path.name}: not used: {', '.join(names)}."] if names else []

    def _cells(self, role: str) -> dict[int, str]:
        return {line: row[self._places[role]] for line, row in self._table.rows.items() if role in self._places}

    def _refusal(self, line: int, text: str) -> InputError:
        return InputError(f"{self._path}:{line}: {one_line(with_encoding_advice(text))}")
