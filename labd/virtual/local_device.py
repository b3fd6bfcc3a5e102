import os
import select
import subprocess
from collections.abc import Mapping, Sequence

from labd.host.processes import kill_family
from labd.model import clock
from labd.model.errors import BenchError
from labd.virtual.emulators.wire import LossyLine


class LocalDevice(LossyLine):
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
        process = subprocess.Popen(command, env=self._env, stdout=subprocess.PIPE, bufsize=0, process_group=0)
        return _Lines(self, process)

    def vanish(self) -> None:
        self._gone = True

    def _check_present(self) -> None:
        if self._gone:
            raise BenchError("the link to the device was lost")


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
        return clock.now(), self._device._carried(line.removesuffix(b"\n")).decode(errors="replace")

    def close(self) -> None:
        with self.process:
            if self.process.returncode is None:
                kill_family(self.process.pid)
