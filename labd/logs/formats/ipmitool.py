import re

from labd.logs.programs.line_log import LineLog
from labd.logs.programs.polls import LineFigures, number

# The second names are FreeIPMI's, where "current" means present.
_NOW = r"(?:Instantaneous power reading|Current Power)"
_STAMP = r"IPMI timestamp|Time Stamp"
_LONGER_PERIOD = r"(Minimum|Maximum|Average|Sampling|Statistics|Power (reading state|Measurement))\b.*:.*"


class Ipmitool(LineLog):
    """Reads `ipmitool dcmi power reading`, run in a loop. Its other figures cover a longer period, and are not used."""

    keeps_printing = r"\b(while|until|for)\b"
    title = "ipmitool"
    reads = "`ipmitool dcmi power reading` in a loop, or FreeIPMI's `ipmi-dcmi`: the instantaneous reading."
    signature, unit, kind, stamp_unit = rf"^[ \t]*{_NOW} *: *[0-9]+ Watts", "W", "instant", "mdy"

    def parse(self, line: str) -> LineFigures | None:
        if found := re.fullmatch(rf"{_NOW} *:\s*(.*)", line, re.I):
            watts = re.fullmatch(r"([0-9]+) Watts", found[1], re.I)
            return LineFigures({"Instantaneous power reading": number(watts[1])} if watts else {}, begins=True)
        if found := re.fullmatch(rf"(?:{_STAMP}) *:\s*(.*?)\s*(?:Sampling period.*)?", line, re.I):
            # The year goes before the time of day, where dates have it.
            return LineFigures(stamp=re.sub(r"^\w+ (\w+ +\d+) (\S+) (\d{4})", r"\1 \3 \2", found[1]))
        if re.fullmatch(_LONGER_PERIOD, line, re.I):
            return None
        raise ValueError("it is no line of ipmitool")

    def is_whole(self, last_line: str) -> bool:
        return last_line.endswith(("activated", "Active"))
