"""Checks and stores what a user says about a run afterwards. The raw data and the stored spans stay as they are."""

from collections.abc import Sequence

from labd.intake.request import check_tags
from labd.model.errors import Conflict, InputError
from labd.queries.lookup import find_run
from labd.store import annotations, runs, trials
from labd.store.database import Transaction

_LONGEST_REASON, _LONGEST_NOTE = 1000, 10_000


def reason_asked(reason: str | None, *, undo: bool) -> str | None:
    """None stands for an undo, so a reason that was left out must not pass for one."""
    if reason is None and not undo:
        raise InputError('--reason: it is missing. Say why the trial is set aside, as in --reason "a backup ran".')
    return None if undo else reason


def discard(tx: Transaction, run_id: int, numbers: Sequence[int], reason: str | None) -> None:
    """With no `reason`, the trials count again."""
    if reason is not None:
        _check_text("--reason", reason, _LONGEST_REASON, may_break=False)
    if not numbers:
        raise InputError("--trial: no trial is named. Give its number.")
    runs.lock(tx, run_id)
    run = find_run(tx, str(run_id))
    if not run.ended:
        raise Conflict(f"run {run.id} is {run.status}. Its trials can be discarded once it has ended.")
    planned = {trial.number: trial for trial in trials.planned(tx, run.id)}
    statuses = {attempt.trial: attempt.status for attempt in trials.attempts_of(tx, run)}
    for number in numbers:
        if number not in planned:
            raise InputError(f"--trial: run {run.id} has no trial {number}. Its trials are 1 to {run.trial_count}.")
        place = f"--trial: trial {number} of run {run.id}"
        if reason is None and not planned[number].discarded:
            raise Conflict(f'{place} is not discarded. "labd show {run.id}" names those that are.')
        if planned[number].warmup:
            raise Conflict(f"{place} is a warm-up, which never counts. Name another.")
        if reason and statuses.get(number) != "done":
            raise Conflict(f'{place} has no result, so it does not count. "labd resume {run.id}" runs it again.')
    annotations.set_discarded(tx, run.id, numbers, reason)


def note(tx: Transaction, run_id: int, text: str) -> None:
    """The run's latest note is not added again, so a request whose reply was lost can be repeated."""
    _check_text("note", text, _LONGEST_NOTE, may_break=True)
    runs.lock(tx, run_id)
    if text not in [said for _, said in annotations.notes_of(tx, find_run(tx, str(run_id)).id)[-1:]]:
        annotations.add_note(tx, run_id, text)


def tag(tx: Transaction, run_id: int, tags: dict[str, str]) -> None:
    """A key that the run has already gets the new value."""
    if not tags or "" in tags:
        raise InputError("tag: a key is missing. Write it like KEY=VALUE.")
    runs.lock(tx, run_id)
    check_tags(find_run(tx, str(run_id)).tags | tags)
    annotations.set_tags(tx, run_id, tags)


def _check_text(place: str, text: str, longest: int, *, may_break: bool) -> None:
    if not text.strip():
        raise InputError(f"{place}: it is empty. Say what a reader of the results should know.")
    if len(text) > longest:
        raise InputError(f"{place}: it is over {longest:,} characters long. Shorten it.")
    if not all(
        each.isprintable() or (each.isspace() and each > "\x85") or (may_break and each in "\n\t") for each in text
    ):
        what = "a control character" if may_break else "a line break or a control character"
        raise InputError(f"{place}: it holds {what}, or is not UTF-8 text. Remove that.")
