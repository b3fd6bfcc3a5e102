"""One run with its raw data, for what draws, exports or recomputes it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from labd.analysis.grid import Floats
from labd.model import clock
from labd.model.document import (
    RunDocument,
)
from labd.model.errors import InputError
from labd.model.imports import IMPORTED
from labd.model.live import (
    Buckets,
)
from labd.model.markers import Marker
from labd.model.records import AttemptKey, File, PlannedTrial, Rig, Run, Source, Timeline
from labd.model.samples import Channel
from labd.results.buckets import find_channel, run_buckets
from labd.results.console import console_text
from labd.results.document import document
from labd.results.imported import ImportAnalyzer
from labd.results.spans import Analyzer, spans_of
from labd.results.values import figures_of
from labd.spec.experiment import Baseline, Experiment, parse_experiment
from labd.spec.spelling import suggest
from labd.store import files, runs, samples, trials
from labd.store.copy import copy_run
from labd.store.database import Database


@dataclass(frozen=True)
class SpanValues:
    """All that one span printed under one `value` name."""

    trial: int
    params: dict[str, str]
    span: str
    name: str
    unit: str | None
    figures: list[float]


class StoredRun:
    def __init__(self, db: Database, run: Run) -> None:
        self.db = db
        self.run = run
        with db.reading() as tx:
            self.source: Source = runs.source(tx, run.id)
            self._rigs = runs.all_rigs(tx, run.id)
        self.rig: Rig | None = next(reversed(self._rigs.values()), None)

    @cached_property
    def document(self) -> RunDocument:
        with self.db.reading() as tx:
            return document(tx, self.run)

    @cached_property
    def experiment(self) -> Experiment:
        return parse_experiment(self.source.experiment, self.source.file_name, self.source.overrides)

    def channel(self, name: str | None) -> Channel:
        with self.db.reading() as tx:
            return find_channel(tx, self.run, name)

    def buckets(self, channel: Channel, points: int, from_s: float | None = None, to_s: float | None = None) -> Buckets:
        with self.db.reading() as tx:
            return run_buckets(tx, self.run, channel, from_s, to_s, points)

    def samples(self, channel: Channel) -> Iterator[tuple[Floats, Floats]]:
        """A chunk at a time: seconds from the start of the run, with the lag off, and calibrated values."""
        origin = self.run.origin
        with self.db.reading() as tx:
            for block in samples.stream(tx, self.run.id, channel.name, 0, 2**63 - 1):
                then = next(
                    (own for own in self._rig_at(int(block.times[-1])).channels if own.name == channel.name), channel
                )
                yield (block.times - origin) / clock.SECOND - then.lag_s, then.gain * block.values + then.offset

    def values(self) -> Iterator[SpanValues]:
        for trial, timeline, markers in self._counted():
            rate = self._rig_at(timeline.quiet_from).cycle_rate_hz
            for span in spans_of(markers, timeline)[1]:
                for name, (unit, figures) in figures_of(span.values, rate).items():
                    yield SpanValues(trial.number, trial.params, span.name, name, unit, figures)

    def file(self, path: str) -> File:
        """One of those that the document lists."""
        with self.db.reading() as tx:
            return files.get(tx, self.run.id, path)

    def console(self, trial: int | None = None) -> Iterator[str]:
        return console_text(self.db, self.run, trial)

    def write_database(self, path: Path) -> None:
        copy_run(self.db, self.run.id, path)

    def recomputed(self, baseline: Baseline | None = None, meter: str | None = None) -> RunDocument:
        """The document, with every span worked out again from the samples and markers."""
        if self.rig is None:
            return self.document
        if meter and meter not in self.rig.meters:
            raise InputError(
                f'--meter: run {self.run.id} has no power meter "{meter}". {suggest(meter, self.rig.meters)}'
            )
        imported = ImportAnalyzer(self.db, self.run.id, self.rig, baseline) if self.run.bench == IMPORTED else None
        changes = {"baseline": baseline} if baseline else {}
        spans = {}
        for trial, timeline, markers in self._counted():
            rig = self._rig_at(timeline.quiet_from)
            analyzer = imported or Analyzer(self.db, self.run, rig, self.experiment.model_copy(update=changes))
            found = analyzer.spans(trial, _with_baseline(timeline, baseline) if rig.meters else timeline, markers)
            spans[trial.number] = [span for span in found if meter in (None, span.meter)]
        with self.db.reading() as tx:
            again = document(tx, self.run, spans)
        again.meter = meter or self.rig.meter
        return again

    def _rig_at(self, time: int) -> Rig:
        return self._rigs[max((since for since in self._rigs if since <= time), default=min(self._rigs))]

    def _counted(self) -> Iterator[tuple[PlannedTrial, Timeline, list[Marker]]]:
        with self.db.reading() as tx:
            planned = trials.planned(tx, self.run.id)
            last = {attempt.trial: attempt for attempt in trials.attempts_of(tx, self.run)}
        for trial in planned:
            attempt = last.get(trial.number)
            if attempt and attempt.status == "done" and attempt.timeline and not trial.warmup:
                with self.db.reading() as tx:
                    markers = trials.markers_of(tx, AttemptKey(self.run.id, trial.number, attempt.attempt))
                yield trial, attempt.timeline, markers


def _with_baseline(timeline: Timeline, baseline: Baseline | None) -> Timeline:
    if baseline is None:
        return timeline
    if baseline.duration_s is None:
        return replace(timeline, baseline=None)
    start, end = timeline.baseline or (0, 0)
    if clock.nanoseconds(baseline.duration_s) > end - start:
        recorded = f"{(end - start) / clock.SECOND:.3g} s of idle was recorded before each trial"
        raise InputError(f"--baseline: {recorded}. Ask for no more than that, or give a power, such as 0.86W.")
    return replace(timeline, baseline=(end - clock.nanoseconds(baseline.duration_s), end))
