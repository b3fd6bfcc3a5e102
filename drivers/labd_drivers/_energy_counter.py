import math
from typing import NamedTuple

from labd.model import clock
from labd.model.samples import Block
from labd_drivers._sysfs_sampler import UPTIME_TICK, SampledLine

_IMPOSSIBLE_W = 10_000
_MOST_RISE = 3
_MICRO = 1e-6


class _CounterStep(NamedTuple):
    stamp: int
    joules: float
    watts: float


class CounterPower:
    """Turns a running energy counter into the mean power between readings, with a gap where that is in doubt."""

    def __init__(self, interval_s: float, range_uj: int = 0) -> None:
        """With no range, every fall is a reset."""
        self._interval_s = interval_s
        self._range_uj = range_uj
        # A longer silence could hide a whole turn of the counter.
        self._longest_s = max(2 * interval_s, range_uj * _MICRO / _IMPOSSIBLE_W) if range_uj else math.inf
        self._last: SampledLine | None = None
        self._in_step = False
        self._peak_w = 0.0
        self._doubtful: _CounterStep | None = None
        self._since, self._joules = 0, 0.0

    def take(self, reading: SampledLine) -> list[Block]:
        last, self._last = self._last, reading
        # The first lines may be late, with no prompter one before them to show it.
        if last and abs((reading.stamp - last.stamp) - (reading.taken - last.taken)) <= 2 * UPTIME_TICK:
            self._in_step = True
        if not last or not self._in_step:
            return self._gap(reading.stamp)

        used = reading.values[0] - last.values[0]
        fell = used < 0
        joules = (used + fell * self._range_uj) * _MICRO
        seconds = max((reading.taken - last.taken) / clock.SECOND, self._interval_s)
        step = _CounterStep(reading.stamp, joules, joules / seconds)
        is_sound = 0 <= step.watts < _IMPOSSIBLE_W and seconds <= self._longest_s
        if is_sound and not fell:
            self._peak_w = max(self._peak_w, step.watts)

        blocks = []
        if doubtful := self._doubtful:
            self._doubtful = None
            blocks += self._add(doubtful) if self._is_wrap(doubtful) else self._gap(doubtful.stamp)
        if is_sound and fell and not self._is_wrap(step):
            # Either a reset, or a wrap just as a load began. The next step tells.
            self._doubtful = step
            return blocks
        return blocks + (self._add(step) if is_sound else self._gap(step.stamp))

    def _is_wrap(self, step: _CounterStep) -> bool:
        return step.watts <= _MOST_RISE * self._peak_w

    def _add(self, step: _CounterStep) -> list[Block]:
        self._joules += step.joules
        seconds = (step.stamp - self._since) / clock.SECOND
        if seconds < self._interval_s / 2:
            return []
        block = Block.of("power", step.stamp, self._joules / seconds)
        self._since, self._joules = step.stamp, 0.0
        return [block]

    def _gap(self, until: int) -> list[Block]:
        self._since, self._joules = until, 0.0
        return []
