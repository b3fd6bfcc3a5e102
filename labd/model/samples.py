"""What instruments yield."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Quantity = Literal["power", "voltage", "current", "temperature", "frequency", "utilisation"]
SampleKind = Literal["instant", "mean", "unknown"]
_PHYSICAL_UNITS: dict[Quantity, str] = {"power": "W", "voltage": "V", "current": "A", "temperature": "°C"}
CPU_UNITS: dict[Quantity, str] = {"frequency": "Hz", "utilisation": ""}
"""Utilisation is a fraction."""
UNITS = _PHYSICAL_UNITS | CPU_UNITS
MAINS_V = 80.0
"""Above this the current alternates: current times time is no charge, and volts times amperes may exceed watts."""


def in_channel_unit(value: float, typed_unit: str) -> tuple[float, str]:
    """Raises ValueError unless it is a temperature, a power, a voltage or a current."""
    from labd.model.quantities import convert, respelt

    typed_unit = respelt(f"{value:g}", typed_unit)
    for unit in _PHYSICAL_UNITS.values():
        with suppress(ValueError):
            return convert(value, typed_unit, unit), unit
    raise ValueError(f'"{typed_unit}" is not a unit of temperature, power, voltage or current, such as degC or mW')


@dataclass(frozen=True)
class Channel:
    """Describes one series of samples. Values are in the quantity's unit: W, V, A, °C or Hz."""

    name: str
    quantity: Quantity
    kind: SampleKind
    """A reading at the stamp, the mean of the interval that ends at the stamp, or the maker does not say."""
    interval_s: float
    """The time expected between samples."""
    fixed_rate: bool = False
    """The meter keeps the pace and the stamps are arrivals, late by a varying amount. Analysis fits them to a grid."""
    resolution: float | None = None
    accuracy: float | None = None
    """The maker's rating, as a fraction of the reading."""
    lag_s: float = 0.0
    """How late the readings are. The bench adds the lab file's `lag`."""
    gain: float = 1.0
    offset: float = 0.0
    """The lab file's calibration, which the bench fills in. Samples are stored without it."""
    in_band: bool = False
    """It comes from the benchmark's `sample` markers."""
    own_clock: bool = False
    """Means that the meter itself times, so that even one missing sample shows."""
    full_scale: float | None = None
    """Readings from here up may be clipped."""
    uncalibrated: str | None = None
    """Why its readings may be far off, and what to do. Each span is flagged with it."""
    supply_v: float | None = None
    """For power at a fixed voltage: that voltage, by which the current is known too."""

    def calibrated(self, reading: float) -> float:
        return reading * self.gain + self.offset


@dataclass(frozen=True)
class Block:
    """Holds consecutive samples of one channel. A missed or malformed reading is left out, never given as zero."""

    channel: str
    times: NDArray[np.int64]
    """From `clock.now()`; they never decrease."""
    values: NDArray[np.float64]
    width_s: float = 0.0
    """For a polled reading, the time from request to reply. It is stamped midway."""
    supply_v: float | None = None
    """The voltage that these watts were worked out with, if the channel's `supply_v` may have changed since."""

    @classmethod
    def of(cls, channel: str, times: ArrayLike, values: ArrayLike, width_s: float = 0.0) -> "Block":
        """A block from sequences, or from one time and one value."""
        return cls(channel, np.array(times, np.int64, ndmin=1), np.array(values, np.float64, ndmin=1), width_s)

    @classmethod
    def joined(cls, channel: str, blocks: Sequence["Block"]) -> "Block":
        if not blocks:
            return cls.of(channel, [], [])
        times = np.concatenate([block.times for block in blocks])
        values = np.concatenate([block.values for block in blocks])
        return cls(channel, times, values, max(block.width_s for block in blocks))


@dataclass(frozen=True)
class Digest:
    """Sums up groups of neighbouring samples, for drawing."""

    times: NDArray[np.int64]
    counts: NDArray[np.float64]
    minima: NDArray[np.float64]
    means: NDArray[np.float64]
    maxima: NDArray[np.float64]

    @classmethod
    def of(cls, block: Block, start: int, end: int) -> "Digest":
        """Each sample between the two times is a group of its own."""
        inside = slice(block.times.searchsorted(start), block.times.searchsorted(end, "right"))
        values = block.values[inside]
        return cls(block.times[inside], np.ones(len(values)), values, values, values)
