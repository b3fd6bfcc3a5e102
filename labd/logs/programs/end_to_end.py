"""For programs that log stretches of work, and nothing between them."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from labd.logs.log_format import LogContents, LogFile, LogOptions, Rows, TimeOrigin
from labd.logs.programs.table_log import TableLog, refuse_several_machines
from labd.logs.table.power_columns import PowerColumns
from labd.logs.table.sheet import Sheet
from labd.logs.times.time_column import TimeColumn

StampedRows = Iterator[tuple[Rows, "pd.Series[Any]"]]
"""Rows whose times are their `duration`, each with the text of its `timestamp`."""


class StretchLog(TableLog):
    """A `StretchLog` reads a table whose rows each have a `duration` and an energy, and lays them end to end."""

    time = "duration:s"
    kind = "energy"

    @abstractmethod
    def stretches(self, sheet: Sheet, stamped: StampedRows) -> Iterator[Rows]:
        """Each row that it gives has its own length for a time, and its own energy for a value."""

    def read(self, file: LogFile, options: LogOptions) -> LogContents:
        contents = super().read(file, options)
        if contents.kind == "energy" and not options.energy:
            raise ValueError(f'each row of {self.title} lasts as long as its "duration" says. Leave --time out.')
        return contents

    def refuse_several_series(self, sheet: Sheet, timing: TimeColumn) -> None:
        refuse_several_machines(sheet)

    def finish(self, sheet: Sheet, timing: TimeColumn, source: PowerColumns, contents: LogContents) -> LogContents:
        if [column.name.casefold() for column in timing.columns] != ["duration"]:
            return contents
        if contents.kind not in ("energy", "counter"):
            names = ", ".join(contents.rails)
            raise ValueError(f"{source.reading.label} is no row's energy. Give --power NAME, with one of: {names}.")
        rows = partial(_end_to_end, lambda: self.stretches(sheet, _stamped(sheet, contents)), contents.joules_per_count)
        return replace(
            contents,
            rows=rows,
            kind="mean",
            clock=TimeOrigin(0),
            notes=[*contents.notes, "Its stretches are laid end to end, since the time between them was not measured."],
            first_length_s=next((float(own.times[own.readable][0]) for own in rows() if own.readable.any()), None),
            is_gapless=True,
        )


def _stamped(sheet: Sheet, contents: LogContents) -> StampedRows:
    stamp = sheet.named("timestamp") or sheet.columns[0]
    for rows, part in zip(contents.rows(), sheet.parts([stamp.index], as_text=[stamp]), strict=False):
        yield rows, part.frame[stamp.index].reindex(rows.lines)


def _end_to_end(stretches: Callable[[], Iterator[Rows]], joules_per_count: float) -> Iterator[Rows]:
    end_s = 0.0
    for own in stretches():
        # An energy below 0 comes from a counter that wrapped.
        is_good = own.readable & (own.times > 0) & (own.values >= 0)
        is_no_row = ((own.times == 0) & (own.values == 0)) | (np.isnan(own.times) & np.isnan(own.values))
        ends = end_s + np.cumsum(np.where(is_good, own.times, 0))
        end_s = ends[-1] if len(ends) else end_s
        with np.errstate(all="ignore"):
            watts = np.where(is_good, own.values * joules_per_count / own.times, np.inf)
        yield replace(own, times=np.where(is_good, ends, np.nan), values=np.where(is_no_row, np.nan, watts))
