"""The figures of one attempt, from its raw samples and markers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from labd.analysis.baseline import Idle, measure_idle
from labd.analysis.clock import Placed, place
from labd.analysis.condense import condense
from labd.analysis.energy import Energy, span_energy
from labd.analysis.integrate import mean_and_max
from labd.analysis.spans import WHOLE_COMMAND, Span, clear_stretches, find_spans
from labd.analysis.total import total_energy, total_idle
from labd.analysis.trace import Trace, make_trace, margin_s
from labd.model import clock
from labd.model.errors import TrialError
from labd.model.flags import Doubt, Flag
from labd.model.markers import Marker
from labd.model.records import PlannedTrial, Rig, Run, Timeline
from labd.model.samples import Channel
from labd.model.spans import (
    SpanResult,
    Temperature,
)
from labd.results.in_band import with_in_band
from labd.results.ops import count_ops
from labd.results.points import gaps_between_points
from labd.results.rails import rails_of
from labd.results.values import describe_values
from labd.spec.campaign import Window
from labd.spec.experiment import Experiment
from labd.store import samples
from labd.store.database import Database

# A meter's true rate is fitted better with some frames from before the trial.
_RATE_HISTORY_S = 20.0
_SETTLING_SAMPLES = 3  # a step in the load makes a meter change its range
TIMED_JITTER_S = 0.002  # some clocks count only milliseconds
NO_ENERGY = Energy(rule=None, samples=0, gross_j=None, net_j=None, mean_power_w=None, doubts=())
_Readings = dict[str, tuple[Trace, Idle]]


def spans_of(markers: Sequence[Marker], timeline: Timeline) -> tuple[Placed, list[Span]]:
    """Raises TrialError if the markers make no sense."""
    placed = place(markers, timeline.command_start)
    return placed, find_spans(placed.markers, timeline.command_start, timeline.command_end, timeline.cut_short)


class Analyzer:
    def __init__(self, db: Database, run: Run, rig: Rig, experiment: Experiment) -> None:
        self._db = db
        self._run_id, self._origin = run.id, run.origin
        self._rig = rig
        self._experiment = experiment

    def spans(self, trial: PlannedTrial, timeline: Timeline, markers: Sequence[Marker]) -> list[SpanResult]:
        """One entry for each span and power meter. Raises TrialError if the markers do not allow a figure."""

        def seconds(time: int) -> float:
            return (time - timeline.quiet_from) / clock.SECOND

        placed, spans = spans_of(markers, timeline)
        meters = self._meters(timeline, placed, spans)
        sums = self._sums(timeline, placed, spans)
        thermometers = {name: self._trace(channel, timeline) for name, channel in self._rig.thermometers.items()}
        thermometers = with_in_band(thermometers, placed.markers, timeline.quiet_from)
        clear = clear_stretches(spans, timeline.quiet_from, timeline.quiet_to)
        counts = count_ops(spans, self._experiment.ops, trial.variables, placed.markers)
        entries, window = [], self._experiment.window
        for whole, (clear_from, clear_to), (ops, ops_doubt) in zip(spans, clear, counts, strict=True):
            span, window_doubt = _windowed(whole, window)
            if span is not whole and (whole.stated_ops or self._experiment.ops):
                ops *= (span.stop - span.start) / (whole.stop - whole.start)
            start, stop = seconds(span.start), seconds(span.stop)
            cut = span.start > whole.start, span.stop < whole.stop or whole.cut_short
            doubts = [*filter(None, (ops_doubt, window_doubt)), *marker_doubts(whole, placed)]
            shared = {
                "name": span.name,
                "trial": trial.number,
                "params": trial.params,
                "start_s": (span.start - self._origin) / clock.SECOND,
                "duration_s": (span.stop - span.start) / clock.SECOND,
                "window": window and {"skip_s": window.skip, "length_s": window.length},
                "cut_short": whole.cut_short,
                "ops": int(ops) if ops == int(ops) else ops,
                "temperatures": {name: _temperature(trace, start, stop) for name, trace in thermometers.items()},
                "values": describe_values(span.values, self._rig.cycle_rate_hz),
            }
            for name, (trace, idle) in meters.items():
                measure = partial(_energy, span, (start, stop), (seconds(clear_from), seconds(clear_to)), cut)
                if rails := sums.get(name):
                    idle = total_idle(rails) if timeline.baseline else idle
                    energy = total_energy(rails, measure, stop - start, idle)
                else:
                    energy = measure(trace, idle) if trace else NO_ENERGY
                advice = {doubt.flag.value: doubt.advice for doubt in (*energy.doubts, *doubts)} | timeline.doubts
                entries.append(
                    SpanResult.model_validate(
                        shared
                        | energy_fields(name, trace, energy, idle, ops)
                        | {"points": gaps_between_points(span, trace, idle, timeline.quiet_from)}
                        | {"advice": advice}
                    )
                )
        return entries

    def _meters(
        self, timeline: Timeline, placed: Placed, spans: Sequence[Span]
    ) -> dict[str | None, tuple[Trace | None, Idle]]:
        meters = self._read(self._rig.meters, self._experiment.baseline.power_w, timeline, placed, spans)
        return dict(meters.items()) if meters else {None: (None, Idle(None))}

    def _sums(self, timeline: Timeline, placed: Placed, spans: Sequence[Span]) -> dict[str | None, _Readings]:
        # A fixed baseline is that of the rails together.
        return {name: self._read(rails_of(self._rig, name), None, timeline, placed, spans) for name in self._rig.meters}

    def _read(
        self,
        channels: Mapping[str, Channel],
        idle_w: float | None,
        timeline: Timeline,
        placed: Placed,
        spans: Sequence[Span],
    ) -> _Readings:
        meters = {}
        edges = [marker.device_time for marker in placed.markers if marker.kind in ("start", "stop")]
        is_timed = bool(edges) and None not in edges and not timeline.cut_short
        for name, channel in channels.items():
            pin_edges = [time for span in spans if span.instrument == name for time in (span.start, span.stop)]
            trace = self._trace(channel, timeline, pin_edges)
            idle = Idle(idle_w)
            if timeline.baseline:
                idle = measure_idle(trace, *((time - timeline.quiet_from) / clock.SECOND for time in timeline.baseline))
            trace = replace(trace, marker_jitter_s=TIMED_JITTER_S) if is_timed else trace
            meters[name] = replace(trace, markers_late_s=placed.late_s, markers_early_s=placed.early_s), idle
        return meters

    def _trace(self, channel: Channel, timeline: Timeline, pin_edges: Sequence[int] = ()) -> Trace:
        """Its times are seconds from the end of set-up."""
        start = timeline.quiet_from - clock.nanoseconds(margin_s(channel) + _RATE_HISTORY_S * channel.fixed_rate)
        start = max(start, timeline.recorded_from.get(channel.name.partition(".")[0], start))
        end = timeline.recorded_to.get(channel.name, start)
        with self._db.reading() as tx:
            if channel.own_clock:
                blocks = samples.stream(tx, self._run_id, channel.name, start, end)
                return condense(channel, blocks, timeline.quiet_from, (end - start) / clock.SECOND, pin_edges)
            block = samples.read(tx, self._run_id, channel.name, start, end)
        return make_trace(channel, (block.times - timeline.quiet_from) / clock.SECOND, block.values, block.width_s)


def _energy(
    span: Span, edges: tuple[float, float], clear: tuple[float, float], cut: tuple[bool, bool], trace: Trace, idle: Idle
) -> Energy:
    marked = _pinned(trace) if span.instrument == trace.channel.name.partition(".")[0] else trace
    return span_energy(marked, *edges, idle, cut=cut, clear_from=clear[0], clear_to=clear[1])


def _pinned(trace: Trace) -> Trace:
    step_s = trace.condensed.step_s if trace.condensed else trace.channel.interval_s
    return replace(
        trace, pinned=True, marker_jitter_s=_SETTLING_SAMPLES * step_s, markers_late_s=0.0, markers_early_s=0.0
    )


def _windowed(span: Span, window: Window | None) -> tuple[Span, Doubt | None]:
    if not window:
        return span, None
    lasted, wanted = (span.stop - span.start) / clock.SECOND, window.skip + (window.length or 0)
    if lasted <= window.skip:
        raise TrialError(f'window: the span "{span.name}" lasted {lasted:.3g} s, and {window.skip:g} s are skipped')
    stop = min(span.stop, span.start + clock.nanoseconds(wanted)) if window.length else span.stop
    advice = f"The span ended after {lasted:.3g} s, before its window did: make it at least {wanted:g} s."
    doubt = Doubt(Flag.SHORT_WINDOW, advice) if wanted - lasted > 0.01 * wanted else None
    return replace(span, start=span.start + clock.nanoseconds(window.skip), stop=stop), doubt


def marker_doubts(span: Span, placed: Placed) -> Iterator[Doubt]:
    if span.instrument:
        return
    if placed.slowness:
        seen = f"The markers took {placed.slowness:.3g} times as long to arrive as their t= says"
        yield Doubt(Flag.LATE_MARKERS, f"{seen}: see that t counts nanoseconds, and print `clock` at once.")
    elif placed.unanchored:
        seen = f"The markers were printed afterwards, so the span may lie up to {placed.late_s:.2g} s earlier"
        yield Doubt(Flag.LATE_MARKERS, f"{seen}: end with `@labd clock t=NOW`, all in nanoseconds.")
    elif span.stop == span.start and span.name != WHOLE_COMMAND:
        seen = "Both markers arrived together, as they do through a pipe or when the work is under 1 ms"
        yield Doubt(Flag.LATE_MARKERS, f"{seen}: flush each one, or give them `t=`.")


def _temperature(trace: Trace, start: float, stop: float) -> Temperature:
    mean, highest = mean_and_max(trace, start, stop) or (None, None)
    return Temperature(mean_c=mean, max_c=highest)


def energy_fields(meter: str | None, trace: Trace | None, energy: Energy, idle: Idle, ops: float) -> dict[str, object]:
    return {
        "meter": meter,
        "samples": energy.samples if meter else None,
        "rule": energy.rule,
        "mean_power_w": energy.mean_power_w,
        "idle_power_w": idle.power_w,
        "gross_energy_j": energy.gross_j,
        "net_energy_j": energy.net_j,
        "uncertainty_j": energy.uncertainty and energy.uncertainty.total_j,
        "uncertainty": energy.uncertainty,
        "rated_accuracy": trace and trace.channel.accuracy,
        "energy_per_op_j": None if energy.net_j is None else energy.net_j / ops,
    }
