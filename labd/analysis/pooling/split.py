"""Divides a stretch's energy among kinds of work that take turns within the meter's samples.

The total comes from the rule for a span. The regression only says how far each kind lies from an even share of it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from labd.analysis.idle.baseline import Idle
from labd.analysis.pooling.lumps import IDLE, by_size, told_apart
from labd.analysis.pooling.pieces import Labels, Pieces, Shares, believed_times
from labd.analysis.pooling.regression import Powers, fit_powers
from labd.analysis.pooling.windows import Timing, Windows, fit_timing, windows_of
from labd.analysis.trace import Trace
from labd.model.samples import Floats

_MOST_CUT = 0.02  # of a part's time
_POWER_WITHIN_LUMP = 2  # how far a kind may lie from its lump's power, in times that power
_MOST_RIVALS = 12
_BLURRED_BY_READINGS = 0.3
_MOST_WAVES, _SAMPLES_FOR_A_WAVE = 6, 8
_BLURRED_BY_JITTER = 9  # times its variance, over a piece's time and a window's: what a random mix of two kinds gives
_INSTANT = 0.01  # of an interval


@dataclass(frozen=True)
class Part:
    """Says what part of a total belongs to some of the pieces."""

    share: float
    """Of the total, if all kinds drew the same power."""
    offset_j: float
    doubt_j: float
    disputed_j: float
    """What may belong to the time between them, which was taken to be idle."""
    is_separable: bool
    """If not, it takes a part of kinds that cannot be told apart, and is given that by its time."""

    def of(self, net_j: float, uncertainty_j: float) -> tuple[float, float]:
        """Gives its energy and uncertainty, from those of all the pieces."""
        return self.share * net_j + self.offset_j, math.hypot(
            self.share * uncertainty_j, self.doubt_j
        ) + self.disputed_j


@dataclass(frozen=True)
class Split:
    """Holds the power of each lump of kinds, above the power of idle pieces."""

    lumps: Labels
    """For each kind."""
    seconds: Floats
    beside_idle_s: Floats
    """For each kind, its own time, and the time next to it that was taken to be idle."""
    rest_w: float
    """The net power of idle pieces."""
    load_w: float
    fits: Sequence[Powers] = ()
    """The one to go by, and its rivals."""
    blur: float = 0.0
    noise_w: float = 0.0
    lag_s: float = 0.0
    """How much later than stated the samples plainly are."""

    def part(self, seconds: Floats) -> Part:
        """`seconds` says how much of each kind's time belongs to it."""
        seconds = np.append(seconds, np.zeros(len(self.lumps) - len(seconds)))
        is_fitted = self.lumps != IDLE
        own, whole = (np.bincount(self.lumps[is_fitted], each[is_fitted]) for each in (seconds, self.seconds))
        share = float(own.sum() / whole.sum())
        uneven = own - share * whole
        offset_j, *rivals_j = [float(uneven @ each.watts) for each in self.fits] or [0.0]
        by_timing_j = max((abs(each - offset_j) for each in rivals_j), default=0.0)
        cut_s = np.minimum(own, whole - own) * (np.bincount(self.lumps[is_fitted]) > 1)
        cut_w = np.maximum(np.abs(self.fits[0].watts) if self.fits else 0.0, self.load_w)
        by_fit_j = self.fits[0].doubt_j(uneven) if self.fits else 0.0
        flattened_j = (
            min(self.blur * abs(offset_j), self.fits[0].most_flattened_j(uneven, self.noise_w)) if self.fits else 0.0
        )
        idle_s = self.beside_idle_s @ np.divide(seconds, self.seconds, np.zeros(len(seconds)), where=self.seconds > 0)
        return Part(
            share,
            offset_j + self.rest_w * float(seconds.sum() - share * self.seconds.sum()),
            math.hypot(by_fit_j, by_timing_j, flattened_j, _POWER_WITHIN_LUMP * float((cut_s * cut_w).sum())),
            float(idle_s) * self.load_w,
            bool(cut_s.sum() <= _MOST_CUT * own.sum()),
        )


def split_energy(trace: Trace, pieces: Pieces, clock_doubt_s: float = 0.0, idle: Idle | None = None) -> Split:
    """The pieces' clock may be off by `clock_doubt_s`. With no `idle` power, idle pieces are given the mean power."""
    idle_w, noise_w = (idle.power_w, idle.noise_w) if idle else (None, 0.0)
    ends = float(pieces.edges[0]), float(pieces.edges[-1])
    near = trace.values[trace.around(*ends)]
    mean_w = float(near.mean()) if len(near) else 0.0
    level_w = mean_w if idle_w is None else idle_w
    jitter_s = pieces.jitter_s
    if math.isfinite(jitter_s):
        numbered = replace(pieces, kinds=np.unique(pieces.kinds, return_inverse=True)[1])
        jitter_s = max(jitter_s, believed_times(numbered).jitter_s)
    windows = windows_of(trace, jitter_s)
    lumps = by_size(pieces, len(windows.between(*ends).watts))
    fit = _Fit(
        replace(windows, watts=windows.watts - level_w), pieces, lumps, may_be_instant=trace.channel.kind != "mean"
    )
    fits = fit.run(clock_doubt_s + trace.shift_s, abs(mean_w - (idle_w or 0.0))) if lumps.max() > 0 else []

    seconds, is_idle = pieces.seconds_by_kind(), fit.lumps[pieces.kinds] == IDLE
    halves = np.convolve(pieces.durations * is_idle, [0.5, 0, 0.5])[1:-1] * ~is_idle
    beside_s = np.bincount(pieces.kinds, halves, len(seconds))
    rest_w, load_w = level_w - (idle_w or 0.0), abs(mean_w - (idle_w or 0.0))
    if fits and beside_s.any():
        # Long pauses lower the mean, though no idle piece lies in them.
        busy = (beside_s > 0) & (fit.lumps != IDLE)
        joules = (fits[0].watts[fit.lumps[busy]] + rest_w) @ seconds[busy]
        load_w = abs(float(joules / (seconds[busy].sum() + beside_s.sum())))
    return Split(
        fit.lumps,
        seconds,
        beside_s,
        rest_w,
        load_w,
        fits,
        fit.blur,
        noise_w * math.sqrt(trace.channel.interval_s / windows.interval_s),
        fit.lag_s,
    )


class _Fit:
    """Fits the timing and the powers, and joins the lumps that cannot be told apart."""

    def __init__(self, windows: Windows, pieces: Pieces, lumps: Labels, *, may_be_instant: bool) -> None:
        self.lumps, self.blur, self.lag_s = lumps, 0.0, 0.0
        self._windows, self._may_be_instant = windows, may_be_instant
        self._ends = float(pieces.edges[0]), float(pieces.edges[-1])
        # From here on, each first lump is a kind, and the idle one comes last.
        self._count = int(lumps.max()) + 1
        is_work = np.isin(np.arange(self._count), np.delete(lumps, list(pieces.maybe_idle)))
        kinds = np.where(lumps == IDLE, self._count, lumps)[pieces.kinds]
        self._pieces = replace(pieces, kinds=kinds, maybe_idle=np.flatnonzero(~is_work).tolist())

    def run(self, doubt_s: float, load_w: float) -> list[Powers]:
        pieces, believed = self._pieces, believed_times(self._pieces)
        self._measured, self._believed = (
            Shares(pieces, each, self._count) for each in (pieces.durations, believed.durations)
        )
        samples = len(self._windows.between(*self._ends).watts)
        self._waves = min(samples // (_SAMPLES_FOR_A_WAVE * self._count), _MOST_WAVES)
        timing, *rivals = fit_timing(self._windows, self._believed, self._waves, self._ends, doubt_s)
        seen = self._seen(timing)
        window_s = timing.width * seen.interval_s
        bounds = np.arange(*self._ends, window_s)
        groups = told_apart(self._believed.of(bounds[:-1], bounds[1:]), pieces, believed.durations, window_s)
        powers = self._powers(groups, timing)
        # A gap whose power is known no better than by guessing only blurs the other kinds.
        doubts_w = [powers.doubt_j(unit) for unit in np.eye(len(groups))]
        kept = zip(groups, doubts_w, strict=True)
        groups = [group for group, doubt_w in kept if group[0] not in pieces.maybe_idle or doubt_w < load_w]
        joined = np.full(self._count + 1, IDLE)
        for at, group in enumerate(groups):
            joined[group] = at
        self.lumps, self.lag_s = joined[self.lumps], timing.lag_s
        piece_s = min(float(pieces.durations @ pieces.durations / pieces.durations.sum()), window_s)
        variance = (2 * max(believed.jitter_s, pieces.jitter_s)) ** 2
        self.blur = variance * (_BLURRED_BY_JITTER / (piece_s * window_s) + 2 / believed.least_variance)
        self.blur += _BLURRED_BY_READINGS * self._may_be_instant
        rivals = rivals[:: len(rivals) // _MOST_RIVALS + 1]
        return [self._powers(groups, each) for each in (timing, *rivals)]

    def _seen(self, timing: Timing) -> Windows:
        return self._windows.seen_by(timing).between(*self._ends)

    def _powers(self, groups: list[list[int]], timing: Timing) -> Powers:
        seen = self._seen(timing)

        def columns(shares: Shares, opens: Floats, closes: Floats) -> Floats:
            own = shares.of(opens, closes)
            return np.column_stack([own[:, group].sum(axis=1) for group in groups])

        middles, half = (seen.opens + seen.closes) / 2, _INSTANT * seen.interval_s
        stretches = [(seen.opens, seen.closes), *[(middles - half, middles + half)] * self._may_be_instant]
        believed = columns(self._believed, seen.opens, seen.closes)
        fits = (
            fit_powers(
                seen.watts,
                columns(self._measured, *each),
                believed,
                self._believed.shapes(*each, self._waves),
                timing.width,
            )
            for each in stretches
        )
        return min(fits, key=lambda each: each.misfit)
