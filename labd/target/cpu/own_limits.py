import asyncio
from collections.abc import Callable, Collection

from labd.target.cpu import throttling, writes
from labd.target.cpu.sysfs import GOVERNOR, HIGHEST, LOWEST, MAX, MIN, CpuFiles, Folders, megahertz, read_cpu
from labd.target.device import Device
from labd.target.firmware import Firmware

_COOLING_LOOKS, _LOOK_EVERY_S = 20, 0.5


class OwnLimits:
    """Tells the user's own limits on the frequency from those of others, such as a passing thermal cap.

    Reading a limit gives the narrowest of all requests, and writing it replaces the user's. So the user's own is known
    only by its effect: the reading widens when that request is lifted.
    """

    def __init__(self, device: Device | Firmware, facts: CpuFiles, policies: Collection[str]) -> None:
        self._device, self._facts, self._policies = device, facts, policies
        self._lifted: Folders = {}
        for name in policies:
            lowest, highest = map(str, facts.range_of(name))
            self._lifted[name] = {MIN: facts.value(name, LOWEST) or lowest, MAX: facts.value(name, HIGHEST) or highest}

    async def guess(self) -> Folders:
        """Changes nothing. A thermal cap is given time to pass, since it may hide a cap of the user's."""
        for _ in range(_COOLING_LOOKS):
            self._before = await self._read()
            self._narrowed = [(name, file) for name in self._policies for file in (MIN, MAX) if self._holds(name, file)]
            if not (self._narrowed and throttling.cooling(self._before.signs)):
                return self._with(self._narrowed)
            await asyncio.sleep(_LOOK_EVERY_S)
        return self._with([])

    async def settle(self, warn: Callable[[str], None]) -> Folders:
        """Follows `guess`, and leaves the user's limits lifted."""
        if not self._narrowed:
            return self._with([])
        await writes.write(self._device, self._lifted)
        for pause in writes.PAUSES_S:
            await asyncio.sleep(pause)
            after = await self._read()
            own = [limit for limit in self._narrowed if self._widened(after, *limit)]
            if own == self._narrowed:
                break
        if caps := [name for name, file in self._narrowed if file == MAX and (name, file) not in own]:
            warn(
                f"The kernel held {caps[0]} at {megahertz(int(self._before.policies[caps[0]][MAX]))}, as it does "
                "when the CPU is hot. That cap is not written back. It would have hidden a higher scaling_max_freq "
                "of your own: if you had one, set it again after the run."
            )
        return self._with(own)

    def _holds(self, name: str, file: str) -> bool:
        lowest, highest = self._facts.range_of(name)
        shown = int(self._before.policies[name][file])
        return shown > lowest if file == MIN else shown < highest

    def _widened(self, after: CpuFiles, name: str, file: str) -> bool:
        before, now = int(self._before.policies[name][file]), int(after.policies[name][file])
        if file == MIN:
            return now < before and str(now) != after.value(name, MAX)
        coolers = (path for path in after.signs if "cooling_device" in path)
        has_cooled = any(after.signs[path] != self._before.signs.get(path) for path in coolers)
        return now > before and not (has_cooled and throttling.cooling(self._before.signs))

    def _with(self, own: Collection[tuple[str, str]]) -> Folders:
        return {
            name: {file: self._before.policies[name][file] if (name, file) in own else files[file] for file in files}
            for name, files in self._lifted.items()
        }

    async def _read(self) -> CpuFiles:
        return await read_cpu(self._device, [GOVERNOR, MIN, MAX], whole=False)
