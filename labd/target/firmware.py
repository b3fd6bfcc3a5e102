import asyncio
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext, suppress
from pathlib import Path
from string import Template

from labd.host.environment import child_environment
from labd.host.processes import APART, kill_family
from labd.model import clock
from labd.model.errors import BenchError, MisconfiguredError, TrialError
from labd.model.instrument import DeviceAccess
from labd.model.markers import NOISY_CONSOLE
from labd.spec.bench import DeviceSettings
from labd.spec.definition import BenchDefinition
from labd.target.device import open_link, reported_as
from labd.target.link import Emulator, Terminal
from labd.target.shell import wire
from labd.target.shell.hidden_failures import exposing_failures
from labd.target.shell.shell import Completed

_QUIET_S = 0.5
# An Arduino's bootloader waits this long after its port is opened.
_SILENT_START_S = 2.0
# A board's own USB port goes away while it is flashed.
_PORT_BACK_S = 10.0


class Firmware:
    """Stands for a device with no shell, which is flashed, reset or sent a line, and listened to."""

    boot_id = None
    panicked = False

    def __init__(
        self,
        bench: BenchDefinition,
        settings: DeviceSettings,
        on_console: Callable[[str, int, bytes], None],
        emulator: Emulator | None,
        powered_off: Callable[[], AbstractAsyncContextManager[None]],
    ) -> None:
        self.settings = settings
        self.facts: dict[str, str] = {}
        self.can_reset = bench.abilities.reset
        self.busy = False
        """It was set going, and is not known to have ended."""
        self.just_started = True
        """Opening its port, flashing or power may have started its program."""
        self._bench = bench
        self._on_console = on_console
        self._emulator = emulator
        self._powered_off = powered_off
        self._terminal: Terminal | None = None
        self._opened = AsyncExitStack()
        self._flashing = False
        self._last_heard = 0.0

    async def open(self, booting: bool = False) -> None:
        if self._emulator:
            self._emulator.stop()
        if name := self.settings.console_link:
            with reported_as(name):
                link = await open_link(self.settings, name, self._bench.lab_folder, self._opened)
                self._terminal = await link.open_terminal("")
            self._terminal.listener = self._hear
            self._opened.push_async_callback(self._terminal.close)

    async def close(self) -> None:
        self._terminal = None
        if self._emulator:
            self._emulator.stop()
        await self._opened.aclose()

    def check(self) -> None:
        if self._terminal:
            self._terminal.check()
        elif (name := self.settings.console_link) and not self._flashing:
            place = next(iter(self.settings.links[name].resources(self._bench.name)), "the console")
            raise BenchError(f"{name}: {place} was closed for flashing, which failed.")

    def access(self) -> DeviceAccess:
        raise MisconfiguredError("this instrument is read on the device, which has no shell. Remove it from the bench.")

    async def output(self, script: str, *, root: bool = True) -> str:
        """It has no sysfs to ask about."""
        return ""

    async def upload(self, name: str, content: bytes, executable: bool) -> None:
        self.just_started, self.busy = True, False
        if self._emulator:
            self._emulator.load(content)
            return
        assert self.settings.flash
        # Many tools flash through the console's own port.
        self._flashing = True
        try:
            await self.close()
            with tempfile.TemporaryDirectory(prefix="labd-flash-") as folder:
                Path(folder, name).write_bytes(content)
                await _run_on_host(self._bench, "flash", self.settings.flash, file=str(Path(folder, name)))
            await self._reopen()
        finally:
            self._flashing = False

    async def wake(self) -> None:
        """Leaves it waiting for a line."""
        began = time.monotonic()
        if (self.busy and self.can_reset) or (self._emulator and not self._emulator.running):
            async with self._resetting():
                pass
        elif not (self.busy or self.just_started):
            return
        self.just_started = self.busy = False
        silence = self.settings.patience if self._emulator else _SILENT_START_S
        due = time.monotonic() + silence
        while self._last_heard < began and time.monotonic() < due:
            await asyncio.sleep(0.05)
        await self._await_quiet(0.0, self.settings.patience)

    async def settle(self) -> None:
        """Lets what it is printing, or is about to, arrive."""
        if self._terminal:
            await self._await_quiet(time.monotonic(), _SILENT_START_S)

    async def start(
        self, lines: Sequence[str], timeout: float, begin: Callable[[], None], enough: asyncio.Future[int]
    ) -> Completed:
        """Sends the lines, or resets it if there are none. `begin` is called just before."""
        if self._emulator and not lines:
            self._emulator.stop()
            # What it printed last is still on its way.
            await asyncio.sleep(0.1)
        self.busy, self.just_started = True, False
        async with nullcontext() if lines else self._resetting():
            begin()
            started = clock.now()
            if lines:
                assert self._terminal
                self._terminal.write("".join(f"{line}\n" for line in lines).encode())
        if not (await asyncio.wait([enough], timeout=timeout))[0]:
            raise TrialError(f"`until` was not reached in {timeout:g} s. Raise timeout if it needs longer.")
        return Completed(0, started, max(started, enough.result()), cut_short=True)

    async def _await_quiet(self, since: float, longest_s: float) -> None:
        due = time.monotonic() + longest_s
        while time.monotonic() < min(max(self._last_heard, since) + _QUIET_S, due):
            await asyncio.sleep(0.05)

    @asynccontextmanager
    async def _resetting(self) -> AsyncIterator[None]:
        """The board starts afresh as the block ends. One that cannot be reset just runs on."""
        by_switch = self.can_reset and not (self._emulator or self.settings.reset)
        async with self._powered_off() if by_switch else nullcontext():
            yield
        if self._emulator:
            self._emulator.stop()
            self._emulator.start()
        elif self.settings.reset:
            await _run_on_host(self._bench, "reset", self.settings.reset)

    async def _reopen(self) -> None:
        due = time.monotonic() + _PORT_BACK_S
        while time.monotonic() < due:
            with suppress(BenchError):
                return await self.open()
            await asyncio.sleep(0.2)
        return await self.open()

    def _hear(self, stamp: int, data: bytes) -> None:
        self._last_heard = time.monotonic()
        self._on_console(NOISY_CONSOLE, stamp, data)


def _for_the_hosts_shell(command: str, variables: dict[str, str]) -> str:
    if sys.platform == "win32":
        # cmd.exe writes $file as %file%.
        return Template(command).safe_substitute({name: f"%{name}%" for name in variables})
    steps, command = exposing_failures(command, {})
    return "; ".join([*steps, command])


async def _run_on_host(bench: BenchDefinition, key: str, command: str, **variables: str) -> None:
    """Runs a command that the lab file names for this host."""
    folder, timeout = bench.lab_folder, bench.settings.recovery.boot
    variables = {**bench.settings.vars, **variables}
    # A file, since a debug server that it leaves behind would hold a pipe open.
    with tempfile.TemporaryFile() as output:
        process = await asyncio.create_subprocess_shell(
            _for_the_hosts_shell(command, variables),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=folder,
            env=child_environment() | variables,
            **APART,
        )
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), timeout)
        finally:
            if (status := process.returncode) is None:
                kill_family(process.pid)
                await process.wait()
        if status != 0:
            output.seek(max(output.seek(0, os.SEEK_END) - 1200, 0))
            ending = "".join(f"\n  | {line}" for line in wire.readable(output.read()).splitlines()[-8:])
            cause = f"took over {timeout:g} s" if status is None else f"failed with exit status {status}"
            raise BenchError(f"{key}: the command {cause}. Try it by hand in {folder.absolute()}.{ending}")
