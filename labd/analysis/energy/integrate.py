"""Integrates and averages over a window, with no allowance for steps at its edges."""

import numpy as np
from numpy.typing import ArrayLike

from labd.analysis.trace import Trace
from labd.model.samples import Floats


def window_energy(times: ArrayLike, watts: ArrayLike, start: float, stop: float) -> float:
    """Gives the trapezoid integral, interpolated at the edges. It bridges holes, so the caller must look for them."""
    knots, heights = _cut(np.asarray(times, np.float64), np.asarray(watts, np.float64), start, stop)
    return float(np.trapezoid(heights, knots))


def mean_and_max(trace: Trace, start: float, stop: float) -> tuple[float, float] | None:
    """Gives both for a quantity that changes slowly, such as a temperature, or None if the window touches a hole."""
    near = trace.around(start, stop)
    times = trace.times[near]
    if not len(times) or np.diff(times, prepend=start, append=stop).max() > trace.longest_step_s:
        return None
    knots, heights = _cut(times, trace.values[near], start, stop)
    mean = np.trapezoid(heights, knots) / (stop - start) if stop > start else heights[0]
    return float(mean), float(heights.max())


def mean_inside(trace: Trace, start: float, stop: float) -> float | None:
    """Averages only the samples that lie wholly inside, for a channel of the CPU's that jumps when a load starts."""
    times, values, channel = trace.times, trace.values, trace.channel
    if channel.kind == "mean":
        inside = (times[:-1] >= start) & (times[1:] <= stop)
        values, weights = values[1:][inside], np.diff(times)[inside]
    else:
        values = values[(times >= start) & (times <= stop)]
        weights = np.ones(len(values))
    return float(np.average(values, weights=weights)) if weights.sum() else None


def _cut(times: Floats, values: Floats, start: float, stop: float) -> tuple[Floats, Floats]:
    inside = slice(np.searchsorted(times, start), np.searchsorted(times, stop, "right"))
    first, last = np.interp([start, stop], times, values)
    return np.concatenate(([start], times[inside], [stop])), np.concatenate(([first], values[inside], [last]))
