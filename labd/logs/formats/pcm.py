from collections.abc import Sequence
from itertools import zip_longest

from labd.logs.programs.table_log import TableLog
from labd.logs.table.layout import split


class Pcm(TableLog):
    """Reads Intel PCM's CSV. Its columns are named across two rows, and hold the joules of each interval."""

    title = "Intel PCM"
    reads = "`pcm -csv`: the system's `Proc Energy (Joules)`, or else the sum of the sockets'."
    signature, kind = ("EXEC", "Date", "Time", "IPC"), "energy"
    units = ((r".*Energy \(Joules\).*", "J"),)
    whole = (r"Proc Energy \(Joules\)", r"Proc Energy \(Joules\) SKT[0-9]+")
    no_power = "Run it as root, on a processor that has RAPL."

    def names(self, lines: Sequence[str], at: int, separator: str) -> list[str]:
        own, above = split(lines[at], separator), split(lines[at - 1], separator) if at else []
        # Older versions name a group only above its first column.
        names, group = [], ""
        for name, heading in zip_longest(own, above[: len(own)], fillvalue=""):
            group = heading or group
            names.append(name if group.casefold() in ("system", "") else f"{group} {name}")
        return names
