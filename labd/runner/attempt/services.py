import asyncio
from collections import deque
from collections.abc import Mapping
from contextlib import suppress

import regex

from labd.bench.connected import ConnectedBench
from labd.markers.lines import LineSplitter
from labd.markers.patterns import PATTERN_TIME_LIMIT_S
from labd.model import clock
from labd.model.errors import TrialError
from labd.model.secrets import Secrets
from labd.runner.attempt.transcript import Transcript
from labd.runner.tasks import uninterrupted
from labd.spec.experiment import Experiment
from labd.spec.plan import service_machines
from labd.spec.services import Service


class Services:
    """Starts and stops the programs that run beside a trial's workload."""

    def __init__(
        self, bench: ConnectedBench, experiment: Experiment, variables: Mapping[str, str], transcript: Transcript
    ) -> None:
        self._bench = bench
        self._experiment = experiment
        self._variables = variables
        self._transcript = transcript
        self._running: list[_Running] = []

    async def start(self) -> None:
        """In the order typed, each once the one before is ready."""
        for name, machine in service_machines(self._experiment, self._variables).items():
            running = _Running(name, self._experiment.services[name], self._transcript, self._bench.definition.secrets)
            serving = self._bench.shell_on(machine).serve(running.service.run, self._variables, running.hear)
            running.task = asyncio.create_task(serving)
            self._running.append(running)
            await running.until_ready(self._experiment.timeout)

    def check(self) -> None:
        """Raises if one has failed."""
        for running in self._running:
            running.check()

    async def finish(self, workload_ended: int) -> None:
        for running in self._running:
            left = running.service.wait - (clock.now() - workload_ended) / clock.SECOND
            await asyncio.wait([running.task], timeout=max(left, 0))
        self.check()
        await self.stop()

    async def stop(self) -> None:
        running, self._running = self._running, []
        for each in running:
            each.task.cancel()
        if running:
            await uninterrupted(_ended(running))


async def _ended(running: list["_Running"]) -> None:
    await asyncio.gather(*(each.task for each in running), return_exceptions=True)


class _Running:
    task: asyncio.Task[int]

    def __init__(self, name: str, service: Service, transcript: Transcript, secrets: Secrets) -> None:
        self._secrets = secrets
        self.service = service
        self._name = name
        self._transcript = transcript
        self._lines = LineSplitter()
        self._tail: deque[str] = deque(maxlen=8)
        self._ready = asyncio.get_running_loop().create_future()

    def hear(self, time: int, data: bytes) -> None:
        self._transcript.keep(f"service {self._name}", data)
        lines = self._lines.feed(time, data)
        for line in lines:
            self._transcript.scanner.take_values(f"service {self._name}", line)
            self._tail.append(self._secrets.console(line.text, last=200).decode(errors="replace"))
        if self.service.ready and not self._ready.done():
            # A prompt has no line ending.
            for text in (*(line.text for line in lines), self._lines.unfinished):
                with suppress(TimeoutError):
                    if regex.search(self.service.ready, text.decode(errors="replace"), timeout=PATTERN_TIME_LIMIT_S):
                        self._ready.set_result(None)
                        break

    async def until_ready(self, timeout: float) -> None:
        if not self.service.ready:
            return
        await asyncio.wait([self._ready, self.task], timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        self.check()
        if not self._ready.done():
            cause = "it ended" if self.task.done() else f"{timeout:g} s passed"
            raise self._failure(f"{cause} before its output matched ready ({self.service.ready})")

    def check(self) -> None:
        if self.task.done():
            if self._lines.unfinished:
                self.hear(clock.now(), b"\n")
            if status := self.task.result():
                raise self._failure(f"it failed with exit status {status}")

    def _failure(self, cause: str) -> TrialError:
        ending = "Its output ended:" if self._tail else "It printed nothing."
        return TrialError("\n  | ".join([f"services.{self._name}: {cause}. {ending}", *self._tail]))
