from contextlib import suppress
from dataclasses import replace

from labd.logs.log_format import LogContents, LogFile, LogOptions
from labd.logs.table.header import describe
from labd.logs.table.layout import TableLayout, find_layout
from labd.logs.table.reader import AnyTable, read_table

_LABELS = ["time", "watts", "volts", "amps"]


class PtDaemon(AnyTable):
    """Reads SPEC PTDaemon's log, as MLPerf keeps it. It has no header: on each row, a label comes before each value."""

    title = "PTDaemon"
    reads = "SPEC PTDaemon's log, as MLPerf keeps it. `-1` is no reading."
    was_tried_on_real_files = True

    def recognises(self, file: LogFile) -> bool:
        with suppress(ValueError):
            return "amps" in file.head.casefold() and bool(_labelled_row(find_layout(file.head)))
        return False

    def read(self, file: LogFile, options: LogOptions) -> LogContents:
        if not (row := _labelled_row(layout := find_layout(file.head))):
            raise ValueError("it has no row that is labelled as PTDaemon's are. Leave --format out.")
        # An analyzer's further channels are left unnamed.
        columns = [describe(at, row[at - 1] if at % 2 and at < 2 * len(_LABELS) else "") for at in range(len(row))]
        if "-" in row[1][:3]:
            columns[1] = replace(columns[1], words=("time", "mdy"))
        layout = replace(layout, columns=columns, has_header=True, ends_in_text=True, no_reading=-1.0)
        return read_table(file, layout, options)


def _labelled_row(layout: TableLayout) -> list[str]:
    return next((row for row in layout.rows if [label.casefold() for label in row[:-1:2]][:4] == _LABELS), [])
