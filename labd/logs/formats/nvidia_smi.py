import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from labd.logs.log_format import LogContents, LogFile, LogOptions
from labd.logs.programs.cards import Cards, added_up, find_cards
from labd.logs.programs.gpu_query_lines import GpuQueryLines
from labd.logs.programs.live import LivePolls
from labd.logs.programs.table_log import TableLog
from labd.logs.table.header import LogColumn
from labd.logs.table.layout import TableLayout, find_layout
from labd.logs.table.power_columns import PowerColumns
from labd.logs.table.sheet import Sheet
from labd.logs.times.time_column import TimeColumn

_DRAW = r"power\.draw{}( \[W\])?"
_NO_HEADER = re.compile(r"(?:\s*(?:[^\n]*, )?[0-9]{4}/[0-9]{2}/[0-9]{2} [0-9:]{8}\.[0-9]{3}, [^\n]*\n){2}")


class NvidiaSmi(TableLog):
    """Reads `nvidia-smi --query-gpu`, which prints a row for each card at each poll."""

    title = "nvidia-smi"
    reads = "`nvidia-smi --query-gpu=timestamp,index,power.draw --format=csv`: the sum of the cards."
    signature = (r"(module\.)?" + _DRAW.format(r"(\.instant|\.average)?"),)
    units = ((signature[0], "W"),)
    whole = tuple(map(_DRAW.format, ("", r"\.instant", r"\.average")))
    no_power = "Query power.draw. If a column with no name or unit holds it, give --power COL:W."
    series = ("index", "(gpu_)?uuid", r"pci\.bus(_id)?|gpu_bus_id", "(gpu_)?serial")

    keeps_printing = r"\s(-l|-lms|--loop|--loop-ms)(?![a-z-])|\b(while|until|for)\b"

    def live_reader(self, command: str, rail: str | None) -> LivePolls:
        return LivePolls(GpuQueryLines(self, self.series, command, rail), rail)

    def recognises(self, file: LogFile) -> bool:
        return super().recognises(file) or bool(_NO_HEADER.match(file.head))

    def layout(self, file: LogFile) -> TableLayout:
        return super().layout(file) if self.header(file) else replace(find_layout(file.head, [","]), footer=self.footer)

    def rails(self, sheet: Sheet) -> dict[str, LogColumn]:
        if sheet.layout.has_header:
            return super().rails(sheet)
        # A limit is in watts too, but stays as it is.
        powers = [each for each in sheet.columns if each.role == "power" and sheet.has_numbers(each)]
        moving = [each for each in powers if len(np.unique(sheet.values(each))) > len(sheet.sample) ** 0.5 / 2]
        return {str(each.index + 1): each for each in (moving if len(powers) > 1 and moving else powers)}

    def finish(self, sheet: Sheet, timing: TimeColumn, source: PowerColumns, contents: LogContents) -> LogContents:
        cards = find_cards(next(each for each in contents.rows() if each.readable.any()), timing.interval_s)
        if cards.count == 1 and not cards.silent:
            return contents
        return replace(
            contents,
            rows=partial(added_up, contents.rows, cards),
            notes=[*contents.notes, *cards.notes],
            used=[
                replace(each, column=f"{each.column} of {cards.count} cards") if each.role == "power" else each
                for each in contents.used
            ],
            rails=_each_card(cards, source, contents.rails) or contents.rails,
        )


def _each_card(cards: Cards, source: PowerColumns, rails: Mapping[str, LogOptions]) -> dict[str, LogOptions]:
    if not source.series or not (options := rails.get(source.reading.name)):
        return {}
    key = source.series.name
    return {f"GPU {name}": replace(options, where={**options.where, key: name}) for name in cards.names}
