from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from labd.logs.log_format import LogContents, Rows
from labd.logs.programs.end_to_end import end_to_end
from labd.logs.programs.table_log import TableLog
from labd.logs.table.power_columns import PowerColumns
from labd.logs.table.sheet import Sheet
from labd.logs.times.time_column import TimeColumn


class CodeCarbon(TableLog):
    """Reads CodeCarbon's emissions.csv. A row holds the totals of its run so far, and runs are appended."""

    title = "CodeCarbon"
    reads = "`emissions.csv`: `energy_consumed` and `duration`, added over its runs."
    signature, time, kind = ("energy_consumed", "duration", "emissions"), "duration:s", "energy"
    units = (("energy_consumed|(cpu|gpu|ram)_energy", "kWh"),)
    whole, series = ("energy_consumed",), ("run_id",)

    def finish(self, sheet: Sheet, timing: TimeColumn, source: PowerColumns, contents: LogContents) -> LogContents:
        def stretches() -> Iterator[Rows]:
            so_far: dict[object, tuple[float, float]] = {}
            for rows in contents.rows():
                lengths, energies = rows.times.copy(), rows.values.copy()
                for at in np.flatnonzero(rows.readable) if rows.series is not None else ():
                    assert rows.series is not None
                    before = so_far.get(rows.series[at], (0.0, 0.0))
                    so_far[rows.series[at]] = lengths[at], energies[at]
                    lengths[at], energies[at] = lengths[at] - before[0], energies[at] - before[1]
                yield replace(rows, times=lengths, values=np.where(energies < 0, np.inf, energies))

        if contents.kind not in ("energy", "counter"):
            raise ValueError(f"{source.reading.label} is only the latest reading. Give --power NAME with an energy.")
        return end_to_end(contents, stretches)
