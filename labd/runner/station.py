"""A daemon's runner: it takes its bench's runs from the queue, and reads the instruments in between."""

import asyncio
import socket
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

from labd.bench.connected import reserve
from labd.bench.definition import define
from labd.bench.device.own_files import scratch_folder
from labd.model import clock
from labd.model.errors import InputError, LabdError
from labd.runner.health import report
from labd.runner.job import Job
from labd.runner.outcome import announce_abandoned, carry_out, keep_owning
from labd.runner.recording import Recording
from labd.runner.tasks import first_of
from labd.store import benches, live, queue, runs
from labd.store.database import Database
from labd.store.ownership import Confirm, owning

_ASK_EVERY_S = 0.2
_BEAT_EVERY_S = 1.0
_PRUNE_EVERY_S = 20.0
# Slow enough in the end that a wrong password does not get the host banned.
_FIRST_RETRY_S, _SLOWEST_RETRY_S = 2.0, 120.0


async def serve(db: Database, job: Job, environ: Mapping[str, str]) -> None:
    """Returns if the lab file changes, to be started afresh."""
    lab = Path(job.lab) if job.lab else None
    version = _version(lab)
    # Also while it waits for the bench: a secret that the file has come to name is still in this environment.
    while _version(lab) == version:
        with owning(db, job.bench, tries=1, to_serve=True) as confirm:
            if confirm:
                with define(job.bench, lab, environ) as definition:
                    if definition.local and not job.allow_local:
                        raise InputError(f"{job.bench}: it is now a local bench, which is served only with --local.")
                    async with reserve(definition, ' of a daemon; queue there with "labd submit"') as bench:
                        await _Station(db, Recording(db, bench), lab, version).serve(confirm)
                return
        await asyncio.sleep(_BEAT_EVERY_S)


class _Station:
    def __init__(self, db: Database, recording: Recording, lab: Path | None, version: int | None) -> None:
        self._db = db
        self._recording = recording
        self._bench = recording.bench
        self._name = recording.bench.definition.name
        self._lab, self._version = lab, version
        self._failure: LabdError | None = None
        self._connected = False

    async def serve(self, confirm: Confirm) -> None:
        try:
            await first_of(self._take_runs(), keep_owning(confirm), self._keep_beating(), self._keep_pruning())
        finally:
            self._recording.writer.put(benches.mark_offline, self._name)
            await self._recording.writer.commit()

    async def _take_runs(self) -> None:
        await announce_abandoned(self._db, self._recording)
        while _version(self._lab) == self._version:
            if (run_id := self._claim()) is None:
                await first_of(self._wait_for_work(), self._keep_open(), self._recording.keep_saving())
            else:
                self._failure = None
                await carry_out(self._db, self._recording, run_id)

    def _claim(self) -> int | None:
        with self._db.writing() as tx:
            run_id = queue.claim(tx, self._name)
            local = self._bench.definition.local
            if run_id and local and queue.placement(tx, run_id).local_host != socket.gethostname():
                cause = f"{self._name} is a shell on {socket.gethostname()}, whose daemon did not accept this run"
                runs.end(tx, run_id, "failed", f"{cause}. Submit it there.")
                return None
        return run_id

    async def _wait_for_work(self) -> None:
        def has_waiting() -> bool:
            with self._db.reading() as tx:
                return queue.has_waiting(tx, self._name)

        while _version(self._lab) == self._version and not await asyncio.to_thread(has_waiting):
            await asyncio.sleep(_ASK_EVERY_S)

    async def _keep_open(self) -> NoReturn:
        pause = _FIRST_RETRY_S
        while True:
            try:
                await self._bench.open(scratch_folder(self._name))
                await self._bench.cpu.restore()
                self._failure, self._connected, pause = None, True, _FIRST_RETRY_S
                while True:
                    await asyncio.sleep(_ASK_EVERY_S)
                    self._bench.check()
            except LabdError as error:
                self._failure = error
            await asyncio.sleep(pause)
            pause = min(2 * pause, _SLOWEST_RETRY_S)

    async def _keep_beating(self) -> NoReturn:
        definition, writer = self._bench.definition, self._recording.writer
        while True:
            health = report(self._bench, self._failure, connected=self._connected)
            writer.put(benches.publish, self._name, socket.gethostname(), definition.local, definition.vars, health)
            await writer.commit()
            await asyncio.sleep(_ASK_EVERY_S if health.state == "connecting" else _BEAT_EVERY_S)

    async def _keep_pruning(self) -> NoReturn:
        while True:
            self._recording.writer.put(live.prune, self._name, clock.now() - clock.nanoseconds(live.KEPT_S))
            await asyncio.sleep(_PRUNE_EVERY_S)


def _version(lab: Path | None) -> int | None:
    try:
        return lab.stat().st_mtime_ns if lab else None
    except OSError:
        return None
