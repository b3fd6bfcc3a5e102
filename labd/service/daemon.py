"""Listens, and keeps the runners going, until it is told to stop."""

import asyncio
import logging
import signal
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

import uvicorn

from labd.host.processes import call_on_signals
from labd.model.errors import InputError
from labd.runner.process.start import Job, RunnerProcess
from labd.runner.tasks import first_of
from labd.service.app import create_app
from labd.service.context import ServiceContext
from labd.service.live import LiveHub
from labd.service.tokens import Tokens
from labd.store.database import Database, StoreError
from labd.store.ownership import mark_abandoned_runs

_POLL_S = 0.2
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.5, 15.0
_SWEEP_EVERY_S = 3.0
# A request that is sent just as its connection closes is lost. uvicorn's 5 s is a pause that scripts often poll at.
_KEEP_ALIVE_S = 77

_log = logging.getLogger("labd")


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(f"cannot listen on {host}:{port}: {cause}. Choose another --host or --port.") from None
    # Connections inherit it. Without it, each reply's body waits 40 ms behind its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _ServerWithoutSignals(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would end the process before the runners have restored their devices."""
        yield


async def serve(
    db: Database,
    listener: socket.socket,
    jobs: Sequence[Job],
    tokens: Tokens,
    on_ready: Callable[[ServiceContext], None],
) -> None:
    context = ServiceContext(db, {job.bench for job in jobs}, LiveHub(db))
    config = uvicorn.Config(
        create_app(context, tokens),
        log_level="warning",
        lifespan="off",
        ws="none",
        timeout_keep_alive=_KEEP_ALIVE_S,
        timeout_graceful_shutdown=2,
    )
    server = _ServerWithoutSignals(config)

    def stop() -> None:
        server.should_exit = True
        context.hub.close()

    call_on_signals(stop, signal.SIGINT, signal.SIGTERM)
    on_ready(context)
    await first_of(server.serve([listener]), context.hub.keep_polling(), _keep_sweeping(db), *map(_keep_running, jobs))


async def _keep_running(job: Job) -> NoReturn:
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


async def _keep_sweeping(db: Database) -> NoReturn:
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
