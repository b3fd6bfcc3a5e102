import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from labd.logs.log_format import LogContents, LogFile, Rows
from labd.logs.programs.meter_table import MeterTable
from labd.logs.table.header import LogColumn
from labd.logs.table.layout import split
from labd.logs.table.power_columns import PowerColumns
from labd.logs.table.sheet import Sheet
from labd.logs.times.time_column import TimeColumn

_OWN_NAME = re.compile(r"Timestamp\(ms\)|Current\(uA\)|D0-D7|D[0-7]")
_BITS = str.maketrans("X-", "10")  # X is both levels within one sample, and - is neither


class NordicCsv(MeterTable):
    """Reads the CSV that Nordic's Power Profiler app exports, in which the user may leave out any column."""

    title = "Nordic CSV"
    reads = "The Power Profiler app's export: `Current(uA)`, and the pins as `D0-D7` or as single columns."
    was_tried_on_real_files = True
    signature = (r"Current\(uA\)",)

    def recognises(self, file: LogFile) -> bool:
        if not (header := self.header(file)):
            return False
        at, separator = header
        return all(map(_OWN_NAME.fullmatch, split(file.head.split("\n", at + 1)[at], separator)))

    def finish(self, sheet: Sheet, timing: TimeColumn, source: PowerColumns, contents: LogContents) -> LogContents:
        # Single columns come first, since a spreadsheet drops the leading zeros of the string.
        singles = [each for each in sheet.columns if re.fullmatch("D[0-7]", each.name)]
        columns = singles or [each for each in sheet.columns if each.name == "D0-D7"]
        columns = [each for each in columns if any(sheet.first_cells(each))]

        def pins() -> Iterator[Rows]:
            parts = sheet.parts([each.index for each in columns], as_text=columns)
            for rows, part in zip(contents.rows(), parts, strict=False):
                frame, bits = part.frame.reindex(rows.lines), np.where(rows.readable, 0.0, np.nan)
                for column in columns:
                    codes, cells = pd.factorize(frame[column.index])
                    bits += np.array([*(_high_pins(column, cell) for cell in cells), np.nan])[codes]
                yield Rows(rows.times, bits, rows.lines)

        return replace(contents, pins=pins if columns else None)


def _high_pins(column: LogColumn, cell: str) -> float:
    levels = cell.strip().translate(_BITS)
    if column.name == "D0-D7":
        return int(levels.zfill(8)[::-1], 2) if re.fullmatch("[01]{1,8}", levels) else np.nan
    return int(levels) << int(column.name[1]) if levels in ("0", "1") else np.nan
