import re
import struct
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from labd.model import clock, quantities
from labd.model.errors import BenchError
from labd.model.instrument import Description, DeviceAccess, InstrumentSettings, VoltageRange
from labd.model.markers import Marker
from labd.model.samples import Block, Channel
from labd.model.scan import Match, Seen
from labd_drivers._byte_streams import SerialStream, lost, port_resource
from labd_drivers._deadlines import READ_S, Deadline, Patience
from labd_drivers._ppk2_protocol import Ppk2Calibration, SwitchFilter, Words, WordStream, pins, readings
from labd_drivers._reader_process import ReaderProcess
from labd_drivers._reader_thread import ReaderThread
from labd_drivers._sample_clock import Batch, SampleClock

STEP = 10_000
_METADATA, _START, _STOP, _POWER, _VOLTAGE, _MODE = b"\x19", b"\x06", b"\x07", b"\x0c", b"\x0d", b"\x11"
_MODES = {"ampere": b"\1", "source": b"\2"}
_RATED_AMPERES = {"ampere": 1.0, "source": 0.6}
_REPLY_S, _SILENCE_S, _UNTIMED_S = 3.0, 3.0, 6.0

_LEAST_V, _MOST_V = 0.8, 5.0


def _own_port(typed: str) -> str:
    if not re.match(r"(?i)/|(\\\\\.\\)?COM[0-9]+$", typed):
        raise ValueError(f'"{typed}" is not a port of this host. Write it like /dev/ttyACM0, or COM3 on Windows')
    return typed


def _voltage(typed: object) -> float:
    if not _LEAST_V <= (volts := quantities.parse(typed, "V")) <= _MOST_V:
        raise ValueError("a PPK2 works from 0.8 to 5 V.")
    return round(volts, 3)


def _fixed(interval: float) -> float:
    if clock.nanoseconds(interval) != STEP:
        raise ValueError("a PPK2 always takes a sample every 10 us. Remove it.")
    return interval


def _spans(typed: dict[str, str]) -> dict[str, str]:
    spans = {pin.upper(): name for pin, name in typed.items()}
    if wrong := spans.keys() - {f"D{bit}" for bit in range(8)}:
        raise ValueError(f'there is no pin "{min(wrong)}". They are D0 to D7.')
    if len(set(spans.values())) < len(typed):
        raise ValueError("each pin needs a span of its own, such as {D0: work, D1: radio}.")
    return spans


class Decoder:
    """Turns batches of bytes into timed watts and the pins' edges."""

    def __init__(self, metadata: Ppk2Calibration, settings: "Ppk2.Settings") -> None:
        self.markers: list[Marker] = []
        self._metadata = metadata
        self._volts, self._watts = 0.0, np.empty(0)
        self._changes = deque([(0, settings.voltage)])
        self._filter = SwitchFilter() if settings.filter else None
        self._spans = {int(pin[1]): name for pin, name in settings.spans.items()}
        self._stream, self._clock = WordStream(), SampleClock(STEP)
        self._last: tuple[int, int] | None = None

    def feed(self, sent: int, data: bytes) -> list[Block]:
        numbers, words = self._stream.feed(data)
        timed = self._clock.take(Batch(sent, numbers, words)) if len(words) else []
        return [block for each in timed for block in self._blocks(*each)]

    def change_voltage(self, since: int, volts: float) -> None:
        """Samples from before then that are still on their way keep the old voltage."""
        self._changes.append((since, volts))

    def _blocks(self, times: NDArray[np.int64], words: Words) -> Iterator[Block]:
        while self._changes and self._changes[0][0] <= times[-1]:
            since, volts = self._changes.popleft()
            if before := int(times.searchsorted(since)):
                yield self._block(times[:before], words[:before])
            times, words = times[before:], words[before:]
            self._volts, self._watts = volts, self._metadata.amperes(volts) * volts
        yield self._block(times, words)

    def _block(self, times: NDArray[np.int64], words: Words) -> Block:
        watts = self._watts.take(readings(words))
        if self._spans:
            self._find_edges(times, pins(words))
        return Block("power", times, self._filter.apply(words, watts) if self._filter else watts, supply_v=self._volts)

    def _find_edges(self, times: NDArray[np.int64], levels: Words) -> None:
        last_time, last_level = self._last or (int(times[0]), int(levels[0]))
        self._last = int(times[-1]), int(levels[-1])
        watched = sum(1 << bit for bit in self._spans)
        changes = (levels ^ np.append(np.uint32(last_level), levels[:-1])) & watched
        for at in np.flatnonzero(changes).tolist():
            before = int(times[at - 1]) if at else last_time
            # An edge in a gap has no known time, so its span takes in the gap, and is flagged.
            after = int(times[at]) - STEP if times[at] - before > 1.5 * STEP else before
            changed = [
                (bool(levels[at] >> bit & 1), name) for bit, name in self._spans.items() if changes[at] >> bit & 1
            ]
            self.markers += [
                Marker(before, "start", name) if high else Marker(after, "stop", name) for high, name in sorted(changed)
            ]


class Ppk2:
    """Reads Nordic's Power Profiler Kit II, which supplies the board, and whose logic pins mark spans."""

    powers_only_while_open = True

    class Settings(InstrumentSettings):
        """Holds the lab file's keys for this driver."""

        port: Annotated[str, AfterValidator(_own_port)]
        voltage: Annotated[float, BeforeValidator(_voltage)]
        max_voltage: Annotated[float | None, BeforeValidator(_voltage)] = None
        mode: Literal["source", "ampere"] = "source"
        spans: Annotated[dict[str, Annotated[str, Field(min_length=1)]], AfterValidator(_spans)] = {}  # noqa: RUF012
        filter: bool = True
        interval: Annotated[quantities.PositiveDuration, AfterValidator(_fixed)] = STEP / clock.SECOND

        @model_validator(mode="after")
        def _within_its_limit(self) -> Self:
            if self.max_voltage and self.mode == "ampere":
                raise ValueError("in ampere mode another supply sets the voltage. Remove max_voltage")
            if self.max_voltage and self.voltage > self.max_voltage:
                raise ValueError("voltage is above max_voltage. Lower it")
            return self

        def is_supply(self) -> bool:
            return self.mode == "source"

        def voltage_range(self) -> VoltageRange | None:
            return VoltageRange(_LEAST_V, self.max_voltage, self.voltage) if self.max_voltage else None

        def assumes_voltage(self) -> bool:
            return self.mode == "ampere"

        def resources(self) -> list[str]:
            return [port_resource(self.port)]

        def cannot_switch(self) -> None:
            return None

        def span_names(self) -> list[str]:
            return list(self.spans.values())

    @staticmethod
    def scan(seen: Seen) -> Iterator[Match]:
        ports = [port for port in seen.ports if port.usb_id == "1915:c00a"]
        for port in ports:
            # Of its two ports, the first answers. The voltage is a low one, since a guess must not harm a board.
            if port.interface == min(other.interface for other in ports if other.usb_port == port.usb_port):
                yield Match({"port": port.port, "voltage": "1.8 V"}, port, "Nordic PPK2. Set voltage to your board's")

    def __init__(self, settings: Settings, device: DeviceAccess) -> None:
        self._settings = settings
        self._port: SerialStream | None = None
        self._reader: ReaderProcess | ReaderThread | None = None
        self._writing = threading.Lock()

    def open(self) -> Description:
        settings = self._settings
        self._port = SerialStream(settings.port, 115200, "Plug the PPK2 in by its DATA port, and run: labd scan")
        self._quieten(self._port)
        self._calibration = self._metadata(self._port)
        self._decoder = Decoder(self._calibration, settings)
        bytes_per_s = 4 * clock.SECOND // STEP
        if sys.platform == "win32":
            self._reader = ReaderThread(self._port, bytes_per_s)
        else:
            self._reader = ReaderProcess(self._port.fileno(), bytes_per_s, clock.STEADY)
        self._send(_MODE + _MODES[settings.mode])
        self._send_voltage(settings.voltage)
        self._send(_START)
        self.set_power(True)
        self._heard, self._timed = Patience(_SILENCE_S), Patience(_UNTIMED_S)
        self._host_offset = clock.WALL_OFFSET
        return self._description(settings.voltage)

    def set_voltage(self, volts: float) -> Description:
        """The stream goes on, as it does in Nordic's app."""
        volts, since = round(volts, 3), clock.now()
        self._send_voltage(volts)
        self._decoder.change_voltage(since, volts)
        return self._description(volts)

    def _send_voltage(self, volts: float) -> None:
        self._send(_VOLTAGE + struct.pack(">H", round(volts * 1000)))

    def _description(self, volts: float) -> Description:
        settings, metadata = self._settings, self._calibration
        lacking = f"The PPK2 has no calibration for {', '.join(metadata.lacking[:5])}, so it may be 30 % off"
        channel = Channel(
            "power",
            "power",
            "mean",
            settings.interval,
            accuracy=0.15,
            own_clock=True,
            full_scale=_RATED_AMPERES[settings.mode] * volts,
            supply_v=volts,
            uncalibrated=f"{lacking}: check it against a known resistor." if metadata.lacking else None,
        )
        chosen = {"voltage_v": volts, "mode": settings.mode, "filter": "on" if settings.filter else "off"}
        if metadata.gains_were_reset:
            chosen["user_gains"] = "taken as 1"
        constants = " ".join(f"{name}={value}" for name, value in metadata.fields.items() if name[-1].isdigit())
        return Description([channel], {"calibration": constants, **chosen})

    def read(self) -> Sequence[Block]:
        assert self._reader
        try:
            batches = self._reader.read(READ_S)
        except EOFError:
            raise lost(self._settings.port) from None
        blocks = [block for sent, data in batches for block in self._decoder.feed(sent + self._host_offset, data)]
        if batches:
            self._heard.renew()
        if blocks:
            self._timed.renew()
        if self._heard.passed or self._timed.passed:
            raise BenchError("its samples stopped, or come damaged. Plug it straight into the host, with a short cable")
        return blocks

    def markers(self) -> Sequence[Marker]:
        found, self._decoder.markers = self._decoder.markers, []
        return found

    def set_power(self, on: bool) -> None:
        """The PPK2 acknowledges nothing."""
        self._send(_POWER + bytes([on]))

    def close(self) -> None:
        if reader := self._reader:
            self._reader = None
            reader.close()
            with suppress(BenchError):
                self._send(_STOP)
        with self._writing:
            port, self._port = self._port, None
        if port:
            port.close()

    def _send(self, command: bytes) -> None:
        with self._writing:
            if not self._port:
                raise lost(self._settings.port)
            self._port.write(command)
            # Commands have no framing, so each must go in a USB packet of its own.
            time.sleep(0.01)

    def _quieten(self, port: SerialStream) -> None:
        self._send(_STOP)
        due = Deadline(_REPLY_S)
        while port.read():
            if due.passed:
                raise BenchError(f"{self._settings.port} does not stop sending when told to. Check that it is the PPK2")

    def _metadata(self, port: SerialStream) -> Ppk2Calibration:
        self._send(_METADATA)
        due, reply = Deadline(_REPLY_S), b""
        while b"END" not in reply.partition(b"Calibrated")[2]:
            if due.passed:
                raise BenchError(f"{self._settings.port} does not answer. A PPK2 may show two ports: try the other")
            reply += port.read()
        return Ppk2Calibration(reply.decode("ascii", "replace"))
