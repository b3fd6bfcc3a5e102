"""The device under test: its links, and the commands that run on it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path, PurePosixPath

from labd.model.errors import BenchError, MisconfiguredError, TrialError
from labd.model.instrument import DeviceAccess
from labd.model.records import UploadedFile
from labd.spec.bench import DeviceSettings, Serial, Ssh
from labd.target import device_facts
from labd.target.files import download, own_files, upload
from labd.target.files.stamps import stamps_of
from labd.target.instrument_access import InstrumentAccess, failure
from labd.target.links import local
from labd.target.links.serial import SerialTerminal, open_port
from labd.target.links.serial_login import SerialLogin
from labd.target.liveness import Liveness
from labd.target.lock_names import link_mark
from labd.target.shell.invocation import Exports, Invocations
from labd.target.shell.kernel_lines import KernelLines
from labd.target.shell.shell import Completed, Shell
from labd.target.terminal import PATIENCE_S, Terminal

__all__ = ["Completed", "Device", "ScriptError"]

_FOR_EVER_S = 1e9


class ScriptError(BenchError):
    """A script failed, over a link that is sound."""


class Device:
    _shell: Shell
    _send: upload.Send
    _access: InstrumentAccess

    def __init__(
        self,
        settings: DeviceSettings,
        on_console: Callable[[str, int, bytes], None],
        *,
        folder: Path,
        lab_folder: Path,
        user: str = "",
    ) -> None:
        """`user` tells apart the benches that share a machine, so that none ends another's processes."""
        self._user = user
        self.settings = settings
        self.facts: dict[str, str] = {}
        self.boot_id: str | None = None
        """Differs after a restart."""
        self._pulse = Liveness(settings.patience, lambda: self.busy)
        self._on_console = on_console
        self._lab_folder = lab_folder
        self._workdir = settings.workdir or "/tmp/labd"
        if settings.local:
            start = lab_folder / Path(settings.workdir).expanduser() if settings.workdir else folder
            self._workdir = str(start.absolute())
        self._opened = AsyncExitStack()
        self._own_files = own_files.OwnFiles()
        self._opened.callback(self._own_files.give_back)
        self._open_terminal: Callable[[], Awaitable[Terminal]] | None = None
        self._watched: SerialTerminal | None = None
        self._invocations = Invocations()

    @property
    def busy(self) -> bool:
        """A command was started, and is not known to have ended."""
        return hasattr(self, "_shell") and self._shell.busy

    @property
    def panicked(self) -> bool:
        """A kernel panic was seen on a serial console, and the device has not answered since."""
        return self._pulse.panicked

    async def open(self, booting: bool = False) -> None:
        """Ends what an earlier labd left running. If `booting`, nothing is typed that could stop a bootloader."""
        settings = self.settings
        links = []
        if settings.ssh:
            links.append(self._open_ssh(settings.ssh))
        elif settings.local:
            links.append(self._open_local())
        if settings.serial:
            links.append(self._watch(settings.serial) if links else self._open_serial(settings.serial, booting))
        errors = [error for error in await asyncio.gather(*links, return_exceptions=True) if error]
        for error in errors:
            if not isinstance(error, BenchError):
                raise error
        if errors:
            is_lasting = any(isinstance(error, MisconfiguredError) for error in errors)
            raise (MisconfiguredError if is_lasting else BenchError)("\n".join(map(str, errors)))

    async def close(self) -> None:
        await self._opened.aclose()

    def check(self) -> None:
        """Raises BenchError if a link was lost."""
        self._shell.terminal.check()
        if self._watched:
            self._watched.check()

    def access(self) -> DeviceAccess:
        return self._access

    async def output(self, script: str, *, root: bool = True, bulk: bool = False) -> str:
        """What a short script prints, kept off the console. `root` uses sudo if that is set.

        `bulk` output takes half the time on the line, and may come back damaged.
        """
        lines: list[str] = []
        try:
            outcome = await self._shell.job(
                script, lambda _, line: lines.append(line), root=root, timeout=PATIENCE_S, bulk=bulk
            )
        except TimeoutError:
            raise BenchError(f"a script on the device took over {PATIENCE_S:g} s. See what keeps it busy.") from None
        if outcome.status:
            raise ScriptError(failure(outcome))
        return "".join(f"{line}\n" for line in lines)

    async def upload(self, name: str, content: bytes, executable: bool) -> Path | None:
        """Gives the place that a changed file of that name was moved to, among the user's own files."""
        path, aside = PurePosixPath(self._workdir, name), None
        if self.settings.local and not self.settings.workdir:
            aside = await asyncio.to_thread(
                self._own_files.make_way, Path(path), UploadedFile(name, content, executable)
            )
        try:
            await upload.upload(partial(self.output, root=False), self._send, path, content, executable)
        except BenchError as error:
            self._shell.terminal.check()
            raise BenchError(
                f"{self._shell.terminal.source}: {path} was not uploaded ({error}). "
                "Check the link, and that workdir is writable and has room."
            ) from None
        return aside

    async def stamps(self, *, names: Iterable[str] = (), patterns: Iterable[str] = ()) -> dict[str, str]:
        return await stamps_of(partial(self.output, root=False), self._workdir, names=names, patterns=patterns)

    async def download(self, paths: Sequence[str], room: int) -> dict[str, bytes]:
        slow = self._shell.terminal.source == "serial"
        ask = partial(self.output, root=False)
        try:
            return await download.download(ask, partial(ask, bulk=True), self._workdir, paths, room, slow=slow)
        except ScriptError as error:
            raise TrialError(f"download: a file cannot be read: {error}") from None

    async def run(
        self,
        command: str,
        variables: Mapping[str, str],
        timeout: float,
        *,
        exports: Exports = "none",
        enough: asyncio.Future[int] | None = None,
        cpus: frozenset[int] | None = None,
    ) -> Completed:
        steps, action = self._invocations.of(command, variables, self._workdir, exports, cpus)
        try:
            return await self._while_watched(partial(self._shell.run, steps, action, timeout, enough))
        except TimeoutError:
            raise TrialError(
                f"the command timed out after {timeout:g} s, and was ended. Raise timeout if it needs longer."
            ) from None

    async def leftovers(self) -> dict[int, str]:
        """The names, by process number, of all that the last command left running."""
        return await self._shell.leftovers()

    async def end_processes(self, pids: Iterable[int]) -> None:
        await self._shell.end_processes(pids)

    async def serve(self, command: str, variables: Mapping[str, str], on_output: Callable[[int, bytes], None]) -> int:
        """Runs beside the commands until it exits or is cancelled. Gives its exit status."""
        steps, action = self._invocations.of(command, variables, self._workdir)
        async with self._lend_shell(on_output) as shell:
            if shell is not self._shell:
                return (await shell.run(steps, action, _FOR_EVER_S, None)).status
            script = f"_labd_newline='\n'; exec 2>&1; {steps}; {action}"
            outcome = await shell.job(
                script, lambda stamp, line: on_output(stamp, f"{line}\n".encode()), root=False, timeout=None
            )
            return outcome.status

    async def _while_watched(self, run: Callable[[], Awaitable[Completed]]) -> Completed:
        """Markers may come on the watched serial line, so losing it ends the command."""
        if not self._watched:
            return await run()
        self._watched.check()
        running = asyncio.ensure_future(run())
        try:
            either: list[asyncio.Future[Completed] | asyncio.Future[str]] = [running, self._watched.lost]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)
        self._watched.check()
        return running.result()

    async def _open_ssh(self, settings: Ssh) -> None:
        from labd.target.links.ssh import connect

        connection = await connect(settings, self._lab_folder)
        self._opened.push_async_callback(connection.close)
        link = link_mark(self.settings, self._user)
        self._open_terminal = partial(connection.open_terminal, link)
        self._send = partial(connection.send, self._pulse.answered)
        terminal = await self._open_terminal()
        terminal.on_bytes = lambda data: self._pulse.answered()
        terminal.lost.add_done_callback(lambda _: connection.abort() if self._pulse.is_gone else None)
        await self._start_shell(terminal, link)

    async def _open_local(self) -> None:
        self._open_terminal, self._send = local.open_terminal, upload.send_local
        await self._start_shell(await local.open_terminal(), None)

    async def _open_serial(self, settings: Serial, booting: bool) -> None:
        link = link_mark(self.settings, self._user)
        terminal = await open_port(settings, link)
        logs = KernelLines(partial(self._on_console, "serial"))
        terminal.on_bytes, terminal.on_unheeded = self._pulse.hear_commanding, logs.feed
        try:
            await SerialLogin(terminal, settings, self._pulse).reach_shell(booting)
        except BaseException:
            await terminal.close()
            raise
        self._send = partial(upload.send_typed, partial(self.output, root=False))
        await self._start_shell(terminal, link, logs)

    async def _watch(self, settings: Serial) -> None:
        self._watched = await open_port(settings, "")
        self._watched.on_bytes = self._pulse.hear_watched
        self._watched.listener = partial(self._on_console, "serial")
        self._opened.push_async_callback(self._watched.close)

    async def _start_shell(self, terminal: Terminal, link: str | None, logs: KernelLines | None = None) -> None:
        """This host has no `link`: it cannot go silent, and its shell always sees labd die."""
        self._shell = Shell(terminal, self.settings.sudo, partial(self._on_console, terminal.source), self._pulse)
        self._opened.push_async_callback(self._shell.close)
        if link:
            terminal.explain = self._pulse.explain
            self._opened.callback(asyncio.create_task(self._pulse.watch(terminal)).cancel)
        await self._shell.open(link, logs)
        self._access = InstrumentAccess(asyncio.get_running_loop(), self.settings.sysfs, self.output, self._lend_shell)
        self._opened.push_async_callback(self._access.stop_streams)
        self.facts = device_facts.parse(
            await self.output(device_facts.script(self.settings.sysfs, self._workdir), root=False)
        )
        self.boot_id = self.facts.pop("boot_id", None)
        if "workdir" not in self.facts:
            raise MisconfiguredError(
                f"{terminal.source}: the workdir {self._workdir} cannot be used ({self.facts.get('why')}). "
                "Set workdir to a folder that the user may write to."
            )
        self._workdir = self.facts.pop("workdir")

    @asynccontextmanager
    async def _lend_shell(
        self, on_output: Callable[[int, bytes], None] = lambda stamp, data: None
    ) -> AsyncIterator[Shell]:
        """One of its own where the link can carry several."""
        if not self._open_terminal:
            yield self._shell
            return
        shell = Shell(await self._open_terminal(), self.settings.sudo, on_output, self._pulse)
        try:
            await shell.open()
            yield shell
        finally:
            await shell.close()
