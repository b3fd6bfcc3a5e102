"""Gives the energy of a span that holds no whole interval of a meter that averages."""

import math

import numpy as np

from labd.analysis.energy import advice, noise
from labd.analysis.energy.estimate import GUARD_BAND, INTERPOLATE, Estimate, MeteredSpan
from labd.analysis.energy.instant_rule import shortest_span_s
from labd.analysis.energy.mean_edges import Intervals, guard_band_s
from labd.analysis.statistics.scatter import NORMAL
from labd.analysis.trace import ROUNDING_S

_MOST_HIDDEN = 0.1  # of the net energy


def from_few_means(span: MeteredSpan, seen: Intervals) -> Estimate | None:
    """Counts all the energy above idle in the intervals that the span touches, if the device rests on both sides."""
    trace, duration, bounds = span.trace, span.duration, seen.bounds
    first, end = seen.before(-span.outward_s[0]), seen.after(duration + span.outward_s[1])
    has_room = first > 0 and end < len(seen.watts)
    first, end = max(first, 0), min(end, len(seen.watts))
    if end <= first:
        return None
    opens, closes, watts = float(bounds[first]), float(bounds[end]), seen.watts[first:end]
    is_crowded = span.start + opens < span.clear[0] or span.start + closes > span.clear[1]
    is_holed = trace.missing_s(span.start + opens, span.start + closes) > 0
    if span.marked and (is_crowded or is_holed):
        return None

    outer = seen.watts[[first - 1, end]] if has_room else watts
    rest_w = float(outer.min()) if span.idle.power_w is None else span.idle_w
    above_j = seen.joules(opens, closes) - rest_w * (closes - opens)
    # An interval that another span reaches into says nothing against the rest.
    is_clear = has_room and (
        span.start + bounds[first - 1] >= span.clear[0],
        span.start + bounds[end + 1] <= span.clear[1],
    )
    beside_w = float((abs(outer - rest_w) * is_clear).max())
    is_resting = beside_w <= noise.flicker_w(span, above_j / (closes - opens))
    if is_crowded or is_holed or any(span.cut) or trace.counter_step_j or not (has_room and is_resting):
        return _spread_evenly(span, seen, (first, end), beside_w)

    # A span of two intervals fills at least one, so it cannot hold more than the highest of them would give it.
    most_j = (float(watts.max()) - rest_w) * duration if duration >= 2 * trace.channel.interval_s else math.inf
    left_out_j = max(above_j - max(most_j, 0.0), 0.0)
    hidden_s = _hidden_work_s(span, opens, closes)
    hidden_j = max(abs(above_j) * hidden_s / (hidden_s + duration), left_out_j)
    seen_words = f"Up to {advice.roughly(hidden_j)} J in the span's few samples may be from work outside its markers"
    under_load_j = noise.meter_noise_w(span, watts, abs(above_j) / (closes - opens)) * trace.channel.interval_s
    return Estimate(
        GUARD_BAND,
        above_j - left_out_j + rest_w * duration,
        noise_j=math.hypot(
            max(span.idle.scatter.of_mean(closes - opens) * (closes - opens), under_load_j * math.sqrt(len(watts))),
            NORMAL * trace.rate_error * above_j,
            0.0 if span.idle.length_s else float(abs(outer - rest_w).max()) * (closes - opens),
        ),
        baseline_j=span.idle.error_w * (closes - opens),
        steady_j=noise.rounding_j(span, watts) * (closes - opens) / duration,
        disputed_j=hidden_j,
        doubts=(advice.busy_edges(seen_words, guard_band_s(trace)),) if hidden_j > _MOST_HIDDEN * abs(above_j) else (),
    )


def _spread_evenly(span: MeteredSpan, seen: Intervals, near: tuple[int, int], beside_w: float) -> Estimate:
    """Gives the span a share of each interval by its time, though it may have drawn all of that energy, or none."""
    bounds, watts = seen.bounds[near[0] : near[1] + 1], seen.watts[near[0] : near[1]]
    lengths, inside = np.diff(bounds), np.diff(bounds.clip(0, span.duration))
    misplaced_s = np.maximum(inside, lengths - inside)
    if span.trace.is_log:
        misplaced_s *= (inside > ROUNDING_S) & (inside < lengths - ROUNDING_S)
    lagging_j = 0.0 if span.trace.is_log else beside_w * span.trace.channel.interval_s
    return Estimate(
        INTERPOLATE,
        float(inside @ watts),
        steady_j=noise.rounding_j(span, watts),
        disputed_j=float(misplaced_s @ np.abs(watts - span.idle_w)) + lagging_j,
        doubts=(advice.short_span(span.duration, shortest_span_s(span.trace)),) if span.marked else (),
    )


def _hidden_work_s(span: MeteredSpan, opens: float, closes: float) -> float:
    """Gives how long the command ran outside the markers, where no whole interval shows that it rested."""
    if not span.command:
        return 0.0
    before_s, after_s = span.start - span.command[0], span.command[1] - span.stop
    return max(before_s, 0.0) * (before_s < -opens) + max(after_s, 0.0) * (after_s < closes - span.duration)
