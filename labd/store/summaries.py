"""The summaries that a history reads in place of whole runs. Each can be made again from its run."""

from dataclasses import dataclass

from sqlalchemy import delete, func, insert, select

from labd.model.records import RunStatus
from labd.store.database import Transaction
from labd.store.schema import runs, summaries, summary_figures, tags


@dataclass(frozen=True)
class KeptSummary:
    """Holds what is kept of one revision of a run, as JSON."""

    run_id: int
    revision: int
    outline: str
    figures: dict[str, str]
    """By metric."""


@dataclass(slots=True)
class ListedRun:
    """Describes a run with no more than a history needs, since there may be very many."""

    id: int
    bench: str
    status: RunStatus
    simulated: bool
    time: int
    outline: str | None
    """None unless it has a summary that is up to date."""
    tags: dict[str, str]


def names(tx: Transaction) -> list[str]:
    """Of the experiments, with the one that ran last first."""
    return list(tx.scalars(select(runs.c.name).group_by(runs.c.name).order_by(func.max(runs.c.id).desc())))


def listed(tx: Transaction, name: str, edition: str) -> list[ListedRun]:
    """Oldest first."""
    own = summaries.c
    is_fresh = (own.run_id == runs.c.id) & (own.revision == runs.c.revision) & (own.edition == edition)
    time = func.coalesce(runs.c.started_at, runs.c.created_at)
    query = select(runs.c.id, runs.c.bench, runs.c.status, runs.c.simulated, time, own.outline)
    query = query.outerjoin(summaries, is_fresh).where(runs.c.name == name).order_by(runs.c.id)
    found = {
        run_id: ListedRun(run_id, bench, status, simulated, began, outline, {})
        for run_id, bench, status, simulated, began, outline in tx.execute(query).all()
    }
    for run_id, key, value in tx.execute(select(tags).join(runs).where(runs.c.name == name)).all():
        found[run_id].tags[key] = value
    return [*found.values()]


def figures(tx: Transaction, name: str, metric: str) -> dict[int, str]:
    """By run. Only those count whose run `listed` gave an outline in the same transaction."""
    own = summary_figures.c
    query = select(own.run_id, own.figures).join(runs).where(runs.c.name == name, own.metric == metric)
    return dict(tx.execute(query).all())


def revision(tx: Transaction, run_id: int) -> int:
    return int(tx.execute(select(runs.c.revision).filter_by(id=run_id)).scalar_one())


def keep(tx: Transaction, summary: KeptSummary, edition: str) -> None:
    """Does nothing if the run has changed since, or is gone."""
    run_id = summary.run_id
    if tx.scalar(select(runs.c.revision).filter_by(id=run_id, status="done").with_for_update()) != summary.revision:
        return
    for table in (summaries, summary_figures):
        tx.execute(delete(table).filter_by(run_id=run_id))
    row = {"run_id": run_id, "revision": summary.revision, "edition": edition, "outline": summary.outline}
    tx.execute(insert(summaries), row)
    if rows := [{"run_id": run_id, "metric": metric, "figures": own} for metric, own in summary.figures.items()]:
        tx.execute(insert(summary_figures), rows)
