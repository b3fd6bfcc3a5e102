from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from labd.analysis.charge import SpanCurrent
from labd.analysis.energy.estimate import MeteredSpan
from labd.analysis.energy.evidence import Evidence
from labd.analysis.energy.span_energy import span_energy
from labd.analysis.idle.baseline import Idle
from labd.analysis.printed_values import describe_values
from labd.analysis.record import LogFacts, TrialRecord
from labd.analysis.trace import Trace
from labd.analysis.witnesses.agreement import Disagreement
from labd.markers.pairing import Span
from labd.model.clock import SECOND
from labd.model.flags import Doubt, advice_by_flag
from labd.model.samples import Channel
from labd.model.spans import AppliedWindow, PointGap, SpanResult


@dataclass(frozen=True)
class WeighedSpan:
    """Carries a span on one meter from the first stage to the second: a result with no energy, and its evidence."""

    result: SpanResult
    cell: int
    rails: Mapping[str, Evidence] = field(default_factory=dict)
    idle: Idle = field(default_factory=lambda: Idle(None))
    log: tuple[LogFacts, Channel] | None = None
    disagreements: Sequence[Disagreement] = ()
    is_headline: bool = False
    current: SpanCurrent | None = None


def result_without_energy(
    record: TrialRecord, span: Span, ops: float, doubts: Sequence[Doubt], meter: str | None, idle: Idle
) -> SpanResult:
    window = record.window
    return SpanResult(
        trial=record.trial.number,
        params=record.trial.params,
        name=span.name,
        meter=meter,
        start_s=(span.start - record.origin) / SECOND,
        duration_s=(span.stop - span.start) / SECOND,
        ops=int(ops) if ops == int(ops) else ops,
        window=AppliedWindow(skip_s=window.skip, length_s=window.length) if window else None,
        cut_short=span.cut_short,
        samples=0 if meter else None,
        idle_power_w=idle.power_w,
        values=describe_values(span.values, record.rig.cycle_rate_hz),
        advice=advice_by_flag(doubts) | record.timeline.doubts,
    )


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
        gap.duration_s += (closes - opens) / SECOND
        if gap.net_energy_j is not None:
            start, stop = (opens - origin) / SECOND, (closes - origin) / SECOND
            net = span_energy(MeteredSpan(trace, start, stop, idle, (start, stop))).net_j if trace else None
            gap.net_energy_j = None if net is None else gap.net_energy_j + net
    return list(gaps.values())
