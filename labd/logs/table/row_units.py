from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from labd.logs.table.header import LogColumn
from labd.logs.table.layout import TableLayout
from labd.logs.table.numbers import is_value
from labd.logs.units import HeaderUnit, unit_of
from labd.model.samples import Floats

_MOST_SPELLINGS = 12


@dataclass(frozen=True)
class RowUnits:
    """`RowUnits` reads units that have a column of their own, as in `12.5,mW`, and so may change from row to row."""

    column: LogColumn
    """Of the values."""
    place: int
    """Of their units."""
    unit: HeaderUnit
    """The first row's, to which the others are scaled."""

    def scaler(self) -> Callable[["pd.Series[Any]"], Floats]:
        """For one pass through the file. A blank cell keeps the unit above it; another quantity's gives NaN."""
        latest = 1.0

        def factors(cells: "pd.Series[Any]") -> Floats:
            nonlocal latest
            codes, texts = pd.factorize(cells)
            found = np.array([*(self._factor(str(text)) for text in texts), np.nan])[codes]
            if np.isnan(found).any():
                found = pd.Series(found).ffill().fillna(latest).to_numpy()
            latest = found[-1] if len(found) else latest
            return np.where(found > 0, found, np.nan)

        return factors

    def _factor(self, text: str) -> float:
        if not text.strip():
            return np.nan
        unit = unit_of(text)
        return unit.factor / self.unit.factor if unit and unit.role == self.unit.role else 0.0


def find_row_units(layout: TableLayout, sample: pd.DataFrame) -> Iterator[RowUnits]:
    first = layout.rows[0]
    with_cells = zip(layout.columns, first, strict=False)
    valued = [column for column, cell in with_cells if is_value(cell) and ":" not in cell]
    # Where a row ends in a value, its words come before the values that they name.
    are_unnamed = not layout.has_header and unit_of(first[-1]) is not None
    for column in layout.columns:
        if not (are_unnamed or {"unit", "units", "uom"} & set(column.words)) or column in valued:
            continue
        spellings = sample[column.index].dropna().unique()[:_MOST_SPELLINGS]
        units = [unit for text in spellings if (unit := unit_of(str(text)))]
        before = [each for each in valued if each.index == column.index - 1]
        for owners in before, [each for each in valued if each.role], [each for each in valued if not each.role]:
            fitting = [(each, unit) for each in owners if (unit := _unit_for(each, units, owners is before))]
            if len(fitting) == 1:
                yield RowUnits(fitting[0][0], column.index, fitting[0][1])
                break


def _unit_for(column: LogColumn, units: list[HeaderUnit], is_beside: bool) -> HeaderUnit | None:
    """The unit beside a value outranks its name, as for a `Power` in Wh."""
    own = [unit for unit in units if unit.role == column.role]
    is_open = not column.role or (is_beside and not column.unit and column.role != "time")
    if not own and is_open and len({unit.role for unit in units}) == 1:
        own = units
    return own[0] if own else None
