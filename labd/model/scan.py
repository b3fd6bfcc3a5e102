"""What `labd scan` shows a driver's `scan`, and what that answers."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class UsbDevice:
    """Describes a device on this host's USB."""

    usb_id: str
    """As lsusb writes it: 0483:5750."""
    usb_port: str
    """As in /sys/bus/usb/devices: 1-2.3."""
    name: str
    serial_number: str
    classes: Sequence[tuple[int, int]]
    """The class and subclass of each interface."""
    problem: str = ""
    """Why this user could not open it, and the mend."""


def port_of(device: Any) -> str:
    """The `usb_port` of one of pyusb's devices."""
    return f"{device.bus}-{'.'.join(map(str, device.port_numbers or [0]))}"


@dataclass(frozen=True)
class SerialPort:
    """Describes one of this host's serial ports."""

    port: str
    """A name that outlasts a replug, where there is one."""
    name: str
    usb_id: str = ""
    usb_port: str = ""
    interface: int = 0
    problem: str = ""


@dataclass(frozen=True)
class Radio:
    """Describes a device that advertises on Bluetooth LE."""

    address: str
    name: str


@dataclass(frozen=True)
class Seen:
    """Holds all that `labd scan` found on this host, for a driver to pick its own from."""

    usb: Sequence[UsbDevice]
    ports: Sequence[SerialPort]
    radios: Sequence[Radio]
    sysfs: Path

    def texts(self, folder: str, pattern: str) -> dict[str, str]:
        """Of the readable files in a folder of sysfs that `pattern` matches, by their paths from there."""
        found = {}
        for path in sorted((self.sysfs / folder).glob(pattern)):
            with suppress(OSError):
                found[str(path.relative_to(self.sysfs / folder))] = path.read_text(errors="replace").strip()
        return found


@dataclass(frozen=True)
class Match:
    """Proposes one instrument for the lab file."""

    keys: Mapping[str, str]
    at: UsbDevice | SerialPort | Radio | Path
    """For a sensor in sysfs, the file that holds its reading."""
    note: str = ""
    """What it is, and what to check."""
    name: str = ""
    """By default, the driver's."""
