"""Gives the energy of spans that are cut from the trace at exact times: by a meter's own pins, or from a log."""

import math

import numpy as np

from labd.analysis.energy import advice, noise
from labd.analysis.energy.estimate import INTERPOLATE, SUM, Estimate, MeteredSpan
from labd.analysis.energy.instant_rule import shortest_span_s
from labd.analysis.energy.integrate import window_energy
from labd.analysis.energy.mean_edges import Intervals
from labd.analysis.trace import JITTER_S, memory_s


def between_pins(span: MeteredSpan) -> Estimate | None:
    trace = span.trace
    seen = Intervals.from_start(span)
    watts = seen.watts[max(seen.before(0), 0) : seen.after(span.duration)]
    if not len(watts):
        return None
    step_w = float(np.abs(watts[[0, -1]] - span.idle_w).max())
    return _estimate(span, SUM, seen.joules(0, span.duration), trace.marker_jitter_s * step_w, 0.0)


def from_dense_log(span: MeteredSpan) -> Estimate:
    """Integrates between the markers. Energy just outside is disputed where the load steps there instead."""
    trace, markers_j, disputed_j = span.trace, 0.0, 0.0
    for side, (marker, outward) in enumerate([(span.start, -1), (span.stop, 1)]):
        reach_s = span.outward_s[side] + trace.slack_s + side * memory_s(trace.channel)
        inside_w, beside_w, beyond_w = (
            _mean_w(span, marker + outward * at * reach_s, marker + outward * (at + 1) * reach_s) for at in (-1, 0, 1)
        )
        spilt_j, load_w = abs(beside_w - beyond_w) * reach_s, abs(inside_w - span.idle_w)
        disputed_j += min(spilt_j, abs(inside_w - beyond_w) * reach_s)
        if abs(beyond_w - inside_w) < noise.UNSEEN_SHARE * load_w:
            # The load runs on, so a marker may be as late as a busy host can make it.
            lateness_s = JITTER_S if span.marked and trace.slack_s < JITTER_S else trace.marker_jitter_s
            markers_j = max(markers_j, lateness_s * load_w)
    return _estimate(span, INTERPOLATE, _joules(span, span.start, span.stop), markers_j, disputed_j)


def from_few_readings(span: MeteredSpan) -> Estimate | None:
    """Estimates a log's window that has under two readings. Gives None if a reading beside it is idle."""
    trace = span.trace
    watts = trace.values[trace.around(span.start, span.stop)]
    is_idle = span.idle.power_w is not None and np.abs(watts[[0, -1]] - span.idle_w).min() <= noise.flicker_w(span)
    if span.marked or is_idle:
        return None
    gross = _joules(span, span.start, span.stop)
    disputed_j = max(float(np.ptp(watts)) * span.duration, abs(gross - span.idle_w * span.duration))
    doubt = advice.short_span(span.duration, shortest_span_s(span.trace))
    return Estimate(INTERPOLATE, gross, disputed_j=disputed_j, doubts=(doubt,))


def _joules(span: MeteredSpan, start: float, stop: float) -> float:
    trace, near = span.trace, span.trace.around(start, stop)
    if trace.channel.kind != "mean":
        return window_energy(trace.times[near], trace.values[near], start, stop)
    return float(np.diff(trace.times[near].clip(start, stop)) @ trace.values[near][1:])


def _mean_w(span: MeteredSpan, one: float, other: float) -> float:
    """Gives the mean power between two times. Beyond the log's ends, it gives the nearest value."""
    times, values = span.trace.times, span.trace.values
    start, stop = np.clip(sorted((one, other)), times[0], times[-1]).tolist()
    return _joules(span, start, stop) / (stop - start) if stop > start else float(np.interp(start, times, values))


def _estimate(span: MeteredSpan, rule: str, gross_j: float, markers_j: float, disputed_j: float) -> Estimate:
    trace, duration = span.trace, span.duration
    watts, load_w = trace.values[trace.around(span.start, span.stop)], abs(gross_j / duration - span.idle_w)
    each_w = noise.meter_noise_w(span, watts, load_w) if trace.channel.kind == "mean" else noise.ripple_w(watts, load_w)
    return Estimate(
        rule,
        gross_j,
        noise_j=max(span.idle.scatter.of_mean(duration), each_w / math.sqrt(len(watts))) * duration,
        baseline_j=span.idle.error_w * duration,
        steady_j=noise.rounding_j(span, watts),
        markers_j=markers_j,
        gaps_j=noise.gaps_j(span, watts, load_w),
        disputed_j=disputed_j,
    )
