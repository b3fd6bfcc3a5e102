import math
import re
from collections.abc import Sequence

from labd.logs.programs.line_log import LineLog
from labd.logs.programs.polls import LineFigures, number

_EVENT = r"power(?:_core)?/energy-[\w-]+/"
_TIME = re.compile(r'"?([0-9]+[.,][0-9]{6,9})"?(\s+|\W)(.*)')
# With -A or --per-socket, the place comes before the count, and a socket's number of CPUs after it.
_PLACE = r"CPU[0-9]+|[SN][0-9][-\w]*\W+[0-9]+"
_COUNT = r"[0-9][0-9.,' \u00a0\u202f]{0,24}?|<[a-z ]+>"
_JOULES = re.compile(rf"(?:({_PLACE})\W+?)?({_COUNT})\W+Joules\W+({_EVENT})", re.I)


class PerfStat(LineLog):
    """Reads `perf stat -I`, which gives each event's joules in each interval, counted from time 0."""

    title = "perf stat"
    reads = "`perf stat -I 100 -e power/energy-pkg/`, with or without `-x`: the sum of the packages."
    signature, unit, kind, stamp_unit = rf"Joules\W+{_EVENT}", "J", "energy", "s"
    whole = (r"power/energy-pkg/( .*)?", r"power/energy-psys/( .*)?")
    no_power = "Run it with -I 100, which gives a row for each interval."

    def __init__(self) -> None:
        super().__init__()
        self._end_s = self._length_s = 0.0

    def parse(self, line: str) -> LineFigures | None:
        if line.startswith("#"):
            return None
        if not (timed := _TIME.fullmatch(line)):
            raise ValueError("it is no line of perf")
        if not (found := _JOULES.match(timed[3].lstrip('" '))):
            if re.search("joules|energy", line, re.I):
                raise ValueError("its count is damaged")
            return None
        seconds, place = number(timed[1]), re.match(r"[-\w]*", found[1] or "")
        if begins := seconds != self._end_s:
            # A second recording starts from 0 again.
            self._end_s, self._length_s = seconds, seconds - self._end_s if seconds > self._end_s else seconds
        rail = f"{found[3]} {place[0] if place else ''}".strip()
        return LineFigures({rail: _joules(found[2])}, f"{seconds:.9f}", self._length_s, begins)

    def choose_rails(self, rails: Sequence[str], typed: str | None) -> list[str]:
        of_event = [rail for rail in rails if typed and rail.casefold().split()[0] == typed.casefold()]
        return of_event or super().choose_rails(rails, typed)


def _joules(count: str) -> float:
    """It has two decimals, and may have thousands marks, both as the locale has them."""
    if count.startswith("<"):
        return math.nan
    whole, decimals = re.fullmatch(r"(.*?)(?:[.,]([0-9]+))?", count).groups("0")  # type: ignore[union-attr]
    return float(f"{re.sub(r'[^0-9]', '', whole)}.{decimals}")
