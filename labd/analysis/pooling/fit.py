"""Fits the meter's timing and each kind's power to a trace."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from labd.analysis.pooling.lumps import IDLE, by_group, told_apart, with_own_counts
from labd.analysis.pooling.pieces import Labels, Pieces, Shares, believed_times
from labd.analysis.pooling.regression import Powers, fit_powers
from labd.analysis.pooling.windows import Timing, Windows, fit_timing
from labd.model.samples import Floats

_MOST_RIVALS, _FEWEST_CALLS = 12, 30
_MOST_WAVES, _SAMPLES_FOR_A_WAVE = 6, 8
_INSTANT = 0.01  # of an interval
_LAG_IN_TURNS = 0.3  # of an interval: where kinds only take turns, their shapes can pass for so much lag
_FLATTENED_BY_READINGS = 0.3
_FLATTENED_BY_JITTER = 9  # times its variance, over a piece's time and a window's, as in a random mix of two kinds


@dataclass(frozen=True)
class Fit:
    """Holds the power of each lump of kinds."""

    lumps: Labels
    """For each kind."""
    powers: Powers | None = None
    rivals: Sequence[Floats] = ()
    """The powers by other timings that fit about as well."""
    most_flattened: float = 0.0
    """What part of a difference in power the edges' jitter could hide."""
    lag_s: float = 0.0
    """How much later than stated the samples plainly are."""


class Fitter:
    """Takes each of the first `lumps` for a kind, and joins those that cannot be told apart."""

    def __init__(self, windows: Windows, pieces: Pieces, lumps: Labels, instant: Timing | None) -> None:
        """If the samples may be instant readings, `instant` is their stated timing."""
        self._windows, self._lumps, self._instant = windows, lumps, instant
        self._ends, self._count = (float(pieces.edges[0]), float(pieces.edges[-1])), int(lumps.max()) + 1
        is_work = np.isin(np.arange(self._count), np.delete(lumps, list(pieces.maybe_idle)))
        kinds = np.where(lumps == IDLE, self._count, lumps)[pieces.kinds]
        self._pieces = pieces = replace(pieces, kinds=kinds, maybe_idle=np.flatnonzero(~is_work).tolist())
        self._times = believed_times(pieces)
        self._measured = Shares(pieces, pieces.durations, self._count)
        self._believed = Shares(pieces, self._times.durations, self._count)
        self._counted = Shares(pieces, self._times.usual, self._count)
        self._waves = min(len(windows.between(*self._ends).watts) // (_SAMPLES_FOR_A_WAVE * self._count), _MOST_WAVES)

    def fit(self, clock_doubt_s: float, load_w: float) -> Fit:
        timing, *rivals = fit_timing(self._windows, self._all_columns, self._ends, clock_doubt_s)
        interval = self._windows.interval_s
        bounds = np.arange(*self._ends, window_s := timing.width * interval)
        shares = self._believed.of(bounds[:-1], bounds[1:])
        groups, take_turns = told_apart(shares, self._pieces, self._times.durations, window_s)
        timing = self._as_instants(groups, timing)
        # A gap whose power is known no better than by guessing only blurs the other kinds.
        doubts_w = map(self._powers(groups, timing, self._measured).doubt_j, np.eye(len(groups)))
        pairs = zip(groups, doubts_w, strict=True)
        groups = [group for group, doubt_w in pairs if group[0] not in self._pieces.maybe_idle or doubt_w < load_w]
        counts, other_counts = self._counts_to_fit(bounds, shares, groups)
        joined = np.full(self._count + 1, IDLE)
        for at, group in enumerate(groups):
            joined[group] = at
        rivals = [] if timing.is_instant else rivals[:: len(rivals) // _MOST_RIVALS + 1]
        rivals += [replace(timing, lag_s=timing.lag_s + by * _LAG_IN_TURNS * interval) for by in (-1, 1) if take_turns]
        others = [self._powers(groups, each, self._measured, counts).watts for each in rivals]
        if self._times.jitter_s:
            # Markers keep their order, so lateness also lengthens the shortest kinds. Counts alone do not show that.
            others.append(self._powers(groups, timing, self._believed, counts).watts)
        powers = self._powers(groups, timing, self._measured, counts)
        # Where two kinds' calls always come together, a fixed energy may be either's.
        others.append(self._powers(groups, timing, self._measured, other_counts).watts)
        return Fit(
            joined[self._lumps],
            powers,
            others,
            self._most_flattened(window_s),
            timing.lag_s - (self._instant.lag_s if self._instant and timing.is_instant else 0.0),
        )

    def _all_columns(self, opens: Floats, closes: Floats) -> Floats:
        counted = [self._counted.of(opens, closes)] * math.isfinite(self._times.least_variance)
        return np.hstack(
            (self._believed.of(opens, closes), self._believed.shapes(opens, closes, self._waves), *counted)
        )

    def _counts_to_fit(self, bounds: Floats, shares: Floats, groups: list[list[int]]) -> tuple[list[int], list[int]]:
        """Picks them first to last, and last to first."""
        kinds, counts = [group[0] for group in groups], np.bincount(self._pieces.kinds)
        sizes = np.minimum(np.bincount(self._pieces.kinds, self._times.usual) / counts / np.ptp(bounds[:2]), 1.0)[kinds]
        times = by_group(shares, groups) / sizes
        calls = self._counted.of(bounds[:-1], bounds[1:])[:, kinds] / sizes
        may = [
            at for at, kind in enumerate(kinds) if counts[kind] >= _FEWEST_CALLS and kind not in self._pieces.maybe_idle
        ]
        first, second = (
            [kinds[at] for at in with_own_counts(times, calls, counts[kinds], each)] for each in (may, may[::-1])
        )
        return first, second

    def _most_flattened(self, window_s: float) -> float:
        durations = self._pieces.durations
        piece_s = min(float(durations @ durations / durations.sum()), window_s)
        variance = (2 * max(self._times.jitter_s, self._pieces.jitter_s)) ** 2
        by_jitter = variance * (_FLATTENED_BY_JITTER / (piece_s * window_s) + 2 / self._times.least_variance)
        return min(by_jitter + _FLATTENED_BY_READINGS * bool(self._instant), 1.0)

    def _as_instants(self, groups: list[list[int]], timing: Timing) -> Timing:
        """Gives the timing of instant readings if those fit better. They also pass for the end of a window."""
        if not self._instant:
            return timing
        near = [timing.lag_s + by * self._windows.interval_s / 2 for by in (-1, 0, 1)]
        tried = [timing, *(Timing(lag_s, is_instant=True) for lag_s in (self._instant.lag_s, *near))]
        return min(tried, key=lambda each: self._powers(groups, each, self._measured).misfit)

    def _powers(
        self, groups: list[list[int]], timing: Timing, times: Shares, with_counts: Sequence[int] = ()
    ) -> Powers:
        """A call of the kinds `with_counts` may cost a fixed energy, besides that for its time."""
        seen = self._windows.seen_by(timing).between(*self._ends)
        middles, half = (seen.opens + seen.closes) / 2, _INSTANT * seen.interval_s
        ends = (middles - half, middles + half) if timing.is_instant else (seen.opens, seen.closes)
        believed = self._believed.of(seen.opens, seen.closes)
        # These add up to nothing over the train, and so leave each kind's mean power alone.
        per_call = self._counted.of(seen.opens, seen.closes) - believed
        shapes = np.hstack((self._believed.shapes(*ends, self._waves), per_call[:, list(with_counts)]))
        return fit_powers(
            seen.watts, by_group(times.of(*ends), groups), by_group(believed, groups), shapes, timing.width
        )
