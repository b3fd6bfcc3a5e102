"""A run that was killed could not call its webhook, so whoever finds out does, once."""

import os
import socket
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from labd.bench.lookup import define
from labd.model import clock
from labd.model.errors import LabdError
from labd.model.records import Event, RunRecord
from labd.runner.webhook import post_end
from labd.spec.definition import BenchDefinition
from labd.store import events, queue, runs
from labd.store.database import Database, Transaction
from labd.store.ownership import ABANDONED, KILLED


def announce_killed(db: Database, bench: BenchDefinition) -> None:
    """The bench's last run to be killed, unless that has been told."""
    if not bench.settings.webhook:
        return
    with db.writing() as tx:
        if not (run := _untold(tx, bench.name)):
            return
        events.add(tx, run.id, Event(clock.now(), "attention", None, _mend(run)))
    if warning := post_end(bench, run, run.status, run.error):
        with db.writing() as tx:
            events.add(tx, run.id, Event(clock.now(), "warning", None, warning))


def announce_killed_if_able(db: Database, bench: str) -> None:
    """By the lab file that the run used. If this process cannot read that, the bench's next runner tells."""
    with suppress(LabdError):
        with db.reading() as tx:
            run = runs.last_ended_by(tx, bench, (ABANDONED, KILLED))
            place = run and queue.placement(tx, run.id)
        if place and place.lab and place.local_host == socket.gethostname():
            with define(bench, Path(place.lab), os.environ) as definition:
                announce_killed(db, definition)


def _untold(tx: Transaction, bench: str) -> RunRecord | None:
    if not (run := runs.last_ended_by(tx, bench, (ABANDONED, KILLED))):
        return None
    runs.lock(tx, run.id)
    since_resumed = takewhile(lambda event: event.kind != "resume", reversed(events.of_run(tx, run.id)))
    return None if _mend(run) in (event.message for event in since_resumed) else run


def _mend(run: RunRecord) -> str:
    return f'The run was cut short. "labd resume {run.id}" goes on with it.'
