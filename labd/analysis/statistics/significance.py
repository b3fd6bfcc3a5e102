"""Gives the further statistics that reviewers ask of a comparison."""

import math
from collections.abc import Sequence

import numpy as np

BY_CHANCE = 0.05
FEWEST_TO_RANK = 10


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Adjusts p-values so that, if nothing differs, the chance of any falling under a level is at most that level."""
    known = sorted((p, at) for at, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, at) in enumerate(known):
        adjusted[at] = highest = min(max(highest, (len(known) - rank) * p), 1.0)
    return adjusted


def hedges_g(reference: Sequence[float], other: Sequence[float]) -> float | None:
    if min(len(reference), len(other)) < 2:
        return None
    freedom = len(reference) + len(other) - 2
    pooled = math.sqrt(sum(float(np.var(side)) * len(side) for side in (reference, other)) / freedom)
    unbiased = math.exp(math.lgamma(freedom / 2) - math.lgamma((freedom - 1) / 2)) / math.sqrt(freedom / 2)
    return unbiased * float(np.mean(other) - np.mean(reference)) / pooled if pooled else None


def rank_p_value(reference: Sequence[float], other: Sequence[float]) -> float | None:
    if min(len(reference), len(other)) < FEWEST_TO_RANK:
        return None
    from scipy.stats import mannwhitneyu

    p_value = float(mannwhitneyu(reference, other).pvalue)
    return p_value if math.isfinite(p_value) else 1.0
