"""How far a span's energy may be from the truth, under each rule."""

import math

import numpy as np

from labd.analysis.baseline import Idle
from labd.analysis.grid import Floats
from labd.analysis.hold import Held
from labd.analysis.scatter import rounding_w, student
from labd.analysis.trace import Trace
from labd.model.spans import (
    Uncertainty,
)

_NORMAL = 1.96
_MEDIAN_BEND = 1.652  # the median size of a second difference of standard normal noise
_LEAST_RIPPLE = 0.01  # of the load: a few readings may agree by chance
_MOST_ALIASED = 0.02  # of the load
_LEAST_METER_NOISE = 0.002  # of the load, in a mean
_LEAST_IN_HOLE = 0.1  # of the load
_FEWEST_RISES = 6  # noise seldom makes this many in a row


def of_guard_band(trace: Trace, held: Held, idle: Idle, band_s: float, net_j: float, excess_j: float) -> Uncertainty:
    """`excess_j` is how far the hold rule differs: work just outside the markers may be that large."""
    watts, duration = trace.values[held.samples], held.duration_s
    load_w = abs(net_j) / duration
    under_load = _meter_noise_w(trace, watts, load_w) * math.sqrt(duration * trace.channel.interval_s)
    noise = math.hypot(
        max(idle.scatter.of_mean(band_s) * band_s, under_load),
        rounding_w(watts, trace.step_w) * duration,
        _NORMAL * trace.rate_error * net_j,
    )
    # The rounding of idle readings in the band cancels against that of the baseline.
    baseline = math.hypot(idle.error_w * band_s, idle.rounding_w * duration)
    return Uncertainty(noise_j=noise, baseline_j=baseline, edges_j=abs(excess_j), gaps_j=0.0)


def of_hold(trace: Trace, held: Held, idle: Idle, edges_j: float, missing_s: float) -> Uncertainty:
    """`edges_j` is the doubt about the edges that the samples outside the trusted ones raise."""
    watts, duration, interval = trace.values[held.samples], held.duration_s, trace.channel.interval_s
    load_w = abs(held.gross_j / duration - (idle.power_w or 0.0))
    # Held samples count for more than their share, so the mean is as noisy as that of fewer.
    count = min(duration**2 / held.squared_weights, len(watts))
    ripple_w = _ripple_w(watts, load_w)
    if trace.channel.kind == "mean":
        under_load = _meter_noise_w(trace, watts, load_w)
        # A mean misses no ripple, except where it is held, and a part of an interval has more than the whole.
        ripple_j = ripple_w * math.sqrt(interval * sum(edge.length_s for edge in held.edges))
        edges_j = math.hypot(edges_j, ripple_j)
    else:
        under_load = ripple_w
    noise_w = max(idle.scatter.of_mean(count * interval), under_load / math.sqrt(count))
    return Uncertainty(
        noise_j=math.hypot(noise_w, rounding_w(watts, trace.step_w)) * duration,
        baseline_j=math.hypot(idle.error_w, idle.rounding_w) * duration,
        edges_j=edges_j,
        gaps_j=missing_s * max(_NORMAL * float(watts.std()), _LEAST_IN_HOLE * load_w) if missing_s else 0.0,
    )


def _ripple_w(watts: Floats, load_w: float) -> float:
    """The bound on one sample's distance from the load's local level, from the differences between neighbours."""
    least = _NORMAL * _LEAST_RIPPLE * load_w / math.pow(len(watts), 0.25)
    if len(watts) < 2:
        return 2 * least
    # Neighbouring differences share a sample, so they are worth two thirds as many.
    freedom = min(round(2 * len(watts) / 3), 1000)
    rises = np.diff(watts)
    if len(rises) >= _FEWEST_RISES:
        rises -= np.clip(0.0, rises.min(), rises.max())  # a trapezoid follows a steady slope
    # A small, slow wave may be a fast ripple in step with the readings.
    aliased = min(float(watts.std(ddof=1)), _MOST_ALIASED * load_w)
    return max(student(freedom) * max(math.sqrt(np.mean(rises**2) / 2), aliased), least)


def _meter_noise_w(trace: Trace, watts: Floats, load_w: float) -> float:
    """The bound on the error of one mean. The load's own steps and slopes are no error, and do not move a median."""
    seen = float(np.median(np.abs(np.diff(watts, 2)))) / _MEDIAN_BEND if len(watts) >= 8 else 0.0
    return _NORMAL * max(seen, _LEAST_METER_NOISE * load_w, trace.step_w / math.sqrt(12))
