from collections.abc import Awaitable, Iterable

from labd.model.errors import BenchError
from labd.spec.bench import DeviceSettings
from labd.spec.definition import BenchDefinition
from labd.target.device import Device


class Machines:
    """Keeps a shell open on each of the lab's other machines that the current run's services need."""

    def __init__(self, bench: BenchDefinition) -> None:
        self._bench = bench
        self._wanted: dict[str, DeviceSettings] = {}
        self._open: dict[str, Device] = {}

    def __getitem__(self, name: str) -> Device:
        return self._open[name]

    @property
    def wanted(self) -> list[str]:
        return list(self._wanted)

    def want(self, names: Iterable[str]) -> None:
        for name in names:
            machine, secrets = self._bench.machines[name]()
            self._bench.secrets.add(secrets)
            self._wanted[name] = machine.as_device()

    def openings(self) -> list[Awaitable[None]]:
        return [self._reopen(name) for name in self._wanted]

    def check(self) -> None:
        for name, machine in self._open.items():
            try:
                machine.check()
            except BenchError as error:
                raise BenchError(f"machine {name}: {error}") from None

    async def release(self) -> None:
        self._wanted.clear()
        while self._open:
            await self._open.popitem()[1].close()

    async def _reopen(self, name: str) -> None:
        if old := self._open.pop(name, None):
            await old.close()
        folder = self._bench.lab_folder
        machine = Device(self._wanted[name], lambda *_: None, folder=folder, lab_folder=folder, user=self._bench.name)
        try:
            await machine.open()
        except BaseException as error:
            await machine.close()
            if isinstance(error, BenchError):
                raise type(error)(f"machine {name}: {error}") from None
            raise
        self._open[name] = machine
