"""A made-up device that sleeps, whose figures have closed forms."""

import json

import numpy as np

from labd.analysis.cell_stage import analyze
from labd.intake.request import RunRequest
from labd.model.document import InstrumentFacts
from labd.model.markers import Marker
from labd.model.records import Attempt, AttemptKey, BenchSnapshot, ExperimentSource, Timeline
from labd.model.samples import Block, Channel
from labd.queries.records import BenchRecords
from labd.queries.stored_run import StoredRun
from labd.store import runs, samples, trials
from labd.store.database import Database

RATE, SLEEP_A, BURST_A, BURST_S, FIRST_S, VOLTS = 2000, 5e-6, 8e-3, 0.005, 0.05, 3.0


def average_a(period_s):
    return SLEEP_A + (BURST_A - SLEEP_A) * BURST_S / period_s


def amperes(seconds, period_s):
    """With a period of 0 it never wakes."""
    places = np.arange(round(seconds * RATE)) - round(FIRST_S * RATE)
    is_awake = (places % round(period_s * RATE) < BURST_S * RATE) & (places >= 0) if period_s else places * 0
    return np.where(is_awake, BURST_A, SLEEP_A)


def write_log(path, values, column="current_a"):
    rows = np.column_stack((np.arange(len(values)) / RATE, values))
    np.savetxt(path, rows, "%.9g", ",", header=f"time_s,{column}", comments="")
    return path


def store_sleeper(path, periods, *, seconds=3, pinned=False, draws=amperes, **keys):
    """A cell for each period, on a meter that gives watts at a fixed voltage. A `pinned` one marks its bursts."""
    found = {} if pinned else {"bursts": {"name": "advert", "above": "50 uA"}}
    experiment = {"run": "./wait", "baseline": "between", "matrix": {"period": periods}, "seed": 1, **found, **keys}
    request = RunRequest.read(ExperimentSource("experiment.yaml", json.dumps(experiment), {}), "virtual")
    new, db = request.new_run({}, {}, None), Database.at(path)
    channel = Channel("ppk.power", "power", "mean", 1 / RATE, accuracy=0.1, supply_v=VOLTS)
    rig = BenchSnapshot(None, {}, {"ppk": InstrumentFacts(driver="ppk2")}, [channel], "ppk")
    with db.writing() as tx:
        run_id = runs.create(tx, new)
        runs.start(tx, run_id)
        runs.save_rig(tx, run_id, rig)
        run = runs.get(tx, run_id)
    maker, records, now = BenchRecords(db, run, request.experiment), [], run.started_at
    for trial in new.trials:
        values, key = draws(seconds, float(trial.params["period"])), AttemptKey(run_id, trial.number, 1)
        times = now + np.arange(1, len(values) + 1) * (10**9 // RATE)
        edges = times[np.flatnonzero(np.diff(values))].tolist() * pinned
        markers = [Marker(time, ("start", "stop")[at % 2], "D0", instrument="ppk") for at, time in enumerate(edges)]
        end = int(times[-1])
        timeline = Timeline(now, None, int(times[0]), end, end, {channel.name: end})
        with db.writing() as tx:
            trials.begin_attempt(tx, key, now)
            if markers:
                trials.add_markers(tx, new.bench, key, markers)
            samples.add(tx, new.bench, run_id, [Block(channel.name, times, values * VOLTS)])
            trials.end_attempt(tx, run, Attempt(trial.number, 1, "done", None, now, end, timeline, []))
        records.append(maker.of(trial, rig, timeline, markers))
        now = end
    spans = analyze(records)
    with db.writing() as tx:
        trials.replace_spans(tx, run, spans)
        runs.end(tx, run_id, "done", None)
        return StoredRun(db, runs.get(tx, run_id))
