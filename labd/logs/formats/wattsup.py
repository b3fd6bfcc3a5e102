"""The records that a Watts Up? meter sends down its serial line. They hold no time."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from labd.logs.log import ColumnRole
from labd.logs.row_order import Rows
from labd.logs.stream import Format
from labd.logs.text_blocks import blocks

_RECORD = re.compile(r"#d,-,18,([0-9]{1,9})(?:,[^,;#]*){17};", re.I)
_BEGINS = re.compile(r"^\s*#d\s*,\s*-\s*,", re.I | re.M)
_TENTHS = 10
_DEFAULT_INTERVAL_S = 1.0


def is_wattsup(head: str) -> bool:
    return bool(_BEGINS.search(head.replace("\0", "")))


def read_wattsup(path: Path, interval_s: float | None) -> Format:
    step = interval_s or _DEFAULT_INTERVAL_S
    used = [ColumnRole("time", None, f"{step:g} s a record"), ColumnRole("power", "field 4", "0.1 W")]
    notes = [] if interval_s else ["The records hold no time: read as 1 s apart. --time 2s names another interval."]
    return Format("Watts Up?", used, lambda: _rows(path, step), notes=notes)


def _rows(path: Path, step: float) -> Iterator[Rows]:
    records, first_line = 0, 1
    for block in blocks(path):
        lines = re.sub("[\0 \t]", "", block).split("\n")
        # A damaged record still took its turn.
        found = [
            (number, _RECORD.match(part))
            for number, line in enumerate(lines, first_line)
            for part in re.split("(?=#)", line)
            if part[:2].lower() == "#d" or (not part.startswith("#") and part.endswith(";"))
        ]
        first_line += len(lines) - 1
        is_cut = bool(found) and found[-1] == (first_line, None)
        found = found[:-1] if is_cut else found
        watts = np.array([int(record[1]) / _TENTHS if record else np.nan for _, record in found])
        times = (records + np.arange(len(found), dtype=np.float64)) * step
        records += len(found)
        yield Rows(times, watts, np.array([number for number, _ in found], np.int64), first_line if is_cut else None)
