import asyncio
import hashlib
import socket
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from labd.host.entry_points import load
from labd.model.errors import BenchError, LabdError, MisconfiguredError, TrialError
from labd.model.instrument import DeviceAccess
from labd.model.markers import NOISY_CONSOLE
from labd.model.records import UploadedFile
from labd.spec.bench import DeviceSettings
from labd.target import device_facts
from labd.target.files import own_files, transfer
from labd.target.instrument_access import InstrumentAccess, failure
from labd.target.link import Link
from labd.target.liveness import Liveness
from labd.target.shell.frames import KernelLines
from labd.target.shell.invocation import Exports, Invocations
from labd.target.shell.shell import Completed, Shell
from labd.target.terminal import PATIENCE_S, Terminal

_FOR_EVER_S = 1e9


class ScriptError(BenchError):
    """A script failed on the device, although the link is sound."""


def make_link(settings: DeviceSettings, name: str, lab_folder: Path) -> Any:
    return load("link", name)(name, settings.links[name], lab_folder)


async def open_link(settings: DeviceSettings, name: str, lab_folder: Path, opened: AsyncExitStack) -> Link:
    link: Link = make_link(settings, name, lab_folder)
    opened.push_async_callback(link.close)
    await link.open()
    return link


@contextmanager
def reported_as(name: str) -> Iterator[None]:
    """A link may be anyone's, and raise anything."""
    try:
        yield
    except LabdError:
        raise
    except Exception as error:
        raise BenchError(f"{name}: the link failed ({type(error).__name__}: {error}).") from None


class Device:
    """A `Device` is a computer with a shell, reached over its links, that runs labd's commands."""

    _shell: Shell
    _link: Link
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
        self._liveness = Liveness(settings.patience, lambda: self.busy)
        self._on_console = on_console
        self._lab_folder = lab_folder
        assert settings.command_link
        self._name, self._declared = settings.command_link, settings.links[settings.command_link]
        self._workdir = settings.workdir or self._declared.default_workdir
        self._mark = ""
        if settings.is_this_host:
            start = lab_folder / Path(settings.workdir).expanduser() if settings.workdir else folder
            self._workdir = str(start.absolute())
        self._opened = AsyncExitStack()
        self._own_files = own_files.OwnFiles()
        self._opened.callback(self._own_files.give_back)
        self._watched: Terminal | None = None
        self._invocations = Invocations()
        self._shells_lent = 0

    @property
    def busy(self) -> bool:
        """A command was started, and is not known to have ended."""
        return hasattr(self, "_shell") and self._shell.busy

    @property
    def executor(self) -> int:
        """The number of the process that starts every command."""
        return int(self._shell.executor)

    @property
    def requests(self) -> int:
        """Grows whenever labd has the device do anything."""
        return self._shell.messages_sent + self._shells_lent

    @property
    def panicked(self) -> bool:
        """A kernel panic was seen on a serial console, and the device has not answered since."""
        return self._liveness.panicked

    async def open(self, booting: bool = False) -> None:
        """Ends what an earlier labd left running. If `booting`, nothing is typed that could stop a bootloader."""
        links = [self._open_commands(booting)]
        if watched := self.settings.watched_link:
            links.append(self._watch(watched))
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

    async def look(self, script: str) -> list[str]:
        """Reads small files without starting a process. See `Shell.look` for what the script may do."""
        return await self._shell.look(script)

    async def follow(self, script: str, on_line: Callable[[int, str], None], *, timeout: float | None) -> None:
        """Runs a script beside the commands, with sudo if that is set. Raises TimeoutError if it is overdue."""
        outcome = await self._shell.job(script, on_line, root=True, timeout=timeout)
        if outcome.status:
            raise ScriptError(failure(outcome))

    async def upload(self, name: str, content: bytes, executable: bool) -> Path | None:
        """Gives the place that a changed file of that name was moved to, among the user's own files."""
        path, aside = PurePosixPath(self._workdir, name), None
        if self.settings.is_this_host and not self.settings.workdir:
            file = UploadedFile(name, content, executable)
            aside = await asyncio.to_thread(self._own_files.make_way, Path(path), file)
        try:
            with reported_as(self._name):
                await transfer.upload(partial(self.output, root=False), self._link.send, path, content, executable)
        except BenchError as error:
            self._shell.terminal.check()
            raise BenchError(
                f"{self._name}: {path} was not uploaded ({error}). "
                "Check the link, and that workdir is writable and has room."
            ) from None
        return aside

    async def stamps(self, *, names: Iterable[str] = (), patterns: Iterable[str] = ()) -> dict[str, str]:
        return await transfer.stamps_of(partial(self.output, root=False), self._workdir, names=names, patterns=patterns)

    async def download(self, paths: Sequence[str], room: int) -> dict[str, bytes]:
        slow = self._declared.is_console
        ask = partial(self.output, root=False)
        try:
            return await transfer.download(ask, partial(ask, bulk=True), self._workdir, paths, room, slow=slow)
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
        calls: int = 0,
        on_begin: Callable[[], None] = lambda: None,
    ) -> Completed:
        steps, action = self._invocations.of(command, variables, self._workdir, exports, cpus, calls)
        try:
            return await self._while_watched(partial(self._shell.run, steps, action, timeout, enough, on_begin))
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
        steps, action = self._invocations.of(command, variables, self._workdir, exports="none", cpus=None)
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

    async def _open_commands(self, booting: bool) -> None:
        liveness, logs, source = self._liveness, None, self._name
        with reported_as(self._name):
            link = self._link = await open_link(self.settings, self._name, self._lab_folder, self._opened)
            link.on_answer = liveness.answered
            # This host needs no mark: it cannot go silent, and its shell always sees labd die.
            self._mark = "" if self.settings.is_this_host else self._link_mark()
            terminal = await link.open_terminal(self._mark)
        if self._declared.is_console:
            source, logs = NOISY_CONSOLE, KernelLines(partial(self._on_console, NOISY_CONSOLE))
            terminal.on_bytes, terminal.on_unheeded = liveness.hear_commanding, logs.feed
        elif self._mark:
            terminal.on_bytes = lambda data: liveness.answered()
        await self._reach_shell(terminal, booting)
        self._shell = Shell(terminal, self.settings.sudo, partial(self._on_console, source), liveness)
        self._opened.push_async_callback(self._shell.close)
        if self._mark:
            terminal.explain = liveness.explain
            terminal.lost.add_done_callback(lambda _: link.abort() if liveness.is_gone else None)
            self._opened.callback(asyncio.create_task(liveness.watch(terminal)).cancel)
        await self._shell.open(self._mark, logs)
        await self._take_stock()

    def _link_mark(self) -> str:
        """The same for every labd on this host that commands over this link, of which the lock admits one at a time."""
        # A link that locks nothing may be shared, so what an earlier labd left cannot be told from another's work.
        place = next(iter(self.settings.resources("")), None) or uuid.uuid4()
        return hashlib.sha256(f"{socket.gethostname()} {place}{self._user}".encode()).hexdigest()[:16]

    async def _reach_shell(self, terminal: Terminal, booting: bool) -> None:
        try:
            with reported_as(self._name):
                await self._link.reach_shell(terminal, self._liveness, booting)
        except BaseException:
            await terminal.close()
            raise

    async def _watch(self, name: str) -> None:
        with reported_as(name):
            link = await open_link(self.settings, name, self._lab_folder, self._opened)
            self._watched = await link.open_terminal("")
        self._watched.on_bytes = self._liveness.hear_watched
        self._watched.listener = partial(self._on_console, NOISY_CONSOLE)
        self._opened.push_async_callback(self._watched.close)

    async def _take_stock(self) -> None:
        self._access = InstrumentAccess(self.settings.sysfs, self.output, self._lend_shell)
        self._opened.push_async_callback(self._access.stop_streams)
        self.facts = await device_facts.read(partial(self.output, root=False), self.settings.sysfs, self._workdir)
        self.boot_id = self.facts.pop("boot_id", None)
        if "workdir" not in self.facts:
            raise MisconfiguredError(
                f"{self._name}: the workdir {self._workdir} cannot be used ({self.facts.get('why')}). "
                "Set workdir to a folder that the user may write to."
            )
        self._workdir = self.facts.pop("workdir")

    @asynccontextmanager
    async def _lend_shell(
        self, on_output: Callable[[int, bytes], None] = lambda stamp, data: None
    ) -> AsyncIterator[Shell]:
        """One of its own where the link can carry several."""
        self._shells_lent += 1
        if self._declared.is_console:
            yield self._shell
            return
        with reported_as(self._name):
            terminal = await self._link.open_terminal(self._mark)
        await self._reach_shell(terminal, False)
        shell = Shell(terminal, self.settings.sudo, on_output, self._liveness)
        try:
            await shell.open()
            yield shell
        finally:
            await shell.close()
