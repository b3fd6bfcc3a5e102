from dataclasses import dataclass

import numpy as np

from labd.analysis.energy.estimate import MeteredSpan
from labd.analysis.energy.noise import flicker_w
from labd.model.samples import Floats

_GROUPS = 4


@dataclass(frozen=True)
class Neighbours:
    """Predicts the load at a marker from a few groups of samples just inside it, each about as long as the edge."""

    held_w: float
    """The mean power over the edge, if the load goes on as it does here."""
    trend_w: float
    """How much of that comes from carrying a steady rise or fall outwards."""
    low_w: float
    high_w: float
    change_w: float
    """The usual step from one group to the next."""

    @classmethod
    def of(cls, distances: Floats, watts: Floats, length_s: float, interval_s: float) -> "Neighbours":
        """Takes the samples in order of their distance from the marker. The edge lasts `length_s`."""
        count = min(max(round(length_s / interval_s), 1), len(watts))
        size = min(max(len(watts) // _GROUPS, 1), count)
        places, levels = (series[: _GROUPS * size].reshape(-1, size).mean(axis=1) for series in (distances, watts))
        trend = steady_slope(places, levels) * (length_s / 2 - float(distances[:count].mean()))
        steps = sorted(np.abs(np.diff(levels)).tolist()) or [0.0]
        held = float(watts[:count].mean()) + trend
        return cls(held, abs(trend), float(levels.min()), float(levels.max()), steps[(len(steps) - 1) // 2])

    def go_on_at(self, outside_w: float, span: MeteredSpan) -> bool:
        """Tells whether a power just outside the marker is the same load running on, so that there is no step."""
        idle_w = span.idle.power_w
        flicker = flicker_w(span, self.held_w - (idle_w or 0.0))
        if idle_w is not None and abs(outside_w - idle_w) <= flicker < abs(self.held_w - idle_w):
            return False
        room = flicker + 2 * self.change_w
        return min(self.low_w, self.held_w) - room <= outside_w <= max(self.high_w, self.held_w) + room


def steady_slope(times: Floats, watts: Floats) -> float:
    """Gives the gentlest slope between neighbours if four or more all rise or all fall, and else 0."""
    if len(watts) < _GROUPS or not (steps := np.diff(times)).all():
        return 0.0
    slopes = np.diff(watts) / steps
    return float(min(max(0.0, slopes.min()), slopes.max()))
