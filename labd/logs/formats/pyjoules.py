from collections.abc import Iterator

import numpy as np

from labd.logs.log_format import Rows
from labd.logs.programs.end_to_end import StampedRows, StretchLog
from labd.logs.table.numbers import numbers
from labd.logs.table.sheet import Sheet


class PyJoules(StretchLog):
    """Reads pyJoules' CSV. A row holds the energy of one tagged stretch, and the stretches need not touch."""

    title = "pyJoules"
    reads = "The file of its `CSVHandler`: the sum of `package_0`, `package_1` and so on."
    signature = ("tag", "timestamp", "duration", r"(package|dram|core|nvidia_gpu)_\d+")
    units = ((r"(package|dram|core|uncore)_\d+", "µJ"), (r"nvidia_gpu_\d+", "mJ"))
    whole = (r"package_\d+", r"nvidia_gpu_\d+")
    outside = r"(dram|nvidia_gpu)_\d+"

    def stretches(self, sheet: Sheet, blocks: StampedRows) -> Iterator[Rows]:
        """Where one measured function calls another, the inner one's energy is in both rows."""
        starts, lengths = np.full(1, np.nan), np.full(1, np.nan)
        for rows, stamps in blocks:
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
