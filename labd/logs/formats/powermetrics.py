import re
from datetime import datetime

from labd.logs.log_format import StatedTotal
from labd.logs.programs.line_log import LineLog
from labd.logs.programs.polls import LineFigures, number

_BLOCK = re.compile(r"\*\*\* (Sampled|Summary) system activity \((.*?)\) \(([0-9.,]+) ?ms elapsed\) \*\*\*", re.I)
_POWER = re.compile(r"([\w -]*power(?: \([\w +]*\))?): *(.*)", re.I)
_FIGURE = re.compile(r"([0-9][0-9.,]*) ?(m?)W", re.I)
_STAMP_SLACK_S = 2.0


class Powermetrics(LineLog):
    """Reads macOS's powermetrics. Each block holds means over the time that it says has elapsed."""

    title = "powermetrics"
    reads = "`powermetrics` on macOS: `Package Power` or `Combined Power`. It is checked against the summary."
    signature, unit, kind, stamp_unit = r"\*\*\* Sampled system activity \(", "W", "mean", "s"
    whole = ("Package Power", "Combined Power.*", "Intel energy model derived package power.*")
    no_power = "Run it with --samplers cpu_power."

    def __init__(self) -> None:
        super().__init__()
        self._end_s: float | None = None
        self._summary_s: float | None = None
        self._seen: set[str] = set()

    def parse(self, line: str) -> LineFigures | None:
        if block := _BLOCK.fullmatch(line):
            length_s, self._seen = number(block[3]) / 1000, set()
            self._summary_s = length_s if block[1].casefold() == "summary" else None
            return None if self._summary_s else LineFigures({}, self._end(block[2], length_s), length_s, begins=True)
        if "system activity" in line:
            raise ValueError("the block's heading is damaged")
        if not (found := _POWER.fullmatch(line)) or not (figure := _FIGURE.fullmatch(found[2])):
            return None
        # The section on the GPU gives its power again.
        if found[1].casefold() == "gpu power" and found[1] in self._seen:
            return None
        self._seen.add(found[1])
        watts = number(figure[1]) / (1000 if figure[2] else 1)
        if self._summary_s:
            self.totals[found[1]] = StatedTotal(watts * self._summary_s, "its summary", self._summary_s / 1000)
            return None
        return LineFigures({found[1]: watts})

    def _end(self, stamp: str, length_s: float) -> str:
        """Stamps are whole seconds, so the lengths are added up, unless they fall far behind."""
        stamped_s = datetime.strptime(" ".join(stamp.split()), "%a %b %d %H:%M:%S %Y %z").timestamp()
        end_s = stamped_s + 0.5 if self._end_s is None else self._end_s + length_s
        self._end_s = end_s if abs(stamped_s + 0.5 - end_s) < _STAMP_SLACK_S else stamped_s + 0.5
        return f"{self._end_s:.6f}"
