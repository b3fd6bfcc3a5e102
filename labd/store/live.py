"""What a bench has yielded lately, in or between runs. One process writes a bench's rows, so their ids only grow."""

from collections.abc import Iterator
from itertools import takewhile

from sqlalchemy import and_, delete, func, select

from labd.model import clock
from labd.model.live import MarkerEvent
from labd.model.samples import Digest
from labd.store import samples
from labd.store.database import Transaction
from labd.store.schema import chunks, markers

KEPT_S = 15 * 60
_MOST_MARKERS = 2000
# Channels that are written together do not end together.
_OUT_OF_ORDER = 5 * clock.SECOND


def newest_ids(tx: Transaction, bench: str) -> tuple[int, int]:
    """Of a chunk and of a marker."""
    chunk, marker = (tx.scalar(select(func.max(rows.c.id)).where(rows.c.bench == bench)) for rows in (chunks, markers))
    return chunk or 0, marker or 0


def extent(
    tx: Transaction, bench: str, channel: str, after: int, up_to: int, since: int
) -> tuple[int, int, int] | None:
    """Of the chunks in the range of ids that end after `since`: the first id, and their first and last time."""
    query = select(chunks.c.id, chunks.c.channel, chunks.c.first_time, chunks.c.last_time)
    query = query.where(chunks.c.bench == bench, chunks.c.id > after, chunks.c.id <= up_to).order_by(chunks.c.id.desc())
    with tx.execute(query.execution_options(yield_per=256)) as rows:
        recent = takewhile(lambda row: row.last_time > since - _OUT_OF_ORDER, rows)
        own = [row for row in recent if row.channel == channel and row.last_time > since]
    return (own[-1].id, own[-1].first_time, own[0].last_time) if own else None


def skim(
    tx: Transaction, bench: str, channel: str, ids: tuple[int, int], start: int, end: int, points: int
) -> Iterator[Digest]:
    """The chunks in the range of ids, both ends included."""
    wanted = and_(chunks.c.bench == bench, chunks.c.channel == channel, chunks.c.id.between(*ids))
    return samples.digests(tx, wanted, start, end, points)


def span_markers(tx: Transaction, bench: str, after: int, up_to: int, since: int) -> list[MarkerEvent]:
    """Oldest first. Of a flood, only the newest."""
    columns = [markers.c[name] for name in ("run_id", "trial", "time", "kind", "name")]
    query = select(*columns).where(markers.c.bench == bench, markers.c.id > after, markers.c.id <= up_to)
    rows = tx.execute(query.order_by(markers.c.id.desc()).limit(_MOST_MARKERS)).all()
    return [
        MarkerEvent(bench=bench, time_s=time / clock.SECOND, run_id=run_id, trial=trial, kind=kind, name=name)
        for run_id, trial, time, kind, name in reversed(rows)
        if time > since and kind in ("start", "stop")
    ]


def prune(tx: Transaction, bench: str, before: int) -> None:
    """Only samples that belong to no run."""
    tx.execute(delete(chunks).where(chunks.c.run_id.is_(None), chunks.c.bench == bench, chunks.c.last_time < before))
