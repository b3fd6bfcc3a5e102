import math
import re
import struct
import time
from collections import deque
from contextlib import suppress
from typing import NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from labd.model import clock
from labd.model.errors import BenchError, MisconfiguredError
from labd.model.instrument import Description, DeviceAccess, InstrumentSettings
from labd.model.quantities import PositiveDuration
from labd.model.samples import Block, Channel
from labd_drivers._byte_streams import BluetoothAddress, RfcommStream, SerialStream, port_resource
from labd_drivers._deadlines import READ_S, Deadline, patience
from labd_drivers._streamed_readings import QUANTITIES, ElectricalReading, electrical_blocks

_LONGEST_MESSAGE = 64
_MESSAGE = re.compile(rb"<([^<>]{0,%d})>" % _LONGEST_MESSAGE)
_FRAME = re.compile(r"([0-9A-F]{8}) ([0-9A-F]{8}) ([0-9A-F]{8}) [0-9A-F]{4} [0-9A-F]{4}")
_IDENTITY = r"POWERSPY *(?P<state>[A-Z])(?: *\w\w){2} *(?P<software>\w\w) *(?P<hardware>\w\w) *(?P<serial>\w{4})"
_FACTORY_SCALES_AT = 0x02
_SCALES_IN_FORCE_AT = 0x0E
_TICKS_PER_SECOND = {1: 1_000_000, 2: 1_382_400}
_MOST_PERIODS = {1: 100, 2: 65535}
_REPLY_S = 3.0


class FrameSplitter:
    """Finds the text of each `<…>` in a stream, however it is cut up."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> list[str]:
        data = self._rest + data
        self._rest = data.rpartition(b">")[2][-_LONGEST_MESSAGE - 1 :]
        return [body.decode("ascii", "replace") for body in _MESSAGE.findall(data)]


class Scales(NamedTuple):
    """Holds the volts and amperes that one count stands for."""

    voltage: float
    current: float


def decode_frame(message: str, scales: Scales) -> ElectricalReading | None:
    if not (match := _FRAME.fullmatch(message)):
        return None
    # Power is signed and takes no square root, whatever the maker's specification says.
    voltage_squared, current_squared, power = struct.unpack(">IIi", bytes.fromhex("".join(match.groups())))
    return ElectricalReading(
        power * scales.voltage * scales.current,
        math.sqrt(voltage_squared) * scales.voltage,
        math.sqrt(current_squared) * scales.current,
    )


def decode_frequency(ticks: int, version: int) -> float:
    """The meter gives the period, not hundredths of a hertz as its specification says."""
    return _TICKS_PER_SECOND[version] / ticks if ticks else 0.0


class PowerSpy2:
    """Reads the Alciom PowerSpy and PowerSpy2, mains power analysers, over Bluetooth Classic."""

    class Settings(InstrumentSettings):
        """Holds the lab file's keys for this driver."""

        port: str | None = None
        address: BluetoothAddress | None = None
        version: int | None = Field(None, ge=1, le=2)
        interval: PositiveDuration = 0.1

        @field_validator("interval")
        @classmethod
        def _holds_a_period(cls, interval: float) -> float:
            if interval < 0.016:
                raise ValueError("the meter averages over whole periods of the mains. Use 20ms or more")
            return interval

        @model_validator(mode="after")
        def _has_one_link(self) -> Self:
            if bool(self.port) == bool(self.address):
                raise ValueError("give either port (such as /dev/rfcomm0) or address (the meter's Bluetooth address)")
            return self

        def resources(self) -> list[str]:
            return [self.address or port_resource(str(self.port))]

    def __init__(self, settings: Settings, device: DeviceAccess) -> None:
        self._settings = settings
        self._name = settings.address or str(settings.port)
        self._stream: RfcommStream | SerialStream | None = None
        self._first_frame_due = True
        self._patience = patience(settings.interval)

    def open(self) -> Description:
        self._splitter = FrameSplitter()
        self._inbox: deque[tuple[int, str]] = deque()
        if self._settings.address:
            self._stream = RfcommStream(self._name)
        else:
            number = self._name.partition("/dev/rfcomm")[2] or "0"
            self._stream = SerialStream(self._name, 115200, f"Bind it with: sudo rfcomm bind {number} <address>")
        try:
            return self._start()
        except BaseException:
            self.close()
            raise

    def read(self) -> list[Block]:
        deadline = Deadline(READ_S)
        while not self._inbox and not deadline.passed:
            self._receive()
        frames = [(at, reading) for at, text in self._inbox if (reading := decode_frame(text, self._scales))]
        self._inbox.clear()
        if frames:
            self._patience.renew()
        elif self._patience.passed:
            raise BenchError(
                f"{self._name} has sent no reading for {self._patience.seconds:.0f} s. Unplug the meter and plug it in"
            )
        if frames and self._first_frame_due:
            # It holds sums left over from before the start, and reads up to 50 times too high.
            del frames[0]
            self._first_frame_due = False
        return electrical_blocks(frames)

    def close(self) -> None:
        if self._stream:
            with suppress(BenchError):
                self._ask("Q", "[KZ]", 0.5)
                self._ask("C", "[KZ]", 0.5)
            self._stream.close()
            self._stream = None

    def _start(self) -> Description:
        # An earlier client may have left it streaming. An idle meter need not answer.
        self._exchange("Q", "[KZ]", 1.0)
        identity = self._ask("?", _IDENTITY).groupdict()
        if identity.pop("state") not in "RC":
            self._ask("Q", "[KZ]")
            self._ask("C", "[KZ]")
        version = self._settings.version or (1 if identity["hardware"] == "02" else 2)
        hertz = decode_frequency(int(self._ask("F", "F([0-9A-F]{4})")[1], 16), version)
        periods = self._periods(hertz, version)
        self._scales, factory = self._read_scales(_SCALES_IN_FORCE_AT), self._read_scales(_FACTORY_SCALES_AT)
        if not all(0 < scale < math.inf for scale in self._scales):
            raise MisconfiguredError(f"{self._name} holds no valid calibration. Restore it with the maker's program")

        self._ask("S", "[KZ]")
        time.sleep(0.1)
        interval = periods / hertz
        reply = self._ask(f"J{periods:0{2 * version}X}", f"[KZ]|{_FRAME.pattern}", _REPLY_S + interval)[0]
        if reply == "Z":
            raise MisconfiguredError(
                f"{self._name} refused to stream as a version {version} meter. Try version: {3 - version}"
            )
        self._first_frame_due = reply == "K"
        self._patience = patience(interval)

        steps = (self._scales.voltage * self._scales.current, None, None)
        return Description(
            [
                Channel(name, name, "mean", interval, fixed_rate=True, resolution=step)
                for name, step in zip(QUANTITIES, steps, strict=True)
            ],
            identity
            | {"model": "PowerSpy" if version == 1 else "PowerSpy2", "mains_hz": hertz, "periods": periods}
            | {f"{name}_scale": scale for name, scale in self._scales._asdict().items()}
            | {f"factory_{name}_scale": scale for name, scale in factory._asdict().items() if math.isfinite(scale)},
        )

    def _periods(self, hertz: float, version: int) -> int:
        if not 45 <= hertz <= 65:
            raise BenchError(
                f"{self._name} gives a mains frequency of {hertz:.1f} Hz. "
                f"Check that it is on the mains, or try version: {3 - version}"
            )
        periods = max(round(self._settings.interval * hertz), 1)
        if periods > _MOST_PERIODS[version]:
            raise MisconfiguredError(
                f"{self._name} averages over at most {_MOST_PERIODS[version]} periods. "
                f"Set interval to {math.floor(_MOST_PERIODS[version] / hertz * 10) / 10:g}s or less"
            )
        return periods

    def _read_scales(self, start: int) -> Scales:
        digits = [self._ask(f"V{address:02X}", "[0-9A-F]{2}")[0] for address in range(start, start + 8)]
        return Scales(*struct.unpack("<ff", bytes.fromhex("".join(digits))))

    def _ask(self, request: str, reply: str, seconds: float = _REPLY_S) -> re.Match[str]:
        if match := self._exchange(request, reply, seconds):
            return match
        raise BenchError(
            f"{self._name} did not answer <{request}>. Check that it is a PowerSpy in range; unplug it and plug it in"
        )

    def _exchange(self, request: str, reply: str, seconds: float) -> re.Match[str] | None:
        """Skips whatever else comes first, such as frames still in flight."""
        assert self._stream
        self._stream.write(f"<{request}>".encode())
        deadline = Deadline(seconds)
        while not deadline.passed:
            self._receive()
            while self._inbox:
                if match := re.fullmatch(reply, self._inbox.popleft()[1]):
                    return match
        return None

    def _receive(self) -> None:
        assert self._stream
        data = self._stream.read()
        arrived = clock.now()
        self._inbox.extend((arrived, message) for message in self._splitter.feed(data))
