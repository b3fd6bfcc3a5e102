from dataclasses import replace
from functools import partial

from labd.analysis import log_spans
from labd.analysis.bench_spans import weigh_on_bench
from labd.analysis.bursts.trial import BurstStage
from labd.analysis.charge import CurrentView
from labd.analysis.energy.estimate import MeteredSpan
from labd.analysis.energy.evidence import weigh
from labd.analysis.idle.baseline import Idle
from labd.analysis.record import LogFacts, TrialRecord
from labd.analysis.weighed_span import WeighedSpan, gaps_between_points, result_without_energy
from labd.markers.trial_spans import spans_of
from labd.model.clock import SECOND
from labd.model.flags import Flag


class SpanStage:
    """Runs the first stage of analysis, which finds what one trial's own samples and markers say of its spans."""

    def __init__(self) -> None:
        """The spans of one log share an idle stretch, which is kept here so that it is read only once."""
        self._idles: dict[tuple[int, int], Idle] = {}
        self._bursts = BurstStage()

    def weigh(self, record: TrialRecord) -> list[WeighedSpan]:
        """Gives a weighed span for each span and power meter. Raises TrialError if the markers allow no figure."""
        if record.log:
            return [self._bursts.of_log(record)] if record.bursts else [self._of_log(record, record.log)]
        return self._bursts.of_bench(record, partial(weigh_on_bench, record))

    def _of_log(self, record: TrialRecord, log: LogFacts) -> WeighedSpan:
        timeline, ((meter, channel),) = record.timeline, record.rig.meters.items()
        _, (asked,) = spans_of(record.markers, timeline)
        idle = Idle(None)
        if timeline.baseline:
            stretch = timeline.baseline[0], timeline.baseline[1]
            if stretch not in self._idles:
                self._idles[stretch] = log_spans.log_idle(record, log, channel, *stretch)
            idle = self._idles[stretch]
        if outside := log_spans.outside_the_log(asked, log, channel):
            known = Idle(record.baseline.power_w or idle.power_w if channel.quantity == "power" else None)
            result = result_without_energy(record, asked, asked.ops, [], meter, known)
            result.advice[outside.flag] = outside.advice
            return WeighedSpan(result, record.trial.cell)

        span = replace(asked, start=max(asked.start, log.first), stop=min(asked.stop, log.last))
        trace = log_spans.log_trace(record, log, channel, span)
        current = CurrentView(record.rig, trace, lambda beside: log_spans.log_trace(record, log, beside, span))
        idle = idle if timeline.baseline else Idle(current.stated_idle(record.baseline))
        start, stop, clear_from, clear_to = (
            (time - record.origin) / SECOND for time in (span.start, span.stop, timeline.quiet_from, timeline.quiet_to)
        )
        evidence = weigh(MeteredSpan(trace, start, stop, idle, (clear_from, clear_to), marked=bool(log.markers)))
        if not evidence.samples and Flag.GAP in timeline.doubts:
            evidence = replace(evidence, estimate=None)
        doubts = list(log_spans.cut_by_the_end("span", asked.start, asked.stop, log))
        result = result_without_energy(record, span, span.ops, doubts, meter, idle)
        result.points = gaps_between_points(span, trace, idle, record.origin)
        return WeighedSpan(
            result, record.trial.cell, {"": evidence}, idle, (log, channel), current=current.during(start, stop)
        )
