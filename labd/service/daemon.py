"""Listens, and keeps the runners going, until it is told to stop."""

import asyncio
import signal
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import uvicorn

from labd.model.errors import InputError
from labd.runner.process.start import Job
from labd.runner.tasks import first_of
from labd.service.app import create_app
from labd.service.context import ServiceContext
from labd.service.live import LiveHub
from labd.service.supervisor import keep_running, keep_sweeping
from labd.service.tokens import Tokens
from labd.store.database import Database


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
        create_app(context, tokens), log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=2
    )
    server = _ServerWithoutSignals(config)

    def stop() -> None:
        server.should_exit = True
        context.hub.close()

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop)
    on_ready(context)
    await first_of(server.serve([listener]), context.hub.keep_polling(), keep_sweeping(db), *map(keep_running, jobs))
