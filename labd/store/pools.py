"""Runs that any bench with a label may take. Each is offered to those benches, with its trials as planned for each."""

from collections.abc import Collection, Sequence

from sqlalchemy import ColumnElement, bindparam, delete, exists, insert, select, update

from labd.model import clock
from labd.model.pools import pool_of
from labd.model.records import NOWHERE, Event, Offer
from labd.store import events, schema
from labd.store.database import Transaction
from labd.store.schema import chunks, offers, rigs, runs, trials


def offer(tx: Transaction, run_id: int, pool: str, to: Sequence[Offer]) -> None:
    for each in to:
        planned = [[trial.number, trial.variables, trial.uploads] for trial in each.trials]
        row = {"bench": each.bench, "pool": pool, "placement": vars(each.placement), "trials": planned}
        tx.execute(insert(offers), {"run_id": run_id, **row})


def is_offered_to(bench: str, labels: Collection[str]) -> ColumnElement[bool]:
    """A bench that has lost the label since then no longer counts."""
    offered = exists().where(offers.c.run_id == runs.c.id, offers.c.bench == bench)
    return runs.c.bench.in_([pool_of(label) for label in labels]) & offered


def offered_benches(tx: Transaction, run_id: int) -> list[str]:
    return list(tx.scalars(select(offers.c.bench).filter_by(run_id=run_id).order_by(offers.c.bench)))


def assign(tx: Transaction, run_id: int, bench: str) -> bool:
    """Gives the run to the bench, if it still waits in its pool."""
    row = tx.execute(select(offers).filter_by(run_id=run_id, bench=bench)).first()
    if row is None:
        return False
    waiting = update(runs).filter_by(id=run_id, status="queued", bench=row.pool)
    if not tx.execute(waiting.values(bench=bench, **row.placement)).rowcount:
        return False
    # The variables too, since a bench that had the run before may have left one of its own among them.
    planned = [{"which": number, "variables": own, "uploads": uploads} for number, own, uploads in row.trials]
    if planned:
        tx.execute(update(trials).where(trials.c.run_id == run_id, trials.c.number == bindparam("which")), planned)
    return True


def open_pool(tx: Transaction, run_id: int) -> str | None:
    """The pool that a run may go back to. None once a bench was opened for it, so that no trials are mixed."""
    has_begun = exists().where(rigs.c.run_id == run_id)
    is_stopping = exists().where(runs.c.id == run_id, runs.c.stop_as.is_not(None))
    return tx.scalars(select(offers.c.pool).where(offers.c.run_id == run_id, ~has_begun, ~is_stopping)).first()


def take_back(tx: Transaction, run_id: int, cause: str = "") -> bool:
    """Queues a run in its pool again, if it may go back."""
    if not (pool := open_pool(tx, run_id)):
        return False
    run = tx.execute(select(runs.c.bench, runs.c.started_at).filter_by(id=run_id)).one()
    told = schema.events.c
    tx.execute(delete(schema.events).where(told.run_id == run_id, told.kind == "warning", told.time >= run.started_at))
    tx.execute(update(chunks).filter_by(run_id=run_id).values(run_id=None))
    afresh = {"status": "queued", "error": None, "started_at": None, "ended_at": None, "simulated": False}
    tx.execute(update(runs).filter_by(id=run_id).values(bench=pool, **afresh, **vars(NOWHERE)))
    message = f"{run.bench} could not begin the run, so it waits for another bench. {cause}".rstrip()
    if not ((latest := events.latest(tx, run_id)) and latest.message == message):
        events.add(tx, run_id, Event(clock.now(), "recovery", None, message))
    return True
