"""Measures on a bench of this host, and finds out whether a daemon has it instead."""

import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from labd.api.runs.interface import FOLLOW_EVERY_S, Watcher, look_again
from labd.api.runs.stored import StoredRuns
from labd.model.errors import BenchError, Conflict, InputError, LabdError
from labd.model.records import HostPlacement, ServedBench
from labd.queries.lookup import find_run
from labd.queries.progress import progress
from labd.runner.process.start import OWNED, TAKEN, Job, RunnerProcess
from labd.store import benches, reservations, runs
from labd.store.database import StoreError, Transaction
from labd.store.ownership import KILLED, owning


def with_lab(placement: HostPlacement, job: Job) -> HostPlacement:
    return replace(placement, lab=job.lab and str(Path(job.lab).absolute()))


def measure_here(stored: StoredRuns, job: Job, enqueue: Callable[[Transaction], int], watcher: Watcher) -> int | None:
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
            refuse_if_reserved(tx, job.bench)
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


def refuse_if_reserved(tx: Transaction, bench: str) -> None:
    if held := reservations.settled(tx, bench):
        raise Conflict(held.refusal(bench))


def daemon_that_owns(stored: StoredRuns, bench: str) -> ServedBench:
    """For a bench that was found taken. Raises BenchError if its owner has no queue."""
    if served := served_bench(stored, bench):
        return served
    with stored.db.reading() as tx:
        holders = [f"run {run.id} ({run.name})" for run in runs.search(tx, status="running", bench=bench)]
    raise BenchError(f"{bench}: in use by {', '.join(holders) or 'another labd'}. Wait for it to end, or stop it.")


def served_bench(stored: StoredRuns, name: str) -> ServedBench | None:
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
