"""Turns an energy counter that moves in steps, and is polled faster, into means between its moves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from labd.model import clock
from labd.model.samples import Block

_MOST_BLUR = 0.75  # of a step; a longer wait between polls may hide a second move


class Move(NamedTuple):
    """A `Move` is a change of the counter, at some moment between two times."""

    earliest: int
    latest: int
    joules: float
    """The counter's new value."""

    @property
    def blur(self) -> int:
        return self.latest - self.earliest

    @property
    def middle(self) -> int:
        return self.earliest + self.blur // 2


def step_of(moves: Sequence[Move]) -> int:
    """Gives the usual time between consecutive moves. A few may have been seen late, or missed."""
    usual_blur = np.median([move.blur for move in moves])
    times = np.array([move.middle - moves[0].middle for move in moves], np.float64)
    rough = np.median(np.diff(times))
    sharp = times[[move.blur <= 2 * usual_blur for move in moves]]
    return round(float(np.ptp(sharp) / max(np.rint(np.diff(sharp) / rough).sum(), 1)))


class SteppingCounter:
    """Gives means whose products with the times between their stamps add up to the counter's rise."""

    def __init__(self, first_moves: Sequence[Move], asked_interval_s: float) -> None:
        self._step = step_of(first_moves)
        self._interval = self._step * max(round(clock.nanoseconds(asked_interval_s) / self._step), 1)
        self._most_blur = max(_MOST_BLUR * self._step, 2 * float(np.median([move.blur for move in first_moves])))
        self._moved_at = min(first_moves[-3:], key=lambda move: move.blur).middle
        self._start: tuple[int, float] | None = None

    @property
    def step_s(self) -> float:
        """Rounded, so that two runs on one card count as measured alike."""
        return float(f"{self._step / clock.SECOND:.2g}")

    @property
    def interval_s(self) -> float:
        return round(self.step_s * (self._interval // self._step), 9)

    def take(self, move: Move) -> list[Block]:
        """A move that cannot be timed ends no sample, and its energy is in the next."""
        if move.blur > self._most_blur:
            return []
        # The counter's own pace times a move more finely than the polls do, as long as the polls bear it out.
        due = self._moved_at + round((move.middle - self._moved_at) / self._step) * self._step
        self._moved_at = stamp = min(max(due, move.earliest), move.latest)
        start, joules = self._start = self._start or (stamp, move.joules)
        if stamp - start < self._interval - self._step // 2:
            return []
        self._start = stamp, move.joules
        watts = (move.joules - joules) * clock.SECOND / (stamp - start)
        return [Block.of("power", stamp, watts, move.blur / clock.SECOND)]
