import re
from typing import Any

import pandas as pd

from labd.logs.programs.meter_table import MeterTable
from labd.logs.table.sheet import Sheet
from labd.logs.times.spellings import TimeSpelling
from labd.logs.times.time_column import TimeColumn, find_timing, fixed_interval
from labd.model.samples import Floats

_INTERVAL = re.compile(r'(?:interval|period)[\s":=,;]*([0-9]*[.,]?[0-9]+(?:e[-+]?[0-9]+)?) *([mµu]?s\b)?', re.I)


class N6705Csv(MeterTable):
    """Reads a data log that a Keysight N6705 exported. Its rows are numbered, and a line above has their interval."""

    title = "Keysight N6705 CSV"
    reads = "An exported data log: one output's `Curr avg` times its `Volt avg`, at the interval above the header."
    was_tried_on_real_files = True
    signature = (r"(Curr|Power) (avg )?[1-4]", "Sample")
    units = ((r"Curr (avg )?[1-4]", "A"), (r"Volt (avg )?[1-4]", "V"), (r"Power (avg )?[1-4]", "W"))

    def timing(self, sheet: Sheet, typed: str | None) -> TimeColumn:
        if typed and not fixed_interval(typed):
            return find_timing(sheet, typed)
        stated = _INTERVAL.search("\n".join(sheet.layout.above))
        interval_s = fixed_interval(typed or (stated and stated[1].replace(",", ".") + (stated[2] or "s").lower()))
        if not interval_s:
            mend = "Give the data logger's sample period, with its unit, as --time INTERVAL."
            raise ValueError(f"no line above its header gives the time between samples. {mend}")
        sample = sheet.find("--time", "Sample")

        def seconds(cells: "pd.Series[Any]") -> Floats:
            return sheet.numbers(sample, cells) * interval_s

        spelling = TimeSpelling(f"{interval_s:g} s each", lambda: seconds, is_number=True)
        return TimeColumn((sample,), spelling, seconds(sheet.sample[sample.index]))
