import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from labd.logs.log_format import ColumnRole, LogContents, LogFile, LogFormat, LogOptions, Rows

_USED = [ColumnRole("time", '"Time"', "s"), ColumnRole("current", '"IBUS"', "A"), ColumnRole("voltage", '"VBUS"', "V")]
_AT_ONCE = 50_000
_NUMBERS = ", ".join(
    f"CASE WHEN typeof({name}) IN ('real', 'integer') THEN {name} END" for name in ("Time", "VBUS", "IBUS")
)


class PowerZ(LogFormat):
    """Reads the SQLite database that POWER-Z's program exports."""

    title = "POWER-Z database"
    reads = "POWER-Z's SQLite export: `VBUS` times `IBUS`."
    was_tried_on_real_files = True

    def recognises(self, file: LogFile) -> bool:
        return file.start.startswith(b"SQLite format 3\0")

    def read(self, file: LogFile, options: LogOptions) -> LogContents:
        return LogContents(_USED, lambda: _rows(file.path))


def _rows(path: Path) -> Iterator[Rows]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            cursor = connection.execute(f"SELECT rowid, {_NUMBERS} FROM pd_chart ORDER BY rowid")
            while rows := cursor.fetchmany(_AT_ONCE):
                lines, times, volts, amperes = np.array(rows, np.float64).T
                yield Rows(times, volts * amperes, lines.astype(np.int64))
    except sqlite3.Error as error:
        raise ValueError(f"it is not a whole POWER-Z export ({error}). Export a CSV.") from None
