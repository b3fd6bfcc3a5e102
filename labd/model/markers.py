"""The `@labd` lines that a benchmark prints."""

import math
import re
from dataclasses import dataclass
from functools import reduce
from operator import xor
from sys import intern
from typing import Literal

from labd.model.samples import in_channel_unit

MarkerKind = Literal["start", "stop", "value", "sample", "point", "clock"]
NOISY_CONSOLE = "serial"
"""The source that output is filed under if it came over a console, whichever link carried that."""
HIDDEN_FAILURE = "labd: a program before a | or a & failed"
"""Begins the line that a command prints for each such failure, whether or not it then goes on."""

# Not the shell prompt of a host named labd: `[pi@labd ~]$`.
OPENING = re.compile(rb"@labd(?!\S)(?! [^\s\[]*\])")
_CHECKSUM = re.compile(rb"(.*) \*([0-9A-Fa-f]{2})", re.DOTALL)
_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_NANOSECONDS = re.compile(r"-?[0-9]{1,19}")
_FORMS = {
    "start": "@labd start NAME",
    "stop": "@labd stop NAME ops=N",
    "value": "@labd value NAME NUMBER UNIT",
    "sample": "@labd sample CHANNEL NUMBER UNIT",
    "point": "@labd point NAME",
    "clock": "@labd clock t=NANOSECONDS",
}
# So that no sum, square or quotient of figures overflows.
_LARGEST, _FEWEST_OPS = 1e100, 1e-100


class Garbled(ValueError):
    """A marker fails the grammar, as noise on a line could make it do."""


class WrongChecksum(Garbled):
    """A marker's checksum does not match its text."""


@dataclass(frozen=True, slots=True)
class Marker:
    """Holds one `@labd` line, or one edge on an instrument's pin, with its time."""

    time: int
    """When its line arrived."""
    kind: MarkerKind
    name: str
    """Empty where a `markers:` pattern has no `name` group."""
    number: float | None = None
    """A stop's operations, a value, or a sample in its channel's unit."""
    unit: str | None = None
    device_time: int | None = None
    """Its `t=`."""
    instrument: str | None = None
    """Whose pin it is an edge of. `time` then lies between two of that instrument's samples."""


def parse_marker(line: bytes, time: int) -> Marker:
    """Reads from `@labd` to the end of the line. Raises ValueError with the cause: a marker is never guessed at."""
    words = _verified(line.rstrip()).decode(errors="surrogateescape").split()[1:]
    if not "".join(words).isprintable():
        raise Garbled("it holds a control character")
    stamps = [word for word in words if word.startswith("t=")] if b"t=" in line else ()
    said = _untimed([word for word in words if word not in stamps] if stamps else words)
    if not said or len(stamps) > 1 or (said[0] == "clock" and not stamps):
        form = _FORMS.get(words[0] if words else "")
        raise Garbled(f"write it as {form}" if form else f"@labd is followed by one of: {', '.join(_FORMS)}")
    kind, name, number, unit = said
    # A flood repeats its names, and one copy of each is enough.
    name, unit = intern(name), unit and intern(unit)
    return Marker(time, kind, name, number, unit, parse_device_time(stamps[0][2:]) if stamps else None)


def parse_number(text: str) -> float:
    if not _NUMBER.fullmatch(text.strip()) or not math.fabs(number := float(text)) < _LARGEST:
        raise Garbled(f'"{text}" is not a number such as 12, 0.5 or 1e6')
    return number


def parse_ops(text: str) -> float:
    ops = parse_number(text)
    if ops < _FEWEST_OPS:
        raise ValueError(f"ops={text} leaves nothing to divide by; it must be above 0")
    return ops


def parse_device_time(text: str) -> int:
    if not _NANOSECONDS.fullmatch(text) or abs(nanoseconds := int(text)) >= 2**63:
        raise Garbled(f"t={text} is not a whole number of nanoseconds below 2^63")
    return nanoseconds


def _untimed(words: list[str]) -> tuple[MarkerKind, str, float | None, str | None] | None:
    """Gives the kind, the name, the number and the unit."""
    match words:
        case ["start", name] if "=" not in name:
            return "start", name, None, None
        case ["stop", name] if "=" not in name:
            return "stop", name, None, None
        case ["stop", name, ops] if "=" not in name and ops.startswith("ops="):
            return "stop", name, parse_ops(ops.removeprefix("ops=")), None
        case ["value", name, number]:
            return "value", name, parse_number(number), None
        case ["value", name, number, unit] if "=" not in unit and not unit.startswith("*"):
            return "value", name, parse_number(number), unit
        case ["sample", name, number, unit]:
            return "sample", name, *in_channel_unit(parse_number(number), unit)
        case ["point", name] if "=" not in name:
            return "point", name, None, None
        case ["clock"]:
            return "clock", "", None, None
    return None


def _verified(line: bytes) -> bytes:
    match = b" *" in line and _CHECKSUM.fullmatch(line)
    if not match:
        return line
    checksum = reduce(xor, match[1], 0)
    if checksum != int(match[2], 16):
        raise WrongChecksum(f"its checksum should be {checksum:02X}, so it was damaged on the way or wrongly made")
    return match[1]
