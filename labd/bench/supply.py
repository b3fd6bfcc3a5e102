import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping

from labd.bench.recorder import Recorder
from labd.model import clock
from labd.model.errors import BenchError, MisconfiguredError
from labd.spec.definition import BenchDefinition

_FIRMWARE_BOOT_S = 10.0
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 2.0


class Supply:
    """Waits for a device that has power only while an instrument is open, and so boots when that is opened."""

    def __init__(self, bench: BenchDefinition, recorders: Iterable[Recorder]) -> None:
        device, boot_s = bench.settings.device, bench.settings.recovery.boot
        has_link = device.links and not (device.is_this_host or device.simulator)
        self._recorders = [each for each in recorders if has_link and each.powers_only_while_open]
        self._boot_s = boot_s if bench.abilities.shell else min(boot_s, _FIRMWARE_BOOT_S)
        self._reached_at = 0

    @property
    def is_off(self) -> bool:
        return not all(each.flowing for each in self._recorders)

    async def reach_device(
        self, connect: Callable[[bool], Awaitable[None]], openings: Mapping[str, asyncio.Task[None]]
    ) -> None:
        """Calls `connect`, with whether the device is booting: once, unless it has just been given power."""
        if waited := [openings[each.name] for each in self._recorders if each.name in openings]:
            await asyncio.wait(waited)
        last = max(self._recorders, key=lambda each: each.opened_at, default=None)
        if not last or self.is_off or last.opened_at < self._reached_at:
            await connect(False)
            return
        due, pause = last.opened_at + clock.nanoseconds(self._boot_s), _FIRST_PAUSE_S
        while True:
            try:
                await connect(True)
                self._reached_at = clock.now()
                return
            except BenchError as error:
                # Trying a refused login on and on could get this host banned.
                if self.is_off or isinstance(error, MisconfiguredError):
                    raise
                if clock.now() > due:
                    late = f"It did not come up in the {self._boot_s:g} s after {last.name} gave it power."
                    raise BenchError(f"{error}\n  {late}") from None
            await asyncio.sleep(pause)
            pause = min(1.5 * pause, _LONGEST_PAUSE_S)
