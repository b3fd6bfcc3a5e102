from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from labd.logs.log_format import LogContents, Rows
from labd.logs.programs.table_log import TableLog
from labd.logs.table.power_columns import PowerColumns
from labd.logs.table.sheet import Sheet
from labd.logs.times.time_column import TimeColumn


class ShellyExport(TableLog):
    """Reads the export of a Shelly EM or 3EM: the watt-hours of each interval. "(A)" names the phase."""

    title = "Shelly"
    reads = "The `em_data.csv` of an EM or 3EM: `Active energy Wh`, added over the phases that it has."
    signature, kind = ("Date/time UTC", "Active energy Wh.*"), "energy"
    units = (("(Active|Returned) energy Wh.*", "Wh"),)
    whole = ("Active energy Wh.*",)

    def finish(self, sheet: Sheet, timing: TimeColumn, source: PowerColumns, contents: LogContents) -> LogContents:
        def rows() -> Iterator[Rows]:
            """Exports that were joined overlap, and each interval counts once."""
            latest = -np.inf
            for own in contents.rows():
                highest = np.fmax.accumulate(np.append(latest, np.where(own.readable, own.times, np.nan)))
                is_new, latest = ~(own.times <= highest[:-1]), highest[-1]
                yield replace(own, times=own.times[is_new], values=own.values[is_new], lines=own.lines[is_new])

        is_oldest_first = np.count_nonzero(timing.steps > 0) > np.count_nonzero(timing.steps < 0)
        return replace(contents, rows=rows) if is_oldest_first else contents
