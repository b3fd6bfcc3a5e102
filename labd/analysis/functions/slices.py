"""Tiles a stretch of time with slices that each belong to one stack."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labd.model.samples import Floats

_MOST_SLICES = 1_000_000
_FINEST_S = 5e-5


@dataclass(frozen=True)
class Slices:
    """Holds slices that follow each other with no gap. Threads that ran at once take equal turns at that moment."""

    edges: Floats
    stacks: NDArray[np.intp]
    """Each one's stack, or -1 where none was seen."""
    threads: NDArray[np.intp]
    """How many threads ran at its moment."""

    def seconds_within(self, starts: Floats, stops: Floats) -> Floats:
        """Gives the time of each slice that lies in these spans, added up over them."""

        def time_since(times: Floats) -> Floats:
            passed = np.searchsorted(times := np.sort(times), self.edges)
            return np.asarray(passed * self.edges - np.append(0, times.cumsum())[passed])

        return np.asarray(np.diff(time_since(starts) - time_since(stops)).clip(0))


def slice_up(times: Floats, stacks: NDArray[np.int64], start: float, stop: float, longest_turns_s: float) -> Slices:
    """`times` has a row for each stretch of a thread. A moment that threads share lasts `longest_turns_s` at most."""
    times = times.clip(start, stop) - start
    # Rounding to a grid bounds the number of moments, and favours no function.
    steps = max(int((stop - start) / max(_FINEST_S, float(np.diff(times).sum()) / _MOST_SLICES)), 1)
    step_s = (stop - start) / steps
    opens, closes = np.rint(times / step_s).astype(np.int64).T
    regular = np.arange(0, steps, max(int(longest_turns_s / step_s), 1))
    running = np.searchsorted(np.sort(opens), regular, "right") - np.searchsorted(np.sort(closes), regular, "right")
    bounds = np.unique(np.concatenate(([0, steps], opens, closes, regular[running > 1])))
    first = np.searchsorted(bounds, opens)
    lengths = np.searchsorted(bounds, closes) - first
    moments = np.repeat(first - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())
    threads = np.bincount(moments, minlength=len(bounds) - 1)
    empty = np.flatnonzero(threads == 0)
    moments, owners = np.append(moments, empty), np.append(np.repeat(stacks, lengths), np.full(len(empty), -1))
    order = np.argsort(moments, kind="stable")
    moments = moments[order]
    widths = np.diff(bounds)[moments] / np.maximum(threads[moments], 1)
    edges = start + step_s * np.append(0, widths.cumsum())
    edges[-1] = stop
    return Slices(edges, owners[order].astype(np.intp), threads[moments])
