"""Checks that the steps in a load stand where spans from another clock say they do."""

import numpy as np

from labd.analysis.trace import JITTER_S
from labd.model.samples import Floats

_WIDTHS = (0.02, 0.2)  # of a span: how far to each side of an edge the power is averaged
_STEPS_EACH_WAY = 10_000
_STEPS_IN_SPAN = 200
_PLAIN_STEP = 0.5  # of the range of the power
# Of the best fit. A span or two may well have a higher burst of the same length beside them.
_GOOD_FIT, _GOOD_FIT_OF_FEW, _FEW = 0.85, 0.5, 2


def reach_s(durations: Floats, interval_s: float) -> float:
    """Gives how far to each side a better place for the spans is sought."""
    return _STEPS_EACH_WAY * max(interval_s / 2, float(np.median(durations)) / _STEPS_IN_SPAN)


def shift_to_fit_s(
    times: Floats, watts: Floats, starts: Floats, stops: Floats, interval_s: float, slack_s: float
) -> float | None:
    """Gives the shift that would plainly fit the spans to the load. None if they fit within `slack_s`, or nowhere."""
    if len(times) < 2:
        return None
    joules = np.concatenate(([0.0], np.cumsum(np.diff(times) * (watts[1:] + watts[:-1]) / 2)))
    shifts = np.linspace(-1, 1, 2 * _STEPS_EACH_WAY + 1) * reach_s(stops - starts, interval_s)
    shifts = shifts[(starts.min() + shifts >= times[0]) & (stops.max() + shifts <= times[-1])]
    is_near = np.abs(shifts) <= slack_s + interval_s + JITTER_S

    def mean_w(opens: Floats, width_s: float) -> Floats:
        """NaN beyond the samples."""
        ends = (np.interp(each, times, joules, np.nan, np.nan) for each in (opens + width_s, opens))
        return np.asarray(np.subtract(*ends) / width_s)

    def rise_w(edges: Floats, width_s: float) -> Floats:
        each = (mean_w(edge + shifts, width_s) - mean_w(edge + shifts - width_s, width_s) for edge in edges)
        return np.asarray(sum(each, np.zeros(len(shifts))) / len(edges))

    for share in _WIDTHS:
        width_s = max(share * float(np.median(stops - starts)), 2 * float(np.median(np.diff(times))))
        fits = np.minimum(rise_w(starts, width_s), -rise_w(stops, width_s))
        if np.isnan(fits[is_near]).all():
            continue
        levels = mean_w(times, width_s)
        best, swing_w = np.nanmax(fits), np.nanmax(levels) - np.nanmin(levels)
        if best <= max(_PLAIN_STEP * swing_w, 1e-6 * np.abs(watts).max()):
            continue
        if np.nanmax(fits[is_near]) >= best * (_GOOD_FIT if len(starts) > _FEW else _GOOD_FIT_OF_FEW):
            return None
        good = shifts[fits >= _GOOD_FIT * best]
        around = np.abs(shifts - good[np.abs(good).argmin()]) <= width_s
        return float(shifts[around][np.nanargmax(fits[around])])
    return None
