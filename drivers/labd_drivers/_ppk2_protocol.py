"""What a PPK2 sends: its calibration as text, then one 32-bit word a sample."""

import math
import re

import numpy as np
from numpy.typing import NDArray

from labd.model.samples import Floats

Words = NDArray[np.uint32]

_CODES, _RANGES, _COUNTS = 2**14, 5, 64
_VOLTS_PER_COUNT = 1.8 / 163840
_NOMINAL = {"R": (1031.64, 101.65, 10.15, 0.94, 0.043)} | {
    name: (value,) * _RANGES for name, value in (("GS", 1), ("GI", 1), ("UG", 1), ("O", 0), ("S", 0), ("I", 0))
}
_LEAST_GAIN, _MOST_GAIN = 0.9, 1.1
_IN_A_ROW = 16
_MASKED, _UNTRUSTED, _TAPS = 3, 2, 256


class Ppk2Calibration:
    """Holds the constants that a PPK2 sends as text, and turns its raw readings into amperes."""

    def __init__(self, text: str) -> None:
        self.fields = dict(re.findall(r"^(\w+): *(\S+)", text[text.find("Calibrated") :], re.MULTILINE))
        self.lacking: list[str] = []
        """The constants for which a nominal value stands in."""
        self._constants = {
            name: np.array([[self._constant(f"{name}{at}", value)] for at, value in enumerate(values)])
            for name, values in _NOMINAL.items()
        }
        gains = self._constants["UG"]
        self.gains_were_reset = bool(gains.min() < _LEAST_GAIN or gains.max() > _MOST_GAIN)
        """As in Nordic's app, one user gain that is out of range discredits all five."""
        if self.gains_were_reset:
            gains[:] = 1

    def amperes(self, volts: float) -> Floats:
        """For each range and code, in the order of `readings`."""
        constant = self._constants
        x = (4 * np.arange(_CODES) - constant["O"]) * _VOLTS_PER_COUNT / constant["R"]
        amperes = constant["UG"] * (x * (constant["GS"] * x + constant["GI"]) + constant["S"] * volts + constant["I"])
        return np.ravel(amperes)

    def _constant(self, name: str, nominal: float) -> float:
        try:
            value = float(self.fields.get(name, "nan"))
        except ValueError:
            value = math.nan
        if math.isfinite(value) and (value or not name.startswith(("R", "GI", "UG"))):
            return value
        self.lacking.append(name)
        return nominal


def readings(words: Words) -> Words:
    """Range and code together."""
    return words & np.uint32(0x1FFFF)


def pins(words: Words) -> Words:
    return words >> np.uint32(24)


class WordStream:
    """Finds and numbers the words, which have no sync byte. Those beside a break may be damaged, and are left out."""

    def __init__(self) -> None:
        self._rest = b""
        self._aligned = False
        self._next = 0

    def feed(self, data: bytes) -> tuple[NDArray[np.int64], Words]:
        self._rest += data
        numbers, runs = [np.empty(0, np.int64)], [np.empty(0, np.uint32)]
        while self._aligned or self._align():
            words = self._words(0)
            follows = _follows(words)
            sound = len(follows) if follows.all() else int(follows.argmin())
            numbers.append(np.arange(self._next, self._next + sound))
            runs.append(words[:sound])
            self._next += sound
            self._rest = self._rest[4 * sound :]
            if sound == len(follows):
                break
            self._aligned, self._rest = False, self._rest[4:]
        return np.concatenate(numbers), np.concatenate(runs)

    def _align(self) -> bool:
        run = b"\1" * _IN_A_ROW
        starts = [4 * at + shift for shift in range(4) if (at := _follows(self._words(shift)).tobytes().find(run)) >= 0]
        if not starts:
            self._rest = self._rest[-4 * (_IN_A_ROW + 1) :]
            return False
        self._rest = self._rest[min(starts) + 4 :]
        # A number is its word's counter, modulo 64. At least one word was left out.
        self._next += ((self._rest[2] >> 2) - self._next - 1) % _COUNTS + 1
        self._aligned = True
        return True

    def _words(self, shift: int) -> Words:
        data = self._rest[shift:]
        return np.frombuffer(data, "<u4", len(data) // 4)


def _follows(words: Words) -> NDArray[np.bool_]:
    """For each word but the last, whether it and the next are valid and consecutive."""
    valid = (words & 0x3FFFF) < _RANGES * _CODES
    counters = words >> 18
    return np.asarray(valid[:-1] & valid[1:] & ((counters[1:] - counters[:-1]) & (_COUNTS - 1) == 1))


class SwitchFilter:
    """Replaces the three readings that overshoot after a change of range by a running mean, as Nordic's app does."""

    def __init__(self) -> None:
        self._ranges = np.empty(0, np.uint32)
        self._history = np.empty(0)

    def apply(self, words: Words, values: Floats) -> Floats:
        ranges = readings(words) // _CODES
        if not len(self._ranges):
            self._ranges, self._history = np.full(_MASKED, ranges[0]), np.full(_TAPS, values[0])
        known = np.concatenate((self._ranges, ranges))
        self._ranges = known[-_MASKED:]
        changed = known[1:] != known[:-1]
        if not changed.any():
            self._history = np.concatenate((self._history, values[-_TAPS:]))[-_TAPS:]
            return values
        just_changed = changed[_UNTRUSTED:] | changed[1:-1]
        highest = ranges == _RANGES - 1
        counted = ~(just_changed & highest)
        series = np.concatenate((self._history, values[counted]))
        self._history = series[-_TAPS:]
        masked, places, filtered = just_changed | changed[:-_UNTRUSTED], np.cumsum(counted), values.copy()
        for weight, chosen in ((0.18, masked & ~highest), (0.06, masked & highest)):
            if chosen.any():
                taps = weight * (1 - weight) ** np.arange(_TAPS)
                filtered[chosen] = np.convolve(series, taps / taps.sum(), "valid")[places[chosen]]
        return filtered
