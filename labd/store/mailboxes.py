"""Carries letters between a user's own program and its bench, on any host. A run's mailbox holds the latest one."""

import time

from sqlalchemy import delete, select, update

from labd.model.errors import Conflict
from labd.model.program import Letter, Reply
from labd.model.program_limits import PROGRAM
from labd.store.database import Database, Transaction, upsert
from labd.store.schema import mailboxes, runs, sources

_LOOK_EVERY_S, _LONGEST_WAIT_S = 0.01, 1.0


def exchange(db: Database, run_id: int, letter: Letter) -> Reply:
    """Waits a moment for the reply. A letter that is sent again is not read again."""
    with db.writing() as tx:
        _post(tx, run_id, letter)
    due = time.monotonic() + _LONGEST_WAIT_S
    while time.monotonic() < due:
        time.sleep(_LOOK_EVERY_S)
        with db.reading() as tx:
            row = tx.execute(select(mailboxes.c.reply).filter_by(run_id=run_id, number=letter.number)).first()
        if row is None:
            break
        if row.reply:
            return Reply.model_validate_json(row.reply)
    return Reply(is_read=False)


def _post(tx: Transaction, run_id: int, letter: Letter) -> None:
    run = tx.execute(select(runs.c.status, sources.c.file_name).join(sources).where(runs.c.id == run_id)).one()
    if run.file_name != PROGRAM:
        raise Conflict(f"run {run_id} follows an experiment's file, so it takes no spans from a program.")
    if run.status == "running":
        new = {"number": letter.number, "letter": letter.model_dump_json(), "reply": None}
        row = upsert(tx, mailboxes).values(run_id=run_id, **new)
        is_newer = mailboxes.c.number < letter.number
        tx.execute(row.on_conflict_do_update(index_elements=["run_id"], set_=new, where=is_newer))


def letter_after(tx: Transaction, run_id: int, number: int) -> str | None:
    """As JSON, so that its reader can note the time before it is parsed."""
    text: str | None = tx.scalar(select(mailboxes.c.letter).filter_by(run_id=run_id).where(mailboxes.c.number > number))
    return text


def reply(tx: Transaction, run_id: int, number: int, content: Reply) -> None:
    tx.execute(update(mailboxes).filter_by(run_id=run_id, number=number).values(reply=content.model_dump_json()))


def close(tx: Transaction, run_id: int) -> None:
    tx.execute(delete(mailboxes).filter_by(run_id=run_id))
