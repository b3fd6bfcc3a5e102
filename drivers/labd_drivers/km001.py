import struct
from collections.abc import Iterator
from typing import Any

from pydantic import field_validator

from labd.model import clock
from labd.model.instrument import Description, DeviceAccess
from labd.model.quantities import PositiveDuration
from labd.model.samples import Block, Channel
from labd.model.scan import Match, Seen
from labd_drivers._crc_and_aes import crc16_modbus
from labd_drivers._deadlines import Deadline
from labd_drivers._streamed_readings import QUANTITIES, ElectricalReading, Listener, electrical_blocks
from labd_drivers._usb import UsbLink, UsbSettings, usb_matches

_REPORT_BYTES = 64
_SAMPLE_PREFIX = bytes.fromhex("aa2562050b01")
_RATE_CODES = {0.1: 1, 0.02: 2, 0.01: 3, 0.002: 4}
_HID_CLASS = 3
_BATCH_S = 0.1
_TRANSFER_S = 0.2
# One request yields 200 samples, which last 0.4 s at the top rate.
_ASK_AGAIN_S = 0.2


def encode(body: bytes) -> bytes:
    """A command: its head and body, their sum, and their CRC-16/MODBUS."""
    covered = bytes([0x55, len(body) + 1]) + body
    crc = crc16_modbus(covered)
    return (covered + struct.pack("<BH", sum(covered) & 0xFF, crc)).ljust(_REPORT_BYTES, b"\0")


def rate_command(interval: float) -> bytes:
    return encode(bytes.fromhex("311ab101") + bytes([_RATE_CODES[interval]]))


READ_COMMAND = encode(bytes.fromhex("22050b00"))


def decode(report: bytes) -> ElectricalReading | None:
    """Other makers' meters share the USB id, so only the whole prefix makes a sample."""
    if len(report) != _REPORT_BYTES or not report.startswith(_SAMPLE_PREFIX):
        return None
    microvolts, microamps, microwatts = struct.unpack_from("<iii", report, len(_SAMPLE_PREFIX))
    return ElectricalReading(microwatts / 1e6, microvolts / 1e6, microamps / 1e6)


class Km001:
    """Reads the ChargerLAB POWER-Z KM001, a USB power meter, through its HID port."""

    class Settings(UsbSettings):
        """Holds the lab file's keys for this driver."""

        usb_id: str = "0483:5750"
        interval: PositiveDuration = 0.01

        @field_validator("interval")
        @classmethod
        def _is_offered(cls, interval: float) -> float:
            if round(interval, 9) not in _RATE_CODES:
                raise ValueError("the meter has four rates. Use 100ms, 20ms, 10ms or 2ms")
            return round(interval, 9)

    @staticmethod
    def scan(seen: Seen) -> Iterator[Match]:
        return usb_matches(seen, "0483:5750", "probably a POWER-Z KM001; other makers use its id too")

    def __init__(self, settings: Settings, device: DeviceAccess, backend: Any = None) -> None:
        """`backend` is pyusb's; by default, libusb."""
        self._settings = settings
        self._backend = backend
        self._link: UsbLink | None = None
        self._ask_again = Deadline(_ASK_AGAIN_S)

    def open(self) -> Description:
        self._link = link = UsbLink(self._settings, self._backend, "KM001", _HID_CLASS)
        try:
            link.write(rate_command(self._settings.interval), 1.0)
            link.write(READ_COMMAND, 1.0)
        except BaseException:
            self.close()
            raise
        self._listener = Listener(self._settings.interval, self._receive, self._why_no_reading)
        self._listener.first(self.close)
        # The first are dropped: they may have waited in the meter since an earlier client asked for them.
        self._listener.read()
        return Description(
            [Channel(name, name, "unknown", self._settings.interval, accuracy=0.005) for name in QUANTITIES],
            {"model": "POWER-Z KM001", **link.identity, "power": "the meter's own figure, not voltage × current"},
        )

    def read(self) -> list[Block]:
        return electrical_blocks(self._listener.read())

    def close(self) -> None:
        """The meter has no command to stop: it does so when no longer asked."""
        if self._link:
            self._link.close()
            self._link = None

    def _receive(self) -> list[tuple[int, ElectricalReading]]:
        assert self._link
        batch, samples = Deadline(_BATCH_S), []
        while not batch.passed:
            if self._ask_again.passed:
                self._ask_again.renew()
                self._link.write(READ_COMMAND, _TRANSFER_S)
            report = self._link.read(_REPORT_BYTES, _TRANSFER_S)
            arrived = clock.now()
            if reading := decode(report):
                samples.append((arrived, reading))
        return samples

    def _why_no_reading(self, silent_s: float) -> str:
        return (
            f"USB device {self._settings.usb_id} has sent no sample for {silent_s:.0f} s. "
            "Plug it in again, and check that it is a KM001: other meters have the same id"
        )
