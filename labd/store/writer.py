import asyncio
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import select

from labd.store.database import Database, StoreError, Transaction, upsert
from labd.store.schema import last_writes

P = ParamSpec("P")
T = TypeVar("T")

_RETRY_S = 1.0
_LAST_CHANCE_S = 10.0


async def patiently(action: Callable[[], T]) -> T:
    """Runs `action` in a thread, again and again while the store is away. It is the Writer that gives up."""
    while True:
        try:
            return await asyncio.to_thread(action)
        except StoreError as error:
            if not error.may_pass:
                raise
        await asyncio.sleep(_RETRY_S)


@dataclass
class Outage:
    """An `Outage` is a time during which the store cannot be written."""

    since: float
    cause: StoreError
    was_told: bool = False

    @property
    def length_s(self) -> float:
        return time.monotonic() - self.since


class StoreWriter:
    """Writes to the store from a thread of its own, so that a slow disk delays no sample's or marker's stamp."""

    def __init__(self, db: Database, bench: str, patience_s: float = _LAST_CHANCE_S) -> None:
        self.outage: Outage | None = None
        self.outages_begun = 0
        self.on_return: Callable[[Outage], None] = lambda _: None
        self._patience_s = patience_s
        self._db = db
        self._bench = bench
        self._waiting: list[Callable[[Transaction], object]] = []
        self._due: list[Callable[[Transaction], object]] = []
        self._unconfirmed: tuple[str, int] | None = None
        self._thread = ThreadPoolExecutor(1, "store-writer")

    def put(self, write: Callable[Concatenate[Transaction, P], object], *args: P.args, **kwargs: P.kwargs) -> None:
        """The write waits for the next `commit`, and goes in with it as one transaction. None is ever skipped."""
        self._waiting.append(lambda tx: write(tx, *args, **kwargs))

    async def commit(self) -> None:
        """Returns when all that was put so far is on disk. If the wait is cancelled, the next commit writes it."""
        self._due += self._waiting
        self._waiting = []
        while True:
            try:
                await asyncio.get_running_loop().run_in_executor(self._thread, self._write)
                break
            except StoreError as error:
                patience_s = min(self._patience_s, _LAST_CHANCE_S) if self._db.is_closing else self._patience_s
                if not error.may_pass or (self.outage and self.outage.length_s >= patience_s):
                    raise
            await asyncio.sleep(_RETRY_S)
        if outage := self.outage:
            self.outage = None
            self.on_return(outage)

    def _write(self) -> None:
        if not self._due:
            return
        began = time.monotonic()
        try:
            with self._db.writing() as tx:
                self._drop_what_was_written(tx)
                count = len(self._due)
                for write in self._due[:count]:
                    write(tx)
                self._sign(tx, count)
        except StoreError as error:
            if not self.outage:
                self.outage = Outage(began, error)
                self.outages_begun += 1
            raise
        self._unconfirmed = None
        del self._due[:count]

    def _sign(self, tx: Transaction, count: int) -> None:
        """A server can commit and then be lost before it says so. Writing that again would double samples."""
        if not self._db.is_sqlite:
            self._unconfirmed = token, _ = uuid.uuid4().hex, count
            row = upsert(tx, last_writes).values(bench=self._bench, token=token)
            tx.execute(row.on_conflict_do_update(index_elements=["bench"], set_={"token": token}))

    def _drop_what_was_written(self, tx: Transaction) -> None:
        if self._unconfirmed:
            token, count = self._unconfirmed
            if tx.scalar(select(last_writes.c.token).filter_by(bench=self._bench).with_for_update()) == token:
                del self._due[:count]
            self._unconfirmed = None
