"""What happened in a run besides its trials."""

from dataclasses import fields

from sqlalchemy import insert, select

from labd.model.records import Event
from labd.store.database import Transaction
from labd.store.schema import events

_EVENTS = select(*(events.c[field.name] for field in fields(Event)))


def add(tx: Transaction, run_id: int, event: Event) -> None:
    tx.execute(insert(events), {"run_id": run_id, **vars(event)})


def of_run(tx: Transaction, run_id: int) -> list[Event]:
    return [Event(*row) for row in tx.execute(_EVENTS.filter_by(run_id=run_id).order_by(events.c.id))]


def latest(tx: Transaction, run_id: int) -> Event | None:
    row = tx.execute(_EVENTS.filter_by(run_id=run_id).order_by(events.c.id.desc()).limit(1)).first()
    return None if row is None else Event(*row)
