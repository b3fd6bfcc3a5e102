import os
import select
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

from labd.model import clock
from labd.model.errors import BenchError


class LocalDevice:
    """Gives a driver under test this host's shell as its device, over a link that can lose a byte or vanish."""

    def __init__(
        self,
        sysfs: str | os.PathLike[str] = "/sys",
        shell: Sequence[str] = ("sh",),
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.sysfs = os.fspath(sysfs)
        self._shell = shell
        self._env = env
        self._byte_to_lose: int | None = None
        self._gone = False

    def output(self, script: str) -> str:
        self._check_present()
        done = subprocess.run([*self._shell, "-uc", script], env=self._env, capture_output=True, text=True)
        if done.returncode:
            raise BenchError(f"a script failed on the device with status {done.returncode}: {done.stderr.strip()}")
        return done.stdout

    def stream(self, script: str) -> "_Lines":
        self._check_present()
        command = [*self._shell, "-uc", script]
        return _Lines(
            self, subprocess.Popen(command, env=self._env, stdout=subprocess.PIPE, bufsize=0, process_group=0)
        )

    def lose_byte(self, offset: int) -> None:
        """The next streamed line that is long enough lacks its byte at `offset`."""
        self._byte_to_lose = offset

    def vanish(self) -> None:
        self._gone = True

    def _check_present(self) -> None:
        if self._gone:
            raise BenchError("the link to the device was lost")

    def _carry(self, line: bytes) -> str:
        if (lost := self._byte_to_lose) is not None and lost < len(line):
            line, self._byte_to_lose = line[:lost] + line[lost + 1 :], None
        return line.decode(errors="replace")


class _Lines:
    def __init__(self, device: LocalDevice, process: "subprocess.Popen[bytes]") -> None:
        self.process = process
        self._device = device

    def read(self, timeout: float) -> tuple[int, str] | None:
        assert self.process.stdout
        self._device._check_present()
        if not select.select([self.process.stdout], [], [], timeout)[0]:
            return None
        if not (line := self.process.stdout.readline()):
            raise BenchError("the script ended")
        return clock.now(), self._device._carry(line.removesuffix(b"\n"))

    def close(self) -> None:
        with self.process, suppress(ProcessLookupError):
            if self.process.returncode is None:
                os.killpg(self.process.pid, signal.SIGKILL)
