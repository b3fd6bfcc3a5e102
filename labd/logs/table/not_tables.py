"""Logs that are no table, and how to make one of each."""

import re

_JSON = re.compile(r'\s*(\[?\s*\{\s*"|"[^"]*"\s*:\s*[-"0-9tfn\[{]|[\[\]{},]+\s*$)')
_TEGRASTATS = re.compile(r"\bRAM [0-9]+/[0-9]+MB\b")
_RAIL = re.compile(r"\b((?:VDD|VIN|POM)\w*) [0-9]+(?:mW)?/[0-9]")
_LOOKED_AT = 2000
# A run of NULs counts once, since a crash can leave one among good rows.
_CONTROL, _MOST_CONTROL = re.compile(r"[\x01-\x08\x0e-\x1a\x1c-\x1f]|\0+"), 0.05


def refuse_unless_table(head: str) -> None:
    """Raises ValueError if a file that begins so is something else."""
    if not head.strip():
        raise ValueError("the file is empty. Check that the program which logs has saved it.")
    if len(_CONTROL.findall(head[:4096])) > _MOST_CONTROL * len(head[:4096]):
        mend = "If it is a spreadsheet, an archive or UTF-16, save its table as CSV in UTF-8."
        raise ValueError(f"it is not a power log: neither UTF-8 text nor a format that labd reads. {mend}")
    lines = [line[:4096] for line in head.split("\n", _LOOKED_AT)[:_LOOKED_AT] if line.strip()]
    if 2 * sum(bool(_JSON.match(line)) for line in lines) > len(lines):
        rows = ".[] | " * head.lstrip().startswith("[")
        raise ValueError(
            "it is JSON, and labd reads tables. Make one, with your own keys and units: "
            f"(echo time_s,power_w; jq -r '{rows}[.time, .power] | @csv' FILE) > log.csv"
        )
    if 2 * sum(bool(_TEGRASTATS.search(line)) for line in lines) > len(lines):
        if not (rails := list(dict.fromkeys(_RAIL.findall(head[:4096])))):
            raise ValueError("it is tegrastats' output, with no power rail in it. Run tegrastats with sudo.")
        raise ValueError(
            f"it is tegrastats' output, and labd reads tables. Make one of a rail ({', '.join(rails)}): "
            f"(echo power_mw; sed -nE 's/.* {rails[0]} ([0-9]+).*/\\1/p' FILE) > log.csv. "
            "Then give tegrastats' interval, such as --time 1s."
        )
