"""Totals a span's time and energy between its trace points."""

from collections.abc import Sequence

from labd.analysis.energy.estimate import MeteredSpan
from labd.analysis.energy.span_energy import span_energy
from labd.analysis.idle.baseline import Idle
from labd.analysis.pooling.trains import gaps_of
from labd.analysis.trace import Trace
from labd.markers.pairing import Span
from labd.model.clock import SECOND
from labd.model.grouping import grouped
from labd.model.spans import PointGap


def times_between_points(spans: Sequence[Span]) -> list[PointGap]:
    """Gives each pair of neighbouring points its count and its time, for one of these spans on average."""
    pairs = grouped((gap for span in spans if span.points for gap in gaps_of(span)), lambda gap: gap[:2])
    return [
        PointGap(
            from_=first,
            to=second,
            count=max(round(len(own) / len(spans)), 1),
            duration_s=sum(closes - opens for *_, opens, closes in own) / SECOND / len(spans),
        )
        for (first, second), own in pairs.items()
    ]


def gaps_one_by_one(span: Span, trace: Trace, idle: Idle, origin: int) -> list[PointGap]:
    """Prices each gap as a span. A pair of points has no energy if one of its gaps has too few samples."""
    found = {(gap.from_, gap.to): gap for gap in times_between_points([span])}
    for pair, own in grouped(gaps_of(span) if found else (), lambda gap: gap[:2]).items():
        net_j = doubt_j = 0.0
        for *_, opens, closes in own:
            ends = (opens - origin) / SECOND, (closes - origin) / SECOND
            energy = span_energy(MeteredSpan(trace, *ends, idle, ends))
            if energy.net_j is None or not energy.uncertainty:
                break
            net_j, doubt_j = net_j + energy.net_j, doubt_j + energy.uncertainty.total_j
        else:
            found[pair].net_energy_j, found[pair].uncertainty_j = net_j, doubt_j
    return [*found.values()]
