import re
from dataclasses import replace

from labd.logs.log_format import LogContents, LogFile
from labd.logs.programs.meter_table import MeterTable
from labd.logs.table.header import describe
from labd.logs.table.layout import TableLayout
from labd.logs.table.power_columns import PowerColumns
from labd.logs.table.sheet import Sheet
from labd.logs.times.time_column import TimeColumn

_CHANNEL = re.compile(r"(?:main|adc)[ _-]*(current|power|energy)", re.I)
# A line of the UART has a row of its own between the samples, which is no lost reading.
_MESSAGE = re.compile(r'^"?[-0-9.e]+"?(?:,(?:"")?(?=,))+,(?!"?[-+0-9.e]*"?(?:,|$)).*', re.M)
_UNITS = {"current": "A", "power": "W", "energy": "J"}


class Otii(MeterTable):
    """Reads the CSV of Qoitech's Otii: one table, or a file for each channel, whose name alone says what it holds."""

    title = "Otii"
    reads = (
        "Its CSV: `Main Current`, with the voltage or else the energy. Or one channel's, as `Main current - Ace.csv`."
    )
    was_tried_on_real_files = True
    signature = (r"Timestamp( \(s\))?", r"Value|(.* )?(Main|ADC) (Current|Power|Energy) \(\w+\)")
    time = "1:s"
    main = r"\bMain\b"

    def recognises(self, file: LogFile) -> bool:
        if not (header := self.header(file)):
            return False
        line = file.head.split("\n", header[0] + 1)[header[0]]
        is_one_channel = re.fullmatch(r"\W*Timestamp\W+Value\W*", line) and _CHANNEL.search(file.name.name)
        return bool(is_one_channel or (re.match(r"\W*Timestamp \(s\)", line, re.I) and _CHANNEL.search(line)))

    def layout(self, file: LogFile) -> TableLayout:
        layout = super().layout(file)
        time, value, *others = layout.columns
        if any(each.name.endswith("(TXT)") for each in others):
            return replace(layout, respelt=lambda text: _MESSAGE.sub("", layout.respelt(text)))
        if value.name != "Value" or not (named := _CHANNEL.search(file.name.name)):
            return layout
        as_named = describe(value.index, f"{named[1]} ({_UNITS[named[1].lower()]})")
        return replace(layout, columns=[time, replace(as_named, name=value.name), *others])

    def finish(self, sheet: Sheet, timing: TimeColumn, source: PowerColumns, contents: LogContents) -> LogContents:
        return replace(contents, may_fall=True)
