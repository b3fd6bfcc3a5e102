import asyncio
import os
import secrets
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress

from labd.host.hints import not_on_windows
from labd.model import clock
from labd.model.errors import BenchError, MisconfiguredError
from labd.target.shell import wire
from labd.target.shell.frames import without_kernel_lines

PATIENCE_S = 30.0
"""For an answer that takes a healthy device milliseconds."""
_LOGOUT_S = 1.0
_KEPT_BYTES = 8192


class Terminal(ABC):
    """A `Terminal` carries bytes to and from the device. A subclass calls `receive` and `lose` as things happen."""

    may_be_relayed = True
    """Its output may pass a relay that holds a line back until the one before is acknowledged."""

    def __init__(self, source: str, mark: str, baud: int | None = None) -> None:
        """`mark` labels the processes started here. A line with a `baud` is slow, and may damage bytes."""
        self.source, self.baud = source, baud
        self.token = secrets.token_hex(4)
        self.loader = wire.loader(self.token, mark, is_noisy=baud is not None)
        """The lines that start labd's shell."""
        self.command = f"exec {' '.join(self.loader)}"
        """The same as one script, for a terminal that is made for labd."""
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
        return without_kernel_lines(self._heard)

    def forget(self) -> None:
        # The rest of a log line that is under way must still be known for one.
        line = self._heard.rpartition(b"\n")[2]
        self._heard = line[len(without_kernel_lines(line)) :]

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

    async def log_out(self) -> None:
        """Waits a moment for the login prompt, since the next Ctrl-C would wipe what a slow shell has not read."""
        if self.farewell:
            self.listener = None
            self.forget()
            self.write(self.farewell)
            with suppress(BenchError):
                await self.hear(lambda: b"login" in self.heard.lower(), _LOGOUT_S)

    def last_words(self) -> str:
        return " ".join(wire.readable(self.heard).split())[-200:]

    async def greet(self) -> None:
        with suppress(BenchError):
            if await self.hear(self.is_greeted, PATIENCE_S):
                return
        raise BenchError(
            f'{self.source}: no shell started (the device said "{self.last_words()}"). '
            "The account needs a login shell that can run sh and stty."
        )


class ProgramTerminal(Terminal):
    """Runs a program of this host on a pseudo-terminal. `program` gives its words, for a script to run."""

    def __init__(self, source: str, mark: str, program: Callable[[str], list[str]], env: Mapping[str, str]) -> None:
        super().__init__(source, mark)
        words, self._unsent, self._loop = program(self.command), b"", asyncio.get_running_loop()
        self.if_ended = f"the link was lost ({words[0]} ended). Check the device."
        self._master: int
        self._process: subprocess.Popen[bytes]
        if sys.platform == "win32":
            raise MisconfiguredError(not_on_windows(f"{source}: this link"))
        try:
            self._master, slave = os.openpty()
        except OSError as error:
            raise BenchError(f"{source}: no shell started ({error.strerror}). See that /dev/pts is mounted.") from None
        try:
            # In a session of its own, so that Ctrl-C reaches labd alone, which then ends things in order.
            self._process = subprocess.Popen(
                words, stdin=slave, stdout=slave, stderr=slave, env=env, start_new_session=True
            )
        except OSError as error:
            os.close(self._master)
            kind = MisconfiguredError if error.filename else BenchError
            raise kind(f"{source}: {words[0]} cannot be run ({error.strerror}). See that it is installed.") from None
        finally:
            os.close(slave)
        os.set_blocking(self._master, False)
        self._loop.add_reader(self._master, self._read)

    def write(self, data: bytes) -> None:
        if self.lost.done():
            return
        self._unsent += data
        # A program that has ended is noticed by reading.
        with suppress(OSError):
            self._unsent = self._unsent[os.write(self._master, self._unsent) :]
        if self._unsent:
            self._loop.add_writer(self._master, self._write_more)

    def _write_more(self) -> None:
        self._loop.remove_writer(self._master)
        self.write(b"")

    async def close(self) -> None:
        self._loop.remove_reader(self._master)
        self._loop.remove_writer(self._master)
        os.close(self._master)
        try:
            await asyncio.to_thread(self._process.wait, 5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _read(self) -> None:
        try:
            data = os.read(self._master, 65536)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if data:
            self.receive(clock.now(), data)
        else:
            self._loop.remove_reader(self._master)
            self.lose(self.if_ended)
