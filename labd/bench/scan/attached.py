"""What is on USB, the serial ports and Bluetooth. Nothing is opened: that alone resets some boards."""

import asyncio
import os
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from labd.host import hints
from labd.model.errors import BenchError
from labd.model.scan import Radio, SerialPort, UsbDevice, port_of

_HUB_CLASS = 9
_BLUEZ_PATIENCE_S = 10


def usb_devices() -> list[UsbDevice]:
    import usb.core

    try:
        found = [_usb_device(each) for each in usb.core.find(find_all=True) if each.bDeviceClass != _HUB_CLASS]
    except usb.core.NoBackendError:
        raise BenchError(hints.NO_LIBUSB) from None
    except usb.core.USBError as error:
        raise BenchError(f"libusb cannot list the devices ({error.strerror}). See whether lsusb can") from None
    return sorted(found, key=lambda device: device.usb_port)


def serial_ports() -> list[SerialPort]:
    try:
        # On Windows, importing it looks up the system's functions, of which one may be missing.
        from serial.tools.list_ports import comports

        # The kernel lists dozens of ttyS that lead nowhere.
        listed = [each for each in sorted(comports()) if not each.name.startswith("ttyS")]
    except (OSError, AttributeError) as error:
        raise BenchError(f"the system cannot list its ports ({error}). Name a port in the lab file") from None
    kinds = [(each.vid, each.pid, each.serial_number, _place(each.location)[1]) for each in listed]
    twins = Counter(kinds)
    ports = []
    for each, kind in zip(listed, kinds, strict=True):
        # Adapters with no serial number of their own share one name in by-id, which goes to either.
        port = _link_to(each.device, ["by-path"] if twins[kind] > 1 else ["by-id", "by-path"])
        usb_id = "" if each.vid is None else f"{each.vid:04x}:{each.pid:04x}"
        name = " ".join(filter(None, (each.manufacturer, each.product)))
        ports.append(SerialPort(port, name, usb_id, *_place(each.location), _port_problem(each.device, usb_id)))
    return ports


def radios(seconds: float) -> list[Radio]:
    from bleak import BleakScanner
    from bleak.exc import BleakError

    try:
        heard = asyncio.run(asyncio.wait_for(BleakScanner.discover(seconds), seconds + _BLUEZ_PATIENCE_S))
    except (BleakError, OSError, EOFError) as error:
        raise BenchError(hints.why_no_bluetooth(error)) from None
    return [Radio(each.address, each.name or "") for each in sorted(heard, key=lambda each: each.address)]


def _usb_device(device: Any) -> UsbDevice:
    usb_id, port = f"{device.idVendor:04x}:{device.idProduct:04x}", port_of(device)
    # From the kernel's copies: pyusb would open the device to ask for them.
    maker, product, serial_number = (_attribute(port, name) for name in ("manufacturer", "product", "serial"))
    classes = []
    with suppress(OSError):
        classes = [(each.bInterfaceClass, each.bInterfaceSubClass) for setup in device for each in setup]
    problem = hints.usb_denied(usb_id) if _is_denied(f"/dev/bus/usb/{device.bus:03}/{device.address:03}") else ""
    return UsbDevice(usb_id, port, f"{maker} {product}".strip(), serial_number, classes, problem)


def _attribute(usb_port: str, name: str) -> str:
    with suppress(OSError):
        return Path("/sys/bus/usb/devices", usb_port, name).read_text(errors="replace").strip()
    return ""


def _place(location: str | None) -> tuple[str, int]:
    """1-2.3:1.4 is interface 4 at the USB port 1-2.3."""
    usb_port, _, interface = (location or "").partition(":")
    return usb_port, int(interface.rpartition(".")[2] or 0)


def _link_to(device: str, folders: list[str]) -> str:
    for folder in folders:
        for link in sorted(Path("/dev/serial", folder).glob("*")):
            if link.resolve().name == Path(device).name:
                return str(link)
    return device


def _is_denied(node: str) -> bool:
    return Path(node).exists() and not os.access(node, os.R_OK | os.W_OK)


def _port_problem(node: str, usb_id: str) -> str:
    if sys.platform != "linux" or not _is_denied(node):
        return ""
    problem = f"{node} may not be opened by this user."
    with suppress(KeyError):
        if (group := Path(node).group()) != "root" and Path(node).stat().st_mode & 0o060 == 0o060:
            return f"{problem} Join its group, and log in again: sudo usermod -aG {group} $USER"
    vendor, _, product = usb_id.partition(":")
    which = f'ATTRS{{idVendor}}=="{vendor}", ATTRS{{idProduct}}=="{product}"' if usb_id else f'KERNEL=="{node[5:]}"'
    rule = f'SUBSYSTEM=="tty", {which}, MODE="0660", GROUP="dialout"'
    return f"{problem} Join the group dialout, and add this udev rule to {hints.RULES_FILE}: {rule}"
