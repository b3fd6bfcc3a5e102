"""Stores runs of a made-up board without waiting for it. Its samples go through the real analysis."""

import json
from dataclasses import dataclass, field, replace

import numpy as np

from labd.analysis.cell_stage import analyze
from labd.intake.extension import ExtensionRequest
from labd.intake.request import RunRequest
from labd.model.document import InstrumentFacts
from labd.model.markers import Marker
from labd.model.records import NOWHERE, Attempt, AttemptKey, BenchSnapshot, ExperimentSource, Timeline, UploadedFile
from labd.model.samples import Block, Channel
from labd.queries.records import BenchRecords
from labd.queries.stored_run import StoredRun
from labd.store import extensions, files, runs, samples, trials
from labd.store.database import Database

IDLE_W, OPS = 0.8, 1000
STEP_S, IDLE_S, TAIL_S = 0.1, 3.0, 2.0
POWER = Channel("wall.power", "power", "mean", STEP_S, accuracy=0.01)
CHIP = Channel("chip.temperature", "temperature", "instant", STEP_S)


@dataclass
class Work:
    """One span. Its net energy is `watts` times `seconds`, give or take `scatter`."""

    seconds: float = 4.0
    watts: float = 2.0
    scatter: float = 0.01
    name: str = "work"
    points: tuple = ()
    values: dict = field(default_factory=dict)
    """Each name's figures, in seconds."""
    download: dict = field(default_factory=dict)
    error: str | None = None
    ops: int = OPS


def store_run(path, work=lambda params: Work(), *, metered=True, kind="mean", lab=None, seed=1, **keys):
    """`keys` are the experiment's. With a `lab` text the run claims a real bench."""
    db, random = Database.at(path), np.random.default_rng(seed)
    experiment = {"name": "made-up", "run": "./work", "baseline": f"{IDLE_S}s", "seed": seed, **keys}
    source = ExperimentSource("experiment.yaml", json.dumps(experiment, ensure_ascii=False), {})
    request = RunRequest.read(source, "pi3" if lab else "virtual")
    new = request.new_run({}, {"branch": "main"}, lambda path: UploadedFile(path, path.encode(), False))
    instruments = (
        {"wall": InstrumentFacts(driver="powerspy2"), "chip": InstrumentFacts(driver="lm35")} if metered else {}
    )
    rig = BenchSnapshot(
        lab,
        {"model": "Made-up board"},
        instruments,
        [replace(POWER, kind=kind), CHIP] * metered,
        "wall" if metered else None,
    )
    with db.writing() as tx:
        run_id = runs.create(tx, new)
        runs.start(tx, run_id)
        runs.save_rig(tx, run_id, rig)
        run = runs.get(tx, run_id)
    return _measure(StoredRun(db, run), new.trials, work, run.started_at, random)


def extend_run(stored, values, repeat=0, work=lambda params: Work(), seed=2):
    """Adds a sitting, a day later."""
    new = ExtensionRequest(stored, values, repeat).new_sitting({}, lambda path: None)
    with stored.db.writing() as tx:
        runs.start(tx, extensions.add(tx, stored.run.id, new, NOWHERE))
    later = stored.run.started_at + (new.extension.sitting - 1) * 86_400 * 10**9
    return _measure(StoredRun(stored.db, stored.run), new.trials, work, later, np.random.default_rng(seed))


def _measure(begun, planned, work, now, random):
    db, run, run_id, rig = begun.db, begun.run, begun.run.id, begun.rig
    records, stored = BenchRecords(db, run, begun.experiment), []
    for trial in planned:
        own, key = work(trial.params), AttemptKey(run_id, trial.number, 1)
        timeline, markers, blocks = _act(own, now, random)
        with db.writing() as tx:
            trials.begin_attempt(tx, key, now)
            trials.add_markers(tx, run.bench, key, markers)
            if rig.meter:
                samples.add(tx, run.bench, run_id, blocks)
        stored += [] if own.error else [records.of(trial, rig, timeline, markers)]
        status = "failed" if own.error else "done"
        with db.writing() as tx:
            trials.end_attempt(
                tx, run, Attempt(trial.number, 1, status, own.error, now, timeline.quiet_to, timeline, [])
            )
            for name, content in own.download.items():
                files.add(tx, run_id, UploadedFile(f"trial-{trial.number}/{name}", content, False), trial.number)
        now = timeline.quiet_to
    spans = analyze(stored)
    with db.writing() as tx:
        trials.replace_spans(tx, run, spans)
        runs.end(tx, run_id, "failed" if any(work(trial.params).error for trial in planned) else "done", None)
        return StoredRun(db, runs.get(tx, run_id))


def _act(work, origin, random):
    def at(seconds):
        return origin + np.rint(np.multiply(seconds, 1e9)).astype(np.int64)

    seconds, watts = np.multiply((work.seconds, work.watts), random.normal(1, work.scatter, 2))
    start, stop = IDLE_S + 0.53, IDLE_S + 0.53 + seconds
    ends = STEP_S * np.arange(1, round((stop + TAIL_S) / STEP_S))
    busy = (ends.clip(start, stop) - (ends - STEP_S).clip(start, stop)) / STEP_S
    readings = {
        POWER.name: IDLE_W + watts * busy + random.normal(0, 0.003, len(ends)),
        CHIP.name: 45 + 8 * watts * -np.expm1(start - ends.clip(start, stop)) * np.exp(stop - ends.clip(stop)),
    }
    blocks = [
        Block(name, at(ends[first : first + 5]), values[first : first + 5])
        for name, values in readings.items()
        for first in range(0, len(ends), 5)
    ]
    begins, finishes, last = (int(at(each)) for each in (start, stop, ends[-1]))
    shares = np.arange(1, len(work.points) + 1) / (len(work.points) + 1)
    markers = [
        Marker(begins, "start", work.name),
        *(Marker(begins, "value", name, float(each), "s") for name, own in work.values.items() for each in own),
        *(
            Marker(int(at(start + seconds * share)), "point", name)
            for name, share in zip(work.points, shares, strict=True)
        ),
        Marker(finishes, "stop", work.name, work.ops),
    ]
    baseline = origin, int(at(IDLE_S))
    return Timeline(origin, baseline, baseline[1], finishes, last, dict.fromkeys(readings, last)), markers, blocks
