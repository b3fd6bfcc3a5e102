"""Asks each installed driver which of the things on this host are its own."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from labd.bench.scan import attached
from labd.bench.scan.found import FoundInstrument, Survey, Unidentified, UnknownPort, UnknownRadio, UnknownUsb
from labd.bench.scan.lab_text import entry
from labd.host import hints
from labd.host.entry_points import installed
from labd.model.errors import BenchError, LabdError
from labd.model.scan import Match, Radio, Seen, SerialPort, UsbDevice
from labd.spec.plug_ins import load_driver

_LINKS = {UsbDevice: "usb", SerialPort: "serial", Radio: "bluetooth"}
# A bench's first power meter is its headline, and a meter on the supply sees more than a sensor inside.
_ORDER = [*_LINKS.values(), "sysfs"]
_Thing = TypeVar("_Thing")


def survey(listen_s: float) -> Survey:
    warnings: list[str] = []

    def look(link: str, find: Callable[[], list[_Thing]]) -> list[_Thing]:
        try:
            return find()
        except BenchError as error:
            warnings.append(f"{link} was not scanned: {error}")
            return []

    radios = look("Bluetooth", lambda: attached.radios(listen_s)) if listen_s else []
    seen = Seen(look("USB", attached.usb_devices), look("Serial", attached.serial_ports), radios, Path("/sys"))
    matches = sorted(_matches(seen, warnings), key=lambda found: (_ORDER.index(_link(found[1].at)), found[0] != "rapl"))
    instruments: dict[str, FoundInstrument] = {}
    for driver, match in matches:
        name = _unused(match.name or driver, instruments)
        instruments[name] = _instrument(name, driver, match)
    return Survey(
        instruments=list(instruments.values()),
        unidentified=_unidentified(seen, [match.at for _, match in matches]),
        warnings=warnings,
    )


def _matches(seen: Seen, warnings: list[str]) -> Iterator[tuple[str, Match]]:
    for name in sorted(installed("driver")):
        try:
            if scan := getattr(load_driver(name), "scan", None):
                yield from ((name, match) for match in scan(seen))
        except Exception as error:
            # A driver may be anyone's, and one that fails must not hide the others' instruments.
            warnings.append(f"{name} was not looked for: {error if isinstance(error, LabdError) else repr(error)}")


def _instrument(name: str, driver: str, match: Match) -> FoundInstrument:
    settings = {"driver": driver, **match.keys}
    try:
        load_driver(driver).Settings.model_validate(dict(match.keys))
        # A lab file would read the environment there.
        complete = "${" not in str(settings)
    except ValidationError:
        complete = False
    if isinstance(at := match.at, Path):
        problem = hints.only_root_reads(str(at)) if at.exists() and not os.access(at, os.R_OK) else ""
    else:
        problem = "" if isinstance(at, Radio) else at.problem
    return FoundInstrument(
        name=name,
        link=_link(at),
        settings=settings,
        line=entry(name, settings),
        complete=complete,
        note=match.note,
        problem=problem or None,
    )


def _unidentified(seen: Seen, claimed: list[UsbDevice | SerialPort | Radio | Path]) -> list[Unidentified]:
    """A USB device and its serial ports are one thing."""
    taken = {each.usb_port for each in claimed if isinstance(each, UsbDevice | SerialPort)} - {""}
    ports = [each for each in seen.ports if each not in claimed and each.usb_port not in taken]
    taken |= {each.usb_port for each in ports}
    return [
        *(UnknownPort.model_validate(asdict(each) | {"problem": each.problem or None}) for each in ports),
        *(UnknownUsb(**asdict(each)) for each in seen.usb if each.usb_port not in taken),
        *(UnknownRadio(**asdict(each)) for each in seen.radios if each not in claimed),
    ]


def _link(at: object) -> str:
    return next((link for kind, link in _LINKS.items() if isinstance(at, kind)), "sysfs")


def _unused(wanted: str, taken: dict[str, FoundInstrument]) -> str:
    stem = "-".join(re.findall(r"\w+", wanted.lower(), re.ASCII)) or "sensor"
    return next(name for number in count(1) if (name := f"{stem}-{number}" if number > 1 else stem) not in taken)
