import os
import select
import socket
import sys
import tempfile
import threading
from abc import ABC, abstractmethod
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from labd.host.hints import not_on_windows
from labd.model import clock
from labd.model.errors import BenchError

_LONGEST_WAIT_S = 0.1


class LossyLine:
    """Carries an emulator's messages, and loses one byte of them when it is told to."""

    _byte_to_lose: int | None = None

    def lose_byte(self, offset: int = 20) -> None:
        """The next message that is long enough lacks its byte at `offset`."""
        self._byte_to_lose = offset

    def _carried(self, data: bytes) -> bytes:
        if (lost := self._byte_to_lose) is not None and lost < len(data):
            data, self._byte_to_lose = data[:lost] + data[lost + 1 :], None
        return data


class SerialEmulator(LossyLine, ABC):
    """Plays an instrument's end of a serial line, in a thread, behind `port` (a pseudo-terminal) or on a socket."""

    silent = False
    """Set it, and the instrument hangs with its port still there."""

    def __init__(self, link: socket.socket | None = None) -> None:
        self._link = link
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        if self._link:
            self._start([self._link.detach()])
        else:
            self.port = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="labd-port-")) + "/tty"
            # A bench locks the terminal's own name, which must not pass to another emulator while this one is away.
            self._cleanup.callback(os.close, os.dup(self._plug_in()))
        return self

    def __exit__(self, *_: object) -> None:
        self.vanish()
        self._cleanup.close()

    def vanish(self) -> None:
        """As when the cable is pulled or the radio link drops."""
        if not self._link:
            Path(self.port).unlink(missing_ok=True)
        self._stopping.set()
        self._thread.join()

    def reappear(self) -> None:
        """After `vanish`, at the same `port`, as if just switched on. Not on a socket."""
        self._restart()
        self._plug_in()

    def send(self, data: bytes) -> None:
        """Bytes that nobody reads are lost, as on a real line."""
        data = self._carried(data)
        if not self.silent:
            with suppress(BlockingIOError):
                os.write(self._wire, data)

    def _restart(self) -> None:
        """Forgets what a loss of power would."""

    @abstractmethod
    def _receive(self, data: bytes) -> None: ...

    @abstractmethod
    def _send_due(self, now: int) -> int | None:
        """Sends all that is due by `now`, and says when more will be."""

    def _plug_in(self) -> int:
        if sys.platform == "win32":
            raise BenchError(not_on_windows("an emulator on a serial line"))
        import tty

        # The port's side is held open too, so that clients can come and go.
        wire, terminal = os.openpty()
        tty.setraw(terminal)
        Path(self.port).symlink_to(os.ttyname(terminal))
        self._start([wire, terminal])
        return terminal

    def _start(self, descriptors: list[int]) -> None:
        self._descriptors = descriptors
        self._wire = descriptors[0]
        if sys.platform != "win32":
            os.set_blocking(self._wire, False)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=type(self).__name__, daemon=True)
        self._thread.start()

    def _run(self) -> None:
        try:
            while not self._stopping.is_set():
                due = self._send_due(clock.now())
                wait = _LONGEST_WAIT_S if due is None else (due - clock.now()) / clock.SECOND
                self._listen(min(max(wait, 0), _LONGEST_WAIT_S))
            # What was sent before the cable was pulled has arrived, however late this thread is.
            self._listen(0)
        except ConnectionError:
            return
        finally:
            for descriptor in self._descriptors:
                os.close(descriptor)

    def _listen(self, seconds: float) -> None:
        if select.select([self._wire], [], [], seconds)[0]:
            if not (data := os.read(self._wire, 4096)):
                raise ConnectionResetError
            self._receive(data)


class PacedEmulator(SerialEmulator):
    """Sends a message every `interval_s`, unasked, and takes no command."""

    interval_s: float
    boot_s = 0.0

    def _restart(self) -> None:
        self._due = clock.now() + clock.nanoseconds(self.boot_s)
        self._count = 0

    def _receive(self, data: bytes) -> None:
        pass

    def _send_due(self, now: int) -> int:
        while self._due <= now:
            self.send(self._message(self._due))
            self._count += 1
            self._due += clock.nanoseconds(self.interval_s)
        return self._due

    @abstractmethod
    def _message(self, at: int) -> bytes: ...
