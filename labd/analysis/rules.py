"""Picks the rule that fits the meter and the span's edges, and checks one rule against the other."""

import math
from dataclasses import dataclass

import numpy as np

from labd.analysis import advice, guard_band
from labd.analysis.baseline import Idle
from labd.analysis.hold import Held, hold, unseen_j
from labd.analysis.trace import JITTER_S, Trace
from labd.analysis.uncertainty import of_guard_band, of_hold
from labd.model.flags import Doubt
from labd.model.spans import (
    Uncertainty,
)

HOLD, GUARD_BAND, INTERPOLATE, SUM = "hold", "guard-band", "interpolate", "sum"

_MOST_UNCHECKED = 0.01  # of the span, held beside another span
_MOST_UNSEEN = 0.02  # of the net energy
_SUSPECT = 0.6  # of an interval: frames this late may follow a lost one
_PLAINLY_LATE_S = 0.09  # a sound link seldom delays several frames in a row by this much


@dataclass(frozen=True)
class Estimate:
    rule: str
    gross_j: float
    uncertainty: Uncertainty
    doubts: tuple[Doubt, ...]


@dataclass(frozen=True)
class Measurement:
    """One span on one meter."""

    trace: Trace
    start: float
    stop: float
    idle: Idle
    clear: tuple[float, float]
    cut: tuple[bool, bool]
    missing_s: float

    @property
    def duration(self) -> float:
        return self.stop - self.start

    @property
    def idle_w(self) -> float:
        return self.idle.power_w or 0.0

    def estimate(self, held: Held) -> Estimate:
        if self.trace.pinned:
            edges = self.trace.marker_jitter_s * held.step_w(self.idle_w)
            return Estimate(SUM, held.gross_j, of_hold(self.trace, held, self.idle, edges, self.missing_s), ())
        if self.trace.channel.kind != "mean":
            return self._from_readings(held)
        if self.missing_s or self.idle.power_w is None:
            return self._held(held)
        return self._from_means(held)

    def _held(self, held: Held, *doubts: Doubt, disputed_j: float = 0.0) -> Estimate:
        trace = self.trace
        opening, closing = held.edges
        # Readings of unknown age shift the trace, which matters if the span ends at another power than it began.
        shifted = abs(closing.power_w - opening.power_w) * trace.shift_s
        carried = math.hypot(*(edge.guess_w * edge.length_s for edge in held.edges))
        edges = math.hypot(self._from_markers_j(held), shifted, carried, disputed_j)
        rule = INTERPOLATE if self.cut[0] else HOLD
        return Estimate(rule, held.gross_j, of_hold(trace, held, self.idle, edges, self.missing_s), doubts)

    def _from_markers_j(self, held: Held) -> float:
        """What unequally late markers cost. A fast meter shows when the load really stepped."""
        if all(self.cut):
            return 0.0
        trace, step_w = self.trace, held.step_w(self.idle_w)
        assumed = trace.marker_jitter_s * step_w
        interval = trace.channel.interval_s
        if trace.channel.kind != "instant" or interval > trace.marker_jitter_s or self.idle.power_w is None:
            return assumed
        opens, closes = self.start - JITTER_S - trace.early_s, self.stop + JITTER_S + trace.late_s
        if any(self.cut) or opens < self.clear[0] or closes > self.clear[1] or trace.missing_s(opens, closes):
            return assumed
        near = trace.around(opens, closes)
        outer = (slice(near.start, held.samples.start + 1), slice(held.samples.stop - 1, near.stop))
        before, after = (
            float(np.trapezoid(trace.values[part] - self.idle_w, trace.times[part]))
            - (edge.power_w - self.idle_w) * edge.length_s
            for part, edge in zip(outer, held.edges, strict=True)
        )
        # Markers that are equally late cancel, but so do work before the start and a late stop.
        seen = max(abs(before + after), min(max(abs(before), abs(after)), assumed))
        return min(seen + interval * step_w, JITTER_S * step_w)

    def _net_j(self, held: Held) -> float:
        return held.gross_j - self.idle_w * self.duration

    def _from_readings(self, held: Held) -> Estimate:
        inner, at_edges = unseen_j(self.trace, held, self.start, self.stop, self.idle, self.cut)
        if inner + at_edges <= _MOST_UNSEEN * abs(self._net_j(held)):
            return self._held(held, disputed_j=at_edges)
        return self._held(held, advice.uneven_load(inner + at_edges, self.duration), disputed_j=at_edges)

    def _from_means(self, held: Held) -> Estimate:
        """The guard band where it can be used and the hold rule bears it out."""
        trace = self.trace
        opens, closes = guard_band.band(trace, self.start, self.stop)
        crowded = (opens < self.clear[0] and not self.cut[0], closes > self.clear[1] and not self.cut[1])
        sides = ((opens, self.start), (self.stop, closes))
        missing = [0.0 if self.cut[side] or crowded[side] else trace.missing_s(*sides[side]) for side in (0, 1)]
        usable = [side for side in (0, 1) if not (self.cut[side] or crowded[side] or missing[side])]
        if len(usable) == 2:
            return self._from_band(held, opens, closes)

        doubts = []
        if any(crowded) and sum(edge.length_s for edge in held.edges) > _MOST_UNCHECKED * self.duration:
            doubts.append(advice.busy_edges("Another span lies too close to this one", guard_band.pause_s(trace)))
        if any(missing):
            seen = f"{sum(missing):.3g} s next to the span has no samples"
            doubts.append(advice.gap(seen, trace.channel.interval_s))
        if not usable:
            return self._held(held, *doubts)

        # One edge can still be checked, though a shift of the whole trace no longer cancels.
        (side,) = usable
        edge = held.edges[side]
        stretch = (self.stop - edge.length_s, closes) if side else (opens, self.start + edge.length_s)
        excess = guard_band.net_energy(trace, *stretch, self.idle_w) - (edge.power_w - self.idle_w) * edge.length_s
        beyond_shift = max(abs(excess) - max(trace.early_s, trace.late_s) * held.step_w(self.idle_w), 0.0)
        outside_s = sides[side][1] - sides[side][0]
        tolerance = guard_band.tolerance_j(trace, held, self._net_j(held), self.idle, outside_s)
        if beyond_shift <= tolerance:
            return self._held(held, *doubts, disputed_j=beyond_shift)
        return self._held(held, *doubts, self._disputed(excess), disputed_j=abs(excess) + tolerance)

    def _from_band(self, held: Held, opens: float, closes: float) -> Estimate:
        trace, interval = self.trace, self.trace.channel.interval_s
        net = guard_band.net_energy(trace, opens, closes, self.idle_w)
        tolerance = guard_band.tolerance_j(trace, held, net, self.idle, closes - opens - self.duration)
        # After a lost frame that the grid missed, the load seems to end an interval early.
        late = trace.late_after_s(self.stop)
        if late > _SUSPECT * interval and (wary := hold(trace, self.start, self.stop, skip=(0.0, interval))):
            if self._net_j(wary) - net > (tolerance / 2 if late > _PLAINLY_LATE_S else tolerance):
                lost = advice.gap(f"A frame of {interval:.3g} s seems lost near the span's end", interval)
                return self._held(wary, lost, disputed_j=self._net_j(wary) - net)
            held = max(held, wary, key=lambda check: abs(net - self._net_j(check)))
        # A lag that nobody stated spoils the first interval, and leaves the guard band right.
        allowing_lag = hold(trace, self.start, self.stop, skip=(interval / 2, 0.0)) or held
        least = min(abs(net - self._net_j(check)) for check in (held, allowing_lag))
        if least <= tolerance:
            uncertainty = of_guard_band(trace, held, self.idle, closes - opens, net, least)
            return Estimate(GUARD_BAND, net + self.idle_w * self.duration, uncertainty, ())
        excess = net - self._net_j(held)
        return self._held(held, self._disputed(excess), disputed_j=abs(excess) + tolerance / 2)

    def _disputed(self, excess_j: float) -> Doubt:
        if excess_j < 0:
            return advice.light_edges(-excess_j, self.duration)
        seen = f"{excess_j:+.2g} J near the markers may or may not belong to the span, and is left out"
        return advice.busy_edges(seen, guard_band.pause_s(self.trace))
