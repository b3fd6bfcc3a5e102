import struct
from collections.abc import Iterator
from typing import NamedTuple

from pydantic import field_validator

from labd.model import clock
from labd.model.errors import BenchError
from labd.model.instrument import Description, DeviceAccess
from labd.model.quantities import PositiveDuration
from labd.model.samples import Block, Channel, Quantity
from labd.model.scan import Match, Seen
from labd_drivers._bluetooth_le import BleStream, PortOrAddress, RadioCharacteristics
from labd_drivers._byte_streams import SerialStream
from labd_drivers._crc_and_aes import crc16_modbus, decrypt
from labd_drivers._deadlines import Deadline, PollGrid, patience

BLUETOOTH_REQUEST, SERIAL_REQUEST = b"bgetva\r\n", b"getva"

_KEY = bytes.fromhex("5821fa5601b2f02687ff1204622a4fb086f40260816f9a0ba7f106619ab87288")
_REPLY_BYTES = 192
_REPLY_S = 1.0
_SHORTEST_INTERVAL_S = 0.1
# The older radio, and that shipped from firmware 1.15 on.
_RADIOS = (RadioCharacteristics("ffe4", "ffe9", with_response=True), RadioCharacteristics("ffe1", "ffe2"))
_STEPS: dict[Quantity, float] = {"power": 1e-4, "voltage": 1e-4, "current": 1e-5}


class Tc66cReading(NamedTuple):
    """Holds one reply: W, V and A, and the meter's identity."""

    power: float
    voltage: float
    current: float
    model: str
    firmware: str
    serial: int


def decode(reply: bytes) -> Tc66cReading | None:
    if len(reply) != _REPLY_BYTES:
        return None
    clear = decrypt(_KEY, reply)
    for number, (body, crc) in enumerate(struct.iter_unpack("<60sI", clear), start=1):
        if not body.startswith(b"pac%d" % number) or crc != crc16_modbus(body):
            return None
    model, firmware, serial, volts, amps, watts = struct.unpack_from("<4x4s4sI32xIII", clear)
    names = model.decode(errors="replace"), firmware.decode(errors="replace")
    return Tc66cReading(watts / 1e4, volts / 1e4, amps / 1e5, *names, serial)


class Tc66c:
    """Polls the RuiDeng TC66C, a USB-C power meter, over its serial port or Bluetooth LE."""

    class Settings(PortOrAddress):
        """Holds the lab file's keys for this driver."""

        interval: PositiveDuration = 0.1

        @field_validator("interval")
        @classmethod
        def _can_be_met(cls, interval: float) -> float:
            if round(interval, 9) < _SHORTEST_INTERVAL_S:
                raise ValueError("the meter answers at most 10 times a second. Use 100ms or more")
            return interval

    @staticmethod
    def scan(seen: Seen) -> Iterator[Match]:
        for port in seen.ports:
            if port.usb_id.startswith("28e9:"):
                yield Match({"port": port.port}, port, "probably a TC66C; other devices have its chip too")
        notes = {"TC66C": "RuiDeng TC66C", "BT24-M": "probably a TC66C; other devices have its radio too"}
        for radio in seen.radios:
            if radio.name in notes:
                yield Match({"address": radio.address}, radio, notes[radio.name])

    def __init__(self, settings: Settings, device: DeviceAccess) -> None:
        self._settings = settings
        self._stream: BleStream | SerialStream | None = None

    def open(self) -> Description:
        settings = self._settings
        self._stream = settings.connect(
            _RADIOS, 115200, "Connect the meter's micro-USB port, and look for it with: labd scan"
        )
        self._patience = patience(_SHORTEST_INTERVAL_S)
        self._unanswered = False
        try:
            while not (polled := self._poll()):
                pass
        except BaseException:
            self.close()
            raise
        self._patience = patience(settings.interval)
        self._pace = PollGrid(settings.interval)
        reading = polled[0]
        return Description(
            [Channel(name, name, "unknown", settings.interval, resolution=step) for name, step in _STEPS.items()],
            {"model": reading.model, "firmware": reading.firmware, "serial": str(reading.serial)},
        )

    def read(self) -> list[Block]:
        if not (self._pace.wait() and (polled := self._poll())):
            return []
        reading, sent, width = polled
        return [Block.of(name, sent + width // 2, getattr(reading, name), width / clock.SECOND) for name in _STEPS]

    def close(self) -> None:
        if self._stream:
            self._stream.close()
            self._stream = None

    def _poll(self) -> tuple[Tc66cReading, int, int] | None:
        """A reading, when it was asked for, and how long that took."""
        assert self._stream
        # A reply has no header. A late one left here would put every later reading one poll behind.
        self._stream.discard()
        sent, deadline, reply = clock.now(), Deadline(_REPLY_S), b""
        self._stream.write(BLUETOOTH_REQUEST if self._settings.address else SERIAL_REQUEST)
        while len(reply) < _REPLY_BYTES and not deadline.passed:
            reply += self._stream.read()
        width = clock.now() - sent
        # After a request with no answer, this may be that one's.
        doubtful, self._unanswered = self._unanswered, not reply
        if reading := decode(reply):
            self._patience.renew()
            return None if doubtful else (reading, sent, width)
        if self._patience.passed:
            raise BenchError(
                f"{self._settings.place} has given no reading for {self._patience.seconds:.0f} s. "
                "Check that it is a TC66C, and plug it in again"
            )
        # The rest of a spoiled reply must not open the next one.
        while reply and self._stream.read() and not deadline.passed:
            pass
        return None
