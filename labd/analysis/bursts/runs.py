"""Finds the runs of samples that lie above a current, and sorts them into kinds of burst."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labd.analysis.bursts.walk import Piece, Walk
from labd.analysis.trace import ROUNDING_S
from labd.model.errors import TrialError
from labd.model.samples import Floats
from labd.spec.sleeping import Burst

MOST_BURSTS = 500_000
_MOST_REACH = 0.05  # of the window, which may be a close-up of one burst


class Runs:
    """Holds stretches of a window as rows of one array: their two times, the charge up to each, and their peak."""

    def __init__(self, rows: Floats | None = None) -> None:
        self.rows = np.empty((5, 0)) if rows is None else rows
        self.start: Floats = self.rows[0]
        self.stop: Floats = self.rows[1]
        self.peak: Floats = self.rows[4]

    @classmethod
    def above(cls, piece: Piece, current: float) -> "Runs":
        changes = np.flatnonzero(np.diff(piece.values > current, prepend=False, append=False))
        if not len(changes):
            return cls()
        first, end, peaks = changes[::2], changes[1::2], np.maximum.reduceat(piece.values, changes[::2])
        return cls(np.array([piece.edges[first], piece.edges[end], piece.totals[first], piece.totals[end], peaks]))

    @classmethod
    def of_holes(cls, walk: Walk) -> "Runs":
        return cls.together(cls(np.vstack((each.edges, each.totals, each.values))) for each in walk.holes).joined()

    @classmethod
    def together(cls, several: Iterable["Runs"]) -> "Runs":
        rows = np.hstack([cls().rows, *(each.rows for each in several)])
        return cls(rows[:, np.argsort(rows[0], kind="stable")])

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, which: slice | NDArray[Any]) -> "Runs":
        return Runs(self.rows[:, which])

    @property
    def duration(self) -> Floats:
        return self.stop - self.start

    @property
    def charge(self) -> Floats:
        return np.diff(self.rows[2:4], axis=0).ravel()

    def joined(self, gap_s: float = 0.0) -> "Runs":
        """Makes one run of those that touch, overlap or lie under `gap_s` apart."""
        if len(self) < 2:
            return self
        reached = np.maximum.accumulate(self.stop)
        firsts = np.flatnonzero(np.append(True, self.start[1:] - reached[:-1] > max(gap_s - ROUNDING_S, 0)))
        latest = np.maximum.accumulate(np.where(self.stop == reached, np.arange(len(self)), 0))
        lasts, rows = latest[np.append(firsts[1:], len(self)) - 1], self.rows
        peaks = np.maximum.reduceat(self.peak, firsts)
        return Runs(np.array([rows[0, firsts], rows[1, lasts], rows[2, firsts], rows[3, lasts], peaks]))

    def covers(self, starts: Floats, stops: Floats) -> NDArray[np.bool]:
        """Says which of those stretches one of these runs overlaps. The runs must not overlap each other."""
        return np.append(-np.inf, self.stop)[self.start.searchsorted(stops)] > starts

    def reaching(self, kind: Burst) -> NDArray[np.bool]:
        return (self.peak >= (kind.peak or -np.inf)) & (self.duration >= kind.longer_than - ROUNDING_S)


@dataclass(frozen=True)
class FoundBursts:
    """Holds a window's whole bursts by their kind's name, and the stretches that are neither a burst nor sleep."""

    by_name: dict[str, Runs]
    neither: Runs


def find_runs(walk: Walk, kinds: Sequence[Burst]) -> list[Runs]:
    """Gives the runs that may be of each kind, with the first and last of any size. Raises TrialError."""
    ended: list[list[Runs]] = [[] for _ in kinds]
    open_, count = [Runs() for _ in kinds], 0
    for piece in walk:
        for at, kind in enumerate(kinds):
            if not len(found := Runs.above(piece, kind.above or 0.0)):
                continue
            found = Runs(np.hstack((open_[at].rows, found.rows))).joined(kind.gap)
            is_kept = found[:-1].reaching(kind)
            is_kept[:1] |= not ended[at]
            ended[at] += [found[:-1][is_kept]] if is_kept.any() else []
            open_[at], count = found[-1:], count + int(is_kept.sum())
        if count > MOST_BURSTS:
            mend = "Raise `above` or `peak` out of the noise, lengthen `gap`, or measure a shorter time"
            raise TrialError(f"bursts: there are over {MOST_BURSTS:,}, which is the limit. {mend}.")
    return [Runs.together([*own, last]) for own, last in zip(ended, open_, strict=True)]


def sort_into_kinds(walk: Walk, kinds: Sequence[Burst], candidates: Sequence[Runs]) -> FoundBursts:
    """The kind that asks for most takes a run first. The rest of a lesser kind's run around it is not sleep either."""
    by_name, neither, taken = {kind.name: Runs() for kind in kinds}, [], Runs()
    holes = Runs.of_holes(walk)
    by_demand = sorted(zip(kinds, candidates, strict=True), key=lambda pair: _demand(pair[0]), reverse=True)
    for kind, runs in by_demand:
        # Within a gap of a hole or of the window's end, more of the same burst may lie beyond it.
        reach = max(min(kind.gap, _MOST_REACH * (walk.last_s - walk.first_s)) - ROUNDING_S, ROUNDING_S)
        is_cut = np.minimum(runs.start - walk.first_s, walk.last_s - runs.stop) < reach
        is_cut |= holes.covers(runs.start - reach, runs.stop + reach)
        is_whole = runs.reaching(kind) & ~is_cut & ~taken.covers(runs.start, runs.stop)
        by_name[kind.name] = runs[is_whole]
        neither.append(runs[(runs.reaching(kind) | is_cut) & ~is_whole])
        taken = Runs.together([taken, runs[is_whole]])
    return FoundBursts(by_name, Runs.together(neither))


def _demand(kind: Burst) -> tuple[float, float]:
    return kind.peak or kind.above or 0.0, kind.longer_than
