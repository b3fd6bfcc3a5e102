"""Relates a program's clock to the bench's. A letter is read after it was sent, and before its reply is seen."""

from bisect import bisect_left
from typing import NamedTuple

from labd.model import clock

_MOST_DRIFT = 200e-6  # two quartz clocks, each within 100 ppm
_NEIGHBOURS = 120


class Offset(NamedTuple):
    """Says what to add to the program's time to get the bench's, and how far that may be off."""

    nanoseconds: int
    doubt_s: float


class _Exchange(NamedTuple):
    sent: int
    least: int
    most: int


class ProgramClock:
    """Bounds the offset between the two clocks from the exchanges of letters around a time."""

    def __init__(self, is_this_host: bool) -> None:
        self._is_shared = is_this_host
        self._exchanges: list[_Exchange] = []

    @property
    def is_known(self) -> bool:
        return bool(self._exchanges)

    def note(self, sent: int, read: int, reply_seen: int) -> None:
        """`read` is by the bench's clock."""
        least, most = read - reply_seen, read - sent
        # A container may have its host's name, and another clock.
        self._is_shared &= least <= clock.WALL_OFFSET <= most
        self._exchanges.append(_Exchange(sent, least, most))

    def offset(self, start: int, stop: int) -> Offset:
        """One offset for that stretch of the program's time, so that its length is kept."""
        if self._is_shared:
            return Offset(clock.WALL_OFFSET, 0.0)
        bounds = [*self._bounds(start), *self._bounds(stop)]
        return Offset((min(bounds) + max(bounds)) // 2, (max(bounds) - min(bounds)) / 2 / clock.SECOND)

    def _bounds(self, time: int) -> tuple[int, int]:
        """They cross if a clock has jumped, and then lie as far apart as the jump."""
        at = bisect_left(self._exchanges, (time,))
        near = self._exchanges[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS]
        slack = [round(_MOST_DRIFT * (abs(each.sent - time) + each.most - each.least)) for each in near]
        least = max(each.least - own for each, own in zip(near, slack, strict=True))
        return least, min(each.most + own for each, own in zip(near, slack, strict=True))
