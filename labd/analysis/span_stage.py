from dataclasses import replace

from labd.analysis import log_spans
from labd.analysis.bench_spans import weigh_on_bench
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

    def weigh(self, record: TrialRecord) -> list[WeighedSpan]:
        """Gives a weighed span for each span and power meter. Raises TrialError if the markers allow no figure."""
        return [self._of_log(record, record.log)] if record.log else list(weigh_on_bench(record))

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
            result = result_without_energy(record, asked, asked.ops, [], meter, idle)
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
        result = result_without_energy(record, span, span.ops, doubts, meter, idle)
        result.points = gaps_between_points(span, trace, idle, record.origin)
        return WeighedSpan(result, record.trial.cell, {"": evidence}, idle, (log, channel))
