from labd.model.text import printable
from labd.target.device import Device
from labd.target.firmware import Firmware


class Leftovers:
    """Finds and ends the processes that a trial's `run` leaves behind.

    They are found before `teardown` runs, which may end them itself, or start something that is to stay.
    """

    def __init__(self, device: Device | Firmware) -> None:
        self.names: set[str] = set()
        self.were_ended = False
        self._device = device if isinstance(device, Device) else None
        self._pids: list[int] = []
        self._is_unchecked = False

    def expect(self) -> None:
        """`run` is about to start."""
        self._is_unchecked = True

    async def find(self) -> None:
        if self._device and self._is_unchecked:
            self._is_unchecked = False
            found = await self._device.leftovers()
            self.names, self._pids = self.names | set(found.values()), list(found)

    async def end(self) -> bool:
        """Whether there were any."""
        await self.find()
        pids, self._pids = self._pids, []
        if self._device and pids:
            await self._device.end_processes(pids)
            self.were_ended = True
        return bool(pids)

    @property
    def warning(self) -> str:
        left = f"run: it left {printable(', '.join(sorted(self.names)))} running, which was ended before the next trial"
        return f"{left}. Start what must live on in `setup` or `services`."
