import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from labd.logs.log_format import LogContents, RowKind, Rows, StatedTotal
from labd.logs.programs.polls import number
from labd.logs.programs.table_log import TableLog
from labd.logs.table.header import LogColumn
from labd.logs.table.power_columns import PowerColumns
from labd.logs.table.sheet import Sheet
from labd.logs.text_blocks import blocks
from labd.logs.times.time_column import TimeColumn

_PACKAGE = r"Cumulative (?:Processor|Package) Energy_[0-9]+ ?\(Joules\)"
_FOOTER_TOTAL = re.compile(rf"{_PACKAGE} *= *([0-9]+(?:[.,][0-9]+)?)", re.I)


class PowerGadget(TableLog):
    """Reads Intel Power Gadget's log. Its counters start from 0 at elapsed time 0, which is before the first row."""

    title = "Intel Power Gadget"
    reads = "Its CSV, from Windows or macOS: `Cumulative Processor Energy`. It is checked against the footer."
    signature, time, kind = ("RDTSC", "System Time", r"Elapsed Time \(sec\)"), "Elapsed Time (sec)", "mean"
    units = ((r"Cumulative .*\(Joules\)", "J"), (r"(?!.*(Limit|PL[0-9])).* Power(_[0-9]+)? ?\(Watt\)", "W"))
    whole = (_PACKAGE, r"Processor Power_[0-9]+ ?\(Watt\)")
    footer = r"(Total|Measured|Cumulative|Average) .*="

    def kind_of(self, rail: LogColumn) -> RowKind:
        return "counter" if rail.role == "counter" else "mean"

    def finish(self, sheet: Sheet, timing: TimeColumn, source: PowerColumns, contents: LogContents) -> LogContents:
        def rows() -> Iterator[Rows]:
            yield from contents.rows()
            if any(re.fullmatch(each, source.reading.name, re.I) for each in self.whole) and (said := _totals(sheet)):
                total = StatedTotal(sum(said[: 1 + len(source.added)]), "its footer")
                yield Rows(np.empty(0), np.empty(0), np.empty(0, np.int64), total=total)

        return replace(contents, rows=rows, first_length_s=timing.first_length_s if timing.columns else None)


def _totals(sheet: Sheet) -> list[float]:
    return [number(total) for block in blocks(sheet.file) if "=" in block for total in _FOOTER_TOTAL.findall(block)]
