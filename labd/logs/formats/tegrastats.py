import re
from collections.abc import Sequence

from labd.logs.programs.line_log import LineLog
from labd.logs.programs.line_text import ShellClock
from labd.logs.programs.polls import LineFigures

# A spreadsheet may have put its own marks between the words.
_GAP = r'[\s,;"]'
_RAM = re.compile(rf"\bRAM{_GAP}+[0-9]+/[0-9]+MB\b", re.I)
# The second number is a running average. A rail with next to no load can read below 0.
_RAIL = re.compile(rf"{_GAP}([A-Z]\w*){_GAP}{{1,3}}(-?[0-9]{{1,9}})(?:mW)?(?:/-?[0-9]+(?:mW)?)+(?={_GAP}|$)", re.I)
_OWN_STAMP = re.compile(r"\d\d-\d\d-\d{4} \S+")
_NOT_CONNECTED, _ORIN_MEMORY, _ORIN_5V = "NC", "VDDQ_VDD2_1V8AO", "VIN_SYS_5V0"


class Tegrastats(LineLog):
    """Reads what tegrastats prints on an NVIDIA Jetson."""

    title = "tegrastats"
    reads = "`tegrastats` on a Jetson: the board's input, such as `VDD_IN`, or else the sum of its rails."
    was_tried_on_real_files = True
    signature = rf"{_RAM.pattern}(?:{_GAP}+(?:\(lfb|SWAP|CPU)|{_RAIL.pattern})"
    unit, kind, stamp_unit = "mW", "instant", "mdy"
    whole = ("VIN", "VDD_IN|POM_5V_IN")
    no_power = "Run tegrastats with sudo."
    no_stamps = "Its default is 1000 ms."

    def __init__(self) -> None:
        super().__init__()
        self._clock = ShellClock()

    def parse(self, line: str) -> LineFigures | None:
        if not (rest := self._clock.rest_of(line)) and not _OWN_STAMP.fullmatch(line):
            return None
        # Its own stamp may follow a shell's.
        rest, stamp = self._clock.rest_of(rest), self._clock.take()
        if len(_RAM.findall(rest)) != 1:
            raise ValueError("it is no line of tegrastats")
        values = {rail: float(now) for rail, now in _RAIL.findall(rest) if rail.upper() != _NOT_CONNECTED}
        return LineFigures(values, stamp, begins=True)

    def default_rails(self, rails: Sequence[str]) -> list[str]:
        if not rails or any(re.fullmatch("|".join(self.whole), rail, re.I) for rail in rails):
            return super().default_rails(rails)
        if not {_ORIN_MEMORY, _ORIN_5V} <= set(rails):
            return list(rails)
        self.note(f"{_ORIN_MEMORY} is not added, since it is a part of {_ORIN_5V}.")
        return [rail for rail in rails if rail != _ORIN_MEMORY]
