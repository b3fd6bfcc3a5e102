"""Gets a run the other benches that its services run on."""

import asyncio
import socket
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from typing import NoReturn

from labd.model.errors import BenchError, InputError, NotFound
from labd.spec.definition import BenchDefinition
from labd.spec.experiment import parse_experiment
from labd.spec.plan import check_fit
from labd.store import benches, loans, queue, reservations, runs
from labd.store.database import Database, StoreError, Transaction
from labd.store.ownership import owning

_ASK_EVERY_S, _NOTE_EVERY_S = 0.1, 0.5
_PATIENCE_S, _OLDER_RUNS_PATIENCE_S = 3.0, 20.0


def needed_benches(tx: Transaction, run_id: int, own: BenchDefinition) -> list[str]:
    """None for a run that does not fit its bench, which says so when it starts."""
    source = runs.source(tx, run_id)
    # A large experiment takes long to read.
    if own.benches and "services" in source.experiment.lower():
        with suppress(InputError):
            experiment = parse_experiment(source.experiment, source.file_name, source.overrides)
            return sorted(check_fit(experiment, own.abilities, own.settings.vars, own.machine_names) & {*own.benches})
    return []


def takes_its_benches(tx: Transaction, run_id: int, own: BenchDefinition) -> bool:
    """For a run that a daemon has claimed in this transaction. If not, it is back in the queue, or has failed."""
    needed = needed_benches(tx, run_id, own)
    if cause := next(filter(None, (_why_not_lent(tx, name, own) for name in needed)), None):
        runs.end(tx, run_id, "failed", f"services: {cause}")
        return False
    loans.record(tx, run_id, needed)
    if any(reservations.settled(tx, name) for name in needed) or loans.awaited(tx, run_id, own.name):
        queue.put_back(tx, run_id)
        return False
    return True


async def keep_noting_needs(db: Database, own: BenchDefinition) -> NoReturn:
    """So that the next run keeps its place on its other benches while its own is still busy, or lent."""
    noted = None

    def note() -> int | None:
        with db.reading() as tx:
            run_id = queue.first_waiting(tx, own.name, own.settings.labels)
            needed = needed_benches(tx, run_id, own) if run_id and run_id != noted else []
        if run_id and needed:
            with db.writing() as tx:
                loans.claim_alone(tx)
                if queue.first_waiting(tx, own.name, own.settings.labels) == run_id:
                    loans.record(tx, run_id, needed)
        return run_id

    while True:
        if own.benches:
            with suppress(StoreError, NotFound):
                noted = await asyncio.to_thread(note)
        await asyncio.sleep(_NOTE_EVERY_S)


def _why_not_lent(tx: Transaction, name: str, own: BenchDefinition) -> str | None:
    other, host = benches.served(tx).get(name), socket.gethostname()
    if not other:
        return f'no daemon serves the bench "{name}". Serve it beside {own.name}.'
    if other.host != host:
        return f"{name} is served on {other.host}, and {own.name} on {host}. Serve both on one host."
    if other.local and not own.local:
        # Any daemon of the store may have accepted this run, and not all may give a shell on this host.
        return f"{name} is a shell on {host}, which a daemon lends only to a local bench. Reach it over ssh."
    return None


@asynccontextmanager
async def borrowing(db: Database, run_id: int, own: BenchDefinition) -> AsyncIterator[None]:
    """For a run with no queue. Raises BenchError if one of its other benches is in use.

    Of two runs that each hold what the other needs, the younger gives up first, and the older goes on.
    """
    with db.reading() as tx:
        needed = needed_benches(tx, run_id, own)
    with ExitStack() as held:
        for name in needed:
            began = time.monotonic()
            while not _own(db, name, held):
                with db.reading() as tx:
                    holder, served = loans.run_on(tx, name), benches.served(tx).get(name)
                if served and served.online:
                    raise BenchError(f"{name} belongs to a daemon. Have that serve {own.name} too, or stop it.")
                if time.monotonic() - began > (_OLDER_RUNS_PATIENCE_S if holder and holder > run_id else _PATIENCE_S):
                    user = f"run {holder}" if holder else "another labd"
                    raise BenchError(f'{name}: in use by {user}. When that ends, go on with "labd resume {run_id}".')
                await asyncio.sleep(_ASK_EVERY_S)
        if needed:
            with db.writing() as tx:
                _record_unless_reserved(tx, run_id, needed)
        yield


def _record_unless_reserved(tx: Transaction, run_id: int, needed: list[str]) -> None:
    for name in needed:
        if reserved := reservations.settled(tx, name):
            raise BenchError(reserved.refusal(name))
    loans.record(tx, run_id, needed)


def _own(db: Database, bench: str, held: ExitStack) -> bool:
    with ExitStack() as attempt:
        if is_owned := bool(attempt.enter_context(owning(db, bench, tries=1))):
            held.push(attempt.pop_all())
    return is_owned
