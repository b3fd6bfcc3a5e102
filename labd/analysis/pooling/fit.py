"""Fits the meter's timing and each kind's power to a trace."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from labd.analysis.pooling.lumps import IDLE, told_apart
from labd.analysis.pooling.pieces import Labels, Pieces, Shares, believed_times
from labd.analysis.pooling.regression import Powers, fit_powers
from labd.analysis.pooling.windows import Timing, Windows, fit_timing
from labd.model.samples import Floats

_MOST_RIVALS = 12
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

    def __init__(self, windows: Windows, pieces: Pieces, lumps: Labels, *, may_be_instant: bool) -> None:
        self._windows, self._lumps, self._may_be_instant = windows, lumps, may_be_instant
        self._ends, self._count = (float(pieces.edges[0]), float(pieces.edges[-1])), int(lumps.max()) + 1
        is_work = np.isin(np.arange(self._count), np.delete(lumps, list(pieces.maybe_idle)))
        kinds = np.where(lumps == IDLE, self._count, lumps)[pieces.kinds]
        self._pieces = pieces = replace(pieces, kinds=kinds, maybe_idle=np.flatnonzero(~is_work).tolist())
        self._times = believed_times(pieces)
        self._measured = Shares(pieces, pieces.durations, self._count)
        self._believed = Shares(pieces, self._times.durations, self._count)
        self._waves = min(len(windows.between(*self._ends).watts) // (_SAMPLES_FOR_A_WAVE * self._count), _MOST_WAVES)

    def fit(self, clock_doubt_s: float, load_w: float) -> Fit:
        timing, *rivals = fit_timing(self._windows, self._believed, self._waves, self._ends, clock_doubt_s)
        interval = self._windows.interval_s
        bounds = np.arange(*self._ends, window_s := timing.width * interval)
        shares = self._believed.of(bounds[:-1], bounds[1:])
        groups, take_turns = told_apart(shares, self._pieces, self._times.durations, window_s)
        # A gap whose power is known no better than by guessing only blurs the other kinds.
        doubts_w = map(self._powers(groups, timing, self._measured).doubt_j, np.eye(len(groups)))
        pairs = zip(groups, doubts_w, strict=True)
        groups = [group for group, doubt_w in pairs if group[0] not in self._pieces.maybe_idle or doubt_w < load_w]
        joined = np.full(self._count + 1, IDLE)
        for at, group in enumerate(groups):
            joined[group] = at
        rivals = rivals[:: len(rivals) // _MOST_RIVALS + 1]
        rivals += [replace(timing, lag_s=timing.lag_s + by * _LAG_IN_TURNS * interval) for by in (-1, 1) if take_turns]
        others = [self._powers(groups, each, self._measured).watts for each in rivals]
        if self._times.jitter_s:
            # Markers keep their order, so lateness also lengthens the shortest kinds. Counts alone do not show that.
            others.append(self._powers(groups, timing, self._believed).watts)
        return Fit(
            joined[self._lumps],
            self._powers(groups, timing, self._measured),
            others,
            self._most_flattened(window_s),
            timing.lag_s,
        )

    def _most_flattened(self, window_s: float) -> float:
        durations = self._pieces.durations
        piece_s = min(float(durations @ durations / durations.sum()), window_s)
        variance = (2 * max(self._times.jitter_s, self._pieces.jitter_s)) ** 2
        by_jitter = variance * (_FLATTENED_BY_JITTER / (piece_s * window_s) + 2 / self._times.least_variance)
        return min(by_jitter + _FLATTENED_BY_READINGS * self._may_be_instant, 1.0)

    def _powers(self, groups: list[list[int]], timing: Timing, times: Shares) -> Powers:
        seen = self._windows.seen_by(timing).between(*self._ends)

        def columns(shares: Shares, opens: Floats, closes: Floats) -> Floats:
            own = shares.of(opens, closes)
            return np.column_stack([own[:, group].sum(axis=1) for group in groups])

        def fitted(opens: Floats, closes: Floats) -> Powers:
            shapes = self._believed.shapes(opens, closes, self._waves)
            return fit_powers(seen.watts, columns(times, opens, closes), believed, shapes, timing.width)

        believed = columns(self._believed, seen.opens, seen.closes)
        middles, half = (seen.opens + seen.closes) / 2, _INSTANT * seen.interval_s
        stretches = [(seen.opens, seen.closes), *[(middles - half, middles + half)] * self._may_be_instant]
        return min((fitted(*each) for each in stretches), key=lambda each: each.misfit)
