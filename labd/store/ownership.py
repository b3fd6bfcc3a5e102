"""Who may run on a bench. The lock ends with its process, so a running run with no owner was cut short."""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from sqlalchemy import Connection, func, select
from sqlalchemy.exc import DBAPIError

from labd.host.file_locks import try_lock
from labd.model.errors import BenchError
from labd.store import benches, runs
from labd.store.database import Database

Confirm = Callable[[], None]
"""Takes the lock again if it was lost. Raises StoreError while the store is away, and BenchError if another has it."""

ABANDONED = "labd was killed, or lost its host or its database, before the run ended"
KILLED = "the measuring process was killed before the run ended"
# Someone who only looks for abandoned runs holds the lock for a moment, and a killed labd's runner for a little longer.
_TRIES, _PAUSE_S = 30, 0.1
# So that the server lets go of a dead host's locks within half a minute.
_KEEPALIVE = "SET tcp_keepalives_idle=10; SET tcp_keepalives_interval=5; SET tcp_keepalives_count=3"


@contextmanager
def owning(db: Database, bench: str, tries: int = _TRIES, *, to_serve: bool = False) -> Iterator[Confirm | None]:
    """None if another process owns the bench."""
    for remaining in reversed(range(tries)):
        with _file_lock(db, bench) if db.is_sqlite else _advisory_lock(db, bench) as confirm:
            if confirm:
                _tidy_up(db, bench, to_serve)
                yield confirm
                return
        if remaining:
            time.sleep(_PAUSE_S)
    yield None


def mark_abandoned_runs(db: Database, *, spare_online: bool = False) -> list[str]:
    """Gives their benches. A runner that is online may be about to take back a lock that went with its connection."""
    with db.reading() as tx:
        busy = {run.bench for run in runs.search(tx, status="running")}
        if spare_online:
            busy -= {name for name, bench in benches.served(tx).items() if bench.online}
    abandoned = []
    for bench in busy:
        with owning(db, bench, tries=1) as was_free:
            if was_free:
                abandoned.append(bench)
    return abandoned


def _tidy_up(db: Database, bench: str, to_serve: bool) -> None:
    with db.writing() as tx:
        if not to_serve:
            benches.mark_offline(tx, bench)
        for run in runs.search(tx, status="running", bench=bench):
            runs.end(tx, run.id, "interrupted", ABANDONED)


@contextmanager
def _file_lock(db: Database, bench: str) -> Iterator[Confirm | None]:
    with db.lock_file(_key(bench).hex()).open("ab") as file:
        yield (lambda: None) if try_lock(file.fileno()) else None


@contextmanager
def _advisory_lock(db: Database, bench: str) -> Iterator[Confirm | None]:
    with ExitStack() as holding:

        def take() -> Connection | None:
            holding.close()
            connection = holding.enter_context(db.connection())
            with db.explaining():
                connection.execution_options(isolation_level="AUTOCOMMIT")
                # Not back to the pool: closing the connection is what lets go of the lock.
                connection.detach()
                connection.exec_driver_sql(_KEEPALIVE)
                key = int.from_bytes(_key(bench), signed=True)
                return connection if connection.scalar(select(func.pg_try_advisory_lock(key))) else None

        held = take()

        def confirm() -> None:
            nonlocal held
            if held:
                with suppress(DBAPIError):
                    held.scalar(select(1))
                    return
            held = None
            held = take()
            if not held:
                raise BenchError("its lock was lost with the database, and another labd has taken it.")

        yield confirm if held else None


def _key(bench: str) -> bytes:
    return hashlib.sha256(bench.encode()).digest()[:8]
