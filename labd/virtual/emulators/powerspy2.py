import random
import socket
import struct
from dataclasses import KW_ONLY, dataclass

from labd.model import clock
from labd.virtual.emulators.source import PowerSource, mean_power
from labd.virtual.emulators.wire import SerialEmulator

_VOLTS = 230.0
_POWER_FACTOR = 0.6
_FACTORY_SCALES = struct.pack("<ff", 0.08, 0.001)
_SCALES_IN_FORCE = struct.pack("<ff", 0.0805, 0.00109)
_EEPROM = (b"\x2a\x00" + _FACTORY_SCALES + bytes(4) + _SCALES_IN_FORCE).ljust(256, b"\0")


@dataclass(eq=False)
class PowerSpyEmulator(SerialEmulator):
    """Emulates an Alciom PowerSpy on 230 V mains."""

    source: PowerSource
    _: KW_ONLY
    version: int = 2
    mains_hz: float = 50.0
    periods_per_second: float | None = None
    """The pace of the frames, where it is not `mains_hz`. Real logs show 48.3."""
    inflated_first_frame: bool = True
    noise_w: float = 0.0
    latency_s: float = 0.0
    jitter_s: float = 0.0
    """The mean of a further, exponential delay of each frame."""
    burst: int = 1
    """Frames are held back and sent this many at a time."""
    left_streaming: bool = False
    line_end: bytes = b"\n\r"
    frozen: bool = False
    """Set it, and every frame repeats the power of the last."""
    link: socket.socket | None = None

    def __post_init__(self) -> None:
        super().__init__(self.link)
        self.requests: list[str] = []
        """The last hundred."""
        self._random, self._watts = random.Random(0), 0.0
        self._restart()
        if self.left_streaming:
            self.leave_streaming()

    def leave_streaming(self) -> None:
        self._start_stream(1)

    def _restart(self) -> None:
        self.streaming = False
        self._input = b""

    def _receive(self, data: bytes) -> None:
        *messages, rest = (self._input + data).split(b">")
        self._input = rest[-64:]
        for message in messages:
            request = message.rpartition(b"<")[2].decode("ascii", "replace")
            self.requests = [*self.requests[-99:], request]
            try:
                reply = self._answer(request[:1], request[1:])
            except (ValueError, IndexError):
                reply = "Z"
            if reply:
                self.send(f"<{reply}>".encode())

    def _answer(self, command: str, argument: str) -> str | None:
        if self.streaming and command != "Q":
            return None
        match command:
            case "?":
                return f"POWERSPYR01FF35{self.version + 1:02X}002A"
            case "V":
                return f"{_EEPROM[int(argument, 16)]:02X}"
            case "F":
                ticks_per_second = 1_000_000 if self.version == 1 else 1_382_400
                return f"F{round(ticks_per_second / self.mains_hz) if self.mains_hz else 0:04X}"
            case "J" if len(argument) == 2 * self.version and 0 < int(argument, 16) <= (100, 65535)[self.version - 1]:
                self._start_stream(int(argument, 16))
                return "K"
            case "Q":
                if self.streaming:
                    self.send(self._frame(self._frame_start - self._frame_length, self._frame_start))
                self.streaming = False
                return "K"
            case "S":
                return "K"
        return "Z"

    def _start_stream(self, periods: int) -> None:
        self._frame_length = clock.nanoseconds(periods / (self.periods_per_second or self.mains_hz))
        self._frame_start = clock.now()
        self._inflation = 22 if self.inflated_first_frame else 1
        self._plan_burst()
        self.streaming = True

    def _plan_burst(self) -> None:
        delay = self.latency_s + self.jitter_s * self._random.expovariate(1)
        self._due = self._frame_start + self.burst * self._frame_length + clock.nanoseconds(delay)

    def _send_due(self, now: int) -> int | None:
        if not self.streaming:
            return None
        while self._due <= now:
            frames = b""
            for _ in range(self.burst):
                frames += self._frame(self._frame_start, self._frame_start + self._frame_length)
                self._frame_start += self._frame_length
                self._inflation = 1
            self.send(frames)
            self._plan_burst()
        return self._due

    def _frame(self, start: int, end: int) -> bytes:
        volts_per_count, amps_per_count = struct.unpack("<ff", _SCALES_IN_FORCE)
        if not self.frozen:
            self._watts = mean_power(self.source, start, end) + self._random.gauss(0, self.noise_w)
        watts = self._watts
        voltage = _VOLTS / volts_per_count
        current = abs(watts) / _VOLTS / _POWER_FACTOR / amps_per_count
        means = (voltage**2, current**2, watts / volts_per_count / amps_per_count)
        fields = [f"{round(mean * self._inflation) & 0xFFFFFFFF:08X}" for mean in means]
        fields += [f"{round(rms * 2**0.5) & 0xFFFF:04X}" for rms in (voltage, current)]
        return f"<{' '.join(fields)}>".encode() + self.line_end
