"""The ADB link, through the program `adb` and its server."""

import asyncio
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from labd.host.environment import child_environment
from labd.host.processes import APART
from labd.spec.links import Text
from labd.target.files.transfer import Ask
from labd.target.link import BenchError, Link, LinkSettings, MisconfiguredError, Terminal
from labd.target.links.adb_terminal import AdbTerminal
from labd.target.terminal import PATIENCE_S

_ADDRESS = re.compile(r"[\w\[][^\s]*:[0-9]+")
_MENDS = {
    "unauthorized": "Unlock the device, and allow debugging from this computer.",
    "permissions": "Add a udev rule for the device, and join the group plugdev.",
}
_USUAL_MEND = "Check that debugging is on, and that `adb devices` lists this serial."


class AdbSettings(LinkSettings):
    """Reaches an Android device, or any other that runs adbd. See docs/android.md."""

    unmasked_keys = ("serial", "program")
    default_workdir = "/data/local/tmp/labd"

    serial: Text
    """The device's name in `adb devices`. If it is HOST:PORT, labd connects to it."""
    program: Text = "adb"
    """The `adb` to run: a name on the PATH, or a path from the lab file's folder."""

    def is_on_network(self) -> bool:
        return bool(_ADDRESS.fullmatch(self.serial))

    def resources(self, bench: str) -> list[str]:
        return [self.serial if self.is_on_network() else f"the ADB device {self.serial}"]


class AdbLink(Link):
    """Reaches a device through `adb`, and goes by what that prints, never by its exit status."""

    Settings = AdbSettings
    settings: AdbSettings

    def __init__(self, name: str, settings: Any, lab_folder: Path) -> None:
        super().__init__(name, settings, lab_folder)
        self._running: set[subprocess.Popen[bytes]] = set()

    async def open(self) -> None:
        said = state = await self._ask("get-state")
        if state != "device" and self.settings.is_on_network():
            if "offline" in state:
                # adb counts a connection that broke as "already connected".
                await self._ask("disconnect", self.settings.serial)
            connecting = await self._ask("connect", self.settings.serial)
            state = await self._ask("get-state")
            said = connecting if "not found" in state else state
        if state != "device":
            mend = next((mend for sign, mend in _MENDS.items() if sign in said), _USUAL_MEND)
            raise BenchError(f'{self.name}: the device is not ready (adb said "{said}"). {mend}')

    async def open_terminal(self, mark: str) -> Terminal:
        return AdbTerminal(self.name, mark, self._start)

    async def send(self, content: bytes, path: str, ask: Ask) -> None:
        with tempfile.TemporaryDirectory(prefix="labd-adb-") as folder:
            file = Path(folder, "upload")
            await asyncio.to_thread(file.write_bytes, content)
            said = await self._ask("push", str(file), path, timeout=None)
        # Whether it arrived whole is checked on the device.
        if "error: " in said:
            raise BenchError(said.partition("error: ")[2])

    def abort(self) -> None:
        for adb in self._running:
            adb.kill()

    async def _ask(self, *arguments: str, timeout: float | None = PATIENCE_S) -> str:
        """What adb prints, as one line, without its notes about starting its server."""
        adb = self._start(*arguments)
        self._running.add(adb)
        try:
            output, _ = await asyncio.to_thread(adb.communicate, timeout=timeout)
        except subprocess.TimeoutExpired:
            raise BenchError(
                f"{self.name}: adb {arguments[0]} took over {timeout:g} s. Check the device and the network."
            ) from None
        finally:
            self._running.discard(adb)
            adb.kill()
        lines = output.decode(errors="replace").splitlines()
        return " ".join(line.strip() for line in lines if line and not line.startswith(("* ", "adb server version")))

    def _start(self, *arguments: str) -> "subprocess.Popen[bytes]":
        program = self.settings.program
        if Path(program).name != program:
            program = str((self.lab_folder / Path(program).expanduser()).absolute())
        try:
            return subprocess.Popen(
                [program, "-s", self.settings.serial, *arguments],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=child_environment(),
                **APART,
            )
        except OSError as error:
            raise MisconfiguredError(
                f"{self.name}: {program} cannot be run ({error.strerror}). "
                "Install Android's platform tools, or set program to the path of adb."
            ) from None
