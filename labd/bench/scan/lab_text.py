"""A survey as lines of a lab file. Names come from the devices, and must stay text there."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import groupby

from labd.bench.scan.found import Survey
from labd.model.text import count

_INDENT = " " * 6
_PLAIN = re.compile(r"(?!null$)[a-z/][\w./-]*|[\d.]+ [a-z]+", re.ASCII | re.IGNORECASE)
_HEADINGS = {
    "usb": "USB",
    "serial": "Serial ports",
    "bluetooth": "Bluetooth LE",
    "sysfs": "Inside this host, for a bench with device: {local: true}",
}


def entry(name: str, settings: Mapping[str, str]) -> str:
    return f"{_scalar(name)}: {{{', '.join(f'{key}: {_scalar(value)}' for key, value in settings.items())}}}"


def lines(survey: Survey, everything: bool) -> Iterator[str]:
    for line in _lines(survey, everything):
        yield _INDENT + "".join(character if character.isprintable() else " " for character in line).rstrip()


def _lines(survey: Survey, everything: bool) -> Iterator[str]:
    yield ("# Paste what you need under a bench's instruments:" if survey.instruments else "# No instrument was found.")
    for link, instruments in groupby(survey.instruments, lambda each: each.link):
        yield f"# {_HEADINGS[link]}"
        for each in instruments:
            yield ("" if each.complete else "# ") + each.line + (f"  # {each.note}" if each.note else "")
    shown = [each for each in survey.unidentified if everything or each.link == "serial"]
    if shown:
        yield "# Not identified. A serial port may be a device's console, an lm35, a powerspy2 or a scpi instrument."
    for thing in shown:
        yield "#   " + "  ".join(filter(None, thing.words))
    if hidden := len(survey.unidentified) - len(shown):
        yield f"# --all lists {count(hidden, 'more device')} on USB and Bluetooth."


def _scalar(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=not text.isprintable())
