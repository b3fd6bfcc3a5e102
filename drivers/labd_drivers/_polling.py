"""Asking an instrument again and again: for readings, and to switch."""

import time
from collections.abc import Callable, Mapping

from labd.model import clock
from labd.model.errors import BenchError
from labd.model.samples import Block, Quantity
from labd_drivers._deadlines import READ_S, Deadline, PollGrid, patience

_GIVE_UP_AFTER = 2
_SWITCH_PAUSES_S = (0, 0.5, 1)


class Poller:
    """Polls an instrument. A failed poll is a gap, until the instrument has been away too long to be merely late."""

    def __init__(self, interval_s: float, *, self_paced: bool = False) -> None:
        """An instrument that is `self_paced` holds its reply back until it has a new reading."""
        self.failures = 0
        """In a row."""
        self._pace = PollGrid(interval_s)
        self._self_paced = self_paced
        # Its failures in a row show already that this process was not merely stopped.
        self._patience = Deadline(patience(interval_s).seconds)

    def read(self, poll: Callable[[], list[Block]]) -> list[Block]:
        if (self.failures or not self._self_paced) and not self._pace.wait():
            return []
        try:
            blocks = poll()
        except BenchError:
            self.failures += 1
            if self.failures >= _GIVE_UP_AFTER and self._patience.passed:
                raise
            return []
        self.failures = 0
        self._patience.renew()
        return blocks


def no_samples() -> list[Block]:
    """What a mere switch reads."""
    time.sleep(READ_S)
    return []


def stamped_midway(sent: int, values: Mapping[Quantity, float]) -> list[Block]:
    """For a reply that has just come."""
    width = clock.now() - sent
    return [Block.of(name, sent + width // 2, value, width / clock.SECOND) for name, value in values.items()]


def retry_switching(switch: Callable[[], None]) -> None:
    """Repeats `switch`, which must be safe to repeat, while it raises BenchError; but not for ever."""
    for pause in _SWITCH_PAUSES_S:
        time.sleep(pause)
        try:
            return switch()
        except BenchError as error:
            cause = error
    raise cause
