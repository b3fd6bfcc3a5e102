"""Runs an experiment to its end: on a bench of this host, or in the queue of the daemon that owns the bench."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from labd.api.experiments.inputs import find_bench, find_lab, read_upload
from labd.api.runs.interface import FOLLOW_EVERY_S, Runs, Watcher, follow, look_again
from labd.api.runs.stored import StoredRuns
from labd.model.errors import BenchError, InputError, LabdError
from labd.model.records import NOWHERE, HostPlacement, RunRecord, ServedBench, UploadedFile
from labd.queries.lookup import find_run
from labd.queries.progress import progress
from labd.runner.process.start import OWNED, TAKEN, Job, RunnerProcess
from labd.runner.request import RunRequest
from labd.spec.lab import BenchEntry
from labd.store import benches, queue, runs
from labd.store.database import StoreError, Transaction
from labd.store.ownership import KILLED, owning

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
    """The uploads come from the `folder`, unless `read_file` gives them."""
    read_file = read_file or partial(read_upload, folder)
    if isinstance(runs, StoredRuns):
        return _run_through_store(runs, request, folder, lab, tags, watcher, read_file)
    from labd.api.runs.remote import RemoteRuns

    assert isinstance(runs, RemoteRuns)
    run_id: int = runs.submit(request, read_file, tags).id
    follow(runs, run_id, watcher)
    return run_id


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


def _run_through_store(
    stored: StoredRuns,
    request: RunRequest,
    folder: Path,
    lab: Path | None,
    tags: dict[str, str],
    watcher: Watcher,
    read_file: ReadFile,
) -> int:
    """Gives the run's id once it has ended. After Ctrl-C, that is when the device has been restored."""
    stored.create()
    here = HostPlacement(socket.gethostname(), str(folder.resolve()))
    served = _served(stored, request.bench)
    if not served:
        lab = find_lab(lab, folder)
        entry = find_bench(request, lab)
        if entry:
            entry.resolve(os.environ)  # An unset variable is bad input, not a failed run.
        new = request.new_run(entry.vars if entry else {}, tags, read_file)
        job = Job(stored.db.address, request.bench, str(lab) if entry else None)
        if run_id := _measure_here(stored, job, lambda tx: runs.create(tx, new, _with_lab(here, job)), watcher):
            return run_id
        served = _daemon_that_owns(stored, request.bench)
    new = request.new_run(served.vars, tags, read_file)
    with stored.db.writing() as tx:
        run_id = queue.add(tx, new, here if served.local else NOWHERE)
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
    served = _served(stored, run.bench)
    if not served:
        remembered = Path(here.lab) if here.lab and Path(here.lab).exists() else None
        lab = find_lab(lab or remembered, Path(here.folder or "."))
        entry = find_bench(request, lab)
        if entry:
            entry.resolve(os.environ)
        job, enqueue = Job(stored.db.address, run.bench, str(lab) if entry else None), plan(entry, lab)
        if _measure_here(stored, job, lambda tx: enqueue(tx, _with_lab(here, job)), watcher):
            return
        served = _daemon_that_owns(stored, run.bench)
    enqueue = plan(served, None)
    with stored.db.writing() as tx:
        enqueue(tx, here if served.local else NOWHERE)
    follow(stored, run.id, watcher)


def _with_lab(placement: HostPlacement, job: Job) -> HostPlacement:
    return replace(placement, lab=job.lab and str(Path(job.lab).absolute()))


def _measure_here(stored: StoredRuns, job: Job, enqueue: Callable[[Transaction], int], watcher: Watcher) -> int | None:
    """None if another process owns the bench."""
    runner = RunnerProcess(job)
    run_id = None
    try:
        answer = runner.answer()
        if answer == TAKEN:
            return None
        if answer != OWNED:
            raise LabdError("the measuring process did not start.")
        with stored.db.writing() as tx:
            run_id = enqueue(tx)
            runs.start(tx, run_id)
            state = progress(tx, find_run(tx, str(run_id)))
        runner.hand(run_id)
        while runner.wait(FOLLOW_EVERY_S) is None:
            with suppress(StoreError):
                watcher.update(state := look_again(stored, state))
    except KeyboardInterrupt:
        if run_id is None:
            raise
        watcher.stopping()
    finally:
        runner.stop()
        status = runner.wait()
    with stored.db.writing() as tx:
        if status and status < 0:
            runs.end(tx, run_id, "failed", KILLED)
        elif status:
            runs.end(tx, run_id, "failed", f"the measuring process ended unexpectedly, with status {status}")
        else:
            runs.end(tx, run_id, "interrupted", None)
    if status:
        from labd.runner.process.killed_runs import announce_killed_if_able

        announce_killed_if_able(stored.db, job.bench)
    return run_id


def _daemon_that_owns(stored: StoredRuns, bench: str) -> ServedBench:
    """For a bench that was found taken. Raises BenchError if its owner has no queue."""
    if served := _served(stored, bench):
        return served
    with stored.db.reading() as tx:
        holders = [f"run {run.id} ({run.name})" for run in runs.search(tx, status="running", bench=bench)]
    raise BenchError(f"{bench}: in use by {', '.join(holders) or 'another labd'}. Wait for it to end, or stop it.")


def _served(stored: StoredRuns, name: str) -> ServedBench | None:
    # Finding the bench free marks it offline, which its daemon could not do if it was killed.
    with owning(stored.db, name, tries=1), stored.db.reading() as tx:
        bench = benches.served(tx).get(name)
    if not (bench and bench.online):
        return None
    if bench.local and bench.host != socket.gethostname():
        raise InputError(
            f"{bench.name} is a shell on {bench.host}, and only the daemon there accepts runs for it. "
            "Name that daemon with --url, or another store with --db."
        )
    return bench
