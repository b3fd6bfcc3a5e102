"""Surveys what a meter that averages saw around one of a span's markers."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from labd.analysis.energy import noise
from labd.analysis.energy.edge_neighbours import Neighbours
from labd.analysis.energy.estimate import MeteredSpan
from labd.analysis.trace import ROUNDING_S, Trace
from labd.model.samples import Floats

_RIPPLE = 0.01  # of the load
_SAME_TIME_S = 1e-6


@dataclass(frozen=True)
class Intervals:
    """Lists the meter's intervals near a span, by their distance into it from one marker. Holes are bridged."""

    bounds: Floats
    watts: Floats
    """Between each bound and the next."""
    is_hole: NDArray[np.bool]

    @classmethod
    def from_start(cls, span: MeteredSpan) -> "Intervals":
        trace, reach = span.trace, guard_band_s(span.trace) + span.trace.channel.interval_s
        near = trace.around(span.start - reach, span.stop + reach)
        begins, ends, watts = trace.begins(near), trace.times[near], trace.values[near]
        holes = np.flatnonzero(begins[1:] > ends[:-1]) + 1
        bounds = np.concatenate((begins[:1], np.insert(ends, holes, begins[holes])))
        bridged = np.insert(watts, holes, (watts[holes - 1] + watts[holes]) / 2)
        return cls(bounds - span.start, bridged, np.insert(np.zeros(len(watts), bool), holes, True))

    def from_stop(self, duration: float) -> "Intervals":
        return Intervals(duration - self.bounds[::-1], self.watts[::-1], self.is_hole[::-1])

    def before(self, distance: float) -> int:
        """Gives the index of the last bound that is no further into the span than `distance`, or -1."""
        return int(self.bounds.searchsorted(distance + ROUNDING_S, "right")) - 1

    def after(self, distance: float) -> int:
        return int(self.bounds.searchsorted(distance - ROUNDING_S))

    def joules(self, near: float, far: float) -> float:
        first, end = max(self.before(near), 0), self.after(far)
        return float(np.diff(self.bounds[first : end + 1].clip(near, far)) @ self.watts[first:end])


@dataclass(frozen=True)
class MeanEdge:
    """Holds several estimates of the energy from a marker to the first interval that surely lies inside the span."""

    state: Literal["step", "runs", "crowded", "cut", "hole"]
    """What the load does at the marker. Only at a step can labd tell whose the energy outside it is."""
    length_s: float
    near: Neighbours
    load_w: float
    """How far the neighbours are above the power outside."""
    held_j: float
    """The energy if the load goes on as the samples inside show it."""
    shared_j: float
    """The energy if each interval's is spread evenly over it."""
    straddled_j: float = 0.0
    """How far that may be off. Beside another span, the energy in their shared intervals that neither explains."""
    band_s: float = 0.0
    band_j: float = 0.0
    """The energy if all that is above the power outside, as far out as `band_s`, is the span's."""
    far_out_j: float = 0.0
    """The part of that which no lateness of a marker or the meter explains."""
    noise_j: float = 0.0
    """How far `band_j` and `held_j` may differ by noise, and by the way that the load varies nearby."""

    @property
    def sign(self) -> float:
        return -1.0 if self.load_w * self.length_s < -self.noise_j else 1.0

    @property
    def excess_j(self) -> float:
        return self.sign * (self.band_j - self.held_j)


def guard_band_s(trace: Trace) -> float:
    """Gives the furthest that the guard band reaches beyond a marker."""
    return 1.6 * trace.channel.interval_s + 2 * trace.slack_s + max(trace.early_s, trace.late_s)


def survey_edge(span: MeteredSpan, seen: Intervals, side: int, sure: slice) -> MeanEdge:
    """Surveys the start (`side` 0) or the stop (1). The `sure` intervals lie inside the span whatever the timing."""
    trace, bounds, interval = span.trace, seen.bounds, span.trace.channel.interval_s
    length, centres = float(bounds[sure.start]), (bounds[sure] + bounds[sure.start + 1 : sure.stop + 1]) / 2
    near = Neighbours.of(centres, seen.watts[sure], length, interval)
    load_w, held, shared = near.held_w - span.idle_w, near.held_w * length, seen.joules(0, length)
    inner = seen.after(0)
    # No sample that is stamped inside the span is left out, so a burst next to a marker counts.
    stamped = seen.joules(bounds[inner], length) + float(seen.watts[inner] * bounds[inner])
    held = min(held, stamped) if load_w < -noise.flicker_w(span) else max(held, stamped)

    core = seen.before(-span.outward_s[side])
    band = max(seen.before(-span.outward_s[side] - trace.slack_s - interval / 2), 0)
    room = (span.start - span.clear[0] - trace.late_s, span.clear[1] - span.stop - trace.early_s)[side]
    straddled = _straddled_j(seen, inner, near)
    if trace.is_log and (bounds[max(core, 0)] <= bounds[0] or _is_resolved(span, seen, inner)):
        return MeanEdge("runs", length, near, load_w, held, shared, straddled)
    if core < 1 or seen.is_hole[band : sure.start].any():
        return MeanEdge("cut" if span.cut[side] else "hole", length, near, load_w, held, shared)
    outer = min(band, core - 1)
    outside_w = seen.joules(bounds[outer], bounds[core]) / max(float(bounds[core] - bounds[outer]), ROUNDING_S)
    is_near = all(near.go_on_at(each, span) for each in (outside_w, seen.watts[max(inner - 1, 0)]))
    if (span.cut[0] and not side) or (is_near and -bounds[outer] <= room):
        return MeanEdge("runs", length, near, load_w, held, shared, straddled)
    if span.cut[side]:
        return MeanEdge("cut", length, near, load_w, held, shared)
    if -bounds[core] > room:
        # What neither this span's level nor the other's explains may be a burst of either.
        burst_j = seen.joules(bounds[core], length) - held + outside_w * float(bounds[core])
        return MeanEdge("crowded", length, near, load_w, held, shared, max(burst_j, 0.0))

    # With no baseline, the power just outside stands in for it.
    rest_w = outside_w if span.idle.power_w is None else span.idle_w
    band = core if span.idle.power_w is None or -bounds[band] > room else band
    band_s, load_w = -float(bounds[band]), near.held_w - rest_w
    far_out = seen.joules(-band_s, bounds[core]) - rest_w * float(bounds[core] + band_s)
    # A lag that nobody stated also lowers the first whole interval.
    lag_s = 0.0 if side else interval
    varies_j = (near.high_w - near.held_w if load_w >= 0 else near.held_w - near.low_w) * (length + lag_s)
    noise_j = _noise_j(span, load_w, length, band_s) + max(varies_j, 0.0)
    band_j = seen.joules(-band_s, length) - rest_w * band_s
    return MeanEdge("step", length, near, load_w, held, shared, straddled, band_s, band_j, far_out, noise_j)


def _is_resolved(span: MeteredSpan, seen: Intervals, inner: int) -> bool:
    """Tells whether to cut a log exactly at the marker: if a row ends there or lasts long, or a counter is coarse."""
    straddling_s = seen.bounds[inner] - seen.bounds[max(inner - 1, 0)]
    is_on_a_row = seen.bounds[inner] <= _SAME_TIME_S
    return bool(is_on_a_row or span.trace.counter_step_j or straddling_s > 2.5 * span.trace.channel.interval_s)


def _straddled_j(seen: Intervals, inner: int, near: Neighbours) -> float:
    if not inner:
        return 0.0
    inside_s, outside_s = float(seen.bounds[inner]), -float(seen.bounds[inner - 1])
    varies_w = max(float(np.ptp(seen.watts[max(inner - 2, 0) : inner + 1])), near.change_w)
    return 2 * varies_w * inside_s * outside_s / max(inside_s + outside_s, ROUNDING_S)


def _noise_j(span: MeteredSpan, load_w: float, held_s: float, outside_s: float) -> float:
    idle, interval = span.idle, span.trace.channel.interval_s
    under_load = max(_RIPPLE * abs(load_w), idle.noise_w, span.trace.step_w / math.sqrt(12))
    independent = 3 * math.sqrt(interval * 2 * (held_s * under_load**2 + outside_s * idle.noise_w**2))
    whole_s = outside_s + held_s
    return max(independent, 1.5 * math.hypot(idle.scatter.of_mean(whole_s), idle.error_w) * whole_s)
