import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from labd.logs import text_blocks
from labd.logs.log_format import LogFile
from labd.logs.table import numbers
from labd.logs.table.header import LogColumn
from labd.logs.table.later_header import may_hold_header, other_header
from labd.logs.table.layout import TableLayout
from labd.logs.table.pandas_blocks import FOREIGN, TOO_NARROW, ahead, ends_cut, frame_of
from labd.logs.table.quoted_breaks import without_quoted_breaks
from labd.logs.table.row_units import RowUnits, find_row_units
from labd.logs.units import HeaderUnit
from labd.model.errors import InputError
from labd.model.samples import Floats
from labd.model.text import printable
from labd.spec.spelling import suggest

_SAMPLE_ROWS = 20_000
_ROOM = 9  # for a later cell that is longer than the first ones


@dataclass(frozen=True)
class SheetBlock:
    """A `SheetBlock` holds some consecutive rows of a table."""

    frame: pd.DataFrame
    """Its index is the line in the file, and its columns go by their place."""
    cut_line: int | None
    is_last: bool


class Sheet:
    """A `Sheet` is an opened table. It holds the columns and the first rows, and reads the rest a block at a time."""

    def __init__(self, file: LogFile, layout: TableLayout, where: Mapping[str, str]) -> None:
        self.file, self.layout = file, layout
        self._beside = [numbers.unit_beside(self.first_cells(column)) for column in layout.columns]
        self.columns = [_with_unit(*pair) for pair in zip(layout.columns, self._beside, strict=True)]
        self._row_units: list[RowUnits] = []
        self.where = {self.find("--where", name).index: value.strip() for name, value in where.items()}
        self.sample, self.is_whole = self._sample()
        """The first rows, and whether they are all there are."""
        self._row_units = [each for each in find_row_units(layout, self.sample) if not self._beside[each.column.index]]
        for units in self._row_units:
            self.columns[units.column.index] = _with_unit(units.column, units.unit)
            self.sample = self._scale(self.sample, units, units.scaler()(self.sample[units.place]))
        self._values: dict[int, Floats] = {}

    def find(self, flag: str, typed: str) -> LogColumn:
        if column := self.named(typed):
            return column
        if re.fullmatch("[0-9]{1,9}", typed.strip()):
            if 0 < int(typed) <= len(self.columns):
                return self.columns[int(typed) - 1]
            raise InputError(f"{self.file}: {flag}: there is no column {typed}. Use 1 to {len(self.columns)}.")
        names = [column.name for column in self.columns if column.name]
        mend = suggest(typed, names) if names else "The file has no header, so give a number from 1."
        raise InputError(f'{self.file}: {flag}: no one column is called "{typed}". {mend}')

    def find_with_unit(self, flag: str, typed: str) -> tuple[LogColumn, str | None]:
        """From `COL` or `COL:UNIT`. A name may hold a colon itself."""
        name, colon, unit = typed.rpartition(":")
        if not colon or any(column.name.casefold() == typed.strip().casefold() for column in self.columns):
            return self.find(flag, typed), None
        return self.find(flag, name), unit.strip() or None

    def named(self, typed: str) -> LogColumn | None:
        """By its whole name, else in any case, else without its unit."""
        for plain in str.strip, str.casefold, lambda name: re.sub(r"\s*[(\[].*", "", name).casefold():
            found = [each for each in self.columns if each.name and plain(each.name) == plain(typed.strip())]
            if len(found) == 1:
                return found[0]
        return None

    def first_cells(self, column: LogColumn) -> list[str]:
        return [row[column.index] for row in self.layout.rows if column.index < len(row)]

    def numbers(self, column: LogColumn, own: "pd.Series[Any]") -> Floats:
        values = numbers.numbers(own, self.layout.mark, self._beside[column.index])
        return values if self.layout.no_reading is None else np.where(values == self.layout.no_reading, np.nan, values)

    def values(self, column: LogColumn) -> Floats:
        """In the sample, and in the column's own unit."""
        if column.index not in self._values:
            values = np.full(len(self.sample), np.nan)
            if any(numbers.is_value(cell) and ":" not in cell for cell in self.first_cells(column)) or column.role:
                values = self.numbers(column, self.sample[column.index])
            self._values[column.index] = np.where(np.isfinite(values), values, np.nan)
        return self._values[column.index]

    def has_numbers(self, column: LogColumn) -> bool:
        return bool(np.isfinite(self.values(column)).any())

    def parts(
        self, wanted: list[int], as_bytes: Sequence[LogColumn] = (), as_text: Iterable[LogColumn] = ()
    ) -> Iterator[SheetBlock]:
        """Bytes cost pandas less than text does."""
        kinds: dict[int, Any] = {each.index: f"S{max(map(len, self.first_cells(each))) + _ROOM}" for each in as_bytes}
        scalers = {each: each.scaler() for each in self._row_units if each.column.index in {*wanted} - {*kinds}}
        kinds |= {each.place: "category" for each in scalers} | dict.fromkeys(self.where, str)
        kinds |= {each.index: str for each in as_text}
        line, wanted = self.layout.first_line + 1, sorted({*wanted, *kinds})
        # Small blocks stay in the processor's cache, but dates cost more for each block.
        size = text_blocks.BLOCK * (3 if as_bytes else 1)

        def parse(block: str) -> tuple[pd.DataFrame, bool, bool, tuple[int, str] | None]:
            is_last, block = len(block) < size, without_quoted_breaks(self.layout.respelt(block))
            is_cut = ends_cut(block, self.layout, wanted[-1])
            frame = frame_of(block[: block.rfind("\n") + 1] if is_cut else block, self.layout, wanted, kinds)
            is_odd = may_hold_header(frame, [index for index in wanted if index not in kinds])
            if is_odd and self.layout.foreign_lines:
                is_foreign = self.layout.foreign_lines(self.layout, block)
                frame = frame.join(pd.Series(np.where(is_foreign, 1.0, np.nan), name=FOREIGN))
            return frame, is_cut, is_last, other_header(block, self.layout) if is_odd else None

        for frame, is_cut, ends, header in ahead(parse, text_blocks.blocks(self.file, size, self.layout.first_line)):
            if header:
                raise InputError(printable(f"{self.file}: line {line + header[0]}: {header[1]}"))
            frame.index = pd.RangeIndex(line, line + len(frame))
            line += len(frame)
            for index, value in self.where.items():
                alike = [each for each in frame[index].dropna().unique() if each.strip().casefold() == value.casefold()]
                frame = frame[frame[index].isin(alike)]
            for units, scaler in scalers.items():
                frame = self._scale(frame, units, scaler(frame[units.place]))
            yield SheetBlock(frame, line if is_cut else None, ends)

    def _sample(self) -> tuple[pd.DataFrame, bool]:
        lone = None
        for part in self.parts(list(range(len(self.columns)))):
            frame = part.frame.drop(columns=FOREIGN, errors="ignore").dropna(how="all")
            if TOO_NARROW in frame:
                frame = frame[frame[TOO_NARROW].isna()]
            if len(frame) > 1:
                return frame.head(_SAMPLE_ROWS), part.is_last and len(frame) <= _SAMPLE_ROWS
            lone = frame if len(frame) else lone
        if lone is not None:
            return lone, True
        if not self.where:
            raise InputError(f"{self.file}: it has no whole row of numbers.")
        index, value = next(iter(self.where.items()))
        column = self.columns[index]
        mend = suggest(value, dict.fromkeys(self.first_cells(column))) if len(self.where) == 1 else "Leave one out."
        raise InputError(f'{self.file}: --where: no row has "{value}" in {column.label}. {mend}')

    def _scale(self, frame: pd.DataFrame, units: RowUnits, factors: Floats) -> pd.DataFrame:
        if (factors != 1).any():
            frame = frame.copy()
            frame[units.column.index] = self.numbers(units.column, frame[units.column.index]) * factors
        return frame


def _with_unit(column: LogColumn, unit: HeaderUnit | None) -> LogColumn:
    """A factor in the name still holds."""
    return replace(column, role=unit.role, unit=unit, other_unit=None) if unit and not column.is_scaled else column
