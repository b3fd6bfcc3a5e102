from dataclasses import replace

import numpy as np

from labd.logs.log_format import LogContents, LogOptions
from labd.logs.programs.meter_table import MeterTable
from labd.logs.table.power_choice import candidates, choose
from labd.logs.table.power_columns import PowerColumns, in_si
from labd.logs.table.sheet import Sheet
from labd.logs.times.time_column import TimeColumn

_STEADY = 0.02


class EnergyTrace(MeterTable):
    """Reads the CSV of TI's EnergyTrace. It counts energy, and its current is a filtered copy that starts late."""

    title = "TI EnergyTrace"
    reads = "Its CSV: `Energy (uJ)`. The current is that power over the voltage, since its own column is filtered."
    signature = (r"Current ?\(nA\)", r"Time ?\(\w+\)", r"Voltage ?\(mV\)", r"Energy ?\(\wJ\)")
    time = "Time"

    def source(self, sheet: Sheet, timing: TimeColumn, options: LogOptions) -> PowerColumns:
        if options.power or options.current or options.energy:
            return super().source(sheet, timing, options)
        return choose(sheet, timing, replace(options, counter=options.counter or "Energy"))

    def finish(self, sheet: Sheet, timing: TimeColumn, source: PowerColumns, contents: LogContents) -> LogContents:
        if contents.kind != "counter":
            return contents
        supply_v = contents.supply_v
        for volts in (in_si(sheet, each) for each in candidates(sheet, "voltage")[:1] if not supply_v):
            low, usual, high = np.nanquantile(volts, [0.05, 0.5, 0.95])
            supply_v = float(usual) if high - low < _STEADY * usual else None
        # A counter misses nothing, however unevenly it is read.
        return replace(contents, supply_v=supply_v, is_gapless=True)
