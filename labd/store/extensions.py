"""The later sittings of a run."""

from sqlalchemy import bindparam, insert, select, update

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


def of_run(tx: Transaction, run_id: int) -> list[Extension]:
    own = schema.extensions.c
    query = select(own.sitting, own.added, own.repeat).where(own.run_id == run_id).order_by(own.sitting)
    return [Extension(*row) for row in tx.execute(query)]
