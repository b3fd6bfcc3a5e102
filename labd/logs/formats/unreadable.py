"""Logs that are no table, and how to make one of each."""

import re

_JSON = re.compile(r'\s*(\[?\s*\{\s*"|"[^"]*"\s*:\s*[-"0-9tfn\[{]|[\[\]{},]+\s*$)')
_TEGRASTATS = re.compile(r"\bRAM [0-9]+/[0-9]+MB\b")
_RAIL = re.compile(r"\b((?:VDD|VIN|POM)\w*) [0-9]+(?:mW)?/[0-9]")
_LOOKED_AT = 2000


def refuse_other_text(head: str) -> None:
    """Raises ValueError."""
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
