"""The figures of an imported run's spans, from its stored samples."""

import math
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

from labd.analysis.baseline import Idle, measure_idle
from labd.analysis.energy import Energy, span_energy
from labd.analysis.spans import Span, find_spans
from labd.analysis.trace import Trace, make_trace, margin_s
from labd.logs.energy import Question, measure
from labd.logs.log import Chunk, Log, Origin
from labd.model.clock import SECOND, nanoseconds
from labd.model.flags import Doubt, Flag
from labd.model.imports import METER, LogOrigin
from labd.model.markers import Marker
from labd.model.records import PlannedTrial, Rig, Timeline
from labd.model.samples import Block
from labd.model.spans import (
    SpanResult,
)
from labd.results.points import gaps_between_points
from labd.results.spans import NO_ENERGY, energy_fields
from labd.results.values import describe_values
from labd.spec.experiment import Baseline
from labd.store import imports, samples
from labd.store.database import Database

# The edges of a span that holds more weigh nothing, so it is integrated as it streams by.
_MOST_CHUNKS = 64
_ROUNDING = 1e-4  # of a span
_FIGURES = "rule", "samples", "gross_energy_j", "net_energy_j", "mean_power_w"
_NO_IDLE = Doubt(Flag.NO_BASELINE, "Idle power is not subtracted: import with --idle A:B or --idle-power W.")
_BELOW_IDLE = Doubt(
    Flag.NEGATIVE_ENERGY, "The span draws less than idle, or than 0 W: check the offset and the idle power."
)


class ImportAnalyzer:
    def __init__(self, db: Database, run_id: int, rig: Rig, baseline: Baseline | None = None) -> None:
        """A `baseline` replaces the idle power that the run was imported with."""
        self._db, self._run_id = db, run_id
        self._channel, self._origin = rig.meters[METER], LogOrigin.of(rig.instruments)
        self._fixed_w = baseline.power_w if baseline else self._origin.idle_power_w
        self._idles: dict[tuple[int, int], Idle] = {}
        with db.reading() as tx:
            self._first, self._last = samples.extent(tx, run_id, self._channel.name) or (0, 0)

    def spans(self, trial: PlannedTrial, timeline: Timeline, markers: Sequence[Marker]) -> list[SpanResult]:
        (span,) = find_spans(markers, timeline.command_start, timeline.command_end)
        idle = self.idle(timeline.baseline)
        duration_s, trace = (span.stop - span.start) / SECOND, None
        if outside := self._outside(span):
            energy = replace(NO_ENERGY, doubts=(outside,))
        elif trace := self._trace_of_step(span):
            energy = self._stepped(span, trace, idle, timeline)
        else:
            energy, duration_s = self._interpolated(span, idle, has_gap=Flag.GAP in timeline.doubts)
        doubts = (*idle.doubts, *energy.doubts, *[_NO_IDLE] * (idle.power_w is None))
        advice = {doubt.flag.value: doubt.advice for doubt in doubts} | timeline.doubts
        if outside:
            advice[outside.flag.value] = outside.advice
        return [
            SpanResult.model_validate(
                {
                    "trial": trial.number,
                    "params": trial.params,
                    "name": span.name,
                    "start_s": self._seconds(span.start),
                    "duration_s": duration_s,
                    "window": None,
                    "cut_short": False,
                    "ops": int(span.ops) if span.ops == int(span.ops) else span.ops,
                    "temperatures": {},
                    "values": describe_values(span.values, None),
                    **energy_fields(METER, None, energy, idle, span.ops),
                    "points": gaps_between_points(span, trace, idle, self._first),
                    "advice": advice,
                }
            )
        ]

    def _outside(self, span: Span) -> Doubt | None:
        """A stop just after the last sample is common, and is flagged as `labd energy` flags it."""
        start, stop, end = map(self._seconds, (span.start, span.stop, self._last))
        spare_s = min(self._channel.interval_s, (stop - start) / 2)
        if -_ROUNDING * (stop - start) <= start < end and stop <= end + spare_s:
            return None
        seen = f"The span runs from {start:.3f} to {stop:.3f} s, but the log from 0 to {end:.3f} s, so it has no energy"
        return Doubt(Flag.GAP, f"{seen}: check the offset, or log for longer.")

    def _interpolated(self, span: Span, idle: Idle, *, has_gap: bool) -> tuple[Energy, float]:
        """As `labd energy` has it, and for how long."""
        if span.start == span.stop:
            return NO_ENERGY, 0.0
        asked = Question(max(self._seconds(span.start), 0.0), self._seconds(span.stop), idle_power_w=idle.power_w)
        found = measure(self._log(span.start, span.stop), asked)
        rule, count, gross_j, net_j, mean_w = (getattr(found, key) for key in _FIGURES)
        energy = Energy(rule, count, gross_j, net_j, mean_w, _doubts(found))
        if has_gap and not energy.samples:
            energy = replace(NO_ENERGY, doubts=energy.doubts)
        return energy, found.duration_s

    def _stepped(self, span: Span, trace: Trace, idle: Idle, timeline: Timeline) -> Energy:
        """As `labd run` has it."""
        start, stop = self._seconds(span.start), self._seconds(span.stop)
        clear = {"clear_from": self._seconds(timeline.quiet_from), "clear_to": self._seconds(timeline.quiet_to)}
        energy = span_energy(trace, start, stop, idle, cut=(False, False), **clear)
        return replace(
            energy, doubts=tuple(_BELOW_IDLE if each.flag == _BELOW_IDLE.flag else each for each in energy.doubts)
        )

    def _trace_of_step(self, span: Span) -> Trace | None:
        """None for a span that is to be interpolated."""
        if not (timing := self._origin.markers):
            return None
        margin = nanoseconds(margin_s(self._channel) + timing.late_s + timing.early_s)
        trace, is_whole = self._trace(span.start - margin, span.stop + margin)
        # Uneven means, as a counter gives, still cover all the time between them.
        is_uneven = self._channel.kind == "mean" and trace.missing_s(
            self._seconds(span.start), self._seconds(span.stop)
        )
        if is_uneven or not is_whole or self._origin.counter_step_j != 0:
            return None
        return replace(
            trace, markers_late_s=timing.late_s, markers_early_s=timing.early_s, marker_jitter_s=timing.jitter_s
        )

    def idle(self, stretch: tuple[int, int] | None) -> Idle:
        if not stretch:
            return Idle(self._fixed_w)
        start, stop = stretch
        if (start, stop) not in self._idles:
            ends = self._seconds(start), self._seconds(stop)
            found = measure(self._log(start, stop), Question(ends[0], idle=ends))
            doubts = tuple(doubt for doubt in _doubts(found) if doubt.flag != Flag.NEGATIVE_ENERGY)
            trace, _ = self._trace(start, stop)
            # Its noise is judged from the first part of a long one.
            noisy = measure_idle(trace, ends[0] + self._channel.interval_s, min(ends[1], float(trace.times[-1])))
            self._idles[start, stop] = replace(noisy, power_w=found.idle_power_w, doubts=doubts)
        return self._idles[start, stop]

    def _trace(self, start: int, stop: int) -> tuple[Trace, bool]:
        """And whether that is all of it."""
        with closing(self._blocks(start, stop)) as blocks:
            whole = Block.joined(self._channel.name, list(islice(blocks, _MOST_CHUNKS)))
            is_whole = next(blocks, None) is None
        return make_trace(self._channel, (whole.times - self._first) / SECOND, whole.values), is_whole

    def _log(self, start: int, stop: int) -> Log:
        def chunks() -> Iterator[Chunk]:
            return (((block.times - self._first) / SECOND, block.values) for block in self._blocks(start, stop))

        step_j = math.inf if self._origin.counter_step_j is None else self._origin.counter_step_j
        path, channel = Path(self._origin.file), self._channel
        return Log(path, self._origin.format, [], Origin(0), channel.kind, channel.interval_s, chunks, step_j=step_j)

    def _blocks(self, start: int, stop: int) -> Generator[Block]:
        """With at least one sample beyond each end, where the log has one."""
        with self._db.reading() as tx:
            ends = imports.widened(tx, self._run_id, self._channel.name, start, stop)
            yield from (each for each in samples.stream(tx, self._run_id, self._channel.name, *ends) if len(each.times))

    def _seconds(self, time: int) -> float:
        return (time - self._first) / SECOND


def _doubts(span: SpanResult) -> tuple[Doubt, ...]:
    return tuple(Doubt(Flag(flag), advice) for flag, advice in span.advice.items())
