import math
import re
from collections.abc import Sequence

from labd.logs.programs.line_log import LineLog
from labd.logs.programs.polls import LineFigures, number


class NvidiaDmon(LineLog):
    """Reads `nvidia-smi dmon`, which prints a line for each card under a commented header."""

    title = "nvidia-smi dmon"
    reads = "`nvidia-smi dmon -o DT`: the sum of the cards' `pwr`."
    takes = ("time", "power", "where")
    signature, unit = r"^#[ \t]*(?:date[ \t,]+)?(?:time[ \t,]+)?gpu[ \t,]+(?:\w+[ \t,]+)*?pwr\b", "W"
    whole = (r"GPU \d+",)
    no_power = "Run it with -s p."
    no_stamps = "Its default is 1 s, and -o DT adds the time."

    def parse(self, line: str) -> LineFigures | None:
        cells = line.replace(",", " ").lstrip("#").split()
        if line.startswith("#"):
            self.columns = [cell.casefold() for cell in cells] if re.match(self.signature, line, re.I) else self.columns
            return None
        row = dict(zip(self.columns, cells, strict=True))
        if not self.is_wanted(row):
            return None
        date = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", row.get("date", ""))
        watts = math.nan if row["pwr"] == "-" else number(row["pwr"])
        return LineFigures({f"GPU {int(row['gpu'])}": watts}, f"{date} {row.get('time', '')}".strip() or None)

    def choose_rails(self, rails: Sequence[str], typed: str | None) -> list[str]:
        return super().choose_rails(rails, None if typed and typed.casefold() == "pwr" else typed)
