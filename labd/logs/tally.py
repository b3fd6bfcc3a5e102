import numpy as np
from numpy.typing import ArrayLike

from labd.logs.log import Finding
from labd.model.flags import Doubt, Flag

_MOST_STRETCHES = 10_000


class Tally:
    """Keeps count of one kind of trouble in a log, in bounded memory."""

    def __init__(self, flag: Flag) -> None:
        self._flag = flag
        self.count = 0
        self.first = ""
        self._stretches: list[tuple[float, float]] = []

    def add(self, lows: ArrayLike, highs: ArrayLike, first: str) -> None:
        """The stretches of time that the cases touch, and words on the first of them."""
        begins, ends = np.broadcast_arrays(np.atleast_1d(lows), highs)
        self.count += len(begins)
        self.first = self.first or first
        room = _MOST_STRETCHES - len(self._stretches)
        self._stretches += zip(begins[:room].tolist(), ends[:room].tolist(), strict=True)
        if len(begins) > room:
            # From here on they count as one, so a window may be flagged for nothing, but is never passed.
            self._stretches[-1] = self._stretches[-1][0], float(ends.max())

    def findings(self, advice: str) -> list[Finding]:
        return [Finding(Doubt(self._flag, advice), tuple(self._stretches))] if self.count else []
