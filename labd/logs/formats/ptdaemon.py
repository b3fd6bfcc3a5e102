"""SPEC PTDaemon's log, as MLPerf keeps it. It has no header: on each row, a label comes before each value."""

from dataclasses import replace

from labd.logs.table.header import describe
from labd.logs.table.layout import TableLayout

_LABELS = ["time", "watts", "volts", "amps"]


def labelled(layout: TableLayout) -> TableLayout | None:
    """With the labels for a header, if it is such a log. An analyzer's further channels are left unnamed."""
    row = next((row for row in layout.rows if [label.casefold() for label in row[:-1:2]][:4] == _LABELS), None)
    if not row:
        return None
    columns = [describe(at, row[at - 1] if at % 2 and at < 2 * len(_LABELS) else "") for at in range(len(row))]
    if "-" in row[1][:3]:
        columns[1] = replace(columns[1], words=("time", "mdy"))
    return replace(layout, columns=columns, has_header=True, ends_in_text=True, no_reading=-1.0)
