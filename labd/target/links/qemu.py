"""A machine that labd starts and stops itself. Its serial port outlasts a restart, as a real adapter does."""

import asyncio
import os
import re
import shlex
import socket
import subprocess
import tempfile
import termios
import time
import tty
from contextlib import suppress
from pathlib import Path

from labd.host.environment import child_environment
from labd.model.errors import BenchError, MisconfiguredError
from labd.spec.bench import DeviceSettings
from labd.target.shell import wire

_LOOPBACK = "127.0.0.1"
_CONSOLE = ["-display", "none", "-monitor", "none", "-chardev", "stdio,id=labd,signal=off", "-serial", "chardev:labd"]
# It must not outlive a labd that is killed.
_TIED_TO_LABD = ["setpriv", "--pdeathsig", "KILL"]
_BOOTED = re.compile(r"\blogin: |Please press Enter|[$#] \Z")
_LOOK_EVERY_S = 0.2


class Qemu:
    def __init__(self, settings: DeviceSettings, lab_folder: Path, boot_s: float) -> None:
        assert settings.qemu and settings.serial
        self._command, self._lab_folder, self._boot_s = settings.qemu, lab_folder, boot_s
        self._own_end, self._port = os.openpty()
        tty.setraw(self._port)
        os.set_blocking(self._port, False)
        self._folder = tempfile.TemporaryDirectory(prefix="labd-qemu-")
        self._complaints = Path(self._folder.name, "stderr")
        self.firmware = Path(self._folder.name, "firmware")
        self._process: subprocess.Popen[bytes] | None = None
        self._booted = False
        self._ssh_port = _free_port()
        self.settings = settings.model_copy(
            update={
                "serial": settings.serial.model_copy(update={"port": os.ttyname(self._port)}),
                "ssh": settings.ssh and settings.ssh.model_copy(update={"host": _LOOPBACK, "port": self._ssh_port}),
            }
        )
        """The device's, with its links leading to this machine."""

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def check(self) -> None:
        if self._process and not self.running:
            said = " ".join(self._complaints.read_text(errors="replace").split())[-400:]
            raise MisconfiguredError(
                f"qemu: it ended with exit status {self._process.returncode}{f' ({said})' if said else ''}. "
                "Check its command, and that the files it names are built; paths are from the lab file's folder."
            )

    def start(self) -> None:
        if "$file" in self._command and not self.firmware.exists():
            raise MisconfiguredError("qemu: its command has $file, and the experiment has no upload. Add one.")
        filled = {"$ssh_port": str(self._ssh_port), "$file": str(self.firmware)}
        program, *options = (
            re.sub(r"\$(?:ssh_port|file)\b", lambda name: filled[name[0]], word) for word in shlex.split(self._command)
        )
        try:
            with self._complaints.open("wb") as complaints:
                self._process = subprocess.Popen(
                    [*_TIED_TO_LABD, program, *_CONSOLE, *options],
                    stdin=self._own_end,
                    stdout=self._own_end,
                    stderr=complaints,
                    cwd=self._lab_folder,
                    env=child_environment(),
                    start_new_session=True,
                )
        except FileNotFoundError:
            raise MisconfiguredError("qemu: setpriv is missing. Install util-linux.") from None

    def stop(self) -> None:
        """As pulling the plug does."""
        process, self._process, self._booted = self._process, None, False
        if process:
            process.kill()
            process.wait()
            for end in (self._own_end, self._port):
                termios.tcflush(end, termios.TCIFLUSH)

    def close(self) -> None:
        self.stop()
        os.close(self._own_end)
        os.close(self._port)
        self._folder.cleanup()

    async def boot(self) -> None:
        """Returns once it offers a shell. Nothing else may have its port open."""
        if not self.running:
            self.stop()
            self.start()
        heard, deadline = b"", time.monotonic() + self._boot_s
        while not self._booted:
            await asyncio.sleep(_LOOK_EVERY_S)
            self.check()
            before = heard
            with suppress(BlockingIOError):
                while data := os.read(self._port, 65536):
                    heard = (heard + data)[-2000:]
            text = wire.readable(heard)
            if "Kernel panic" in text or time.monotonic() > deadline:
                self.stop()
                cause = "its kernel panicked" if "Kernel panic" in text else f"it did not boot in {self._boot_s:g} s"
                ending = "".join(f"\n  | {line}" for line in text.splitlines()[-8:] if line.strip())
                raise BenchError(f"qemu: {cause}. Check its command, or raise recovery.boot.{ending}")
            self._booted = await self._greets() if self.settings.ssh else heard == before and bool(_BOOTED.search(text))

    async def _greets(self) -> bool:
        """QEMU accepts a connection long before the guest's server does."""
        with suppress(OSError):
            reader, writer = await asyncio.open_connection(_LOOPBACK, self._ssh_port)
            try:
                return await asyncio.wait_for(reader.read(4), 2.0) == b"SSH-"
            finally:
                writer.close()
        return False


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((_LOOPBACK, 0))
        return int(probe.getsockname()[1])
