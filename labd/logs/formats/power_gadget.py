import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from labd.logs.log_format import LogContents, RowKind, Rows, StatedTotal
from labd.logs.programs.table_log import TableLog
from labd.logs.table.header import LogColumn
from labd.logs.table.power_columns import PowerColumns
from labd.logs.table.sheet import Sheet
from labd.logs.text_blocks import blocks
from labd.logs.times.time_column import TimeColumn

_DOMAIN = re.compile(r"(\w{1,12}) (?:Energy|Power)_([0-9]+)")
_FOOTER_TOTAL = re.compile(r"(?:Cumulative|Total) (\w+ Energy_[0-9]+) ?\(Joules\) *= *([0-9]+(?:[.,][0-9]+)?)")
_STEP_J = 0.002  # its rows have three decimals


class PowerGadget(TableLog):
    """Reads Intel Power Gadget's log. Its counters start from 0 at elapsed time 0, which is before the first row."""

    title = "Intel Power Gadget"
    reads = "Its CSV, from Windows, macOS or Linux: `Cumulative Processor Energy`. It is checked against the footer."
    was_tried_on_real_files = True
    signature = ("RDTSC", "System Time", r"Elapsed Time \(sec\)")
    time = "Elapsed Time (sec)"
    kind = "mean"
    units = ((r"Cumulative .*\(Joules\)", "J"), (r"(?!.*(Limit|PL[0-9])).* Power(_[0-9]+)? ?\(Watt\)", "W"))
    whole = (r"Cumulative (Processor|Package) Energy.*\(Joules\)", r"(Processor|Package) Power.*\(Watt\)")
    outside = r"Cumulative (DRAM|DGPU|Platform) .*"
    footer = r"(Total|Measured|Cumulative|Average) .*=|TSC="

    @staticmethod
    def respelt(text: str) -> str:
        """On Linux, the header lacks the comma after the graphics' columns."""
        return re.sub(r"\(mWh\)(?=[A-Z])", "(mWh),", text)

    def kind_of(self, rail: LogColumn) -> RowKind:
        return "counter" if rail.role == "counter" else "mean"

    def finish(self, sheet: Sheet, timing: TimeColumn, source: PowerColumns, contents: LogContents) -> LogContents:
        def rows() -> Iterator[Rows]:
            yield from contents.rows()
            said, domains = _totals(sheet), [_domain(each.name) for each in source.columns]
            if all(each in said for each in domains):
                total = StatedTotal(sum(said[each] for each in domains), "its footer", _STEP_J)
                yield Rows(np.empty(0), np.empty(0), np.empty(0, np.int64), total=total)

        elapsed = sheet.values(sheet.find("--time", self.time))
        first_s = timing.interval_s or float(next(iter(elapsed[elapsed >= 0]), 0))
        # A counter misses nothing, however late a row comes.
        return replace(contents, rows=rows, first_length_s=first_s, is_gapless=contents.kind == "counter")


def _domain(name: str) -> str:
    """On macOS, the footer's "Package" is the header's "Processor"."""
    found = _DOMAIN.search(name.replace("Package", "Processor"))
    return f"{found[1]} {found[2]}" if found else ""


def _totals(sheet: Sheet) -> dict[str, float]:
    found = (each for block in blocks(sheet.file) if "=" in block for each in _FOOTER_TOTAL.findall(block))
    return {_domain(name): float(joules.replace(",", ".")) for name, joules in found}
