import numpy as np

from labd.model.live import Buckets
from labd.model.samples import Floats


class Outline:
    """Outlines a log for a plot in one pass: the count, mean and range of samples in slots that widen as needed."""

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

    def buckets(self, scale: float = 1.0) -> Buckets:
        filled = self._sums[0] > 0
        counts, times, watts = self._sums[:, filled]
        return Buckets(
            channel="power",
            unit="W",
            time_s=(times / counts).tolist(),
            min=(scale * self._low[filled]).tolist(),
            mean=(scale * watts / counts).tolist(),
            max=(scale * self._high[filled]).tolist(),
            count=counts.astype(np.int64).tolist(),
        )

    def _widen(self) -> None:
        half = self.SLOTS // 2
        self.width_s *= 2
        self._sums = np.hstack((self._sums.reshape(3, half, 2).sum(axis=2), np.zeros((3, half))))
        self._low = np.append(self._low.reshape(half, 2).min(axis=1), np.full(half, np.inf))
        self._high = np.append(self._high.reshape(half, 2).max(axis=1), np.full(half, -np.inf))
