"""A terminal of the device, through pipes to `adb shell`. It needs no pseudo-terminal on this host."""

import asyncio
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from labd.target.link import Terminal, now

# Debian's adbd names Android's folder too, on devices that lack it.
_FIND_TMPDIR = 'for d in "$TMPDIR" /data/local/tmp /tmp; do [ -w "$d" ] && export TMPDIR="$d" && break; done'
_LAST_WORDS_S = 0.2


def without_added_returns(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """On Windows, adb prints in text mode, which puts a carriage return before each line feed."""
    held = b""
    for chunk in chunks:
        text = (held + chunk).replace(b"\r\n", b"\n")
        held = b"\r" if text.endswith(b"\r") else b""
        yield text.removesuffix(held)


class AdbTerminal(Terminal):
    """Counts any end of `adb shell` as a lost link, since its status is 0 when the device goes away."""

    def __init__(self, source: str, mark: str, start_adb: Callable[..., "subprocess.Popen[bytes]"]) -> None:
        super().__init__(source, mark)
        # -tt gives a terminal although adb's input is a pipe. With "-e none", no typed text is a command to adb.
        self._adb = start_adb("shell", "-tt", "-e", "none", f"{_FIND_TMPDIR}; {self.command}")
        self._loop = asyncio.get_running_loop()
        self._writer = ThreadPoolExecutor(1, "adb-writer")
        self._reader = threading.Thread(target=self._read, name="adb-reader", daemon=True)
        self._reader.start()

    def write(self, data: bytes) -> None:
        if not self.lost.done():
            self._writer.submit(self._write, data)

    async def close(self) -> None:
        self.lose("the link is closed.")
        await asyncio.to_thread(self._end)

    def _end(self) -> None:
        """The device hangs the terminal up when adb ends. Closing adb's input would not end it."""
        with suppress(subprocess.TimeoutExpired):
            self._adb.wait(_LAST_WORDS_S)
        self._adb.kill()
        self._writer.shutdown()
        with self._adb:
            self._reader.join(1)

    def _write(self, data: bytes) -> None:
        assert self._adb.stdin
        # An adb that has ended is noticed by reading.
        with suppress(OSError):
            while data:
                data = data[self._adb.stdin.write(data) :]

    def _read(self) -> None:
        assert self._adb.stdout
        chunks: Iterator[bytes] = iter(partial(self._adb.stdout.read, 65536), b"")
        if sys.platform == "win32":
            chunks = without_added_returns(chunks)
        with suppress(RuntimeError):  # The loop has closed.
            with suppress(OSError, ValueError):
                for data in chunks:
                    self._loop.call_soon_threadsafe(self.receive, now(), data)
            cause = "the link was lost (adb shell ended). Check the device, and its cable or network."
            self._loop.call_soon_threadsafe(self.lose, cause)
