import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from labd.logs.log import Finding
from labd.logs.log_format import LogContents, Rows
from labd.logs.programs.end_to_end import StampedRows, StretchLog
from labd.logs.table.numbers import numbers
from labd.logs.table.power_columns import PowerColumns
from labd.logs.table.sheet import Sheet
from labd.logs.text_blocks import blocks
from labd.logs.times.time_column import TimeColumn
from labd.model.flags import Doubt, Flag


class PyJoules(StretchLog):
    """Reads pyJoules' CSV. A row holds the energy of one tagged stretch, and the stretches need not touch."""

    title = "pyJoules"
    reads = "The file of its `CSVHandler`: the sum of `package_0`, `package_1` and so on."
    signature = ("tag", "timestamp", "duration", r"(package|dram|core|nvidia_gpu)_\d+")
    units = ((r"(package|dram|core|uncore)_\d+", "µJ"), (r"nvidia_gpu_\d+", "mJ"))
    whole = (r"package_\d+", r"nvidia_gpu_\d+")
    outside = r"(dram|nvidia_gpu)_\d+"

    def finish(self, sheet: Sheet, timing: TimeColumn, source: PowerColumns, contents: LogContents) -> LogContents:
        """Its figures differ too much in length for a short one to show a cut, but RAPL's all have a decimal."""
        is_last_used = any(each.index == len(sheet.columns) - 1 for each in source.columns)
        if is_last_used and not re.search(r"(\n|\.[0-9]+\"?)\Z", deque(blocks(sheet.file), 1)[0][-64:]):
            seen = "The last line has no line end, so its last figure may be cut short: check it, and end the line."
            contents = replace(contents, findings=[*contents.findings, Finding(Doubt(Flag.CUT_OFF, seen))])
        return super().finish(sheet, timing, source, contents)

    def stretches(self, sheet: Sheet, stamped: StampedRows) -> Iterator[Rows]:
        """Where one measured function calls another, the inner one's energy is in both rows."""
        starts, lengths = np.full(1, np.nan), np.full(1, np.nan)
        for rows, stamps in stamped:
            good = rows.readable
            starts = np.append(starts[-1], numbers(stamps, sheet.layout.mark)[good])
            lengths = np.append(lengths[-1], rows.times[good])
            ends = starts + lengths
            shared = np.minimum(ends[1:], ends[:-1]) - np.maximum(starts[1:], starts[:-1])
            # A spreadsheet may have rounded the stamps, even to the same one.
            is_exact = (starts[1:] != starts[:-1]) & (starts[1:] % 1 + starts[:-1] % 1 > 0)
            if len(nested := np.flatnonzero(is_exact & (shared > 0.9 * np.minimum(lengths[1:], lengths[:-1]) + 1e-4))):
                seen = f"line {rows.lines[good][nested[0]]}: its stretch overlaps the one before, and would count twice"
                raise ValueError(f"{seen}. Pick the stretches of one tag with --where tag=NAME.")
            yield rows
