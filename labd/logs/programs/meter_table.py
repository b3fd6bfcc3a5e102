import re
from collections.abc import Sequence
from dataclasses import replace

from labd.logs.log import Role
from labd.logs.log_format import LogContents, LogFile, LogOptions
from labd.logs.programs.program_log import listed
from labd.logs.programs.table_log import TableLog
from labd.logs.table.header import LogColumn
from labd.logs.table.power_choice import candidates, choose, typed_column
from labd.logs.table.power_columns import PowerColumns
from labd.logs.table.reader import contents_of
from labd.logs.table.sheet import Sheet
from labd.logs.times.time_column import TimeColumn, find_timing

_QUANTITY = re.compile(r"\b(curr|volt|pow|energ)[a-z]*|\(.*\)", re.I)


class MeterTable(TableLog):
    """A `MeterTable` reads the CSV of a meter that measures current, with or without the voltage."""

    units: Sequence[tuple[str, str]] = ()
    main = ""
    """A pattern for the current that is read where the log has several."""
    has_real_spikes = True

    def read(self, file: LogFile, options: LogOptions) -> LogContents:
        sheet = Sheet(file, self.layout(file), options.where)
        timing = self.timing(sheet, options.time)
        source = self.source(sheet, timing, options)
        contents = contents_of(sheet, timing, source, "energy" if options.energy else None)
        return self.finish(sheet, timing, source, replace(contents, has_real_spikes=self.has_real_spikes))

    def timing(self, sheet: Sheet, typed: str | None) -> TimeColumn:
        return find_timing(sheet, typed or self.time or None)

    def source(self, sheet: Sheet, timing: TimeColumn, options: LogOptions) -> PowerColumns:
        """The current, with the voltage, the power or the energy of its own output, and never of another."""
        if options.power or options.counter or options.energy or not (current := self._current(sheet, options)):
            return choose(sheet, timing, options)
        if options.voltage:
            source = choose(sheet, timing, replace(options, current=options.current or str(current.index + 1)))
            return replace(source, current=current if isinstance(source.voltage, LogColumn) else None)
        if voltage := _beside(sheet, current, "voltage"):
            return PowerColumns(current, voltage, current=current)
        other = _beside(sheet, current, "power") or _beside(sheet, current, "counter")
        return PowerColumns(other, current=current) if other else PowerColumns(current)

    def _current(self, sheet: Sheet, options: LogOptions) -> LogColumn | None:
        if options.current:
            return typed_column(sheet, "current", options.current)
        found = candidates(sheet, "current")
        found = [each for each in found if re.search(self.main, each.name, re.I)] or found
        if len(found) > 1:
            choices = listed([f"{each.index + 1} for {each.label}" for each in found])
            raise ValueError(f"it holds {len(found)} currents. Give --current COL with the one you mean: {choices}.")
        return found[0] if found else None


def _beside(sheet: Sheet, current: LogColumn, role: Role) -> LogColumn | None:
    """The column whose name differs from the current's only in the quantity."""
    output = _QUANTITY.sub("", current.name).split()
    return next((each for each in candidates(sheet, role) if _QUANTITY.sub("", each.name).split() == output), None)
