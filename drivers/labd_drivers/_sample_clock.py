"""Times the samples of a meter that numbers them, and keeps that time in step with the host's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labd.model.clock import SECOND

_PROMPT = SECOND // 250
_STEADY = SECOND
_STEER_EVERY, _STEER_OVER = 2 * SECOND, 4 * SECOND
_MOST_DRIFT = 500e-6


@dataclass(frozen=True)
class Batch:
    """A `Batch` holds the numbered samples that arrived together."""

    sent: int
    """The last sample was taken by this time."""
    numbers: NDArray[np.int64]
    words: NDArray[Any]
    """The samples, in any form. They are only passed on."""


class SampleClock:
    """Gives numbered samples their times, and holds late batches back.

    A backlog catches up. After a loss that the numbers missed, all batches stay equally late.
    """

    def __init__(self, step: int) -> None:
        self._nominal = self._step = step
        self._number = self._time = 0
        self._held: list[Batch] = []
        self._steered = 0
        self._least_delay = _PROMPT

    def take(self, batch: Batch) -> list[tuple[NDArray[np.int64], NDArray[Any]]]:
        """The times and words of the batches whose time is now known."""
        self._held.append(batch)
        if self._delay(batch) > _PROMPT:
            self._skip_lost_time()
        # The newest prompt one stays, since a loss within it shows only in the next.
        prompt = max((at for at, held in enumerate(self._held) if self._delay(held) <= _PROMPT), default=0)
        released, self._held = self._held[:prompt], self._held[prompt:]
        timed = [(self._time + (each.numbers - self._number) * self._step, each.words) for each in released]
        if released:
            self._steer(released)
        return timed

    def _delay(self, batch: Batch) -> int:
        return batch.sent - self._time - (int(batch.numbers[-1]) - self._number) * self._step

    def _skip_lost_time(self) -> None:
        """Drops the batches that may lie on either side of the loss."""
        late = [(at, delay) for at, held in enumerate(self._held) if (delay := self._delay(held)) > _PROMPT]
        lost = min(delay for _, delay in late)
        first = next(at for at, delay in late if delay - lost <= _PROMPT)
        if self._held[-1].sent - self._held[first].sent >= _STEADY:
            self._time += lost
            del self._held[: first + 1]

    def _steer(self, released: Sequence[Batch]) -> None:
        self._least_delay = min(self._least_delay, *map(self._delay, released))
        number = int(released[-1].numbers[-1])
        self._number, self._time = number, self._time + (number - self._number) * self._step
        self._steered = self._steered or self._time
        if self._time - self._steered >= _STEER_EVERY:
            drift = min(max(self._least_delay / _STEER_OVER, -_MOST_DRIFT), _MOST_DRIFT)
            self._step = round(self._nominal * (1 + drift))
            self._steered, self._least_delay = self._time, _PROMPT
