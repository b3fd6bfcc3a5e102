import math
import re

from labd.logs.programs.line_log import LineLog
from labd.logs.programs.polls import LineFigures, number

_CARD = re.compile(r"GPU [0-9A-F]+:[0-9A-F:.]+", re.I)
_DRAWS = ("Power Draw", "Average Power Draw", "Instantaneous Power Draw")


class GpuReport(LineLog):
    """Reads `nvidia-smi -q`, run in a loop. A card's first draw is its own, and later ones its memory's or module's."""

    title = "nvidia-smi -q"
    signature, unit, whole = r"^=+NVSMI LOG=+\s*$", "W", ("GPU .*",)
    no_power = "Run it with -d POWER, on a card that has a power draw."

    def __init__(self) -> None:
        super().__init__()
        self._card: str | None = None
        self._is_own_power = False

    def parse(self, line: str) -> LineFigures | None:
        """A whole report has hundreds of other lines, so damage shows only as a poll that lacks a card."""
        name, _, value = (part.strip() for part in line.partition(" :"))
        if name == "Timestamp":
            self._card = None
            return LineFigures(stamp=value, begins=True)
        if _CARD.fullmatch(line):
            self._card, self._is_own_power = line, False
        elif line.endswith("Power Readings"):
            self._is_own_power = line in ("Power Readings", "GPU Power Readings")
        elif name in _DRAWS and self._card and self._is_own_power and value != "N/A":
            card, self._card = self._card, None
            return LineFigures({card: number(value[:-2]) if value.endswith(" W") else math.nan})
        return None
