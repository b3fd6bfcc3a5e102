"""The samples in an `.stpm` of STM32CubeMonitor-Power, which is a zip archive of several tables with no names."""

import re
from collections.abc import Iterator
from zipfile import ZipFile

_HEADER = b"rawfile time (ms);Current (uA)\n"
_RAW_FILE = re.compile(r"(.*/)?(?!\.)[^/]*rawfile[^/]*\.csv")
_FIRST_ROW = re.compile(rb"^([0-9]+(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]{1,3})?);[-+0-9.,eE]+;?\r?$", re.M)
_LOOKED_AT = 256
NOTE = "An .stpm names no units, so its rows are read as ms and µA. Check the mean current against ST's program."


def raw_files(archive: ZipFile) -> list[tuple[str, int]]:
    """In the order of time, each with the place of its first row. Another kind of archive has none."""
    found = []
    for name in archive.namelist() if any(map(_RAW_FILE.fullmatch, archive.namelist())) else ():
        # Opening a member checks its name, so that a part whose name is damaged is not passed over.
        with archive.open(name) as member:
            start = member.read(_LOOKED_AT) if _RAW_FILE.fullmatch(name) else b""
        if row := _FIRST_ROW.search(start):
            found.append((float(row[1].replace(b",", b".")), name, row.start()))
        elif start.strip():
            return []
    return [(name, place) for _, name, place in sorted(found)]


def joined(archive: ZipFile, parts: list[tuple[str, int]]) -> Iterator[bytes]:
    """As one table, under a header that the format of the PowerShield knows."""
    yield _HEADER
    for name, place in parts:
        with archive.open(name) as member:
            member.seek(place)
            while data := member.read(2**20):
                yield (last := data)
        yield b"" if last.endswith(b"\n") else b"\n"
