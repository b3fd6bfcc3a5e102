"""A column that is filled less often than the reading beside it, as the voltage of many meters is."""

import numpy as np
import pandas as pd

from labd.logs.table.header import LogColumn
from labd.logs.table.sheet import Sheet
from labd.model.samples import Floats

SPARSE = 0.3  # of the rows; where more are blank, the column is filled less often than the others
_MOST_TURNS = 3


def is_sparse(sheet: Sheet, column: LogColumn, reading: LogColumn) -> bool:
    return bool(sheet.sample[column.index][np.isfinite(sheet.values(reading))].isna().mean() > SPARSE)


class HeldColumn:
    """Fills blank cells with the value above, in one pass. A column that falls silent is held for a few turns only."""

    def __init__(self, sheet: Sheet, column: LogColumn) -> None:
        self._sheet, self._column = sheet, column
        filled = np.flatnonzero(np.isfinite(values := sheet.values(column)))
        self._most_rows = _MOST_TURNS * int(np.median(np.diff(filled)) if len(filled) > 1 else len(values))
        self._above = values[filled[:1]]

    def take(self, frame: pd.DataFrame) -> Floats:
        cells = frame[self._column.index]
        own = self._sheet.numbers(self._column, cells)
        # A cell that is neither blank nor a number is damage, and must not be filled.
        values = np.append(self._above, np.where(np.isnan(own) & cells.notna(), np.inf, own))
        self._above = values[-self._most_rows :]
        return np.asarray(pd.Series(values).ffill(limit=self._most_rows), np.float64)[len(values) - len(own) :]
