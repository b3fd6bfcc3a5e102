import re
from collections.abc import Sequence

from labd.logs.programs.line_log import LineLog
from labd.logs.programs.polls import LineFigures

_RAM = r"\bRAM [0-9]+/[0-9]+MB\b"
_LINE = re.compile(rf"(.*?){_RAM}", re.I)
# The second number is a running average.
_RAIL = re.compile(r"(?<!\S)([A-Z]\w*) ([0-9]{1,9})(?:mW)?/[0-9]+(?:mW)?(?:/[0-9]+mW)?(?!\S)", re.I)
_NO_RAILS = {"RAM", "SWAP", "IRAM"}
_STAMP = re.compile(r"[0-9][-0-9/.T ]*(?::[0-9:.,]+)?(?:Z|[-+][0-9:]{4,5})?")


class Tegrastats(LineLog):
    """Reads what tegrastats prints on an NVIDIA Jetson."""

    title = "tegrastats"
    reads = "`tegrastats` on a Jetson: the board's input, such as `VDD_IN`, or else the sum of its rails."
    signature, unit, kind, stamp_unit = _RAM, "mW", "instant", "mdy"
    whole = ("VDD_IN|POM_5V_IN", "VIN")
    no_power = "Run tegrastats with sudo."
    no_stamps = "Its default is 1000 ms."

    def parse(self, line: str) -> LineFigures:
        found = _LINE.match(line)
        values = {rail: float(now) for rail, now in _RAIL.findall(line) if rail.upper() not in _NO_RAILS}
        if not found and not values:
            raise ValueError("it is no line of tegrastats")
        stamp = _STAMP.search(found[1]) if found else None
        return LineFigures(values if found else {}, stamp[0].strip() if stamp else None, begins=True)

    def is_whole(self, last_line: str) -> bool:
        return bool(re.search(r"mW/[0-9]+mW$", last_line, re.I))

    def default_rails(self, rails: Sequence[str]) -> list[str]:
        if not rails or any(re.fullmatch("|".join(self.whole), rail, re.I) for rail in rails):
            return super().default_rails(rails)
        # NC is a channel that is not connected, and an AGX Orin's VDDQ_VDD2_1V8AO is fed by VIN_SYS_5V0.
        return [rail for rail in rails if rail.upper() not in ("NC", "VDDQ_VDD2_1V8AO")]
