"""Commands that a lab file names for this host."""

import os
import select
import signal
import subprocess
import sys
import tempfile
from collections import deque
from contextlib import suppress

from labd.host.environment import child_environment
from labd.host.processes import APART, kill_family
from labd.model import clock
from labd.model.errors import BenchError
from labd_drivers._deadlines import Deadline

LONGEST_LINE = 64 * 1024
_GRACE_S = 1.0
# Standard input closes when labd ends, however it does.
_END_WITH_LABD = "exec 3<&0; { read -r _; kill -s KILL 0; } <&3 >/dev/null 2>&1 & exec 3<&- </dev/null; "


class HostLines:
    """Streams a script's lines. It prints to a terminal, since programs hold back what they print to a pipe."""

    def __init__(self, script: str) -> None:
        self._lines: deque[tuple[int, str]] = deque()
        self._rest = b""
        self._terminal: int
        self._process: subprocess.Popen[bytes]
        if sys.platform == "win32":
            raise NotImplementedError("Windows has no terminals")
        self._terminal, theirs = os.openpty()
        try:
            self._process = start_in_shell(_END_WITH_LABD + script, subprocess.PIPE, theirs)
        except BaseException:
            os.close(self._terminal)
            raise
        finally:
            os.close(theirs)

    def read(self, timeout: float) -> tuple[int, str] | None:
        deadline = Deadline(timeout)
        while not self._lines and (data := self._receive(timeout)) is not None:
            if not data:
                raise BenchError("the command was killed. Try it by hand")
            arrived = clock.now()
            *lines, rest = (self._rest + data).split(b"\n")
            self._rest = rest[: LONGEST_LINE + 1]
            self._lines.extend((arrived, line.decode(errors="replace")) for line in lines)
            if deadline.passed:
                break
        return self._lines.popleft() if self._lines else None

    def close(self) -> None:
        with self._process:
            # First politely, which sudo passes on.
            if sys.platform != "win32":
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._process.pid, signal.SIGTERM)
            grace = Deadline(_GRACE_S)
            while self._receive(_GRACE_S) and not grace.passed:
                pass
            kill_family(self._process.pid)
        os.close(self._terminal)

    def _receive(self, timeout: float) -> bytes | None:
        """Empty once every process has let go of the terminal."""
        if not select.select([self._terminal], [], [], timeout)[0]:
            return None
        with suppress(OSError):
            return os.read(self._terminal, LONGEST_LINE)
        return b""


def run_to_end(key: str, command: str, timeout: float) -> None:
    """What it leaves in the background stays: a GPIO line keeps its level only while a process holds it."""
    with tempfile.TemporaryFile() as output:
        process = start_in_shell(command, subprocess.DEVNULL, output.fileno())
        try:
            if not process.wait(timeout):
                return
            cause = f"failed with exit status {process.returncode}"
        except subprocess.TimeoutExpired:
            kill_family(process.pid)
            process.wait()
            cause = f"took over {timeout:g} s, its timeout"
        output.seek(max(output.seek(0, os.SEEK_END) - 200, 0))
        ending = output.read().decode(errors="replace").strip()
    raise BenchError(f"{key}: the command {cause}{f', after printing {ending!r}' if ending else ''}. Try it by hand")


def start_in_shell(script: str, stdin: int, output: int) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            script,
            shell=True,
            stdin=stdin,
            stdout=output,
            stderr=subprocess.STDOUT,
            env=child_environment(),
            **APART,
        )
    except OSError as error:
        raise BenchError(f"no shell could be started on this host ({error.strerror})") from None
