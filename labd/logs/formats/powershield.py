from labd.logs.programs.meter_table import MeterTable
from labd.logs.programs.table_log import first_named
from labd.logs.table.sheet import Sheet
from labd.logs.times.time_column import TimeColumn, find_timing


class PowerShield(MeterTable):
    """Reads logs of ST's PowerShield. LPM01A-lib's rows are timed on arrival, as the board's clock is coarse."""

    title = "ST PowerShield"
    reads = "LPM01A-lib's CSV: `Current (uA)` at `rx timestamp`. Also an `.stpm`, though no real one was tried."
    was_tried_on_real_files = True
    signature = (r"(rx timestamp|rawfile time) \(\w+\)", r"Current \(\w+\)")
    has_real_spikes = False

    def timing(self, sheet: Sheet, typed: str | None) -> TimeColumn:
        own = first_named(sheet, self.signature[:1])
        return find_timing(sheet, typed or (own.name if own else None))
