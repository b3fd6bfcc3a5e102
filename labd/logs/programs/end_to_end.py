"""For programs that log stretches of work, and nothing between them."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import pandas as pd

from labd.logs.log_format import LogContents, LogFile, LogOptions, Rows
from labd.logs.programs.table_log import TableLog, refuse_several_machines
from labd.logs.table.power_columns import PowerColumns
from labd.logs.table.row_lengths import laid_end_to_end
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
        return laid_end_to_end(contents, lambda: self.stretches(sheet, _stamped(sheet, contents)))


def _stamped(sheet: Sheet, contents: LogContents) -> StampedRows:
    stamp = sheet.named("timestamp") or sheet.columns[0]
    for rows, part in zip(contents.rows(), sheet.parts([stamp.index], as_text=[stamp]), strict=False):
        yield rows, part.frame[stamp.index].reindex(rows.lines)
