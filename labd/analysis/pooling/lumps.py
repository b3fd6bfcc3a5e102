"""Decides which kinds the samples can tell apart. That rests on the pieces' order alone, never on the power."""

from collections.abc import Iterable

import numpy as np

from labd.analysis.pooling.pieces import Labels, Pieces
from labd.model.samples import Floats

IDLE = -1
"""The lump of the kinds that are taken to be idle."""

_MOST_LUMPS, _SAMPLES_FOR_EACH = 24, 4
_BLOCKS = (1, 4, 16)  # samples
# In a fixed rotation, a kind's time in a block varies by up to 0.58 of one piece, from where the block's ends cut.
_BEYOND_THE_CUTS = 0.7
_FOLLOWS, _STEADYING = 0.25, 0.005  # the first in pieces of one kind for each of another


def by_size(pieces: Pieces, samples: int) -> Labels:
    """Gives each kind its lump. The kinds that took least time share one, if there are too many for the samples."""
    seconds, most = pieces.seconds_by_kind(), min(max(samples // _SAMPLES_FOR_EACH, 1), _MOST_LUMPS)
    order = np.argsort(-seconds, kind="stable")[: np.count_nonzero(seconds)]
    if len(order) > most:
        order = order[~np.isin(order, pieces.maybe_idle) | (np.arange(len(order)) < most - 1)]
    lumps = np.full(len(seconds), IDLE)
    lumps[order] = np.minimum(np.arange(len(order)), most - 1)
    return lumps


def by_group(shares: Floats, groups: list[list[int]]) -> Floats:
    """Adds up the columns of each group's kinds."""
    return np.column_stack([shares[:, group].sum(axis=1) for group in groups])


def told_apart(shares: Floats, pieces: Pieces, durations: Floats, window_s: float) -> tuple[list[list[int]], bool]:
    """Joins kinds, which are the columns of `shares`, until each group varies by itself. Leaves out the idle ones.

    Where a sample's ends cut a piece says nothing, since nobody knows where within a piece its energy lies.
    Also says whether the groups only take turns, so that a long stretch always holds the same mix.
    """
    counts = np.bincount(pieces.kinds)
    sizes = np.sqrt(np.bincount(pieces.kinds, durations**2) / counts) / window_s
    # A short gap of fixed length comes with each call, and so cannot be told from a fixed energy of the call's own.
    fixed = {kind for kind in pieces.maybe_idle if sizes[kind] < 1 and not np.ptp(durations[pieces.kinds == kind])}
    groups = [[kind] for kind in range(shares.shape[1]) if kind not in fixed]

    def may_be_idle(at: int) -> bool:
        return groups[at][0] in pieces.maybe_idle

    while len(groups) > 1:
        rounds = np.array([counts[group].max() for group in groups])
        of_a_round = np.minimum(np.array([sizes[group] @ counts[group] for group in groups]) / rounds, 1.0)
        columns = by_group(shares, groups) / of_a_round
        by_block = _beyond_the_cuts(columns, rounds)
        clearness = by_block.max(axis=0)
        if not (unclear := np.flatnonzero(clearness < _BEYOND_THE_CUTS).tolist()):
            return groups, bool((by_block[-1] < _BEYOND_THE_CUTS).any())
        worst = min(unclear, key=lambda at: (not may_be_idle(at), clearness[at]))
        tied = [worst, *_predictors(columns, worst)]
        if (idle := next(filter(may_be_idle, tied), None)) is not None:
            del groups[idle]
        else:
            joined = [kind for at in tied for kind in groups[at]]
            groups = [*(group for at, group in enumerate(groups) if at not in tied), joined]
    return groups, False


def with_own_counts(times: Floats, calls: Floats, counts: Labels, order: Iterable[int]) -> list[int]:
    """Picks the groups whose count of calls varies apart from all times, and from the counts picked before.

    Both tables have a column for each group, in pieces.
    """
    picked: list[int] = []
    for at in order:
        tried = [*picked, at]
        clearness = _beyond_the_cuts(np.hstack((times, calls[:, tried])), np.append(counts, counts[tried]))
        picked = tried if clearness[-1, -1] >= _BEYOND_THE_CUTS else picked
    return picked


def _predictors(columns: Floats, at: int) -> list[int]:
    """Gives all the columns that this one follows, since any of them may hold its energy. The likeliest comes first."""
    others = np.delete(np.arange(columns.shape[1]), at)
    squares, products = columns[:, others].T @ columns[:, others], columns[:, at] @ columns[:, others]
    factors = np.linalg.solve(squares + _STEADYING * np.diag(np.diag(squares) + 1), products)
    likeliest = (products / np.sqrt(np.diag(squares) + 1e-12)).argmax()
    return list(dict.fromkeys(others[[likeliest, *np.flatnonzero(np.abs(factors) > _FOLLOWS)]].tolist()))


def _beyond_the_cuts(columns: Floats, counts: Labels) -> Floats:
    """Gives how far each column strays from what the others predict, in pieces. Each size of block has a row."""
    rows = [np.zeros(len(counts))]
    for size in _BLOCKS:
        if (count := len(columns) // size) >= len(counts) + 2:
            blocks = columns[: count * size].reshape(count, size, -1).sum(axis=1)
            strays = 1 / np.diag(np.linalg.inv(blocks.T @ blocks + 1e-4 * np.eye(len(counts))))
            rows.append(np.sqrt(strays / np.minimum(counts, count)))
    return np.array(rows)
