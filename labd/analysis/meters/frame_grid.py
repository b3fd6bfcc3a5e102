"""Puts the frames of a meter that keeps its own pace back on its grid, given when they arrived.

A frame arrives late, never early, so the grid is a line under the arrivals. A stall leaves that line where it was,
and a lost frame lifts it for good.
"""

import math
from itertools import pairwise
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from labd.model.samples import Floats

LATEST_S = 0.25
"""A delay beyond this that is never made up is a hole."""

_PACES = np.linspace(0.99, 1.05, 241)  # real periods over the nominal one
_PERIODS_AT_ONCE = 32
_PIECE_S, _PIECE_FRAMES = 20.0, 40  # a wandering rate is taken as steady for the longer of these
_SMALLEST_LOSS_S = 0.08  # less cannot be told from lateness, and counts as a slower pace
_LOSS_EVIDENCE = 8.0  # as a log-likelihood ratio
_LOSS_GAIN_S = 0.5  # of lateness explained; a few late frames at the end of a piece explain less


def fit_grid(arrivals: Floats, interval_s: float) -> tuple[Floats, float]:
    """Gives the time at which each frame ended, and the standard error of the fitted rate as a fraction."""
    if len(arrivals) < 2:
        return arrivals, 0.0
    period = _nominal_period(arrivals, interval_s)
    pieces = _pieces(arrivals, period)
    fits = [_fit_piece(piece, period) for piece in pieces]
    times = np.concatenate([times for times, _ in fits])
    rate_error = np.average([error for _, error in fits], weights=[len(piece) for piece in pieces])
    return _spaced(times, period / 2), float(rate_error)


def _nominal_period(arrivals: Floats, interval_s: float) -> float:
    """Gives the stated interval, unless frames plainly come faster."""
    half = len(arrivals) // 2
    taken = float(np.median(arrivals[half:] - arrivals[:-half]))
    too_fast = half >= _PIECE_FRAMES and 0 < taken < half * interval_s * _PACES[0] - LATEST_S
    return taken / half if too_fast else interval_s


def _spaced(times: Floats, step: float) -> Floats:
    """Moves each time back just enough to lie `step` before the next."""
    ramp: Floats = np.arange(len(times), dtype=np.float64) * step
    return np.minimum.accumulate((times - ramp)[::-1])[::-1] + ramp


def _pieces(arrivals: Floats, period: float) -> list[Floats]:
    steps = np.diff(_spaced(arrivals, period * _PACES[0]))
    holes = np.flatnonzero(steps > period * _PACES[-1] + LATEST_S) + 1
    frames = max(_PIECE_FRAMES, _PIECE_S / period)
    return [
        piece
        for first, end in pairwise([0, *holes, len(arrivals)])
        for piece in np.array_split(arrivals[first:end], max(1, round((end - first) / frames)))
    ]


def _fit_piece(arrivals: Floats, period: float) -> tuple[Floats, float]:
    frames = np.arange(len(arrivals))
    prompt, delays = _prompt_frames(arrivals - arrivals[0] - frames * period, period)
    periods = period * _PACES
    offsets = delays - np.outer(periods - period, prompt)  # a row for each candidate period

    lost = _take_out_losses(offsets, periods, _SMALLEST_LOSS_S, _LOSS_GAIN_S)
    floor, fitted, error = _likeliest_line(offsets, periods)
    # A loss too small to act on still tilts the line, so the rate is in doubt by as much as it would.
    if period < _SMALLEST_LOSS_S and _take_out_losses(offsets, periods, period / 2, 0.0).any():
        error = math.hypot(error, fitted - _likeliest_line(offsets, periods)[1])
    numbers = frames + lost[np.searchsorted(prompt[:-1], frames)]
    return arrivals[0] + floor + numbers * fitted, error / period


def _take_out_losses(offsets: Floats, periods: Floats, smallest_s: float, least_gain_s: float) -> Floats:
    """Takes the lost frames out of `offsets` in place, and gives how many were lost before each frame."""
    lost = np.zeros(offsets.shape[1])
    while loss := _likeliest_loss(offsets, periods, smallest_s, least_gain_s):
        place, count = loss
        lost[place:] += count
        offsets[:, place:] -= count * periods[:, None]
    return lost


def _likeliest_line(offsets: Floats, periods: Floats) -> tuple[float, float, float]:
    """Gives the height and period of the likeliest line under the arrivals, and the period's standard error."""
    floors = offsets.min(axis=1)
    lateness = offsets.sum(axis=1) - offsets.shape[1] * floors
    weights = np.exp((lateness.min() - lateness) / _usual_lateness(offsets))
    floor, fitted = (float(np.average(each, weights=weights)) for each in (floors, periods))
    rounding = (periods[1] - periods[0]) ** 2 / 12
    return floor, fitted, math.sqrt(np.average((periods - fitted) ** 2, weights=weights) + rounding)


def _prompt_frames(delays: Floats, period: float) -> tuple[NDArray[np.intp], Floats]:
    """Picks the frames that show the grid: the promptest of each group, and the last of each burst."""
    group = max(1, round(_SMALLEST_LOSS_S / period))
    firsts = np.arange(0, len(delays), group)
    least = np.minimum.reduceat(delays, firsts)
    alone = np.append(np.diff(least) > -0.9 * group * period, True)
    return firsts[alone], least[alone]


def _usual_lateness(offsets: Floats) -> float:
    """Gives the mean height above the best line, which touches two points. A stall's backlog is left out."""
    heights = offsets - offsets.min(axis=1, keepdims=True)
    best = heights[heights.sum(axis=1).argmin()]
    usual = best[best < LATEST_S]
    return max(float(usual.sum()) / max(1, len(usual) - 2), 1e-4)


def _likeliest_loss(
    offsets: Floats, periods: Floats, smallest_s: float, least_gain_s: float
) -> tuple[int, float] | None:
    """Gives where frames went missing and how many, if that explains the arrivals much better than lateness does."""
    size = offsets.shape[1]
    if size < 2:
        return None
    # A few periods at a time, since all at once would take megabytes for each trial.
    parts = (slice(at, at + _PERIODS_AT_ONCE) for at in range(0, len(periods), _PERIODS_AT_ONCE))
    lateness, frame, count = min(
        (_best_loss(offsets[part], periods[part], smallest_s) for part in parts), key=itemgetter(0)
    )
    gain = (offsets.sum(axis=1) - size * offsets.min(axis=1)).min() - lateness
    return None if gain < max(_LOSS_EVIDENCE * _usual_lateness(offsets), least_gain_s) else (frame, count)


def _best_loss(offsets: Floats, periods: Floats, smallest_s: float) -> tuple[float, int, float]:
    """Gives the least lateness that one loss leaves, the frame after that loss, and how many were lost."""
    size, periods = offsets.shape[1], periods[:, None]
    before = np.minimum.accumulate(offsets, axis=1)[:, :-1]
    after = np.minimum.accumulate(offsets[:, ::-1], axis=1)[:, -2::-1]
    counts = np.maximum(np.round((after - before) / periods), np.ceil(smallest_s / periods))
    lifts = counts * periods
    totals = offsets.sum(axis=1)
    lateness = totals[:, None] - size * np.minimum(before, after - lifts) - np.arange(size - 1, 0, -1) * lifts
    row, column = np.unravel_index(lateness.argmin(), lateness.shape)
    return float(lateness[row, column]), int(column) + 1, float(counts[row, column])
