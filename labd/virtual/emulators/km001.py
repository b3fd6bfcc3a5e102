import struct
import time
from array import array
from dataclasses import KW_ONLY, dataclass
from typing import Any

from labd.model import clock
from labd.virtual.emulators.source import PowerSource
from labd.virtual.emulators.usb_port import UsbEmulator

_VOLTS = 5.1
_READ = bytes.fromhex("550522050b008cdd57")
_RATES = {
    bytes.fromhex("5506311ab10100583508"): 0.1,
    bytes.fromhex("5506311ab1010159f4c8"): 0.1,
    bytes.fromhex("5506311ab101025ab4c9"): 0.02,
    bytes.fromhex("5506311ab101035b7509"): 0.01,
    bytes.fromhex("5506311ab101045c34cb"): 0.002,
}
_SAMPLES_A_READ = 200


@dataclass(eq=False)
class Km001Emulator(UsbEmulator):
    """Emulates a POWER-Z KM001 in a 5 V supply. It needs no thread, since the meter speaks only when it is read."""

    source: PowerSource
    _: KW_ONLY
    foreign_every: int = 0
    """Every so many reports, one has another prefix."""

    usb_id = (0x0483, 0x5750)
    interface_class, endpoint_type = 3, 3

    def __post_init__(self) -> None:
        super().__post_init__()
        self._interval = clock.nanoseconds(0.1)
        self._due = 0
        self._left = 0
        self._sent = 0

    def leave_streaming(self) -> None:
        self._due, self._left = clock.now(), _SAMPLES_A_READ

    def intr_write(self, handle: int, endpoint: int, interface: int, data: "array[int]", timeout: int) -> int:
        self._check_present()
        command = bytes(data).rstrip(b"\0") if len(data) == 64 else b""
        if command in _RATES:
            self._interval = clock.nanoseconds(_RATES[command])
        elif command == _READ:
            if not self._left:
                self._due = clock.now() + self._interval
            self._left = _SAMPLES_A_READ
        return len(data)

    def intr_read(self, handle: int, endpoint: int, interface: int, buffer: Any, timeout: int) -> int:
        self._check_present()
        # The endpoint holds one report: those that the host was too late for are lost.
        self._due += max(clock.now() - self._due, 0) // self._interval * self._interval
        wait = (self._due - clock.now()) / clock.SECOND
        if self.silent or not self._left or wait > timeout / 1000:
            self._time_out(timeout)
        time.sleep(max(wait, 0))
        return self._deliver(self._report(), buffer)

    def _report(self) -> bytes:
        self._sent += 1
        if self.foreign_every and self._sent % self.foreign_every == 0:
            time.sleep(0.001)  # A report takes one USB frame.
            return bytes.fromhex("aa4062050b").ljust(64, b"\x11")
        watts = self.source.power(self._due)
        self._due += self._interval
        self._left -= 1
        fields = struct.pack("<iii", *(round(value * 1e6) for value in (_VOLTS, watts / _VOLTS, watts)))
        return (bytes.fromhex("aa2562050b01") + fields).ljust(63, b"\0") + b"\x20"
