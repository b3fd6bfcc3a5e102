import os
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from labd.model import clock
from labd.virtual.emulators.source import Load
from labd.virtual.emulators.wire import SerialEmulator

_STEP, _SLOT = 10_000, 25  # the source is asked once in a slot of samples
_TICK = 2_000_000
_RUNS_ON = 25_000_000
_ARGUMENTS = {0x0C: 1, 0x0D: 2, 0x11: 1, 0x25: 5}
_RANGE_TOPS_A = (50e-6, 500e-6, 5e-3, 50e-3)
_CONSTANTS = {
    "R": (1010.0, 100.9, 10.21, 0.97, 0.055),
    "GS": (0.0, 105.0, 17.0, 2.3, 0.07),
    "GI": (1.0, 0.97, 0.96, 0.955, 0.95),
    "O": (110.0, 72.0, 61.0, 52.0, 84.0),
    "S": (4e-8, 6e-7, 5e-6, 6e-5, 3e-3),
    "I": (-1e-7, -1.5e-6, 3e-5, -4e-4, -9e-3),
}


class Ppk2Emulator(SerialEmulator):
    """Emulates Nordic's Power Profiler Kit II, with calibration constants that are made up."""

    def __init__(self, source: Load, pins: Callable[[int], int] = lambda _: 0, *, calibrated: bool = True) -> None:
        """`pins` gives D0 to D7 at a time. The source draws nothing while the output is off."""
        super().__init__()
        self.on_power: Callable[[bool], None] = lambda _: None
        self.on_voltage: Callable[[float], None] = lambda _: None
        self.user_gains = (1.0,) * 5
        """Only reported: it is for the client to apply them."""
        self._source, self._pins, self._calibrated = source, pins, calibrated
        self._random = np.random.default_rng(0)
        self._restart()

    def stream(self) -> None:
        """As a client would leave it."""
        self._receive(b"\x0c\1\x06")

    def lose_samples(self, count: int) -> None:
        """As when the host does not read for a while."""
        self._to_lose = count

    def _restart(self) -> None:
        self.streaming = self.powered = False
        self.mode, self.millivolts = 1, 3000
        self._commands, self._unsent = b"", bytearray()
        self._began = self._slots = self._stopped = self._to_lose = 0

    def _receive(self, data: bytes) -> None:
        self._commands += data
        while self._commands and len(self._commands) > (length := _ARGUMENTS.get(self._commands[0], 0)):
            command, self._commands = self._commands[: 1 + length], self._commands[1 + length :]
            self._obey(command[0], int.from_bytes(command[1:]))

    def _obey(self, command: int, argument: int) -> None:
        match command:
            case 0x06:
                self._began, self._slots, self.streaming = clock.now(), 0, True
            case 0x07 if self.streaming:
                self.streaming, self._stopped = False, clock.now() + _RUNS_ON
            case 0x0C:
                self.powered = bool(argument)
                self.on_power(self.powered)
            case 0x0D:
                self.millivolts = argument
                self.on_voltage(argument / 1000)
            case 0x11:
                self.mode = argument
            case 0x19:
                self._unsent += self._metadata().encode()

    def _metadata(self) -> str:
        rows = _CONSTANTS | {"UG": self.user_gains}
        constants = {f"{name}{at}": f"{each:.9f}" for name, row in rows.items() for at, each in enumerate(row)}
        if not self._calibrated:
            constants = dict.fromkeys(constants, "-nan")
        fields = {"Calibrated": 0, **constants, "VDD": self.millivolts, "HW": 4321, "mode": self.mode, "IA": 56}
        return "".join(f"{name}: {value}\n" for name, value in fields.items()) + "END\n"

    def _send_due(self, now: int) -> int | None:
        due = ((now if self.streaming else min(now, self._stopped)) - self._began) // (_STEP * _SLOT)
        if due > self._slots:
            self._queue(self._words(self._slots, due))
            self._slots = due
        if self._unsent and not self.silent:
            with suppress(BlockingIOError):
                del self._unsent[: os.write(self._wire, self._unsent)]
        return now + _TICK if self.streaming or self._unsent or now < self._stopped else None

    def _queue(self, data: bytes) -> None:
        lost = min(self._to_lose, len(data) // 4)
        self._to_lose -= lost
        data = self._carried(data[4 * lost :])
        # A real one holds far less, but an emulator may itself be kept waiting.
        if len(self._unsent) < 2**20:
            self._unsent += data

    def _words(self, first: int, end: int) -> bytes:
        times = [self._began + slot * _SLOT * _STEP for slot in range(first, end)]
        volts = self.millivolts / 1000
        amperes = np.array([self._source.power(time) / volts * self.powered for time in times])
        ranges = np.searchsorted(_RANGE_TOPS_A, amperes)
        r, gs, gi, o, s, i = np.array(list(_CONSTANTS.values()))[:, ranges]
        rest = amperes - s * volts - i
        x = 2 * rest / (gi + np.sqrt(gi**2 + 4 * gs * rest))
        exact = np.repeat((x * r * 163840 / 1.8 + o) / 4, _SLOT)
        codes = np.clip(np.rint(exact + self._random.normal(0, 1.0, len(exact))), 0, 2**14 - 1).astype(np.int64)
        levels = np.array([self._pins(time) * self.powered for time in times])
        counters = np.arange(first * _SLOT, end * _SLOT) % 64
        return bytes((codes | counters << 18 | np.repeat(ranges << 14 | levels << 24, _SLOT)).astype("<u4").tobytes())
