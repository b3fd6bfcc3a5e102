from collections.abc import Iterator
from typing import NamedTuple

from pydantic import field_validator

from labd.model import clock
from labd.model.instrument import Description, DeviceAccess
from labd.model.samples import Block, Channel
from labd.model.scan import Match, Seen
from labd_drivers._bluetooth_le import BleStream, PortOrAddress, RadioCharacteristics
from labd_drivers._byte_streams import SerialStream
from labd_drivers._streamed_readings import QUANTITIES, Listener, electrical_blocks

_HEADER = bytes.fromhex("ff55")
_REPORT = _HEADER + b"\x01"
_REPORT_BYTES = 36
_LEAST_VOLTS = 5.0
_RADIO = RadioCharacteristics("ffe1")


class MeterModel(NamedTuple):
    """Says how one kind of Atorch meter scales and lays out its reports."""

    name: str
    counts_a_volt: int
    counts_an_amp: int
    minutes_at: int


_MAINS = MeterModel("mains", 10, 1000, 28)
_KINDS = {1: _MAINS, 2: MeterModel("DC", 10, 1000, 28), 3: MeterModel("USB", 100, 100, 25)}


class AtorchReading(NamedTuple):
    """Holds one report, in W, V and A."""

    power: float
    voltage: float
    current: float
    kind: MeterModel


def checksum_holds(report: bytes) -> bool:
    return (sum(report[2:-1]) & 0xFF) ^ 0x44 == report[-1]


def decode(report: bytes) -> AtorchReading | None:
    kind = _KINDS.get(report[3]) if len(report) == _REPORT_BYTES and report.startswith(_REPORT) else None
    if not kind or max(report[kind.minutes_at : kind.minutes_at + 2]) > 59:
        return None
    first, second, third = (int.from_bytes(report[at : at + 3]) for at in (4, 7, 10))
    volts, amps = first / kind.counts_a_volt, second / kind.counts_an_amp
    # On the mains, voltage × current would leave out the power factor.
    return AtorchReading(third / 10 if kind is _MAINS else volts * amps, volts, amps, kind)


class ReportSplitter:
    """Finds reports, with when they arrived. One counts only if silence or a header follows it.

    Some models have no usable checksum, and a report that lost a byte would be filled up from the next.
    """

    def __init__(self) -> None:
        self._rest = b""
        self._arrived = 0

    def feed(self, data: bytes, now: int) -> list[tuple[int, bytes]]:
        """No data means that the line is silent."""
        stream, reports, at = self._rest + data, [], 0
        while (start := stream.find(_REPORT, at)) >= 0:
            end = start + _REPORT_BYTES
            follows = stream[end : end + len(_HEADER)]
            if follows == _HEADER or (end == len(stream) and not data):
                reports.append((self._arrived if end <= len(self._rest) else now, stream[start:end]))
                at = end
            elif len(follows) < len(_HEADER):
                break
            else:
                at = start + 1
        self._rest = stream[start if start >= 0 else max(at, len(stream) - len(_HEADER)) :]
        self._arrived = now if data else self._arrived
        return reports


class Atorch:
    """Reads Atorch's USB, DC and mains meters (UD18, J7-C, DT3010 and others), which report once a second."""

    class Settings(PortOrAddress):
        """Holds the lab file's keys for this driver."""

        checksum: bool = True

        @field_validator("interval")
        @classmethod
        def _is_the_meters(cls, interval: float) -> float:
            if round(interval, 9) != 1:
                raise ValueError("the meter reports once a second, and that cannot be set. Remove interval")
            return interval

    @staticmethod
    def scan(seen: Seen) -> Iterator[Match]:
        for radio in seen.radios:
            if radio.name.endswith("-BLE"):
                yield Match({"address": radio.address}, radio, f"{radio.name}: an Atorch, going by its name")

    def __init__(self, settings: Settings, device: DeviceAccess) -> None:
        self._settings = settings
        self._stream: BleStream | SerialStream | None = None

    def open(self) -> Description:
        """Waits for a first report, which tells the kind of meter."""
        self._stream = self._settings.connect([_RADIO], 9600, "Bind it with: sudo rfcomm bind 0 <address>")
        self._splitter = ReportSplitter()
        self._kind: MeterModel | None = None
        self._failed_checksums = 0
        self._listener = Listener(self._settings.interval, self._receive, self._why_no_reading)
        _, volts, _, kind = self._listener.first(self.close)
        # The supply may still be off.
        step_w = 0.1 if kind is _MAINS else max(volts, _LEAST_VOLTS) / kind.counts_an_amp
        steps = (step_w, 1 / kind.counts_a_volt, 1 / kind.counts_an_amp)
        # A steady supply always rounds the same way, so a coarse voltage's step is an error of gain in the power.
        gain_error = float(f"{steps[1] / max(volts, _LEAST_VOLTS):.1g}") if kind.name == "DC" else None
        interval = self._settings.interval
        channels = [
            Channel(name, name, "unknown", interval, fixed_rate=True, resolution=step, accuracy=gain_error)
            for name, step in zip(QUANTITIES, steps, strict=True)
        ]
        return Description(channels, {"model": f"Atorch {kind.name} meter"})

    def read(self) -> list[Block]:
        return electrical_blocks(self._listener.read())

    def close(self) -> None:
        if self._stream:
            self._stream.close()
            self._stream = None

    def _receive(self) -> list[tuple[int, AtorchReading]]:
        assert self._stream
        readings = []
        for arrived, report in self._splitter.feed(self._stream.read(), clock.now()):
            if not (reading := decode(report)):
                continue
            if self._settings.checksum and not checksum_holds(report):
                self._failed_checksums += 1
            elif self._kind in (None, reading.kind):
                self._kind = reading.kind
                readings.append((arrived, reading))
        if readings:
            self._failed_checksums = 0
        return readings

    def _why_no_reading(self, silent_s: float) -> str:
        if self._failed_checksums > 1:
            return (
                f"the reports of {self._settings.place} fail their checksum. "
                "Those of the J7-C and some other models always do: for them, add checksum: false"
            )
        return (
            f"{self._settings.place} has sent no report for {silent_s:.0f} s. "
            "Check that it is an Atorch meter, and switch it off and on"
        )
