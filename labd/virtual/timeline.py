import math
import threading
from bisect import bisect_right
from typing import NamedTuple

from labd.model import clock


class _PowerStep(NamedTuple):
    start: int
    watts: float
    joules: float
    """Used before `start`."""
    heat: float
    """The smoothed power at `start`."""


class PowerTimeline:
    """Holds power as a series of steps, so that the energy between any two times of `clock.now()` is exact.

    It keeps at least the last `keep` steps, and the past never changes.
    """

    def __init__(self, watts: float, time_constant_s: float = 100.0, keep: int = 20_000) -> None:
        self._steps = [_PowerStep(clock.now(), watts, 0.0, watts)]
        self._time_constant_s = time_constant_s
        self._keep = keep
        self._lock = threading.Lock()

    def step(self, watts: float) -> int:
        """Draws `watts` from now on, and says when that was."""
        with self._lock:
            now = clock.now()
            if watts != self._steps[-1].watts:
                self._steps.append(self._state(now)._replace(watts=watts))
            if len(self._steps) > 2 * self._keep:
                del self._steps[: -self._keep]
            return now

    def power(self, at: int) -> float:
        with self._lock:
            return self._state(at).watts

    def energy(self, start: int, end: int) -> float:
        with self._lock:
            return self._state(end).joules - self._state(start).joules

    def heat(self, at: int) -> float:
        """Power through a first-order lag: what a temperature follows."""
        with self._lock:
            return self._state(at).heat

    def _state(self, at: int) -> _PowerStep:
        index = bisect_right(self._steps, at, key=lambda step: step.start) - 1
        if index < 0 and self._steps[0].joules:
            raise LookupError("the timeline no longer holds that time")
        step = self._steps[max(index, 0)]
        seconds = (at - step.start) / clock.SECOND
        heat = step.watts + (step.heat - step.watts) * math.exp(-max(seconds, 0) / self._time_constant_s)
        return _PowerStep(at, step.watts, step.joules + step.watts * seconds, heat)
