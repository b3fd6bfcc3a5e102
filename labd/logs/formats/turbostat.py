import math
import re
from collections.abc import Iterator
from contextlib import suppress

from labd.logs.log_format import LogFile, RowKind
from labd.logs.programs.line_log import LineLog
from labd.logs.programs.polls import LineFigures, number

_RAIL = r"(?:Sys|Pkg|Cor|GFX|RAM)(?:Watt|_J)"
_MOST_PACKAGES = 8
_STAMP = "time_of_day_seconds"
_PLACES = ("package", "die", "node", "core", "cpu")


class Turbostat(LineLog):
    """Reads turbostat. The first row of each block is the whole system's, and the rows below split or repeat it."""

    title = "turbostat"
    reads = "`turbostat`: `PkgWatt` or `Pkg_J` in the first row of each block."
    takes = ("time", "power", "where")
    signature = rf"^[ \t]*(?:[\w%.+-]+[ \t]+)*{_RAIL}(?:[ \t]+[\w%.+-]+)*[ \t]*$"
    unit, stamp_unit = "W", "s"
    kind: RowKind = "mean"
    whole = ("Pkg(Watt|_J)",)
    no_power = "Run it as root, with --show PkgWatt."
    no_stamps = "Its default is 5 s, and --enable Time_Of_Day_Seconds adds the time."

    def __init__(self) -> None:
        super().__init__()
        self._rows_in_block = 0
        self._has_blocks = False
        """Whether a header stands before each poll. With --Summary there is one header, and then a row for each."""

    def pieces(self, file: LogFile) -> Iterator[tuple[int, str, bool]]:
        lines = [line.split() for line in file.head.split("\n")[:-1] if line.strip()]
        headers = [at for at, cells in enumerate(lines) if re.match(self.signature, " ".join(cells), re.I)]
        self._has_blocks = bool(headers) and _are_blocks(lines[headers[0]], lines[headers[0] + 1 : [*headers, None][1]])
        return super().pieces(file)

    def parse(self, line: str) -> LineFigures | None:
        cells = line.split()
        if re.match(self.signature, line, re.I):
            self.columns, self._rows_in_block = cells, 0
            if any(cell.casefold().endswith("_j") for cell in cells):
                self.unit, self.kind = "J", "energy"
            return None
        if re.fullmatch(r"[0-9.]+ sec", line):
            return None
        if not self.columns or len(cells) > len(self.columns) or not all(map(_is_cell, cells)):
            raise ValueError("it is no row of turbostat")
        row = {name.casefold(): cell for name, cell in zip(self.columns, cells, strict=False)}
        self._rows_in_block += 1
        if not (self.is_wanted(row) if self.where else self._is_summary(row)):
            return None
        rails = [name for name in self.columns if re.fullmatch(_RAIL, name, re.I)]
        values = {name: number(row[name.casefold()]) for name in rails if len(cells) == len(self.columns)}
        return LineFigures(values, row.get(_STAMP), begins=True)

    def _is_summary(self, row: dict[str, str]) -> bool:
        if places := [row[name] for name in _PLACES if name in row]:
            return set(places) == {"-"}
        return self._rows_in_block == 1 or not self._has_blocks


def _are_blocks(header: list[str], below: list[list[str]]) -> bool:
    """Whether the rows below a header split or repeat its first: then the rest add up to it, in each rail."""
    places = [at for at, name in enumerate(header) if re.fullmatch("Pkg(Watt|_J)|RAM(Watt|_J)", name, re.I)]
    rows = [cells for cells in below if all(map(_is_cell, cells))]
    if 4 * sum(len(cells) < len(header) for cells in rows) > len(rows):
        return True
    with suppress(ValueError):
        for at in places[:1]:
            first, *rest = (number(cells[at]) for cells in rows if len(cells) == len(header))
            return 0 < len(rest) <= _MOST_PACKAGES and math.isclose(first, sum(rest), rel_tol=0.02)
    return False


def _is_cell(text: str) -> bool:
    return bool(re.fullmatch(r"-|\*+|[-+]?[0-9][0-9.,]*|0x[0-9a-f]+|-?nan|inf", text, re.I))
