"""Holds a stretch of time as pieces of several kinds, and gives each kind's share of any window."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labd.model.samples import Floats

Labels = NDArray[np.intp]

_MOST_JITTER = 0.15  # of the variance of a kind's durations
_FINEST_S = 1e-6
_NEGLIGIBLE = 0.1  # of a piece's duration


@dataclass(frozen=True)
class Pieces:
    """`Pieces` tile a stretch of a trace: piece `i` lasts from `edges[i]` to `edges[i + 1]`, and is of `kinds[i]`."""

    edges: Floats
    kinds: Labels
    maybe_idle: Sequence[int] = ()
    """Kinds that are taken to be idle, unless the samples can show what they draw."""
    jitter_s: float = 0.0
    """The standard deviation that is expected of an edge's time. Infinite if only their order is known."""

    @property
    def durations(self) -> Floats:
        """None is zero, so that a kind always has a share of the time."""
        return np.maximum(np.diff(self.edges), 1e-9)

    def seconds_by_kind(self) -> Floats:
        return np.asarray(np.bincount(self.kinds, self.durations), np.float64)


class Shares:
    """Gives the part of each window that each kind takes, where each piece weighs so many seconds."""

    def __init__(self, pieces: Pieces, weights: Floats, kinds: int) -> None:
        self._pieces, self._weights, self._curves = pieces, weights, []
        for own in (np.flatnonzero(pieces.kinds == kind) for kind in range(kinds)):
            ends = np.column_stack((pieces.edges[own], pieces.edges[own + 1])).ravel()
            self._curves.append((ends, np.append(0.0, np.repeat(np.cumsum(weights[own]), 2)[:-1])))

    def of(self, opens: Floats, closes: Floats) -> Floats:
        """Gives a row for each window, and a column for each kind."""
        columns = [np.interp(closes, *curve) - np.interp(opens, *curve) for curve in self._curves]
        return np.asarray(np.array(columns).T / (closes - opens)[:, None])

    def shapes(self, opens: Floats, closes: Floats, waves: int) -> Floats:
        """Gives `waves` more columns for each kind. They let power vary within a piece, and leave its mean alone."""
        edges, kinds, count = self._pieces.edges, self._pieces.kinds, len(self._curves)
        found = np.zeros((len(opens), count + 1, waves))
        for times, sign in ((closes, 1), (opens, -1)):
            at = np.clip(edges.searchsorted(times, "right") - 1, 0, len(kinds) - 1)
            done = np.clip((times - edges[at]) / np.maximum(edges[at + 1] - edges[at], 1e-9), 0, 1)
            own = np.sin(np.pi * np.outer(done, np.arange(1, waves + 1))) * self._weights[at, None]
            found[np.arange(len(at)), kinds[at]] += sign * own
        return np.asarray(found[:, :count].reshape(len(opens), -1) / (closes - opens)[:, None])


@dataclass(frozen=True)
class BelievedTimes:
    """Says how long each piece is believed to have lasted."""

    durations: Floats
    usual: Floats
    """For each piece, the mean of its kind."""
    jitter_s: float
    """The edges' standard deviation, as far as the durations surely show it."""
    least_variance: float
    """Of the durations of a kind whose own are believed."""


def believed_times(pieces: Pieces) -> BelievedTimes:
    """Gives a kind's pieces their mean duration, unless they differ by far more than late markers explain.

    A late marker moves time from one kind to another with no change in the load, which would make the kinds look alike.
    It shows as a piece that is long where its neighbours are short.
    """
    kinds, durations = pieces.kinds, pieces.durations
    counts = np.bincount(kinds)

    def mean(values: Floats) -> Floats:
        return np.asarray(np.bincount(kinds, values) / counts)

    usual = mean(durations)[kinds]
    excess = durations - usual
    near, near_usual = np.pad(excess, 2), np.pad(usual, 1)
    # A stop and the next start are often printed together, and so are late together.
    before = near[1:-3] + near[:-4] * (near_usual[:-2] < _NEGLIGIBLE * usual)
    after = near[3:-1] + near[4:] * (near_usual[2:] < _NEGLIGIBLE * usual)
    products = -excess * (before + after)
    variance, seen = mean(excess**2), mean(products)
    error = np.sqrt(mean((products - seen[kinds]) ** 2) / counts)
    jitter = np.clip(2 * pieces.jitter_s**2, seen - 2 * error, seen + 2 * error)
    is_believed = np.maximum(jitter, _FINEST_S**2) < _MOST_JITTER * variance
    surely = np.maximum(seen - 2 * error, 0.0)
    return BelievedTimes(
        np.where(is_believed[kinds], durations, usual),
        usual,
        math.sqrt(float(surely[counts >= counts.max() / 4].max()) / 2),
        float(variance[is_believed & (counts >= counts.max() / 4)].min(initial=np.inf)),
    )
