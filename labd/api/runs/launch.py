"""Runs an experiment to its end: on a bench of this host, or in the queue of the daemon that owns the bench."""

import os
import socket
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from labd.api.experiments.inputs import find_bench, find_lab, read_upload
from labd.api.runs.any_bench import prepare_for_a_pool
from labd.api.runs.interface import Runs, Watcher, follow, follow_all
from labd.api.runs.own_bench import daemon_that_owns, measure_here, refuse_if_reserved, served_bench, with_lab
from labd.api.runs.side_by_side import Start, together
from labd.api.runs.stored import StoredRuns
from labd.intake.request import RunRequest
from labd.model.pools import label_of
from labd.model.records import NOWHERE, HostPlacement, NewRun, RunRecord, ServedBench, UploadedFile
from labd.queries.lookup import find_run
from labd.runner.process.start import Job
from labd.spec.lab import BenchEntry
from labd.store import queue, runs
from labd.store.database import Transaction

Enqueue = Callable[[Transaction, HostPlacement], int]
ReadFile = Callable[[str], UploadedFile]


def launch(
    runs: Runs,
    request: RunRequest,
    folder: Path,
    lab: Path | None,
    tags: dict[str, str],
    watcher: Watcher,
    read_file: ReadFile | None = None,
) -> int:
    """For a request that makes one run."""
    (run_id,) = launch_all(runs, request, folder, lab, tags, watcher, read_file)
    return run_id


def launch_all(
    runs: Runs,
    request: RunRequest,
    folder: Path,
    lab: Path | None,
    tags: dict[str, str],
    watcher: Watcher,
    read_file: ReadFile | None = None,
) -> list[int]:
    """Gives the runs' ids once they have ended. After Ctrl-C, that is when the devices have been restored.

    None begins unless all are valid. The uploads come from the `folder`, unless `read_file` gives them.
    """
    read_file = read_file or partial(read_upload, folder)
    if isinstance(runs, StoredRuns):
        runs.create()
        starts = [_prepare(runs, one, folder, lab, tags, read_file) for one in request.each()]
        return together(starts, watcher) if len(starts) > 1 else [starts[0](watcher)]
    from labd.api.runs.remote import RemoteRuns

    assert isinstance(runs, RemoteRuns)
    run_ids = [run.id for run in runs.submit(request, read_file, tags)]
    follow_all(runs, run_ids, watcher)
    return run_ids


def resume(runs: Runs, reference: str, lab: Path | None, watcher: Watcher) -> int:
    """A run that is done stays as it is."""
    if isinstance(runs, StoredRuns):
        return _resume_through_store(runs, reference, lab, watcher)
    from labd.api.runs.remote import RemoteRuns

    assert isinstance(runs, RemoteRuns)
    run_id = runs.resolve(reference)
    if runs.progress(run_id).status != "done":
        runs.resume(run_id)
        follow(runs, run_id, watcher)
    return run_id


def _prepare(
    stored: StoredRuns, request: RunRequest, folder: Path, lab: Path | None, tags: dict[str, str], read_file: ReadFile
) -> Start:
    here = HostPlacement(socket.gethostname(), str(folder.resolve()))
    lab = find_lab(lab, folder)
    if label_of(request.bench) is not None:
        return prepare_for_a_pool(stored, request, here, lab, tags, read_file)

    def for_a_daemon(served: ServedBench) -> Start:
        return partial(_queue, stored, request.new_run(served.vars, tags, read_file), here if served.local else NOWHERE)

    if served := served_bench(stored, request.bench):
        return for_a_daemon(served)
    entry = find_bench(request, lab)
    if entry:
        entry.resolve(os.environ)  # An unset variable is bad input, not a failed run.
    new = request.new_run(entry.vars if entry else {}, tags, read_file)
    job = Job(stored.db.address, request.bench, str(lab) if entry else None)
    with stored.db.reading() as tx:
        refuse_if_reserved(tx, request.bench)

    def start(watcher: Watcher) -> int:
        run_id = measure_here(stored, job, lambda tx: runs.create(tx, new, with_lab(here, job)), watcher)
        return run_id or for_a_daemon(daemon_that_owns(stored, request.bench))(watcher)

    return start


def _queue(stored: StoredRuns, new: NewRun, placement: HostPlacement, watcher: Watcher) -> int:
    with stored.db.writing() as tx:
        run_id = queue.add(tx, new, placement)
    follow(stored, run_id, watcher)
    return run_id


def _resume_through_store(stored: StoredRuns, reference: str, lab: Path | None, watcher: Watcher) -> int:
    with stored.db.reading() as tx:
        run = find_run(tx, reference)
        source = runs.source(tx, run.id)
        runs.check_has_experiment(tx, run.id)

    def add_again(tx: Transaction, placement: HostPlacement) -> int:
        return queue.add_again(tx, run.id, placement)

    if run.status != "done":
        request = replace(RunRequest.read(source, run.bench), bench_place=f"run {run.id}")
        queue_again(stored, run, request, lab, lambda *_: add_again, watcher)
    return run.id


def queue_again(
    stored: StoredRuns,
    run: RunRecord,
    request: RunRequest,
    lab: Path | None,
    plan: Callable[[BenchEntry | ServedBench | None, Path | None], Enqueue],
    watcher: Watcher,
) -> None:
    """Takes a run to its bench again. `plan` sees that bench (None if built in) and its lab file, and may refuse."""
    with stored.db.reading() as tx:
        before = queue.placement(tx, run.id)
    here = before if before.local_host == socket.gethostname() else HostPlacement(socket.gethostname(), None)
    served = served_bench(stored, run.bench)
    if not served:
        remembered = Path(here.lab) if here.lab and Path(here.lab).exists() else None
        lab = find_lab(lab or remembered, Path(here.folder or "."))
        entry = find_bench(request, lab)
        if entry:
            entry.resolve(os.environ)
        job, enqueue = Job(stored.db.address, run.bench, str(lab) if entry else None), plan(entry, lab)
        if measure_here(stored, job, lambda tx: enqueue(tx, with_lab(here, job)), watcher):
            return
        served = daemon_that_owns(stored, run.bench)
    enqueue = plan(served, None)
    with stored.db.writing() as tx:
        enqueue(tx, here if served.local else NOWHERE)
    follow(stored, run.id, watcher)
