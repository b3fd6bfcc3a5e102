import re
import zlib
from contextlib import suppress
from shlex import quote

from labd.model.errors import TrialError
from labd.target.cpu.sysfs import INTEL, Folders
from labd.target.device import Device, ScriptError
from labd.target.firmware import Firmware

# Anyone may write to /tmp, so nothing is taken from there but plain words, for a file of cpufreq's.
_NOTED = re.compile(rf"^(\.|{re.escape(INTEL)}|(?:policy\d+/)?\w[\w-]*) (\w+) (\w[\w :.-]*)$", re.MULTILINE | re.ASCII)


class CpuNote:
    """Keeps the CPU's original settings on the device, where any labd finds them and a restart voids them."""

    def __init__(self, device: Device | Firmware) -> None:
        self._device = device
        self._path = f"/tmp/labd-cpufreq-{zlib.crc32(device.settings.sysfs.encode()):08x}"

    async def read(self) -> Folders:
        text = await self._device.output(f"[ ! -f {self._path} ] || cat {self._path}", root=False)
        boot, _, lines = text.partition("\n")
        folders: Folders = {}
        for folder, file, value in _NOTED.findall(lines) if boot == str(self._device.boot_id) else ():
            if value.isdigit() or not file.endswith("_freq"):
                folders.setdefault(folder, {})[file] = value
        return folders

    async def write(self, folders: Folders) -> None:
        """Replaces the note whole, so that there is always one."""
        lines = [f"{folder} {file} {value}" for folder, files in folders.items() for file, value in files.items()]
        text = quote("\n".join([str(self._device.boot_id), *lines]))
        draft = f"{self._path}.$$"
        script = f"set -eC; rm -f {draft}; printf '%s\\n' {text} >{draft}; mv -f {draft} {self._path}"
        try:
            await self._device.output(script, root=False)
        except ScriptError as error:
            raise TrialError(f"the CPU's settings cannot be saved in the device's /tmp: {error}") from None

    async def remove(self) -> None:
        """Another user's note takes root to remove."""
        for root in (False, True):
            with suppress(ScriptError):
                await self._device.output(f"rm -f {self._path}", root=root)
                return
