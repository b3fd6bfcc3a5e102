import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from labd.logs.log_format import LogContents, LogFile, LogOptions
from labd.logs.programs.cards import Cards, added_up, find_cards
from labd.logs.programs.gpu_query_lines import GpuQueryLines
from labd.logs.programs.gpu_report import GpuReport
from labd.logs.programs.live import LivePolls
from labd.logs.programs.table_log import TableLog, first_named, refuse_several_machines
from labd.logs.table.header import LogColumn
from labd.logs.table.layout import TableLayout, find_layout
from labd.logs.table.power_columns import PowerColumns
from labd.logs.table.several_series import refuse_several_series
from labd.logs.table.sheet import Sheet
from labd.logs.times.time_column import TimeColumn
from labd.logs.units import SI

_DRAW = r"power\.draw{}( \[W\])?"
_KEYS = ("index", "(gpu_)?uuid", r"pci\.bus(_id)?|gpu_bus_id", "(gpu_)?serial")
_OWN_FIELD = re.compile(r".*[._].*|(gpu_)?(name|uuid|serial)|index|pstate|count|")
_STAMP = re.compile(r"[0-9]{4}/[0-9]{2}/[0-9]{2} [0-9:]{8}\.[0-9]{3}")
_WATTS = re.compile(r"[0-9]{1,4}\.[0-9]{2}( W)?")
_NEVER_PRINTED = re.compile(r"-?[0-9]+\.[0-9]{3,}( W)?|-?[0-9.]+ ?([mk]W|m?[AV])|-[0-9.]+")
_NO_VALUE = re.compile(r"\[.*\]|N/A")
_MOSTLY = 0.7


class NvidiaSmi(TableLog):
    """Reads `nvidia-smi --query-gpu`, which prints a row for each card at each poll."""

    title = "nvidia-smi"
    reads = "`nvidia-smi --query-gpu=timestamp,index,power.draw --format=csv`, or `-q` in a loop: the sum of the cards."
    was_tried_on_real_files = True
    signature = (r"(module\.)?" + _DRAW.format(r"(\.instant|\.average)?"),)
    time = "timestamp"
    units = ((signature[0], "W"),)
    whole = tuple(map(_DRAW.format, ("", r"\.instant", r"\.average")))
    outside = r"module\..*"
    no_power = "Query power.draw, on a card that has it. If a column with no name holds it, give --power COL:W."

    keeps_printing = r"\s(-l|-lms|--loop|--loop-ms)(?![a-z-])|\b(while|until|for)\b"

    def live_reader(self, command: str, rail: str | None) -> LivePolls:
        return LivePolls(GpuQueryLines(self, _KEYS, command, rail), rail)

    def recognises(self, file: LogFile) -> bool:
        if GpuReport().recognises(file):
            return True
        # One of the first rows may be damaged.
        return super().recognises(file) or sum(map(_is_row, file.head.split("\n", 5)[:5])) > 1

    def read(self, file: LogFile, options: LogOptions) -> LogContents:
        if not (report := GpuReport()).recognises(file):
            return super().read(file, options)
        if odd := [flag for flag in self.takes if flag not in report.takes and getattr(options, flag)]:
            raise ValueError(f"--{odd[0]}: a report of nvidia-smi -q has no columns. Pick a card with --power NAME.")
        return report.read(file, options)

    def layout(self, file: LogFile) -> TableLayout:
        return (
            super().layout(file)
            if self.header(file)
            else replace(find_layout(file.head, [","]), foreign_lines=self.foreign_lines)
        )

    def rails(self, sheet: Sheet) -> dict[str, LogColumn]:
        if self.header(sheet.file):
            return super().rails(sheet)
        # Only watts have two decimals. A limit's are zeros, and a driver's version stays as it is.
        powers = [each for each in sheet.columns if not each.name and _share(sheet, each, _WATTS) > 0.3]
        moving = [
            each for each in powers if len(set(sheet.first_cells(each))) > 1 and (sheet.values(each) % 1 > 0).any()
        ]
        return {
            str(each.index + 1): replace(each, role="power", unit=SI["power"], typed=True)
            for each in moving or [each for each in powers if each.role == "power"]
        }

    def part_note(self, taken: Sequence[str]) -> list[str]:
        """With no header, a card's power goes by its column's number."""
        return [] if taken[0].isdecimal() else super().part_note(taken)

    def series(self, sheet: Sheet) -> LogColumn | None:
        unnamed = (each for each in sheet.columns if not each.name and _is_key(sheet, each))
        named = filter(None, (first_named(sheet, [pattern]) for pattern in _KEYS))
        # Many cards have no serial number.
        key = next(chain((each for each in named if _share(sheet, each, _NO_VALUE) < 0.3), unnamed), None)
        # Cards of one model share a name, so it serves only where no two rows in turn have the same.
        if not key and (name := first_named(sheet, ["(gpu_)?name"])):
            cells = sheet.first_cells(name)
            count = len(set(cells))
            return name if count > 1 and len(cells) > count and cells[count:] == cells[:-count] else None
        return key

    def refuse_several_series(self, sheet: Sheet, timing: TimeColumn) -> None:
        refuse_several_machines(sheet)
        added = [each for each in sheet.columns if not _OWN_FIELD.fullmatch(each.name) and not sheet.has_numbers(each)]
        refuse_several_series(sheet, timing, added)

    def finish(self, sheet: Sheet, timing: TimeColumn, source: PowerColumns, contents: LogContents) -> LogContents:
        if not source.reading.name and not sheet.columns[source.reading.index].unit:
            note = f"The log has no header or units, and {source.reading.label} is taken for power.draw."
            contents = replace(contents, notes=[*contents.notes, note])
        cards = find_cards(contents.rows(), timing.interval_s)
        if cards.count <= 1 and not source.series:
            return contents
        label = "{} of {} cards".format if cards.count > 1 else lambda column, _: column
        return replace(
            contents,
            # A card that joins later must not pass for the first.
            rows=partial(added_up, contents.rows, cards),
            notes=[*contents.notes, *cards.notes],
            used=[
                replace(each, column=label(each.column, cards.count)) if each.role == "power" else each
                for each in contents.used
            ],
            rails=_each_card(cards, source, contents.rails) or contents.rails,
        )


def _is_row(line: str) -> bool:
    cells = line.strip().split(", ")
    has_stamp, has_watts, is_foreign = (any(map(each.fullmatch, cells)) for each in (_STAMP, _WATTS, _NEVER_PRINTED))
    return has_stamp and has_watts and not is_foreign


def _share(sheet: Sheet, column: LogColumn, pattern: re.Pattern[str]) -> float:
    return sum(bool(pattern.fullmatch(cell)) for cell in sheet.first_cells(column)) / len(sheet.layout.rows)


def _is_key(sheet: Sheet, column: LogColumn) -> bool:
    """With no header: a UUID, or an index that counts from 0 again and again."""
    if _share(sheet, column, re.compile("GPU-[-0-9a-f]+")) > _MOSTLY:
        return True
    cells = sheet.first_cells(column)
    count = len(set(cells))
    return 1 < count <= len(cells) // 2 and cells == [str(at % count) for at in range(len(cells))]


def _each_card(cards: Cards, source: PowerColumns, rails: Mapping[str, LogOptions]) -> dict[str, LogOptions]:
    options = rails.get(source.reading.name or str(source.reading.index + 1))
    if cards.count < 2 or not source.series or not options:
        return {}
    key = source.series.name or str(source.series.index + 1)
    return {f"GPU {name}": replace(options, where={**options.where, key: name}) for name in cards.names}
