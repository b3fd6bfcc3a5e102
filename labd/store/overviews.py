"""Keeps what the dashboard shows of a large run that has ended. It can always be made again from the run."""

import zlib
from hashlib import sha256
from importlib.metadata import version

from sqlalchemy import func, select

from labd.model.records import METHOD
from labd.store.database import Transaction, upsert
from labd.store.schema import events, notes, overviews, runs, tags


def state(tx: Transaction, run_id: int) -> str:
    """Changes whenever the run does, or labd."""
    own = tx.execute(select(runs).filter_by(id=run_id)).all()
    tagged = tx.execute(select(tags).filter_by(run_id=run_id).order_by(tags.c.key)).all()
    added = [tx.scalar(select(func.count()).where(table.c.run_id == run_id)) for table in (notes, events)]
    return sha256(ascii((version("labd"), METHOD, [[*row] for row in (*own, *tagged)], added)).encode()).hexdigest()


def kept(tx: Transaction, run_id: int, of_state: str) -> bytes | None:
    content = tx.scalar(select(overviews.c.content).filter_by(run_id=run_id, state=of_state))
    return content and zlib.decompress(content)


def keep(tx: Transaction, run_id: int, of_state: str, content: bytes) -> None:
    """Does nothing if the run has changed since, or is gone."""
    if state(tx, run_id) == of_state:
        new = {"state": of_state, "content": zlib.compress(content, 1)}
        row = upsert(tx, overviews).values(run_id=run_id, **new)
        tx.execute(row.on_conflict_do_update(index_elements=["run_id"], set_=new))
