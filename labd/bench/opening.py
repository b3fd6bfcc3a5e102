"""Opens a bench's parts side by side, each waiting only for what it needs."""

import asyncio
from collections.abc import Awaitable, Iterable
from concurrent.futures import Future

from labd.bench.recorder import Recorder
from labd.model.errors import BenchError, LimitError, MisconfiguredError
from labd.model.instrument import DeviceAccess, LineStream


async def open_all(*openings: Awaitable[object]) -> None:
    """Raises one BenchError with all that failed."""
    outcomes = await asyncio.gather(*openings, return_exceptions=True)
    failures = [outcome for outcome in outcomes if isinstance(outcome, BaseException)]
    for failure in failures:
        if not isinstance(failure, BenchError):
            raise failure
    if failures:
        causes = [each for each in failures if not isinstance(each.__cause__, NotConnected)]
        kind = BenchError if all(map(may_pass, failures)) else MisconfiguredError
        raise kind("\n".join(map(str, causes or failures)))


def may_pass(error: BaseException) -> bool:
    """Whether the bench may only be away, or too hot. No wait mends a wrong password or setting."""
    return isinstance(error, BenchError | LimitError) and not isinstance(error, MisconfiguredError)


def open_recorders(
    recorders: Iterable[Recorder], sysfs: str, access: Future[DeviceAccess], on_device: set[str]
) -> dict[str, asyncio.Task[None]]:
    """Those that are closed or lost, by name. `on_device` gains the ones that turn out to need the device."""

    async def after_its_members(recorder: Recorder) -> None:
        if waited := [tasks[member.name] for member in recorder.members if member.name in tasks]:
            await asyncio.wait(waited)
        if any(member.name in on_device for member in recorder.members):
            on_device.add(recorder.name)
        for member in recorder.members:
            if not member.flowing:
                recorder.failure = BenchError(f"{recorder.name}: its member {member.name} is not connected.")
                raise recorder.failure from NotConnected()
        await recorder.open(AccessOnceOpen(sysfs, access, recorder.name, on_device))

    tasks = {each.name: asyncio.create_task(after_its_members(each)) for each in recorders if not each.flowing}
    return tasks


class NotConnected(Exception):
    """An instrument could not reach the device or another instrument, whose own failure is the one to report."""

    def __repr__(self) -> str:
        return "it is read on the device, which is not connected."


class AccessOnceOpen:
    """Keeps an instrument that is read on the device waiting until there is a shell, and notes it among the `users`."""

    def __init__(self, sysfs: str, opened: Future[DeviceAccess], instrument: str, users: set[str]) -> None:
        self.sysfs = sysfs
        self._opened = opened
        self._instrument = instrument
        self._users = users

    def output(self, script: str) -> str:
        return self._access().output(script)

    def stream(self, script: str) -> LineStream:
        return self._access().stream(script)

    def _access(self) -> DeviceAccess:
        self._users.add(self._instrument)
        return self._opened.result()
