"""Keeps a runner alive for each bench."""

import asyncio
import logging
import time
from typing import NoReturn

from labd.runner.process.start import Job, RunnerProcess
from labd.store.database import Database, StoreError
from labd.store.ownership import mark_abandoned_runs

_POLL_S = 0.2
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.5, 15.0
_SWEEP_EVERY_S = 3.0

_log = logging.getLogger("labd")


async def keep_running(job: Job) -> NoReturn:
    """When cancelled, it ends once the runner has restored its device."""
    pause = _FIRST_PAUSE_S
    while True:
        runner, started = RunnerProcess(job), time.monotonic()
        try:
            while (status := runner.wait(0)) is None:
                await asyncio.sleep(_POLL_S)
        finally:
            runner.stop()
            while runner.wait(0) is None:
                await asyncio.sleep(_POLL_S / 4)
        if status == 0 or time.monotonic() - started > _LONGEST_PAUSE_S:
            pause = _FIRST_PAUSE_S
        if status:
            _log.warning("%s: its runner ended with status %s. Starting it again in %g s.", job.bench, status, pause)
        await asyncio.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_S)


async def keep_sweeping(db: Database) -> NoReturn:
    """So that the run of a host that died does not read as running."""
    was_away = False

    def sweep() -> None:
        nonlocal was_away
        with db.reading():
            pass
        # Runners that outlived the database get one turn to take their locks again.
        if not was_away:
            mark_abandoned_runs(db, spare_online=True)
        was_away = False

    while True:
        try:
            await asyncio.to_thread(sweep)
        except StoreError:
            was_away = True
        await asyncio.sleep(_SWEEP_EVERY_S)
