"""One shell kept open on a terminal: the host's side of agent.sh."""

import asyncio
import itertools
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from labd.model.errors import BenchError
from labd.spec.bench import Sudo
from labd.target.liveness import Liveness
from labd.target.shell import wire
from labd.target.shell.exchange import Exchange, JobLines, Reply
from labd.target.shell.frames import Frames, KernelLines
from labd.target.shell.reliable_send import ReliableSender
from labd.target.terminal import Terminal

_END_PATIENCE_S = 15.0
_SETTLING_S = 0.1
"""Outlasts a delayed TCP acknowledgement, after which Linux acknowledges at once until labd next writes."""
_STUCK = "cannot be ended. If it runs as root, set sudo: true; otherwise restart the device."


@dataclass(frozen=True)
class Completed:
    """`Completed` says how and when a command ended."""

    status: int
    started: int
    ended: int
    cut_short: bool = False
    """It was still running at `ended`, and was then stopped."""
    device_duration_s: float | None = None
    """How long it took by the device's uptime."""


@dataclass(frozen=True)
class Outcome:
    """An `Outcome` says how a job ended."""

    status: int
    complaint: str
    """The end of its standard error, as one line."""


class Shell:
    """Runs one command at a time on the terminal, and any number of jobs whose output stays off it."""

    def __init__(
        self, terminal: Terminal, sudo: Sudo | None, on_output: Callable[[int, bytes], None], liveness: Liveness
    ) -> None:
        self.terminal = terminal
        self.busy = False
        """A command was started, and is not known to have ended."""
        self._password = sudo.password.get_secret_value() if sudo and sudo.password else ""
        self._root = "password" if self._password else "sudo" if sudo else "user"
        self._on_output = on_output
        self._pass_on: Callable[[int, bytes], None] | None = None
        self._liveness = liveness
        self._exchange = Exchange(terminal, liveness)
        self._sender = ReliableSender(terminal, self._exchange, liveness)
        self._numbers = itertools.count(1)
        self._looks: dict[str, str] = {}
        """The function that the device has for each script of `look`."""
        self.executor = ""
        self._running: asyncio.Task[Completed] | None = None
        self._exchange.handlers["lost"] = self._died

    @property
    def messages_sent(self) -> int:
        return self._sender.count

    async def open(self, mark: str = "", logs: KernelLines | None = None) -> None:
        """The terminal must be running its loader. Ends what else bears the `mark`. `logs` gets early output."""
        exchange, token = self._exchange, self.terminal.token
        self._pass_on = logs.feed if logs else None
        self.terminal.listener = Frames(token, self._output, exchange.deliver, exchange.damaged).feed
        newline = "_labd_newline=$(printf '\\n.'); _labd_newline=${_labd_newline%.}"
        say = f"""_labd_say() {{ printf '\\036{token} %s\\036{token} %s\\n' "$1" "$1" >&3; }}"""
        in_mksh = wire.script("mksh.sh").replace("TOKEN", token)
        settings = {
            "root": self._root,
            "password": self._password,
            "executor": f"{say}; {newline}\n{in_mksh}\n{wire.script('executor.sh')}",
            "in_mksh": in_mksh,
        }
        assignments = " ".join(f"_labd_{name}={wire.quote(value)}" for name, value in settings.items())
        with exchange.expecting("ready") as ready:
            await self._sender.send(f"{newline}; {assignments}; eval {wire.quote(wire.script('agent.sh'))}")
            _, self.executor = await exchange.answer(ready)
        if mark and not await self._succeeds(f"_labd_end_orphans {mark}"):
            raise BenchError(f"{self.terminal.source}: a process that an earlier labd left on the device {_STUCK}")
        if logs:
            logs.flush()
        self._pass_on = self._on_output

    async def close(self) -> None:
        """Ends everything that was started, and gives the terminal back as it was."""
        self._pass_on = None
        self._exchange.handlers.pop("lost", None)
        has_left = False
        try:
            if self.executor and not self.terminal.lost.done():
                has_left = await self._liveness.wait_briefly(self._exchange.start(self._leave()))
            if has_left:
                await self.terminal.log_out()
        finally:
            if not (has_left or self._liveness.is_gone or self._liveness.in_bootloader):
                self.terminal.write(b"\n" + wire.KNOCK + b"\n")
            self.terminal.lose("the link is closed.")
            await self.terminal.close()

    async def _leave(self) -> None:
        with self._exchange.expecting("bye") as bye, self._exchange.expecting("clear") as clear:
            await self._sender.send("exit")
            await self._exchange.answer(bye, _END_PATIENCE_S)
        self.busy &= not clear.done()
        if self._sender.has_resent and self.terminal.farewell:
            # Garbled, it would be run as some other command.
            self.terminal.farewell = b"\x04"

    async def run(
        self,
        preparation: str,
        command: str,
        timeout: float,
        enough: asyncio.Future[int] | None,
        on_begin: Callable[[], None] = lambda: None,
    ) -> Completed:
        """Both are one line of printable ASCII. Raises TimeoutError once an overdue command has been ended.

        The command is also ended, without error, when `enough` gives the time at which it was no longer wanted.
        """
        if self._running and not self._running.done():
            await asyncio.wait([self._running])
        self.terminal.check()
        if self.busy:
            raise BenchError(f"{self.terminal.source}: a process on the device {_STUCK}")
        running = partial(self._run, preparation, command, timeout, enough, on_begin)
        self._running, unwanted = self._exchange.detach(running)
        return await self._exchange.follow(self._running, unwanted)

    async def _run(
        self,
        preparation: str,
        command: str,
        timeout: float,
        enough: asyncio.Future[int] | None,
        on_begin: Callable[[], None],
        unwanted: asyncio.Future[None],
    ) -> Completed:
        exchange, number = self._exchange, next(self._numbers)
        if self.terminal.may_be_relayed:
            # Or the frame that begins the command would hold its first marker up.
            preparation = f"_labd_say here; sleep {_SETTLING_S} 2>/dev/null; {preparation}"
            timeout += _SETTLING_S
        line = f"{number} {preparation}; _labd_say_when begin{number}; exec 3>&-; {command}"

        def commit() -> None:
            self.busy = True
            exchange.allow(timeout)

        with exchange.expecting(f"begin{number}") as begin, exchange.expecting(f"end{number}") as end:
            begin.add_done_callback(lambda _: on_begin())
            try:
                await self._sender.send(f"_labd_list; _labd_put {wire.quote(line)}", unwanted, commit)
                has_ended = await exchange.arrives(end, timeout, unwanted, *([enough] if enough else []))
            finally:
                exchange.allow(0)
            cut_at = enough.result() if enough and enough.done() and not enough.cancelled() else None
            if not has_ended:
                await self._end(end, f"_labd_end_command {self.executor}")
        self.busy = False
        ended, said = end.result()
        status, _, uptime = said.partition(" ")
        started, uptime_before = begin.result() if begin.done() else (ended, "")
        if not has_ended:
            if cut_at is None:
                raise TimeoutError
            return Completed(0, started, max(started, cut_at), cut_short=True)
        if status == "0" and not begin.done():
            exchange.damaged()
            self.terminal.check()
        lasted_s = float(uptime) - float(uptime_before) if uptime and uptime_before else None
        return Completed(int(status), started, ended, device_duration_s=lasted_s)

    async def leftovers(self) -> dict[int, str]:
        """The names, by process number, of all that the last command left running."""
        name = f"left{next(self._numbers)}"
        with self._exchange.expecting(name) as left:
            await self._sender.send(f"_labd_leftovers {name} {self.executor}")
            _, found = await self._exchange.answer(left)
        return {int(pid): name for pid, name in re.findall(r"/([0-9]+):([^/]*)", found)}

    async def look(self, script: str) -> list[str]:
        """What the script passes to agent.sh's `_labd_show`. It is sent once, and runs in labd's own shell.

        So it must not wait, print, exit or change folder, and the names of its variables begin with `_labd_`.
        """
        exchange, number = self._exchange, next(self._numbers)
        function, definition = self._looks.get(script), ""
        if not function:
            function = f"_labd_look{number}"
            definition = "eval " + wire.quote(f"{function}() {{\n{script}\n}}") + "; "
        parts: list[str] = []
        lines = JobLines(lambda _, part: parts.append(part), exchange.damaged)
        with exchange.handling(f"out{number}", lines.take), exchange.expecting(f"done{number}") as done:
            await self._sender.send(f"{definition}_labd_look {number} {function}")
            count, _, rest = (await exchange.answer(done))[1].partition(" ")
        self._looks[script] = function
        if count != str(len(parts)):
            exchange.damaged()
            self.terminal.check()
        return "".join([*parts, rest]).split("|")[:-1]

    async def end_processes(self, pids: Iterable[int]) -> None:
        """Their descendants end too."""
        if not await self._succeeds(f"_labd_pids='{' '.join(map(str, pids))}'; _labd_end_with_found none"):
            raise BenchError(f"{self.terminal.source}: a process that the command left on the device {_STUCK}")

    async def job(
        self, script: str, on_line: Callable[[int, str], None], *, root: bool, timeout: float | None, bulk: bool = False
    ) -> Outcome:
        """Raises TimeoutError once an overdue script has been ended."""
        words = f"{self._root if root else 'user'} {wire.quote(script)} {'_labd_say_once' if bulk else '_labd_say'}"
        return await self._exchange.follow(*self._exchange.detach(partial(self._job, words, on_line, timeout)))

    async def _job(
        self, words: str, on_line: Callable[[int, str], None], timeout: float | None, unwanted: asyncio.Future[None]
    ) -> Outcome:
        exchange, number = self._exchange, next(self._numbers)
        complaint = ""

        def complain(_: int, line: str) -> None:
            nonlocal complaint
            complaint = f"{complaint} {line}".strip()[-300:]

        lines = JobLines(on_line, exchange.damaged)
        with (
            exchange.handling(f"out{number}", lines.take),
            exchange.handling(f"err{number}", JobLines(complain, exchange.damaged).take),
            exchange.expecting(f"allout{number}") as count,
            exchange.expecting(f"status{number}") as status,
            exchange.expecting(f"done{number}") as done,
        ):
            await self._sender.send(f"_labd_job {number} {words}", unwanted)
            if not await exchange.arrives_patiently(done, timeout, unwanted):
                await self._end(done, f"_labd_end {number}.")
                raise TimeoutError
            if not (count.done() and count.result()[1] == str(lines.count)):
                exchange.damaged()
                self.terminal.check()
            return Outcome(int((await exchange.answer(status))[1]), complaint)

    async def _end(self, end: Reply, ender: str) -> None:
        # The first try may come before there is a process to end.
        for _ in range(5):
            if not await self._succeeds(ender):
                break
            if await self._exchange.arrives(end, 1.0):
                return
        raise BenchError(f"{self.terminal.source}: a process on the device {_STUCK}")

    async def _succeeds(self, ender: str) -> bool:
        name = f"ended{next(self._numbers)}"
        with self._exchange.expecting(name) as ended:
            await self._sender.send(f'{ender}; _labd_say "{name} $?"', urgent=True)
            return (await self._exchange.answer(ended, _END_PATIENCE_S))[1] == "0"

    def _output(self, stamp: int, data: bytes) -> None:
        if self._pass_on:
            self._pass_on(stamp, data)

    def _died(self, stamp: int, text: str) -> None:
        self._pass_on = None
        self.terminal.write(wire.KNOCK + b"\n")
        self.terminal.lose("the shell on the device was killed. See that the command does not kill its parent.")
