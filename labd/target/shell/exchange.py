import asyncio
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from labd.target.liveness import Liveness
from labd.target.terminal import PATIENCE_S, Terminal

Reply = asyncio.Future[tuple[int, str]]
Handler = Callable[[int, str], None]
_T = TypeVar("_T")


class Exchange:
    """Waits for the frames that labd's shell answers with, and hands each to whoever expects it."""

    def __init__(self, terminal: Terminal, liveness: Liveness) -> None:
        self.handlers: dict[str, Handler] = {}
        self._terminal = terminal
        self._liveness = liveness
        self._excused_until = 0.0
        self._tasks: set[asyncio.Task[Any]] = set()

    def deliver(self, stamp: int, frame: str) -> None:
        self._liveness.answered()
        name, _, text = frame.partition(" ")
        if not self._terminal.lost.done() and (handler := self.handlers.get(name)):
            handler(stamp, text)

    def damaged(self) -> None:
        self._terminal.lose("an answer from the device was damaged on the way. Check the wiring, or lower baud.")

    def allow(self, seconds: float) -> None:
        """A command may starve the shell for this long from now, so no answer is late before then."""
        self._excused_until = time.monotonic() + seconds

    def is_overdue(self, asked: float, timeout: float) -> bool:
        return time.monotonic() >= max(asked, self._excused_until) + timeout

    async def arrives(self, reply: Reply, timeout: float | None, *others: asyncio.Future[Any]) -> bool:
        either: list[asyncio.Future[Any]] = [reply, self._terminal.lost, *others]
        await asyncio.wait(either, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        if not reply.done():
            self._terminal.check()
        return reply.done()

    async def arrives_patiently(self, reply: Reply, timeout: float | None, *others: asyncio.Future[Any]) -> bool:
        """The time in which a command runs does not count."""
        asked = time.monotonic()
        while not await self.arrives(reply, timeout, *others):
            if timeout is None or any(other.done() for other in others) or self.is_overdue(asked, timeout):
                return False
        return True

    async def answer(self, reply: Reply, timeout: float = PATIENCE_S) -> tuple[int, str]:
        if not await self.arrives_patiently(reply, timeout):
            self.give_up(timeout)
        return reply.result()

    def give_up(self, waited: float) -> None:
        self._terminal.lose(f"the shell has not answered for {waited:g} s. See if the device hung or restarted.")
        self._terminal.check()

    def start(self, work: Coroutine[Any, Any, _T]) -> asyncio.Task[_T]:
        """Nobody need wait for it. It fails at the latest when the terminal is lost or closed."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    def _reap(self, task: asyncio.Task[Any]) -> None:
        self._tasks.remove(task)
        if not task.cancelled():
            task.exception()

    def detach(
        self, work: Callable[[asyncio.Future[None]], Coroutine[Any, Any, _T]]
    ) -> tuple[asyncio.Task[_T], asyncio.Future[None]]:
        """For `follow`. The work is told through a future that it is unwanted, and cleans up in its own time."""
        unwanted: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        return self.start(work(unwanted)), unwanted

    async def follow(self, task: asyncio.Task[_T], unwanted: asyncio.Future[None]) -> _T:
        """If cancelled, waits for the cleaning up only while the device answers."""
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            unwanted.set_result(None)
            await self._liveness.wait_briefly(task)
            raise
        return task.result()

    @contextmanager
    def handling(self, name: str, handler: Handler) -> Iterator[None]:
        self.handlers[name] = handler
        try:
            yield
        finally:
            del self.handlers[name]

    @contextmanager
    def expecting(self, name: str) -> Iterator[Reply]:
        reply: Reply = asyncio.get_running_loop().create_future()
        with self.handling(name, lambda stamp, text: None if reply.done() else reply.set_result((stamp, text))):
            yield reply


class JobLines:
    """Receives the numbered lines that one job prints."""

    def __init__(self, on_line: Handler, on_gap: Callable[[], None]) -> None:
        self.count = 0
        self._on_line = on_line
        self._on_gap = on_gap

    def take(self, stamp: int, text: str) -> None:
        number, _, line = text.partition(" ")
        self.count += 1
        if number == str(self.count):
            self._on_line(stamp, line)
        else:
            self._on_gap()
