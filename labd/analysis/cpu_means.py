"""The mean of a channel of the CPU's over a span."""

import numpy as np

from labd.analysis.trace import Trace


def mean_inside(trace: Trace, start: float, stop: float) -> float | None:
    """Only samples that lie wholly inside count, since these channels jump when a load starts."""
    times, values, channel = trace.times, trace.values, trace.channel
    if channel.kind == "mean":
        inside = (times[:-1] >= start) & (times[1:] <= stop)
        values, weights = values[1:][inside], np.diff(times)[inside]
    else:
        values = values[(times >= start) & (times <= stop)]
        weights = np.ones(len(values))
    return float(np.average(values, weights=weights)) if weights.sum() else None
