"""Summaries across repetitions, and the noise within a series."""

import math
from collections.abc import Sequence

import numpy as np

from labd.analysis.grid import Floats
from labd.model.spans import (
    Statistics,
)

_MEDIAN_STEP = 0.954  # the median distance between two draws from a standard normal distribution


def summarize(values: Sequence[float], unit: str | None) -> Statistics:
    """The interval is Student's."""
    data, found = np.asarray(values, np.float64), Statistics(n=len(values), unit=unit)
    if len(data):
        found.mean, found.median = float(data.mean()), float(np.median(data))
        found.min, found.max = float(data.min()), float(data.max())
    if len(data) > 1:
        found.stdev = float(data.std(ddof=1))
        found.ci95 = student_t(len(data) - 1) * found.stdev / math.sqrt(len(data))
    return found


def relative_half_width(values: Sequence[float]) -> float:
    count, mean = len(values), math.fsum(values) / len(values)
    if count < 2 or not mean:
        return math.inf
    return student_t(count - 1) * math.dist(values, [mean] * count) / math.sqrt(count * (count - 1)) / abs(mean)


def student_t(freedom: float, by_chance: float = 0.05) -> float:
    """The factor of a two-sided interval."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - by_chance / 2))


def noise(values: Floats) -> float:
    """The standard deviation from one sample to the next, unmoved by a few steps or spikes."""
    return float(np.median(np.abs(np.diff(values)))) / _MEDIAN_STEP
