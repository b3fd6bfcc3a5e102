import re
from collections.abc import Iterator

import numpy as np

from labd.logs.log_format import ColumnRole, LogContents, LogFile, LogFormat, LogOptions, Rows
from labd.logs.text_blocks import blocks
from labd.logs.times.time_column import fixed_interval

_RECORD = re.compile(r"#d,-,18,([0-9]{1,9})(?:,[^,;#]*){17};", re.I)
_BEGINS = re.compile(r"^\s*#d\s*,\s*-\s*,", re.I | re.M)
_TENTHS = 10
_DEFAULT_INTERVAL_S = 1.0


class WattsUp(LogFormat):
    """Reads the records that a Watts Up? meter sends down its serial line. They hold no time."""

    title = "Watts Up?"
    reads = "The meter's `#d` records, 1 s apart unless `--time` gives another interval."
    was_tried_on_real_files = True
    takes = ("time",)

    def recognises(self, file: LogFile) -> bool:
        return bool(_BEGINS.search(file.head.replace("\0", "")))

    def read(self, file: LogFile, options: LogOptions) -> LogContents:
        step = (given := fixed_interval(options.time)) or _DEFAULT_INTERVAL_S
        used = [ColumnRole("time", None, f"{step:g} s a record"), ColumnRole("power", "field 4", "0.1 W")]
        notes = [] if given else ["The records hold no time: read as 1 s apart. --time 2s names another interval."]
        notes += [f"--time {options.time} is not used, since it is no interval."] if options.time and not given else []
        return LogContents(used, lambda: _rows(file, step), notes=notes)


def _rows(file: LogFile, step: float) -> Iterator[Rows]:
    records, first_line = 0, 1
    for block in blocks(file):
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
