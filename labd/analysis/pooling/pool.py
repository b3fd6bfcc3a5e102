"""Prices short spans, and short gaps between points, as parts of a longer stretch whose energy a rule gives."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from labd.analysis.energy.advice import roughly
from labd.analysis.idle.baseline import Idle
from labd.analysis.pooling.split import Part, Split, split_energy
from labd.analysis.pooling.trains import came_together, lay_out
from labd.analysis.printed_values import describe_values
from labd.analysis.trace import Trace
from labd.analysis.trace_points import times_between_points
from labd.markers.pairing import Span
from labd.model.clock import SECOND, nanoseconds
from labd.model.flags import Flag
from labd.model.grouping import grouped
from labd.model.pooled import POOLED_RULE, CallColumns, OwnOutput, PooledCalls
from labd.model.spans import PointGap, SharedDoubt, SpanResult, Uncertainty

_MOST_DISPUTED, _HARMLESS_EDGES = 0.1, 0.02  # of the net energy
_MOST_NAMED = 4
_WHY = "they always come in the same mix, or too seldom, or the markers' times are too coarse"
_TOGETHER = (
    "Many starts arrived together with their stops, so the time between the spans cannot be told from theirs: "
    "time the markers with `t=`, as labd's helpers do, or put one span around the loop, with the count as `ops`."
)


@dataclass(frozen=True)
class Portion:
    """Holds a result that lacks its energy, and its part of a total."""

    result: SpanResult
    part: Part
    points: Sequence[Part] = ()


class Pool:
    """Divides the stretch from the first of some spans to the last among them, and among the gaps between points."""

    def __init__(
        self, spans: Sequence[Span], others: Sequence[Span], trace: Trace, idle: Idle, origin: int, held_s: float = 0.0
    ) -> None:
        self._spans = spans
        pieces, self._kinds = lay_out(spans, others, trace, origin, held_s)
        self._split: Split = split_energy(trace, pieces, idle=idle)

    def without_lag(self, trace: Trace) -> Trace:
        return replace(trace, times=trace.times - self._split.fit.lag_s)

    def parts_of_points(self, name: str, gaps: Sequence[PointGap]) -> list[Part]:
        return [self._split.part_of_kinds(self._kinds[name, gap.from_, gap.to]) for gap in gaps]

    def portions(self, like: SpanResult, ops: Sequence[float], cycle_rate_hz: float | None) -> list[Portion]:
        """Gives one for each name, and one for each set of names that cannot be told apart. `like` is the whole's."""
        first, found = self._spans[0].start, {}
        advice = like.advice | ({Flag.LATE_MARKERS.value: _TOGETHER} if came_together(self._spans) else {})
        for name, calls in grouped(zip(self._spans, ops, strict=True), lambda call: call[0].name).items():
            spans, counts = [span for span, _ in calls], [int(ops) if ops == int(ops) else ops for _, ops in calls]
            columns = CallColumns(
                [(span.start - spans[0].start) / SECOND for span in spans],
                [(span.stop - span.start) / SECOND for span in spans],
                counts,
            )
            own = {
                at: OwnOutput(values=describe_values(span.values, cycle_rate_hz), points=times_between_points([span]))
                for at, span in enumerate(spans)
                if span.values or span.points
            }
            mean = {
                "duration_s": fmean(columns.duration_s),
                "ops": fmean(counts),
                "points": times_between_points(spans),
            }
            mean["values"] = describe_values([each for span in spans for each in span.values], cycle_rate_hz)
            place = {
                "name": name,
                "start_s": (nanoseconds(like.start_s) + spans[0].start - first) / SECOND,
                "advice": dict(advice),
            }
            result = PooledCalls.model_validate(dict(like) | mean | place | {"columns": columns, "own": own})
            found[name] = Portion(
                result, self._split.part_of_kinds(self._kinds[name,]), self.parts_of_points(name, result.points)
            )
        return [*found.values(), *self._totals(like, found)]

    def _totals(self, like: SpanResult, portions: Mapping[str, Portion]) -> Iterator[Portion]:
        lumps = self._split.fit.lumps
        members = grouped(((lump, name) for name in portions for lump in {*lumps[self._kinds[name,]]}), lambda x: x[0])
        for names in dict.fromkeys(tuple(name for _, name in own) for own in members.values()):
            if not (mixed := [portions[name].result for name in names if not portions[name].part.is_separable]):
                continue
            kinds = sorted({kind for name in names for kind in self._kinds[name,]})
            outer = next((name for name in names if sorted(self._kinds[name,]) == kinds), None)
            total = outer or "+".join(names[:_MOST_NAMED]) + "+…" * (len(names) > _MOST_NAMED)
            part = self._split.part_of_kinds(kinds)
            for result in mixed:
                seen = f"The meter cannot tell {_listed(names)} apart, since {_WHY}"
                mend = "run them in a random order, or each in a loop of its own"
                where = f'. The row "{total}" has their total' * part.is_separable
                result.advice[Flag.NOT_SEPARABLE] = f"{seen}{where}. To price each, {mend}."
            if part.is_separable and not outer:
                calls = [portions[name].result.calls for name in names]
                rounds = min(calls) if max(calls) - min(calls) <= 1 else 1
                figures = {"duration_s": float(self._split.seconds[kinds].sum()), "ops": rounds}
                yield Portion(like.model_copy(update=figures | {"name": total, "start_s": mixed[0].start_s}), part)


def priced(portion: Portion, whole: SpanResult) -> SpanResult:
    """Gives the portion its energy, from the final figures of the stretch that it is a part of."""
    result, part, calls = portion.result.model_copy(), portion.part, portion.result.calls
    result.advice = whole.advice | result.advice
    result.samples, result.sample_kind, result.idle_power_w = whole.samples, whole.sample_kind, whole.idle_power_w
    total, shared = whole.uncertainty, whole.shared_uncertainty
    if whole.net_energy_j is None or not (total and shared and part.is_separable):
        return result
    if total.edges_j < _HARMLESS_EDGES * abs(whole.net_energy_j):
        result.advice.pop(Flag.BUSY_EDGES, None)
    net_j, doubt_j = (each / calls for each in part.of(whole.net_energy_j, total.total_j))
    share, disputed_j = part.share / calls, part.disputed_j / calls
    result.rule, result.net_energy_j, result.uncertainty_j = POOLED_RULE, net_j, doubt_j
    result.energy_per_op_j = net_j / result.ops
    result.gross_energy_j = net_j + (whole.idle_power_w or 0.0) * result.duration_s
    result.mean_power_w = result.gross_energy_j / result.duration_s if result.duration_s else None
    known = {"baseline_j": share * total.baseline_j, "gaps_j": share * total.gaps_j}
    known["noise_j"] = math.hypot(share * total.noise_j, part.noise_j / calls)
    edges_j = math.sqrt(max(doubt_j**2 - math.hypot(*known.values()) ** 2, 0.0))
    result.uncertainty = Uncertainty(**known, edges_j=edges_j)
    result.shared_uncertainty = SharedDoubt(
        samples_j=math.hypot(share * shared.samples_j, part.steady_j / calls),
        baseline_j=share * shared.baseline_j,
        disputed_j=share * shared.disputed_j + disputed_j,
    )
    if disputed_j > _MOST_DISPUTED * abs(net_j):
        seen = (
            f"The time between the spans is taken to be idle, though {roughly(disputed_j)} J a call may be spent there"
        )
        mend = "leave less time between them, or let the pauses vary from nothing upwards, which shows what they draw"
        result.advice[Flag.BUSY_EDGES] = f"{seen}: {mend}."
    price_points(result, portion.points, whole.net_energy_j, total.total_j)
    return result


def price_points(result: SpanResult, parts: Sequence[Part], net_j: float, uncertainty_j: float) -> None:
    """Gives each gap between the result's points its part of that energy."""
    gaps, mixed = [], {}
    for gap, part in zip(result.points, parts, strict=True):
        joules, doubt_j = (each / result.calls for each in part.of(net_j, uncertainty_j))
        gaps.append(
            gap.model_copy(update={"net_energy_j": joules, "uncertainty_j": doubt_j}) if part.is_separable else gap
        )
        if not part.is_separable:
            mixed[f"{gap.from_} → {gap.to}"] = gap.count, joules
    result.points = gaps
    # A gap that comes once, as the one before the first point does, is seldom of interest.
    if len(repeated := [name for name, (count, _) in mixed.items() if count * result.calls > 1]) > 1:
        seen = f"The meter cannot tell the gaps {_listed(repeated)} apart, since {_WHY}"
        total = f"Together they take {sum(joules for _, joules in mixed.values()):.3g} J of the span"
        result.advice[Flag.NOT_SEPARABLE] = f"{seen}. {total}. To price each, vary how long each takes, or their order."


def _listed(names: Sequence[str]) -> str:
    shown = [*names[:_MOST_NAMED], *[f"{len(names) - _MOST_NAMED:,} more"] * (len(names) > _MOST_NAMED)]
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else f"{shown[0]} and the time around it"
