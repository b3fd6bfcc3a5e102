"""The benches that runs need besides their own, and whose turn it is.

A run starts only when all its benches are free, and no run that comes sooner waits for one of them. It takes them
in one transaction, so none holds a bench while it waits for another, and the soonest of all runs is never passed.
"""

from collections.abc import Collection, Iterator
from itertools import takewhile

from sqlalchemy import delete, func, insert, select

from labd.model.grouping import grouped
from labd.model.records import ServedBench
from labd.store import benches, queue, reservations
from labd.store.database import Transaction
from labd.store.schema import loans, runs

_CLAIMS = 3


def claim_alone(tx: Transaction) -> None:
    """No other runner claims a run until this transaction ends. SQLite has one writer anyway."""
    if tx.dialect.name == "postgresql":
        tx.execute(select(func.pg_advisory_xact_lock(_CLAIMS, 0)))


def record(tx: Transaction, run_id: int, needed: Collection[str]) -> None:
    tx.execute(delete(loans).filter_by(run_id=run_id))
    if needed:
        tx.execute(insert(loans), [{"run_id": run_id, "bench": bench} for bench in needed])


def lent(tx: Transaction, but_to: int = 0) -> dict[str, int]:
    """The run that each lent bench works for."""
    running = select(loans.c.bench, runs.c.id).join(runs).where(runs.c.status == "running", runs.c.id != but_to)
    return dict(tx.execute(running).all())


def run_on(tx: Transaction, bench: str) -> int | None:
    """The run that is using the bench, as its own or on loan."""
    own = tx.scalars(select(runs.c.id).filter_by(status="running", bench=bench).order_by(runs.c.id.desc())).first()
    return own or lent(tx).get(bench)


def awaited(tx: Transaction, run_id: int, own: str) -> list[str]:
    """What keeps a run from starting on its `own` bench, apart from that bench's queue and health."""
    active = select(loans.c.run_id, loans.c.bench).join(runs).where(runs.c.status.in_(["queued", "running"]))
    rows = grouped(tx.execute(active.order_by(loans.c.bench)), lambda row: row.run_id)
    if not rows:
        return []
    needs = {run: [row.bench for row in own_rows] for run, own_rows in rows.items()}
    return [*_obstacles(tx, run_id, own, needs)]


def _obstacles(tx: Transaction, run_id: int, own: str, needs: dict[int, list[str]]) -> Iterator[str]:
    served, reserved, borrowers = benches.served(tx), reservations.current(tx), lent(tx, but_to=run_id)
    running = dict(tx.execute(select(runs.c.bench, runs.c.id).where(runs.c.status == "running")).all())
    rivals = _rivals(tx, run_id, own, needs, [bench for name, bench in served.items() if name not in reserved])
    for name in (own, *needs.get(run_id, ())):
        bench = served.get(name)
        if name in borrowers:
            yield f"{name}, which is lent to run {borrowers[name]}"
        elif name != own and name in reserved:
            yield f"{name}, which is {reserved[name]}"
        elif name != own and name in running:
            yield f"{name}, which is busy with run {running[name]}"
        elif name != own and not (bench and bench.online and bench.report.state == "idle"):
            yield f"{name}, which is {'not ready' if bench and bench.online else 'offline'}"
        elif rival := next((rival for rival, wanted in rivals if name in wanted), None):
            yield f"run {rival}, which needs {name} first"


def _rivals(
    tx: Transaction, run_id: int, own: str, needs: dict[int, list[str]], unreserved: list[ServedBench]
) -> list[tuple[int, list[str]]]:
    """The sooner runs at the heads of the other queues, with all their benches.

    One that waits for a bench which is out of use holds up no other bench.
    """
    usable = {bench.name: bench for bench in unreserved if bench.online and bench.report.state != "failed"}
    firsts = {name: queue.first_waiting(tx, name, bench.report.labels) for name, bench in usable.items() if name != own}
    heads = {name: head for name, head in firsts.items() if head}
    ranked = select(runs.c.id).where(runs.c.id.in_([run_id, *heads.values()]))
    sooner = set(takewhile(lambda each: each != run_id, tx.scalars(ranked.order_by(*queue.SOONEST_FIRST)).all()))
    wanted = [(head, [name, *needs.get(head, ())]) for name, head in heads.items() if head in sooner]
    return [(head, names) for head, names in wanted if usable.keys() >= set(names)]
