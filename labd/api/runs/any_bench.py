"""Runs an experiment on the first free bench with a label, be it a daemon's or one of the lab file's."""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from labd.api.experiments.inputs import bench_in
from labd.api.runs.interface import FOLLOW_EVERY_S, Watcher, follow, look_again
from labd.api.runs.own_bench import measure_here, served_bench, with_lab
from labd.api.runs.side_by_side import Start
from labd.api.runs.stored import StoredRuns
from labd.intake.request import Candidate, RunRequest
from labd.model.errors import Conflict
from labd.model.records import NOWHERE, HostPlacement, UploadedFile
from labd.runner.process.start import Job
from labd.spec.lab import NO_LAB, load_lab
from labd.store import benches, pools, queue, reservations, runs
from labd.store.database import Transaction
from labd.store.ownership import owning


def prepare_for_a_pool(
    stored: StoredRuns,
    request: RunRequest,
    here: HostPlacement,
    lab: Path | None,
    tags: dict[str, str],
    read_file: Callable[[str], UploadedFile],
) -> Start:
    loaded = load_lab(lab) if lab else NO_LAB
    entries = loaded.benches
    with stored.db.reading() as tx:
        served = {
            name: each for name, each in benches.served(tx).items() if not each.local or each.host == here.local_host
        }
    labels = {name: each.report.labels for name, each in served.items()}
    labels |= {name: entry.labels for name, entry in entries.items() if not (name in served and served[name].online)}
    candidates, jobs = {}, []
    for name in request.labelled(labels):
        if name in entries and not served_bench(stored, name):
            bench_in(loaded, request.on(name)).resolve(os.environ)
            jobs.append(Job(stored.db.address, name, str(lab)))
            candidates[name] = Candidate(entries[name].vars, with_lab(here, jobs[-1]))
        else:
            candidates[name] = Candidate(served[name].vars, here if served[name].local else NOWHERE)
    new = request.new_pooled_run(candidates, tags, read_file)

    def start(watcher: Watcher) -> int:
        with stored.db.writing() as tx:
            run_id = queue.add(tx, new, NOWHERE)
        try:
            _try_own_benches(stored, run_id, jobs, len(candidates) > len(jobs), watcher)
        except KeyboardInterrupt:
            stored.interrupt(run_id)
            watcher.stopping()
        except BaseException:
            stored.interrupt(run_id)
            raise
        follow(stored, run_id, watcher)
        return run_id

    return start


def _try_own_benches(stored: StoredRuns, run_id: int, jobs: list[Job], has_daemons: bool, watcher: Watcher) -> None:
    """Until the run has ended, or only daemons are left to take it. A bench that cannot begin it is not tried again."""
    state = stored.progress(run_id)
    while jobs and state.status in ("queued", "running"):
        job = next((job for job in jobs if _is_free(stored, job.bench)), None) if state.status == "queued" else None
        if job and _measure(stored, run_id, job, watcher):
            jobs.remove(job)
            with stored.db.writing() as tx:
                run = runs.get(tx, run_id)
                if run and run.status == "failed" and (jobs or has_daemons):
                    pools.take_back(tx, run_id, run.error or "")
        else:
            watcher.update(state)
            time.sleep(FOLLOW_EVERY_S)
        state = look_again(stored, state)


def _is_free(stored: StoredRuns, bench: str) -> bool:
    with owning(stored.db, bench, tries=1) as is_unowned, stored.db.reading() as tx:
        return bool(is_unowned) and bench not in reservations.current(tx)


def _measure(stored: StoredRuns, run_id: int, job: Job, watcher: Watcher) -> bool:
    """False if someone was quicker to the bench or to the run."""
    try:
        return measure_here(stored, job, partial(_assign, run_id, job.bench), watcher) is not None
    except Conflict:
        return False


def _assign(run_id: int, bench: str, tx: Transaction) -> int:
    if not pools.assign(tx, run_id, bench):
        raise Conflict(f"run {run_id} no longer waits.")
    return run_id
