"""The bytes to and from a terminal on the device, whichever link carries them."""

import asyncio
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress

from labd.model.errors import BenchError
from labd.target.shell import wire
from labd.target.shell.kernel_lines import without_intruders

PATIENCE_S = 30.0
"""For an answer that takes a healthy device milliseconds."""
_KEPT_BYTES = 8192


class Terminal(ABC):
    def __init__(self, source: str, link: str, baud: int | None = None) -> None:
        """`link` marks the processes that are started here. A line with a `baud` is slow, and may damage bytes."""
        self.source, self.baud = source, baud
        self.token = secrets.token_hex(4)
        self.loader = wire.loader(self.token, link, is_noisy=baud is not None)
        self.on_bytes: Callable[[bytes], None] = lambda data: None
        """Sees all that arrives, before the listener."""
        self.on_unheeded: Callable[[int, bytes], None] = lambda stamp, data: None
        """Sees what arrives while there is no listener."""
        self.explain: Callable[[str], str] = str
        """Adds what else is known to the cause of a loss."""
        self.farewell = b""
        """Logs out, where labd logged in."""
        self.listener: Callable[[int, bytes], None] | None = None
        self._heard = b""
        """The end of what arrived while there was no listener."""
        self.lost: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._news = asyncio.Event()

    @abstractmethod
    def write(self, data: bytes) -> None:
        """Does not block."""

    @abstractmethod
    async def close(self) -> None: ...

    def probe(self) -> None:
        """Asks for a sign of life, which `on_bytes` will see."""
        self.write(wire.PROBE)

    @property
    def heard(self) -> bytes:
        """Since `forget`, without the kernel's and OP-TEE's lines."""
        return without_intruders(self._heard)

    def forget(self) -> None:
        # The rest of a log line that is under way must still be known for one.
        line = self._heard.rpartition(b"\n")[2]
        self._heard = line[len(without_intruders(line)) :]

    def is_greeted(self) -> bool:
        return wire.greeting(self.token) in self.heard

    def receive(self, stamp: int, data: bytes) -> None:
        self.on_bytes(data)
        if self.listener:
            self.listener(stamp, data)
        else:
            self.on_unheeded(stamp, data)
            self._heard = (self._heard + data)[-_KEPT_BYTES:]
            self._news.set()

    def lose(self, cause: str) -> None:
        if not self.lost.done():
            self.lost.set_result(f"{self.source}: {self.explain(cause)}")
            self._news.set()

    def check(self) -> None:
        if self.lost.done():
            raise BenchError(self.lost.result())

    async def hear(self, wanted: Callable[[], object], timeout: float) -> bool:
        """Waits until `wanted()`, which looks at `heard`, is true."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while not wanted():
                    self.check()
                    self._news.clear()
                    await self._news.wait()
        return bool(wanted())

    def last_words(self) -> str:
        return " ".join(wire.readable(self.heard).split())[-200:]


class StartedTerminal(Terminal):
    """A terminal that is made for labd, with `loader` as its command."""

    async def greet(self) -> None:
        with suppress(BenchError):
            if await self.hear(self.is_greeted, PATIENCE_S):
                return
        raise BenchError(
            f'{self.source}: no shell started (the device said "{self.last_words()}"). '
            "The account needs a login shell that can run sh and stty."
        )
