"""Runs that wait for their bench."""

from collections.abc import Collection

from sqlalchemy import Select, exists, func, select, update

from labd.model import clock
from labd.model.errors import Conflict, QueueFull
from labd.model.records import UNFINISHED, Event, HostPlacement, NewRun, RunStatus
from labd.store import events, pools, reservations
from labd.store import runs as stored_runs
from labd.store.database import Transaction
from labd.store.schema import chunks, rigs, runs

MOST_QUEUED = 10_000
EXTENDED = "Extended by sitting {}."

SOONEST_FIRST = runs.c.priority.desc(), runs.c.id
_QUEUED = runs.c.status == "queued"


def add(tx: Transaction, new: NewRun, placement: HostPlacement, priority: int = 0) -> int:
    _check_room(tx)
    run_id = stored_runs.create(tx, new, placement, priority)
    pools.offer(tx, run_id, new.bench, new.offers)
    return run_id


def add_again(tx: Transaction, run_id: int, placement: HostPlacement) -> int:
    """Queues a run that ended with trials missing."""
    _check_room(tx)
    unfinished = runs.c.status.in_(UNFINISHED)
    before = tx.execute(select(runs.c.status, runs.c.error).where(runs.c.id == run_id).with_for_update()).one()
    if before.error == stored_runs.HALF_DELETED:
        raise Conflict(f"run {run_id}: {before.error}")
    afresh = {"status": "queued", "error": None, "ended_at": None, "stop_as": None, **vars(placement)}
    if not tx.execute(update(runs).where(runs.c.id == run_id, unfinished).values(afresh)).rowcount:
        raise Conflict(f"run {run_id} is {before.status}, so there is nothing to resume.")
    message = f"Resumed, having ended as {before.status}" + (f": {before.error}" if before.error else ".")
    events.add(tx, run_id, Event(clock.now(), "resume", None, message))
    return run_id


def add_for_a_sitting(tx: Transaction, run_id: int, sitting: int, placement: HostPlacement) -> None:
    """Queues a run that was done, and has been given more trials."""
    _check_room(tx)
    afresh = {"status": "queued", "ended_at": None, "stop_as": None, **vars(placement)}
    tx.execute(update(runs).where(runs.c.id == run_id).values(afresh))
    events.add(tx, run_id, Event(clock.now(), "resume", None, EXTENDED.format(sitting)))


def _check_room(tx: Transaction) -> None:
    if sum(lengths(tx).values()) >= MOST_QUEUED:
        raise QueueFull(f"the queue is at its limit of {MOST_QUEUED:,} runs. Wait, or cancel some.")


def lengths(tx: Transaction) -> dict[str, int]:
    return dict(tx.execute(select(runs.c.bench, func.count()).where(_QUEUED).group_by(runs.c.bench)).all())


def has_waiting(tx: Transaction, bench: str) -> bool:
    return tx.scalar(select(runs.c.id).where(_QUEUED, runs.c.bench == bench).limit(1)) is not None


def ahead_of(tx: Transaction, run_id: int, bench: str, priority: int) -> int:
    sooner = (runs.c.priority > priority) | ((runs.c.priority == priority) & (runs.c.id < run_id))
    ahead = (runs.c.status == "running") | (_QUEUED & sooner)
    return tx.execute(select(func.count()).where(runs.c.bench == bench, ahead)).scalar_one()


def first(tx: Transaction, bench: str, labels: Collection[str] = (), *, to_claim: bool = False) -> int | None:
    """The oldest run of the highest priority, for the bench or its `labels`. Only its owner calls it, between runs."""
    queued = _head(bench, labels)
    if to_claim:
        queued = queued.with_for_update(skip_locked=True)
    run_id: int | None = _claimed(tx, bench) or tx.scalar(queued)
    return run_id


def first_waiting(tx: Transaction, bench: str, labels: Collection[str]) -> int | None:
    """The run that is next, whatever runs there now."""
    return tx.scalars(_head(bench, labels)).first()


def _head(bench: str, labels: Collection[str]) -> Select[int]:
    is_for_it = (runs.c.bench == bench) | pools.is_offered_to(bench, labels)
    return select(runs.c.id).where(_QUEUED, is_for_it).order_by(*SOONEST_FIRST).limit(1)


def _claimed(tx: Transaction, bench: str) -> int | None:
    """Between runs, one that reads as running is from a claim whose reply was lost."""
    return tx.scalars(select(runs.c.id).filter_by(status="running", bench=bench)).first()


def claim(tx: Transaction, bench: str, labels: Collection[str] = ()) -> int | None:
    """A reserved bench gets none."""
    if reservations.settled(tx, bench):
        return _claimed(tx, bench)
    run_id = first(tx, bench, labels, to_claim=True)
    if run_id is not None:
        pools.assign(tx, run_id, bench)
        stored_runs.start(tx, run_id)
    return run_id


def put_back(tx: Transaction, run_id: int) -> None:
    """For a run that was claimed and could not begin. It keeps its place, unless it was asked to stop meanwhile."""
    this = (runs.c.id == run_id) & (runs.c.status == "running")
    if tx.scalar(select(runs.c.id).where(this).with_for_update()) and pools.take_back(tx, run_id):
        return
    if not tx.scalar(select(exists().where(rigs.c.run_id == run_id))):
        tx.execute(update(runs).where(this).values(started_at=None))
        tx.execute(update(chunks).filter_by(run_id=run_id).values(run_id=None))
    tx.execute(update(runs).where(this, runs.c.stop_as.is_(None)).values(status="queued"))
    tx.execute(update(runs).where(this).values(status=runs.c.stop_as, ended_at=clock.now()))


def placement(tx: Transaction, run_id: int) -> HostPlacement:
    query = select(runs.c.local_host, runs.c.folder, runs.c.lab).where(runs.c.id == run_id)
    return HostPlacement(*tx.execute(query).one())


def by_key(tx: Transaction, key: str, digest: str) -> int | None:
    """The run that an idempotency key made. Raises Conflict if its request had another digest."""
    if tx.dialect.name == "postgresql":
        # So that a retry which overtakes its request waits for it. SQLite has one writer anyway.
        tx.execute(select(func.pg_advisory_xact_lock(1, func.hashtext(key))))
    row = tx.execute(select(runs.c.id, runs.c.request_digest).where(runs.c.idempotency_key == key)).first()
    if row and row.request_digest != digest:
        raise Conflict(f"this Idempotency-Key made run {row.id}, from another request. Use a new key.")
    return row.id if row else None


def record_key(tx: Transaction, run_id: int, key: str, digest: str) -> None:
    tx.execute(update(runs).where(runs.c.id == run_id).values(idempotency_key=key, request_digest=digest))


def ask_to_stop(tx: Transaction, run_id: int, status: RunStatus) -> None:
    """A queued run ends at once; a running one when its runner has restored the device."""
    this = runs.c.id == run_id
    tx.execute(update(runs).where(this, _QUEUED).values(status=status, ended_at=clock.now()))
    tx.execute(update(runs).where(this, runs.c.status == "running").values(stop_as=status))


def asked_to_stop(tx: Transaction, run_id: int) -> RunStatus | None:
    """Also if someone who took its runner for dead has ended it."""
    row = tx.execute(select(runs.c.status, runs.c.stop_as).where(runs.c.id == run_id)).first()
    status: RunStatus | None = row.stop_as if row and row.status == "running" else "interrupted"
    return status
