from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from labd.analysis.charge import SpanCurrent
from labd.analysis.energy.evidence import Evidence
from labd.analysis.functions.shares import FunctionShares
from labd.analysis.idle.baseline import Idle
from labd.analysis.pooling.pool import Pool, Portion
from labd.analysis.pooling.split import Part
from labd.analysis.pooling.trains import has_short_gaps
from labd.analysis.printed_values import describe_values
from labd.analysis.record import LogFacts, TrialRecord
from labd.analysis.trace import Trace
from labd.analysis.trace_points import gaps_one_by_one, times_between_points
from labd.analysis.witnesses.agreement import Disagreement
from labd.markers.pairing import Span
from labd.model.clock import SECOND
from labd.model.flags import Doubt, advice_by_flag
from labd.model.repeating import CommandPart
from labd.model.samples import Channel
from labd.model.spans import AppliedWindow, SpanResult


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
    points: Sequence[Part] = ()
    """For each gap between its points, if they are pooled."""
    portions: Sequence[Portion] = ()
    """If it only encloses pooled spans, their results take its place."""
    part: CommandPart | None = None
    """The loop or the size that it is, in a trial with `batch` or `ops_variable`."""
    functions: Mapping[str, FunctionShares] = field(default_factory=dict)
    """With a profiler, by the name of the spans that it is the first of, or that it encloses."""
    is_in_total: bool = False
    """Its meter is one of those that are added up, in a trial with metered machines."""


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
        ops_unit=record.ops_unit,
        window=AppliedWindow(skip_s=window.skip, length_s=window.length) if window else None,
        cut_short=span.cut_short,
        samples=0 if meter else None,
        idle_power_w=idle.power_w,
        values=describe_values(span.values, record.rig.cycle_rate_hz),
        advice=advice_by_flag(doubts) | record.timeline.doubts,
    )


def with_points(weighed: WeighedSpan, span: Span, trace: Trace, origin: int) -> WeighedSpan:
    """Prices the gaps between its points, one by one, or as parts of the span if they are many and short."""
    result = weighed.result
    if not has_short_gaps(span, trace):
        result.points = gaps_one_by_one(span, trace, weighed.idle, origin)
        return weighed
    result.points = times_between_points([span])
    pool = Pool([span], [], trace, weighed.idle, origin)
    return replace(weighed, points=pool.parts_of_points(span.name, result.points))
