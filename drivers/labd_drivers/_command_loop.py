"""Runs a meter's command on a host that has no POSIX shell to loop in, and marks each run as that shell would."""

import subprocess
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue

from labd.host.processes import kill_family
from labd.model import clock
from labd.model.errors import BenchError
from labd_drivers._host_commands import LONGEST_LINE, start_in_shell

BEGAN, ENDED = "@command began", "@command ended"


class CommandLoop:
    """Streams the lines of a command that runs once in each interval, or with no interval keeps printing."""

    def __init__(self, command: str, interval_s: float | None) -> None:
        self._command, self._interval_s = command, interval_s
        self._lines: SimpleQueue[tuple[int, str] | BenchError] = SimpleQueue()
        self._closing, self._starting = threading.Event(), threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        threading.Thread(target=self._loop, daemon=True).start()

    def read(self, timeout: float) -> tuple[int, str] | None:
        with suppress(Empty):
            if isinstance(line := self._lines.get(timeout=timeout), BenchError):
                raise line
            return line
        return None

    def close(self) -> None:
        with self._starting:
            self._closing.set()
            if self._process and self._process.poll() is None:
                kill_family(self._process.pid)

    def _loop(self) -> None:
        try:
            while self._interval_s and not self._closing.is_set():
                self._lines.put((began := clock.now(), BEGAN))
                self._run_once()
                self._closing.wait(self._interval_s - (clock.now() - began) / clock.SECOND)
            self._run_once()
        except BenchError as error:
            self._lines.put(error)

    def _run_once(self) -> None:
        with self._starting:
            if self._closing.is_set():
                return
            self._process = process = start_in_shell(self._command, subprocess.DEVNULL, subprocess.PIPE)
        with process:
            assert process.stdout
            while line := process.stdout.readline(LONGEST_LINE + 2):
                self._lines.put((clock.now(), line.removesuffix(b"\n").decode(errors="replace")))
        self._lines.put((clock.now(), f"{ENDED} {abs(process.returncode)}."))
