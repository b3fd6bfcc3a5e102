"""The later sittings of a run."""

from collections.abc import Collection, Mapping

from sqlalchemy import bindparam, delete, func, insert, select, tuple_, update

from labd.model.errors import Conflict
from labd.model.records import Extension, HostPlacement, NewSitting
from labd.store import files, queue, runs, schema
from labd.store.database import Transaction


def add(tx: Transaction, run_id: int, new: NewSitting, placement: HostPlacement) -> int:
    """Queues a run that is done for the trials of a new sitting."""
    runs.lock(tx, run_id)
    run = runs.get(tx, run_id)
    if not run or run.status != "done" or run.trial_count + 1 != new.trials[0].number:
        raise Conflict(f"run {run_id} changed while its extension was planned, so nothing was added. Try again.")
    tx.execute(insert(schema.extensions), {"run_id": run_id, **vars(new.extension)})
    tx.execute(update(schema.sources).filter_by(run_id=run_id).values(overrides=new.overrides))
    each = update(schema.trials).filter_by(run_id=run_id, number=bindparam("of_trial"))
    tx.execute(each, [{"of_trial": number, "cell": cell} for number, cell in new.earlier_cells.items()])
    runs.add_trials(tx, run_id, new.trials)
    for file in new.files:
        files.add(tx, run_id, file)
    queue.add_for_a_sitting(tx, run_id, new.extension.sitting, placement)
    return run_id


def remove_last(
    tx: Transaction,
    run_id: int,
    sitting: int,
    kept_trials: int,
    overrides: Mapping[str, list[str]],
    own_uploads: Collection[str],
) -> None:
    """Makes the run done again, with its first `kept_trials`, and without the sitting's `own_uploads`. Samples stay."""
    attempts, events, own_files = schema.attempts.c, schema.events.c, schema.files.c
    counted = select(schema.trials.c.number).filter_by(run_id=run_id, warmup=False)
    before = attempts.run_id == run_id, attempts.trial <= kept_trials, attempts.trial.in_(counted)
    ended_at = tx.execute(select(func.max(attempts.ended_at)).where(*before)).scalar_one()
    # By time, since a sitting repeats the warm-ups of earlier ones.
    is_later = (attempts.run_id == run_id) & ((attempts.trial > kept_trials) | (attempts.started_at > ended_at))
    for table in schema.markers, schema.console:
        of_later = tuple_(table.c.trial, table.c.attempt).in_(select(attempts.trial, attempts.attempt).where(is_later))
        tx.execute(delete(table).where(table.c.run_id == run_id, of_later))
    tx.execute(delete(schema.attempts).where(is_later))
    tx.execute(delete(schema.trials).filter_by(run_id=run_id).where(schema.trials.c.number > kept_trials))
    tx.execute(delete(schema.rigs).filter_by(run_id=run_id).where(schema.rigs.c.since > ended_at))
    is_unused = (own_files.trial > kept_trials) | (own_files.trial.is_(None) & own_files.path.in_(own_uploads))
    tx.execute(delete(schema.files).filter_by(run_id=run_id).where(is_unused))
    files.drop_unused(tx)

    its_start = select(func.max(events.id)).filter_by(run_id=run_id, message=queue.EXTENDED.format(sitting))
    tx.execute(delete(schema.events).filter_by(run_id=run_id).where(events.id >= tx.scalar(its_start)))
    tx.execute(delete(schema.extensions).filter_by(run_id=run_id, sitting=sitting))
    tx.execute(update(schema.sources).filter_by(run_id=run_id).values(overrides=overrides))
    done = {"status": "done", "error": None, "stop_as": None, "ended_at": ended_at, "trial_count": kept_trials}
    tx.execute(update(schema.runs).filter_by(id=run_id).values(done))
    runs.revise(tx, run_id)


def of_run(tx: Transaction, run_id: int) -> list[Extension]:
    own = schema.extensions.c
    query = select(own.sitting, own.added, own.repeat).where(own.run_id == run_id).order_by(own.sitting)
    return [Extension(*row) for row in tx.execute(query)]
