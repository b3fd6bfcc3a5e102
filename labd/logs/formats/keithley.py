from dataclasses import replace

from labd.logs.log_format import LogOptions
from labd.logs.programs.meter_table import MeterTable
from labd.logs.programs.table_log import first_named
from labd.logs.table.power_choice import choose, direct_current
from labd.logs.table.power_columns import PowerColumns
from labd.logs.table.several_series import refuse_several_series
from labd.logs.table.sheet import Sheet
from labd.logs.times.time_column import TimeColumn, find_timing


class Keithley(MeterTable):
    """Reads a buffer that a Keithley multimeter or SourceMeter saved, with its times in any of the four forms."""

    title = "Keithley buffer"
    reads = "A saved reading buffer: `Reading` in its `Unit`, times a SourceMeter's `Value`."
    was_tried_on_real_files = True
    signature = ("Reading", "Range Digits|Fractional Seconds|Relative Time")
    footer = r"(Style|Append Mode|Fill Mode|Capacity|Count|Base Time)\b"
    has_real_spikes = False

    def timing(self, sheet: Sheet, typed: str | None) -> TimeColumn:
        if not typed and (own := first_named(sheet, ["Relative Time", "Seconds", "Date", "Time ?(stamp)?"])):
            typed = f"{own.index + 1}:{'s' if sheet.has_numbers(own) else 'mdy'}"
        timing = find_timing(sheet, typed)
        if timing.spelling.is_number:  # the instrument's clock knows no zone
            timing = replace(timing, spelling=replace(timing.spelling, zoned=False))
        is_whole = timing.columns and timing.columns[0].name.casefold() in ("seconds", "date")
        fraction = (
            first_named(sheet, ["Fractional Seconds"]) if is_whole and not (timing.seconds % 1 > 0).any() else None
        )
        if fraction:
            timing = replace(timing, fraction=fraction, seconds=timing.seconds + sheet.values(fraction))
        return timing

    def source(self, sheet: Sheet, timing: TimeColumn, options: LogOptions) -> PowerColumns:
        refuse_several_series(sheet, timing, [each for each in sheet.columns if each.name == "Channel"])
        is_named = options.power or options.current or options.counter or options.energy
        if not is_named and not any(each.role in ("current", "power") for each in sheet.columns):
            unit = first_named(sheet, ["Unit( #[0-9]+)?"])
            units = " and ".join(map(str, sheet.sample[unit.index].dropna().unique()[:3])) if unit else "no stated unit"
            mend = "Record the DC current. Only if the readings are amperes, give --current Reading:A."
            raise ValueError(f"its readings are in {units}, and labd needs Amp DC or Watt DC throughout. {mend}")
        source = choose(sheet, timing, options)
        return replace(source, current=direct_current(sheet, source))
