"""What a user says about a run afterwards: discards, notes and tags."""

from collections.abc import Collection, Mapping

from sqlalchemy import func, insert, select, update

from labd.model import clock
from labd.store.database import Transaction, upsert
from labd.store.runs import revise
from labd.store.schema import notes, tags, trials


def set_discarded(tx: Transaction, run_id: int, numbers: Collection[int], reason: str | None) -> None:
    """With no `reason`, the trials count again."""
    tx.execute(update(trials).where(trials.c.run_id == run_id, trials.c.number.in_(numbers)).values(discarded=reason))
    revise(tx, run_id)


def add_note(tx: Transaction, run_id: int, text: str) -> None:
    """The caller holds the run's lock."""
    last = tx.scalar(select(func.max(notes.c.number)).where(notes.c.run_id == run_id))
    tx.execute(insert(notes), {"run_id": run_id, "number": (last or 0) + 1, "time": clock.now(), "text": text})


def notes_of(tx: Transaction, run_id: int) -> list[tuple[int, str]]:
    """Oldest first, each note's time and text."""
    query = select(notes.c.time, notes.c.text).filter_by(run_id=run_id).order_by(notes.c.number)
    return [(time, text) for time, text in tx.execute(query)]


def set_tags(tx: Transaction, run_id: int, given: Mapping[str, str]) -> None:
    for key, value in given.items():
        row = upsert(tx, tags).values(run_id=run_id, key=key, value=value)
        tx.execute(row.on_conflict_do_update(index_elements=["run_id", "key"], set_={"value": value}))
