import math
import re
from collections.abc import Sequence

from labd.logs.programs.polls import LineFigures, number
from labd.logs.programs.program_log import ProgramLog

_QUERY = re.compile(r"""--query-gpu[= ]["']?([\w.,]+)""")
_UNIT = re.compile(r" \[.*\]$")


class GpuQueryLines:
    """Parses `nvidia-smi --query-gpu` line by line. The header names the columns, or else the command does."""

    unit = "W"
    no_power = "Query index,power.draw with --format=csv."

    def __init__(self, table: ProgramLog, keys: Sequence[str], command: str, typed: str | None) -> None:
        """`keys` are patterns for the column that names a card. `typed` is a card, as "GPU 1", or a column."""
        self.title, self.kind, self._table, self._keys = table.title, table.kind, table, keys
        self._column = typed if typed and "power." in typed.casefold() else None
        self._columns = query[1].split(",") if (query := _QUERY.search(command)) else []

    def preview(self, lines: Sequence[str]) -> None:
        """Each line stands by itself."""

    def parse(self, line: str) -> LineFigures | None:
        cells = [cell.strip() for cell in line.split(",")]
        if "power.draw" in line:
            self._columns = [_UNIT.sub("", cell) for cell in cells]
            return None
        row = dict(zip(self._columns, cells, strict=True))
        (column,) = self._table.choose_rails([name for name in row if "power.draw" in name], self._column)
        card = next((row[name] for key in self._keys for name in row if re.fullmatch(key, name, re.I)), "")
        watts = math.nan if row[column].startswith(("[", "N/A")) else number(row[column].removesuffix("W"))
        return LineFigures({f"GPU {card}".strip(): watts})

    def choose_rails(self, rails: Sequence[str], typed: str | None) -> list[str]:
        return list(rails) if typed is None or self._column else ProgramLog.choose_rails(self._table, rails, typed)

    def part_note(self, taken: Sequence[str]) -> list[str]:
        """All the cards are taken."""
        return []
