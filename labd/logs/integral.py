"""The energy in stretches of a log, and its outline for a plot, from one pass in bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from labd.analysis.grid import Floats
from labd.analysis.integrate import window_energy
from labd.logs.log import Chunk, Log
from labd.model.live import (
    Buckets,
)


@dataclass
class Integral:
    start: float
    stop: float
    joules: float = 0.0
    samples: int = 0
    seconds: float = 0.0
    """How much of the stretch the log covers."""

    def add(self, times: Floats, watts: Floats, are_means: bool, new: int) -> None:
        """The samples from `new` on have not been given before."""
        self.samples += int(times[new:].searchsorted(self.stop, "right") - times[new:].searchsorted(self.start))
        start, stop = max(self.start, float(times[0])), min(self.stop, float(times[-1]))
        if start >= stop:
            return
        self.seconds = stop - self.start
        if are_means:
            self.joules += float((np.diff(times.clip(start, stop)) * watts[1:]).sum())
        else:
            self.joules += window_energy(times, watts, start, stop)


def overlapping(log: Log) -> Iterator[tuple[Floats, Floats, int]]:
    """Each chunk after the last sample of the one before, and where its own samples begin."""
    last: Chunk = np.empty(0), np.empty(0)
    for times, watts in log.chunks():
        yield np.concatenate((last[0], times)), np.concatenate((last[1], watts)), len(last[0])
        last = times[-1:], watts[-1:]


class Outline:
    """The count, mean and range of the samples in even slots of time, which widen as the log turns out longer."""

    SLOTS = 1200

    def __init__(self, interval_s: float) -> None:
        self.width_s = interval_s / 4
        self._sums = np.zeros((3, self.SLOTS))  # of ones, times and watts
        self._low, self._high = np.full(self.SLOTS, np.inf), np.full(self.SLOTS, -np.inf)

    def add(self, times: Floats, watts: Floats) -> None:
        while times[-1] / self.width_s >= self.SLOTS:
            self._widen()
        slots = (times / self.width_s).astype(np.intp)
        firsts = np.flatnonzero(np.diff(slots, prepend=-1))
        own = slots[firsts]
        self._sums[:, own] += np.diff(firsts, append=len(times)), *(np.add.reduceat(x, firsts) for x in (times, watts))
        self._low[own] = np.minimum(self._low[own], np.minimum.reduceat(watts, firsts))
        self._high[own] = np.maximum(self._high[own], np.maximum.reduceat(watts, firsts))

    def buckets(self) -> Buckets:
        filled = self._sums[0] > 0
        counts, times, watts = self._sums[:, filled]
        return Buckets(
            channel="power",
            unit="W",
            time_s=(times / counts).tolist(),
            min=self._low[filled].tolist(),
            mean=(watts / counts).tolist(),
            max=self._high[filled].tolist(),
            count=counts.astype(np.int64).tolist(),
        )

    def _widen(self) -> None:
        half = self.SLOTS // 2
        self.width_s *= 2
        self._sums = np.hstack((self._sums.reshape(3, half, 2).sum(axis=2), np.zeros((3, half))))
        self._low = np.append(self._low.reshape(half, 2).min(axis=1), np.full(half, np.inf))
        self._high = np.append(self._high.reshape(half, 2).max(axis=1), np.full(half, -np.inf))
