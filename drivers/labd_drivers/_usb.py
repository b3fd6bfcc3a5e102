"""Finding and holding a USB instrument, through pyusb."""

import errno
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import field_validator

from labd.host.hints import NO_LIBUSB, usb_denied
from labd.model.errors import BenchError, MisconfiguredError
from labd.model.instrument import InstrumentSettings
from labd.model.scan import Match, Seen, port_of


class UsbSettings(InstrumentSettings):
    """Holds the keys that pick out a USB meter."""

    usb_id: str
    usb_port: str | None = None

    @field_validator("usb_id")
    @classmethod
    def _is_an_id(cls, usb_id: str) -> str:
        if not re.fullmatch(r"(?i)[0-9a-f]{4}:[0-9a-f]{4}", usb_id):
            usual = cls.model_fields["usb_id"].default
            raise ValueError(f'"{usb_id}" is not a USB id. Write it as lsusb does, like {usual}')
        return usb_id.lower()

    @field_validator("usb_port")
    @classmethod
    def _is_a_port(cls, usb_port: str | None) -> str | None:
        if usb_port is not None and not re.fullmatch(r"\d+-\d+(\.\d+)*", usb_port):
            raise ValueError(f'"{usb_port}" is not a USB port. Write it as in /sys/bus/usb/devices, like 1-2.3')
        return usb_port

    def resources(self) -> list[str]:
        return [f"usb {self.usb_port or self.usb_id}"]


def usb_matches(seen: Seen, usb_id: str, note: str, /, **keys: str) -> Iterator[Match]:
    """A lone meter may be plugged in anywhere."""
    found = [device for device in seen.usb if device.usb_id == usb_id]
    for device in found:
        yield Match(keys | ({"usb_port": device.usb_port} if len(found) > 1 else {}), device, note)


class UsbLink:
    """Holds both endpoints of a meter's first interface of one class. `backend` is pyusb's; None is libusb."""

    def __init__(self, settings: UsbSettings, backend: Any, model: str, interface_class: int) -> None:
        import usb.core

        self.name = f"USB device {settings.usb_id}"
        self._settings = settings
        self._detached: int | None = None
        self._device = self._find(backend)
        self.identity = {"usb_id": settings.usb_id, "usb_port": port_of(self._device)}
        try:
            self._claim(model, interface_class)
        except BaseException as error:
            self.close()
            if isinstance(error, usb.core.USBError):
                kind = MisconfiguredError if error.errno == errno.EACCES else BenchError
                raise kind(self._why_not_open(error)) from None
            raise

    def write(self, data: bytes, timeout_s: float) -> None:
        """One that times out is not reported: it shows as a missing reply."""
        self._transfer(self._out.write, data, timeout_s)

    def read(self, size: int, timeout_s: float) -> bytes:
        """One transfer, or nothing after the time-out."""
        return bytes(self._transfer(self._in.read, size, timeout_s) or b"")

    def close(self) -> None:
        import usb.core
        import usb.util

        if self._detached is not None:
            with suppress(usb.core.USBError, NotImplementedError):
                usb.util.release_interface(self._device, self._detached)
                self._device.attach_kernel_driver(self._detached)
        with suppress(usb.core.USBError):
            usb.util.dispose_resources(self._device)

    def _transfer(self, call: Any, argument: bytes | int, timeout_s: float) -> Any:
        import usb.core

        try:
            return call(argument, round(timeout_s * 1000))
        except usb.core.USBTimeoutError:
            return None
        except usb.core.USBError as error:
            raise BenchError(f"{self.name} was lost ({error.strerror}). Check the cable to its HID port") from None

    def _find(self, backend: Any) -> Any:
        import usb.core

        vendor, product = (int(part, 16) for part in self._settings.usb_id.split(":"))
        try:
            found = list(usb.core.find(find_all=True, backend=backend, idVendor=vendor, idProduct=product))
        except usb.core.NoBackendError:
            raise MisconfiguredError(NO_LIBUSB) from None
        if not found:
            raise BenchError(f"there is no {self.name}. Connect the meter's HID port, and look for it with: lsusb")
        wanted = self._settings.usb_port
        chosen = [device for device in found if wanted in (None, port_of(device))]
        if len(chosen) != 1:
            problem = f"there is no {self.name} at {wanted}" if wanted else f"more than one {self.name} is connected"
            raise MisconfiguredError(f"{problem}. Set usb_port to one of: {', '.join(map(port_of, found))}")
        return chosen[0]

    def _claim(self, model: str, interface_class: int) -> None:
        import usb.util

        interface = usb.util.find_descriptor(self._device[0], bInterfaceClass=interface_class)
        endpoints = {usb.util.endpoint_direction(end.bEndpointAddress): end for end in interface or ()}
        if len(endpoints) < 2:
            raise MisconfiguredError(f"{self.name} lacks the two-way interface of a {model}. Check usb_id")
        self._in, self._out = endpoints[usb.util.ENDPOINT_IN], endpoints[usb.util.ENDPOINT_OUT]
        # Only Linux has a kernel driver to ask about.
        with suppress(NotImplementedError):
            if self._device.is_kernel_driver_active(interface.bInterfaceNumber):
                self._device.detach_kernel_driver(interface.bInterfaceNumber)
                self._detached = interface.bInterfaceNumber
        usb.util.claim_interface(self._device, interface)

    def _why_not_open(self, error: OSError) -> str:
        if error.errno == errno.EACCES:
            return usb_denied(self._settings.usb_id)
        if error.errno == errno.EBUSY:
            return f"{self.name} is in use. Close the program that holds it"
        return f"cannot open {self.name} ({error.strerror}). Plug it in again"
