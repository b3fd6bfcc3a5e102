"""The first stage of analysis: what one trial's own samples and markers say about each of its spans."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from labd.analysis import log_spans
from labd.analysis.baseline import Idle, measure_idle
from labd.analysis.clock import Placed
from labd.analysis.energy import named
from labd.analysis.estimate import MeteredSpan
from labd.analysis.evidence import Evidence, weigh
from labd.analysis.in_band import with_in_band
from labd.analysis.integrate import mean_and_max
from labd.analysis.markers import TIMED_JITTER_S, marker_doubts, spans_of, windowed
from labd.analysis.ops import count_ops
from labd.analysis.points import gaps_between_points
from labd.analysis.rails import rails_of
from labd.analysis.record import LogFacts, TrialRecord
from labd.analysis.spans import Span, clear_stretches
from labd.analysis.stretch import StretchRequest
from labd.analysis.trace import Trace, margin_s
from labd.analysis.values import describe_values
from labd.model.clock import SECOND, nanoseconds
from labd.model.flags import Doubt, Flag
from labd.model.samples import Channel
from labd.model.spans import AppliedWindow, SpanResult, Temperature

# A meter's true rate is fitted better with some frames from before the trial.
_RATE_HISTORY_S = 20.0
_SETTLING_SAMPLES = 3  # a step in the load makes a meter change its range

_Rails = dict[str, tuple[Trace, Idle]]
"""A sum's members by name. A plain meter is one rail, with no name."""


@dataclass(frozen=True)
class WeighedSpan:
    """A span on one meter after the first stage: its result, still with no energy, and the evidence for that."""

    result: SpanResult
    cell: int
    rails: Mapping[str, Evidence] = field(default_factory=dict)
    idle: Idle = field(default_factory=lambda: Idle(None))
    log: tuple[LogFacts, Channel] | None = None


class SpanStage:
    """Weighs trials one after another. The spans of one log share an idle stretch, which is read only once."""

    def __init__(self) -> None:
        self._idles: dict[tuple[int, int], Idle] = {}

    def weigh(self, record: TrialRecord) -> list[WeighedSpan]:
        """One for each span and power meter. Raises TrialError if the markers do not allow a figure."""
        return [self._of_log(record, record.log)] if record.log else list(_of_bench(record))

    def _of_log(self, record: TrialRecord, log: LogFacts) -> WeighedSpan:
        timeline, ((meter, channel),) = record.timeline, record.rig.meters.items()
        _, (asked,) = spans_of(record.markers, timeline)
        idle = Idle(record.idle_power_w)
        if timeline.baseline:
            stretch = timeline.baseline[0], timeline.baseline[1]
            if stretch not in self._idles:
                self._idles[stretch] = log_spans.log_idle(record, log, channel, *stretch)
            idle = self._idles[stretch]
        if outside := log_spans.outside_the_log(asked, log, channel):
            result = _result(record, asked, asked.ops, [], meter, idle)
            result.advice[outside.flag] = outside.advice
            return WeighedSpan(result, record.trial.cell)

        span = replace(asked, start=max(asked.start, log.first), stop=min(asked.stop, log.last))
        trace = log_spans.log_trace(record, log, channel, span)
        start, stop, clear_from, clear_to = (
            (time - record.origin) / SECOND for time in (span.start, span.stop, timeline.quiet_from, timeline.quiet_to)
        )
        evidence = weigh(MeteredSpan(trace, start, stop, idle, (clear_from, clear_to), marked=bool(log.markers)))
        if not evidence.samples and Flag.GAP in timeline.doubts:
            evidence = replace(evidence, estimate=None)
        doubts = list(log_spans.cut_by_the_end("span", asked.start, asked.stop, log))
        result = _result(record, span, span.ops, doubts, meter, idle)
        result.points = gaps_between_points(span, trace, idle, record.origin)
        return WeighedSpan(result, record.trial.cell, {"": evidence}, idle, (log, channel))


def _of_bench(record: TrialRecord) -> Iterator[WeighedSpan]:
    rig, timeline = record.rig, record.timeline

    def seconds(*times: int) -> tuple[float, float]:
        return (times[0] - timeline.quiet_from) / SECOND, (times[1] - timeline.quiet_from) / SECOND

    placed, spans = spans_of(record.markers, timeline)
    meters = _read(record, rig.meters, record.idle_power_w, placed, spans)
    # A fixed baseline is that of the rails together.
    sums = {name: _read(record, rails_of(rig, name), None, placed, spans) for name in meters}
    thermometers = {name: _trace(record, channel) for name, channel in rig.thermometers.items()}
    thermometers = with_in_band(thermometers, placed.markers, timeline.quiet_from)
    clear = clear_stretches(spans, timeline.quiet_from, timeline.quiet_to)
    counts = count_ops(spans, record.ops, record.trial.variables, placed.markers)
    command = seconds(timeline.command_start, timeline.command_end)
    for whole, room, (ops, ops_doubt) in zip(spans, clear, counts, strict=True):
        span, window_doubt = windowed(whole, record.window)
        if span is not whole and (whole.stated_ops or record.ops):
            ops *= (span.stop - span.start) / (whole.stop - whole.start)
        edges, cut = (
            seconds(span.start, span.stop),
            (span.start > whole.start, span.stop < whole.stop or span.cut_short),
        )
        doubts = [*filter(None, (ops_doubt, window_doubt)), *marker_doubts(whole, placed)]
        unmetered = _result(record, span, ops, doubts, None, Idle(None))
        unmetered.temperatures = {name: _temperature(trace, *edges) for name, trace in thermometers.items()}
        if not meters:
            unmetered.points = gaps_between_points(span, None, Idle(None), timeline.quiet_from)
            yield WeighedSpan(unmetered, record.trial.cell)
        for name, (trace, idle) in meters.items():
            rails = sums[name] or {"": (trace, idle)}
            idle = _total_idle(rails) if sums[name] and timeline.baseline else idle
            evidence = {
                rail: weigh(MeteredSpan(_marked_by(span, own), *edges, own_idle, seconds(*room), cut, command=command))
                for rail, (own, own_idle) in rails.items()
            }
            result = unmetered.model_copy()
            result.meter, result.idle_power_w, result.rated_accuracy = name, idle.power_w, trace.channel.accuracy
            result.points = gaps_between_points(span, trace, idle, timeline.quiet_from)
            yield WeighedSpan(result, record.trial.cell, evidence, idle)


def _result(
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
        mean_power_w=None,
        gross_energy_j=None,
        net_energy_j=None,
        energy_per_op_j=None,
        uncertainty_j=None,
        values=describe_values(span.values, record.rig.cycle_rate_hz),
        advice={doubt.flag.value: doubt.advice for doubt in doubts} | record.timeline.doubts,
    )


def _read(
    record: TrialRecord, channels: Mapping[str, Channel], idle_w: float | None, placed: Placed, spans: Sequence[Span]
) -> _Rails:
    timeline, meters = record.timeline, {}
    edges = [marker.device_time for marker in placed.markers if marker.kind in ("start", "stop")]
    is_timed = bool(edges) and None not in edges and not timeline.cut_short
    for name, channel in channels.items():
        pin_edges = [time for span in spans if span.instrument == name for time in (span.start, span.stop)]
        trace, idle = _trace(record, channel, pin_edges), Idle(idle_w)
        if timeline.baseline:
            idle = measure_idle(trace, *((time - timeline.quiet_from) / SECOND for time in timeline.baseline))
        trace = replace(trace, marker_jitter_s=TIMED_JITTER_S) if is_timed else trace
        meters[name] = replace(trace, markers_late_s=placed.late_s, markers_early_s=placed.early_s), idle
    return meters


def _trace(record: TrialRecord, channel: Channel, pin_edges: Sequence[int] = ()) -> Trace:
    """Its times are seconds from the end of set-up."""
    timeline = record.timeline
    start = timeline.quiet_from - nanoseconds(margin_s(channel) + _RATE_HISTORY_S * channel.fixed_rate)
    start = max(start, timeline.recorded_from.get(channel.name.partition(".")[0], start))
    end = timeline.recorded_to.get(channel.name, start)
    return record.samples.trace(StretchRequest(channel, start, end, timeline.quiet_from, pin_edges))


def _marked_by(span: Span, trace: Trace) -> Trace:
    if span.instrument != trace.channel.name.partition(".")[0]:
        return trace
    step_s = trace.condensed.step_s if trace.condensed else trace.channel.interval_s
    return replace(
        trace, pinned=True, marker_jitter_s=_SETTLING_SAMPLES * step_s, markers_late_s=0.0, markers_early_s=0.0
    )


def _total_idle(rails: _Rails) -> Idle:
    known = [idle.power_w for _, idle in rails.values() if idle.power_w is not None]
    doubts = [doubt for name, (_, idle) in rails.items() for doubt in named(name, idle.doubts)]
    return Idle(sum(known) if len(known) == len(rails) else None, tuple(doubts))


def _temperature(trace: Trace, start: float, stop: float) -> Temperature:
    mean, highest = mean_and_max(trace, start, stop) or (None, None)
    return Temperature(mean_c=mean, max_c=highest)
