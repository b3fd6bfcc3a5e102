import asyncio
import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator

from labd.host.environment import child_environment
from labd.spec.links import Abilities
from labd.spec.problems import FileProblem
from labd.target.link import BenchError, BoardLink, LinkSettings, MisconfiguredError
from labd.target.shell import wire

_LOOPBACK = "127.0.0.1"
_CONSOLE = ["-display", "none", "-monitor", "none", "-chardev", "stdio,id=labd,signal=off", "-serial", "chardev:labd"]
# It must not outlive a labd that is killed.
_TIED_TO_LABD = ["setpriv", "--pdeathsig", "KILL"]
_BOOTED = re.compile(r"\blogin: |Please press Enter|[$#] \Z")
_LOOK_EVERY_S = 0.2
_TO_BE_CHOSEN = "qemu"
"""Stands for the port and the host, until the machine is made."""


def _words(command: str) -> str:
    try:
        if shlex.split(command):
            return command
    except ValueError:
        raise ValueError("a quote is not closed.") from None
    raise ValueError("must not be empty.")


class QemuSettings(LinkSettings):
    """Says that the device is a machine in QEMU."""

    only_key = "command"
    command_keys = ("command",)
    holds_board = True
    simulator = "QEMU"

    command: Annotated[str, AfterValidator(_words)]
    """The command that boots the device in QEMU."""

    def resources(self, bench: str) -> list[str]:
        return [f"the QEMU of {bench}"]

    @classmethod
    def other_links(cls, device: Mapping[str, Any]) -> dict[str, Any]:
        return {"serial": {"port": _TO_BE_CHOSEN}} | ({"ssh": {"host": _TO_BE_CHOSEN}} if "ssh" in device else {})

    @classmethod
    def abilities(cls, typed: Any) -> Abilities:
        return Abilities(shell=False, flash="$file" in str(typed), reset=True)

    @classmethod
    def problems(cls, device: Mapping[str, Any], able: Abilities) -> Iterator[FileProblem]:
        for key in device.keys() & {"flash", "reset"}:
            yield FileProblem((key,), "labd restarts QEMU itself, with the upload as $file in its command. Remove it.")
        for link, key in (("serial", "port"), ("ssh", "host"), ("ssh", "port")):
            if isinstance(device.get(link), dict) and device[link].get(key, _TO_BE_CHOSEN) != _TO_BE_CHOSEN:
                yield FileProblem((link, key), "labd chooses it for QEMU. Remove it.")
        if "ssh" in device and "$ssh_port" not in str(device["qemu"]):
            yield FileProblem(("qemu",), "SSH needs a way in. Add hostfwd=tcp:127.0.0.1:$ssh_port-:22 to its -netdev.")
        if able.shell and "$file" in str(device["qemu"]):
            yield FileProblem(("qemu",), '$file is the upload of firmware. Give the device "serial: {shell: false}".')


def _open_line() -> tuple[int, int, str]:
    """QEMU's end, the port, and the port's name."""
    if sys.platform != "linux":
        raise MisconfiguredError("qemu: labd can start QEMU only on Linux. Start it yourself, and use ssh or serial.")
    import tty

    own_end, port = os.openpty()
    tty.setraw(port)
    os.set_blocking(port, False)
    return own_end, port, os.ttyname(port)


class QemuLink(BoardLink):
    """Starts and stops a machine in QEMU. Its serial port outlasts a restart, as a real adapter does."""

    Settings = QemuSettings

    async def acquire(self, links: Mapping[str, LinkSettings]) -> Mapping[str, LinkSettings]:
        self.emulator, self._command, self._has_ssh = self, self.settings.command, "ssh" in links
        self._own_end, self._port, port_name = _open_line()
        self._folder = tempfile.TemporaryDirectory(prefix="labd-qemu-")
        self._complaints = Path(self._folder.name, "stderr")
        self._firmware = Path(self._folder.name, "firmware")
        self._process: subprocess.Popen[bytes] | None = None
        self._booted = False
        self._ssh_port = _free_port()
        ends: dict[str, Any] = {
            "serial": {"port": port_name},
            "ssh": {"host": _LOOPBACK, "port": self._ssh_port},
        }
        return {name: links[name].model_copy(update=end) for name, end in ends.items() if name in links}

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

    def load(self, firmware: bytes) -> None:
        self.stop()
        self._firmware.write_bytes(firmware)

    def start(self) -> None:
        if "$file" in self._command and not self._firmware.exists():
            raise MisconfiguredError("qemu: its command needs a file, and the experiment has no upload. Add one.")
        filled = {"$ssh_port": str(self._ssh_port), "$file": str(self._firmware)}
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
                    cwd=self.lab_folder,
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
            if sys.platform == "linux":
                import termios

                for end in (self._own_end, self._port):
                    termios.tcflush(end, termios.TCIFLUSH)

    async def set_power(self, on: bool) -> None:
        """Opening the device starts it again."""
        if not on:
            self.stop()

    async def release(self) -> None:
        self.stop()
        os.close(self._own_end)
        os.close(self._port)
        self._folder.cleanup()

    async def boot(self, timeout: float) -> bool:
        """Returns once it offers a shell. Nothing else may have its port open."""
        if not self.running:
            self.stop()
            self.start()
        heard, deadline = b"", time.monotonic() + timeout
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
                cause = "its kernel panicked" if "Kernel panic" in text else f"it did not boot in {timeout:g} s"
                ending = "".join(f"\n  | {line}" for line in text.splitlines()[-8:] if line.strip())
                raise BenchError(f"qemu: {cause}. Check its command, or raise recovery.boot.{ending}")
            self._booted = await self._greets() if self._has_ssh else heard == before and bool(_BOOTED.search(text))
        return True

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
