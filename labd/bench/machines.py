import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from labd.model.errors import BenchError, InputError, LimitError
from labd.model.records import BenchSnapshot
from labd.model.samples import Block
from labd.spec.bench import DeviceSettings
from labd.spec.definition import BenchDefinition
from labd.spec.services import ON_THE_DEVICE
from labd.target.device import Device
from labd.target.files.own_files import scratch_folder

if TYPE_CHECKING:
    from labd.bench.connected import ConnectedBench

_HANDOVER_S, _ASK_EVERY_S = 20.0, 0.1
"""A daemon's runner takes a moment to close a bench that it lends."""


@contextmanager
def on_machine(name: str) -> Iterator[None]:
    """A fault leaves the block with the machine's name."""
    try:
        yield
    except (BenchError, LimitError) as error:
        raise type(error)(f"machine {name}: {error}") from None


class Machines:
    """Keeps a shell open on each of the lab's other machines that the current run's services need.

    One that is a bench is locked and has its instruments read too, as `bench.instrument.channel`.
    """

    def __init__(
        self,
        bench: BenchDefinition,
        connect: Callable[[BenchDefinition], "ConnectedBench"],
        keep: Callable[[Block], None],
    ) -> None:
        self._bench, self._connect, self._keep = bench, connect, keep
        self.benches: dict[str, ConnectedBench] = {}
        self._wanted: dict[str, DeviceSettings] = {}
        self._open: dict[str, Device] = {}

    def __getitem__(self, name: str) -> Device:
        return self.benches[name].shell_on(ON_THE_DEVICE) if name in self.benches else self._open[name]

    @property
    def wanted(self) -> list[str]:
        """Not the benches, which are held only for a run."""
        return list(self._wanted)

    def want(self, names: Iterable[str]) -> None:
        for name in sorted(names):
            if name in self._bench.benches:
                self._want_bench(self._bench.benches[name]())
                continue
            machine, secrets = self._bench.machines[name]()
            self._bench.secrets.add(secrets)
            self._wanted[name] = machine.as_device()

    def openings(self) -> list[Awaitable[None]]:
        return [*map(self._reopen, self._wanted), *map(self._open_bench, self.benches)]

    async def lock_with(self, own: "ConnectedBench") -> None:
        """In the order of their names, so that of two runs which want each other's benches one gets them all."""
        for name, bench in sorted({self._bench.name: own, **self.benches}.items()) if self.benches else ():
            with nullcontext() if bench is own else on_machine(name):
                await _lock_within(bench, 0.0 if bench is own else _HANDOVER_S)
                bench.board.on_wait, bench.board.on_turn = own.board.on_wait, own.board.on_turn
                await bench.board.take()

    def added_to(self, rig: BenchSnapshot) -> BenchSnapshot:
        for name, bench in self.benches.items():
            rig = rig.with_machine(name, bench.rig)
        return rig

    def check(self) -> None:
        for name, machine in (self._open | self.benches).items():
            with on_machine(name):
                machine.check()

    async def release(self) -> None:
        self._wanted.clear()
        while self._open:
            await self._open.popitem()[1].close()
        while self.benches:
            await self.benches.popitem()[1].close()

    def _want_bench(self, other: BenchDefinition) -> None:
        name = other.name
        if not other.abilities.shell:
            raise InputError(f'services: the device of the bench "{name}" has no shell. Name another machine.')
        if (clash := name.partition(".")[0]) in self._bench.settings.instruments:
            raise InputError(f'services: "{clash}" begins the names of both a bench and an instrument. Rename one.')
        self._bench.secrets.add(other.secrets)
        bench = self.benches[name] = self._connect(other)
        bench.keep = lambda block: self._keep(replace(block, channel=f"{name}.{block.channel}"))

    async def _open_bench(self, name: str) -> None:
        with on_machine(name):
            await self.benches[name].open(scratch_folder(name))

    async def _reopen(self, name: str) -> None:
        if old := self._open.pop(name, None):
            await old.close()
        folder = self._bench.lab_folder
        machine = Device(self._wanted[name], lambda *_: None, folder=folder, lab_folder=folder, user=self._bench.name)
        try:
            with on_machine(name):
                await machine.open()
        except BaseException:
            await machine.close()
            raise
        self._open[name] = machine


async def _lock_within(bench: "ConnectedBench", seconds: float) -> None:
    due = time.monotonic() + seconds
    while time.monotonic() < due:
        with suppress(BenchError):
            bench.lock()
            return
        await asyncio.sleep(_ASK_EVERY_S)
    bench.lock()
