"""Benches that are held for hand work. The store's clock ends a reservation, so no process has to."""

from sqlalchemy import delete, func, select

from labd.model.errors import Conflict
from labd.model.live import Reservation
from labd.store.database import Transaction, database_time, upsert
from labd.store.schema import reservations


def current(tx: Transaction) -> dict[str, Reservation]:
    rows = tx.execute(select(reservations).where(reservations.c.until > database_time(tx)))
    return {row.bench: Reservation(holder=row.holder, until=row.until) for row in rows}


def settled(tx: Transaction, bench: str) -> Reservation | None:
    """The bench's reservation, which no one else can change until this writing transaction ends."""
    if tx.dialect.name == "postgresql":
        tx.execute(select(func.pg_advisory_xact_lock(2, func.hashtext(bench))))
    return current(tx).get(bench)


def add(tx: Transaction, bench: str, holder: str, seconds: float) -> None:
    """Its holder may change the time."""
    if (held := settled(tx, bench)) and held.holder != holder:
        raise Conflict(held.refusal(bench))
    row = {"holder": holder, "until": database_time(tx) + seconds}
    new = upsert(tx, reservations).values(bench=bench, **row)
    tx.execute(new.on_conflict_do_update(index_elements=["bench"], set_=row))


def remove(tx: Transaction, bench: str) -> Reservation | None:
    held = settled(tx, bench)
    tx.execute(delete(reservations).filter_by(bench=bench))
    return held
