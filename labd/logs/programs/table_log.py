import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from labd.logs.log_format import LogContents, LogFile, LogOptions, RowKind
from labd.logs.programs.program_log import ProgramLog, sum_note
from labd.logs.table.header import LogColumn, describe
from labd.logs.table.layout import SEPARATORS, TableLayout, find_layout, split, told_apart
from labd.logs.table.power_choice import choose
from labd.logs.table.power_columns import PowerColumns
from labd.logs.table.reader import AnyTable, contents_of
from labd.logs.table.row_widths import SPACES
from labd.logs.table.sheet import Sheet
from labd.logs.times.time_column import TimeColumn, find_timing
from labd.logs.units import unit_of

_MOST_LINES_ABOVE = 200


class TableLog(ProgramLog):
    """A `TableLog` reads a program's CSV. The reader of other tables finds its cells, however it was saved."""

    takes = AnyTable.takes
    signature: Sequence[str]
    """Patterns for names that its header has, and no other program's has all of."""
    units: Sequence[tuple[str, str]]
    """Patterns for the names of its rails, each with their unit."""
    time: str | None = None
    """The default of `--time`."""
    series: Sequence[str] = ()
    """Patterns for the column that tells its cards or runs apart, the best first."""
    footer = r"(?!)"
    """A pattern for the lines below its rows."""

    def recognises(self, file: LogFile) -> bool:
        return self.header(file) is not None

    def header(self, file: LogFile) -> tuple[int, str] | None:
        """Its line from 0, and its separator."""
        for at, line in enumerate(file.head.split("\n", _MOST_LINES_ABOVE)[:_MOST_LINES_ABOVE]):
            for separator in SEPARATORS if re.search(self.signature[0], line, re.I) else ():
                names = split(line, separator) if separator != SPACES else []
                if all(any(re.fullmatch(each, name, re.I) for name in names) for each in self.signature):
                    return at, separator
        return None

    @staticmethod
    def respelt(text: str) -> str:
        """Rewrites what the program spells in a way of its own, and keeps each line in its place."""
        return text

    def names(self, lines: Sequence[str], at: int, separator: str) -> list[str]:
        return split(lines[at], separator)

    def layout(self, file: LogFile) -> TableLayout:
        if not (header := self.header(file)):
            raise ValueError(f"it has no header of {self.title}. Leave --format out, or see --list-formats.")
        at, separator = header
        lines = self.respelt(file.head).split("\n")
        layout = find_layout("\n" * at + "\n".join(lines[at:]), [separator])
        columns = [describe(*each) for each in enumerate(self.names(lines, at, separator))]
        above = tuple(line.strip(" ") for line in lines[: at + 1] if line.strip())
        columns = self._as_rails(told_apart(columns))
        layout = replace(layout, columns=columns, has_header=True, above=above, first_line=at + 1)
        return replace(layout, footer=self.footer, respelt=self.respelt)

    def read(self, file: LogFile, options: LogOptions) -> LogContents:
        sheet = Sheet(file, self.layout(file), options.where)
        timing = find_timing(sheet, options.time or self.time)
        rails = self.rails(sheet)
        source, kind = self.source(sheet, timing, options, rails)
        keys = [each for pattern in self.series for each in sheet.columns if re.fullmatch(pattern, each.name, re.I)]
        source.series = next(iter(keys), None)
        contents = contents_of(sheet, timing, source, kind)
        others = {name: replace(options, power=str(column.index + 1)) for name, column in rails.items()}
        return self.finish(sheet, timing, source, replace(contents, rails=others))

    def rails(self, sheet: Sheet) -> dict[str, LogColumn]:
        own = [each for each in sheet.columns if sheet.layout.columns[each.index].typed and sheet.has_numbers(each)]
        return {column.name: column for column in own}

    def kind_of(self, rail: LogColumn) -> RowKind:
        return self.kind

    def finish(self, sheet: Sheet, timing: TimeColumn, source: PowerColumns, contents: LogContents) -> LogContents:
        """For what else the program's rows need."""
        return contents

    def source(
        self, sheet: Sheet, timing: TimeColumn, options: LogOptions, rails: Mapping[str, LogColumn]
    ) -> tuple[PowerColumns, RowKind | None]:
        """A column that the user names is read as a rail if it is one, and otherwise as in any table."""
        if not (options.power or options.current or options.voltage or options.counter or options.energy):
            first, *others = (rails[name] for name in self.default_rails(list(rails)))
            notes = sum_note([each.name for each in (first, *others)])
            return PowerColumns(first, None, notes, others), self.kind_of(first)
        if options.power and not (options.current or options.counter or options.energy):
            column, unit = sheet.find_with_unit("--power", options.power)
            if column in rails.values() and not unit:
                return PowerColumns(column), self.kind_of(column)
        source = choose(sheet, timing, options)
        is_power = source.reading.role == "power" and self.kind in ("instant", "mean")
        return source, "energy" if options.energy else self.kind if is_power else None

    def _as_rails(self, columns: list[LogColumn]) -> list[LogColumn]:
        for column in columns:
            symbols = (
                unit for pattern, unit in self.units if re.fullmatch(pattern, column.name.partition(" #")[0], re.I)
            )
            if unit := unit_of(next(symbols, "")):
                columns[column.index] = replace(column, role=unit.role, unit=unit, other_unit=None, typed=True)
        return columns
