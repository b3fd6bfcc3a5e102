import re
from collections import deque
from functools import reduce
from operator import xor
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from labd.host.hints import FIND_PORT
from labd.model import clock
from labd.model.instrument import Description, DeviceAccess, InstrumentSettings
from labd.model.samples import Block, Channel
from labd_drivers._byte_streams import SerialStream, port_resource
from labd_drivers._number_patterns import Pattern, captured
from labd_drivers._streamed_readings import Listener

Unit = Literal["degC", "degF", "mV"]

_LONGEST_LINE = 1024
_RATED_C = (-55, 150)
_SMALL_STEP_C = 1.0
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)\s*", re.ASCII)
_OWN_LINE = re.compile(
    r"(?P<text>LM35 seq=\d+ ms=\d+ code=(?P<code>\d{1,8}(?:\.\d+)?) vref_mv=(?P<vref>\d{1,5}) bits=(?P<bits>\d\d?))"
    r" \*(?P<checksum>[0-9A-F]{2})",
    re.ASCII,
)


class Lm35LineSplitter:
    """Finds the lines in a stream, however it is cut up. Empty and overlong lines are dropped."""

    def __init__(self, skip_first: bool) -> None:
        self._rest = b""
        self._skip = skip_first

    def feed(self, data: bytes) -> list[str]:
        *lines, rest = re.split(rb"[\r\n]", self._rest + data)
        self._rest = rest[: _LONGEST_LINE + 1]
        if lines and self._skip:
            del lines[0]
            self._skip = False
        return [line.decode(errors="replace") for line in lines if 0 < len(line) <= _LONGEST_LINE]


class Lm35Reading(NamedTuple):
    """Holds one temperature, and the converter's reference and width if the line gave them."""

    celsius: float
    vref_mv: int | None = None
    bits: int | None = None


def decode_own(line: str) -> Lm35Reading | None:
    match = _OWN_LINE.search(line)
    if not match or reduce(xor, match["text"].encode()) != int(match["checksum"], 16):
        return None
    code, vref_mv, bits = float(match["code"]), int(match["vref"]), int(match["bits"])
    # At either end of the converter's range, the sensor is unplugged or the reading is clipped.
    if not 0 < code < 2**bits - 1:
        return None
    return _if_rated(Lm35Reading(code * vref_mv / 2**bits / 10, vref_mv, bits))


def decode_sketch(line: str, pattern: str, unit: Unit) -> Lm35Reading | None:
    text = captured(pattern, line)
    if not _NUMBER.fullmatch(text):
        return None
    number = float(text)
    return _if_rated(Lm35Reading({"degC": number, "degF": (number - 32) / 1.8, "mV": number / 10}[unit]))


def _if_rated(reading: Lm35Reading) -> Lm35Reading | None:
    return reading if _RATED_C[0] <= reading.celsius <= _RATED_C[1] else None


class DamageCheck:
    """Spots a damaged line with no checksum: 12.5 that loses its point has a new length, and leaps to 125."""

    def __init__(self) -> None:
        self._lengths: deque[int] = deque(maxlen=2)
        self._celsius: float | None = None

    def passes(self, line: str, celsius: float) -> bool:
        steady = self._celsius is None or abs(celsius - self._celsius) <= _SMALL_STEP_C
        sound = steady or len(line) in self._lengths
        self._lengths.append(len(line))
        if sound:
            self._celsius = celsius
        return sound


class Lm35:
    """Reads an LM35 thermometer on an Arduino-class board that prints its readings."""

    class Settings(InstrumentSettings):
        """Holds the lab file's keys for this driver."""

        port: str = Field(min_length=1)
        baud: int = Field(9600, gt=0, le=12_000_000)
        pattern: Pattern | None = None
        unit: Unit | None = None

        def may_measure_power(self) -> bool:
            return False

        @model_validator(mode="after")
        def _has_both_or_neither(self) -> Self:
            if self.pattern and not self.unit:
                raise ValueError("a pattern needs the unit of its number. Add unit: degC, degF or mV")
            if self.unit and not self.pattern:
                raise ValueError("unit only applies to a sketch read by pattern. Add a pattern, or remove unit")
            return self

        def resources(self) -> list[str]:
            return [port_resource(self.port)]

    def __init__(self, settings: Settings, device: DeviceAccess) -> None:
        self._settings = settings
        self._stream: SerialStream | None = None

    def open(self) -> Description:
        """Waits for a first reading, so that a wrong pattern or baud rate shows before the run."""
        settings = self._settings
        self._stream = SerialStream(
            settings.port, settings.baud, f"Plug the board in, and look for its port with: {FIND_PORT}"
        )
        # The first line may be the tail of one. Only a checksum would tell.
        self._splitter = Lm35LineSplitter(skip_first=settings.pattern is not None)
        self._check = DamageCheck()
        self._unread_line: str | None = None
        self._listener = Listener(settings.interval, self._receive, self._why_no_reading)
        _, vref_mv, bits = self._listener.first(self.close)
        identity: dict[str, str | float] = {"model": "LM35"}
        step = None
        if vref_mv and bits:
            identity |= {"vref_mv": vref_mv, "bits": bits}
            step = vref_mv / 2**bits / 10
        channel = Channel("temperature", "temperature", "instant", settings.interval, resolution=step)
        return Description([channel], identity)

    def read(self) -> list[Block]:
        if not (readings := self._listener.read()):
            return []
        return [Block.of("temperature", [at for at, _ in readings], [reading.celsius for _, reading in readings])]

    def close(self) -> None:
        if self._stream:
            self._stream.close()
            self._stream = None

    def _receive(self) -> list[tuple[int, Lm35Reading]]:
        assert self._stream
        data = self._stream.read()
        arrived, readings = clock.now(), []
        for line in self._splitter.feed(data):
            if reading := self._decode(line):
                readings.append((arrived, reading))
            else:
                self._unread_line = line
        if readings:
            self._unread_line = None
        return readings

    def _decode(self, line: str) -> Lm35Reading | None:
        pattern, unit = self._settings.pattern, self._settings.unit
        if not (pattern and unit):
            return decode_own(line)
        reading = decode_sketch(line, pattern, unit)
        return reading if reading and self._check.passes(line, reading.celsius) else None

    def _why_no_reading(self, silent_s: float) -> str:
        problem = f"{self._settings.port} has given no temperature for {silent_s:.0f} s"
        if self._unread_line is None:
            return f"{problem}. Check baud, and that the sketch prints a line at least once every interval"
        if _OWN_LINE.search(self._unread_line):
            mend = "Check the sensor's wiring, and that it is within the converter's range"
        elif self._settings.pattern:
            mend = f"Check baud, pattern and unit: a reading lies between {_RATED_C[0]} and {_RATED_C[1]} °C"
        else:
            mend = "Check baud; for a sketch of your own, set pattern and unit"
        return f"{problem}; its last line was {self._unread_line[:80]!r}. {mend}"
