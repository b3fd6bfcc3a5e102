"""Tells whether two sets of trials differ, and by what factor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labd.analysis.statistics.repetitions import NOTHING_IN_COMMON, CommonDoubt, student_t
from labd.model.samples import Floats

_FEWEST_FOR_A_TREND = 6


@dataclass(frozen=True)
class Ratio:
    """Holds the ratio of the second mean to the first, with its 95 % interval."""

    value: float | None
    low: float | None = None
    high: float | None = None
    different: bool | None = None
    """None where a single trial leaves no way to tell."""
    is_above: bool = False
    """It is shown to be over the limit that was asked about."""


def ratio_of(
    reference: Sequence[float],
    other: Sequence[float],
    times: Sequence[Sequence[float]] | None = None,
    limit: float = 1.0,
    common: tuple[CommonDoubt, CommonDoubt] = (NOTHING_IN_COMMON, NOTHING_IN_COMMON),
) -> Ratio:
    """Gives the ratio with Fieller's interval, and Welch's degrees of freedom.

    `times` are given for trials of one run. A trend that both share is then taken out, so that a board which warms up
    does not make the later of two equal cells look worse. `common` is the doubt that each side's trials share.
    """
    sides = [np.asarray(side, np.float64) for side in (reference, other)]
    means, counts = np.array([side.mean() for side in sides]), np.array([len(side) for side in sides])
    if counts.min() < 2:
        return Ratio(float(means[1] / means[0]) if means[0] > 0 else None)
    residuals = [side - side.mean() for side in sides]
    freedom = counts - 1.0
    shifts, slope_variance = np.zeros(2), 0.0
    if times and counts.sum() >= _FEWEST_FOR_A_TREND:
        centres = np.array([np.mean(each) for each in times])
        spreads = [np.asarray(each) - centre for each, centre in zip(times, centres, strict=True)]
        squares = np.array([spread @ spread for spread in spreads])
        weights = squares / squares.sum()
        slope = sum(spread @ own for spread, own in zip(spreads, residuals, strict=True)) / squares.sum()
        residuals = [own - slope * spread for spread, own in zip(spreads, residuals, strict=True)]
        freedom -= weights
        shifts = centres - centres.mean()
        means -= slope * shifts
        slope_variance = float(weights @ (_squares(residuals) / freedom) / squares.sum())
    variances = _squares(residuals) / freedom / counts
    covariance = np.diag(variances) + slope_variance * np.outer(shifts, shifts)
    shares = variances / (variances.sum() or 1)
    spread = student_t(1 / (float((shares**2 / freedom).sum()) or 1)) ** 2 * covariance
    spread += np.diag([each.bound**2 for each in common])
    # What is in dispute may lie wholly against the ratio, or wholly for it.
    towards_more = np.array([-common[0].disputed, common[1].disputed])
    least, most = _fieller(means - towards_more, spread), _fieller(means + towards_more, spread)
    apart = abs(means[1] - means[0]) - np.abs(towards_more).sum()
    different = bool(apart > math.sqrt(max(spread[0, 0] - 2 * spread[0, 1] + spread[1, 1], 0)))
    low, high = (min(least[0], most[0]), max(least[1], most[1])) if least and most else (None, None)
    value = float(means[1] / means[0]) if means[0] > 0 else None
    return Ratio(value, low, high, different, _is_above(means - towards_more, spread, limit))


def _is_above(means: Floats, spread: Floats, limit: float) -> bool:
    """Tells whether the ratio is surely over the limit. Unlike its interval, this works if the reference may be 0."""
    contrast = np.array([-limit if means[0] > 0 else -1, 1])
    return bool(contrast @ means > math.sqrt(max(contrast @ spread @ contrast, 0)))


def _squares(residuals: list[Floats]) -> Floats:
    return np.array([own @ own for own in residuals])


def _fieller(means: Floats, spread: Floats) -> tuple[float, float] | None:
    """Bounds the ratios r for which `other − r × reference` may be 0. `spread` is the covariance times t squared."""
    first, second = map(float, means)
    a, b, c = first**2 - spread[0, 0], first * second - spread[0, 1], second**2 - spread[1, 1]
    if a <= 0 or first <= 0:
        return None
    reach = math.sqrt(max(b * b - a * c, 0.0)) if spread.any() else 0.0
    return float((b - reach) / a), float((b + reach) / a)
