"""Breaks a span's time and energy down by its trace points."""

from itertools import pairwise

from labd.analysis.energy.estimate import MeteredSpan
from labd.analysis.energy.span_energy import span_energy
from labd.analysis.idle.baseline import Idle
from labd.analysis.trace import Trace
from labd.markers.pairing import Span
from labd.model import clock
from labd.model.spans import PointGap


def gaps_between_points(span: Span, trace: Trace | None, idle: Idle, origin: int) -> list[PointGap]:
    """Gives the totals for each pair of neighbouring points. A pair has no energy if a gap has too few samples."""
    if not span.points:
        return []
    inside = [(point.name, point.time) for point in span.points if span.start <= point.time <= span.stop]
    gaps: dict[tuple[str, str], PointGap] = {}
    for (first, opens), (second, closes) in pairwise([("start", span.start), *inside, ("stop", span.stop)]):
        empty = PointGap(from_=first, to=second, count=0, duration_s=0.0, net_energy_j=0.0)
        gap = gaps.setdefault((first, second), empty)
        gap.count += 1
        gap.duration_s += (closes - opens) / clock.SECOND
        if gap.net_energy_j is not None:
            start, stop = (opens - origin) / clock.SECOND, (closes - origin) / clock.SECOND
            net = span_energy(MeteredSpan(trace, start, stop, idle, (start, stop))).net_j if trace else None
            gap.net_energy_j = None if net is None else gap.net_energy_j + net
    return list(gaps.values())
