"""Takes back a later sitting that cannot be finished, so that one wrong value does not cost a run its standing."""

from collections.abc import Mapping

from labd.model.errors import Conflict, InputError
from labd.model.records import Extension
from labd.model.text import count
from labd.queries.lookup import find_run
from labd.store import annotations, extensions, runs, trials
from labd.store.database import Transaction


def check_adds_nothing(values: Mapping[str, object], repeat: int) -> None:
    if values or repeat:
        raise InputError("--undo takes back a whole sitting, so it goes with no --set or --repeat. Give it alone.")


def withdraw(tx: Transaction, run_id: int) -> None:
    """Leaves a note, since readers should know of trials that were measured and dropped."""
    runs.lock(tx, run_id)
    run, later = find_run(tx, str(run_id)), extensions.of_run(tx, run_id)
    if run.error == runs.HALF_DELETED:
        raise Conflict(f"run {run.id}: {run.error}")
    if not run.ended:
        raise Conflict(f'run {run.id} is {run.status}. End it with "labd cancel {run.id}" first.')
    if not later or run.status == "done":
        cause = f"run {run.id} has no later sitting that is unfinished"
        raise Conflict(f'--undo: {cause}. "labd discard" sets finished trials aside.')
    last = later[-1]
    planned = trials.planned(tx, run.id)
    kept = [trial for trial in planned if trial.sitting < last.sitting]
    attempts = trials.attempt_times(tx, run.id)
    dropped = sum(status == "done" and trial > kept[-1].number for trial, _, status, *_ in attempts)
    overrides = {
        name: [each for each in row if each not in last.added.get(name, ())]
        for name, row in runs.source(tx, run.id).overrides.items()
    }
    uploads = {path for each in planned for path in each.uploads} - {path for each in kept for path in each.uploads}
    extensions.remove_last(tx, run.id, last.sitting, kept[-1].number, overrides, uploads)
    what = f"An unfinished sitting that added {_additions(last)} was withdrawn"
    annotations.add_note(tx, run.id, f"{what}, with {count(dropped, 'finished trial')}.")


def _additions(extension: Extension) -> str:
    values = [f"{name}={','.join(row)}" for name, row in extension.added.items()]
    return " and ".join(values + [count(extension.repeat, "repetition")] * bool(extension.repeat))
