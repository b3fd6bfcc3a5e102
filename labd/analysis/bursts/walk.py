"""Walks through a window's samples once, in memory that does not grow with its length."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from labd.analysis.record import SampleSource
from labd.analysis.trace import JITTER_S
from labd.model.clock import SECOND, nanoseconds
from labd.model.samples import Channel, Floats

_MOST_KEPT = 500_000


class Piece(NamedTuple):
    """Holds consecutive samples, each with the time that it stands for."""

    edges: Floats
    """Seconds from the start of the window. There is one more than there are values."""
    values: Floats
    totals: Floats
    """The integral up to each edge."""


class Walk:
    """Gives a window's samples as pieces. Once it has ended, it knows the window's true ends, total and holes."""

    def __init__(self, samples: SampleSource, channel: Channel, start: int, end: int, *, gapless: bool = False) -> None:
        self._samples, self.channel, self.start, self._end, self._gapless = samples, channel, start, end, gapless
        self._longest_s = 1.5 * channel.interval_s + (0.0 if channel.own_clock else JITTER_S)
        self.first_s = self.last_s = self.total = 0.0
        self.holes: list[Piece] = []
        """Samples that stand for far too long a time. Their edges and totals have two rows: before and after."""
        self._kept: list[Floats] = [np.empty((2, 0))]
        self._stride, self.count = 1, 0

    def again(self, channel: Channel | None = None) -> "Walk":
        return Walk(self._samples, channel or self.channel, self.start, self._end, gapless=self._gapless)

    def __iter__(self) -> Iterator[Piece]:
        length_s = (self._end - self.start) / SECOND
        # A reading has half of a hole beside it.
        longest_s = self._longest_s if self.channel.kind == "mean" else (self._longest_s + self.channel.interval_s) / 2
        for edges, values in self._intervals():
            if edges[0] < 0 or edges[-1] > length_s:
                first, end = max(int(edges.searchsorted(0, "right")) - 1, 0), int(edges.searchsorted(length_s))
                edges, values = edges[first : end + 1].clip(0, length_s), values[first:end]
            if not len(values):
                continue
            totals = np.empty(len(edges))
            totals[0] = 0.0
            np.cumsum(values * (lengths := np.diff(edges)), out=totals[1:])
            totals += self.total
            if lengths.max() > longest_s and not self._gapless:
                sides = np.flatnonzero(lengths > longest_s) + np.array([[0], [1]])
                self.holes.append(Piece(edges[sides], values[sides[0]], totals[sides]))
            self.first_s = self.first_s if self.count else float(edges[0])
            self.last_s, self.total = float(edges[-1]), float(totals[-1])
            self._keep_some(edges, values)
            yield Piece(edges, values, totals)

    def totals_at(self, times: Floats) -> Floats:
        """Walks to the end, and gives the integral up to each of the times."""
        order = np.argsort(times, axis=None)
        wanted, found, done = times.ravel()[order], np.zeros(times.size), 0
        for piece in self:
            end = int(wanted.searchsorted(piece.edges[-1], "right"))
            found[order[done:end]], done = np.interp(wanted[done:end], piece.edges, piece.totals), end
        found[order[done:]] = self.total
        return found.reshape(times.shape)

    @property
    def thinned(self) -> Floats:
        """The times and values of evenly spread samples, which are all of them in a short window."""
        return np.hstack(self._kept)

    def _intervals(self) -> Iterator[tuple[Floats, Floats]]:
        """A mean stands for the time since the sample before, and a reading for half the time on either side."""
        channel, zero = self.channel, self.start + nanoseconds(self.channel.lag_s)
        reach = nanoseconds(2 * self._longest_s)
        time = value = edge = np.empty(0)
        for block in self._samples.blocks(channel, zero - reach, zero + self._end - self.start + reach):
            times = np.concatenate((time, (block.times - zero) / SECOND))
            values = np.concatenate((value, channel.gain * block.values + channel.offset))
            time, value = times[-1:], values[-1:]
            if len(times) < 2:
                continue
            if channel.kind == "mean":
                yield times, values[1:]
            else:
                edges = np.concatenate((edge if len(edge) else times[:1], (times[:-1] + times[1:]) / 2))
                edge = edges[-1:]
                yield edges, values[:-1]
        if len(edge):
            yield np.concatenate((edge, time)), value

    def _keep_some(self, edges: Floats, values: Floats) -> None:
        while (self.count + len(values)) // self._stride > _MOST_KEPT:
            self._kept, self._stride = [self.thinned[:, ::2]], 2 * self._stride
        some = slice(-self.count % self._stride, None, self._stride)
        self._kept.append(np.array([(edges[:-1][some] + edges[1:][some]) / 2, values[some]]))
        self.count += len(values)
