import re
import zlib
from collections.abc import Iterable
from contextlib import suppress
from shlex import quote

from labd.model.cpu import CpuSettings, format_cpus, parse_cpus
from labd.model.errors import TrialError
from labd.target.cpu import writes
from labd.target.cpu.own_limits import OwnLimits
from labd.target.cpu.plan import pinned_khz, plan
from labd.target.cpu.sysfs import CPUFREQ, FACTS, GOVERNOR, INTEL, MAX, MIN, SETTINGS, CpuFiles, Folders, read_cpu
from labd.target.cpu.watch import CpuWatch
from labd.target.device import Device, ScriptError
from labd.target.firmware import Firmware
from labd.target.shell.invocation import pinning

_ALLOWED_CPUS = 'while read -r key value; do [ "$key" != Cpus_allowed_list: ] || echo "$value"; done </proc/self/status'
# Android's is /data/local/tmp. TMPDIR would not do, since it differs between users.
_TMP = "$([ ! -d /data/local/tmp ] || echo /data/local)/tmp"
# Anyone may write to /tmp, so nothing is taken from there but plain words, for a file of cpufreq's.
_NOTED = re.compile(rf"^(\.|{re.escape(INTEL)}|(?:policy\d+/)?\w[\w-]*) (\w+) (\w[\w :.-]*)$", re.MULTILINE | re.ASCII)


class CpuConfiguration:
    """Gives the CPU a cell's settings on top of the configuration that labd found, and later puts that back."""

    def __init__(self, device: Device | Firmware) -> None:
        self.watch = CpuWatch(device)
        self._device = device
        self._note = CpuNote(device)
        self._facts = CpuFiles("")
        # Empty while there is nothing to restore. A policy has limits here only once labd may have changed them.
        self._saved: Folders = {}
        self._pinnable: set[frozenset[int]] = set()
        self._warnings: list[str] = []

    async def recall(self) -> None:
        """Takes over the duty to restore from a labd that was killed, or lost the link."""
        if noted := await self._note.read():
            await self._save()
            for folder, files in noted.items():
                self._saved[folder] = files if GOVERNOR in files else self._saved.get(folder, {}) | files

    async def try_each(self, cells: Iterable[CpuSettings]) -> None:
        """Raises TrialError for the first value that the device does not take. `restore` must follow."""
        await self.restore()
        tried: set[object] = set()
        for settings in cells:
            values = {(settings.cpus, value) for value in (settings.governor, settings.frequency)}
            if not values <= tried:
                await self.apply(settings)
                tried |= values

    async def apply(self, settings: CpuSettings, *, sampled: bool = False) -> None:
        """If `sampled`, the watch reads the frequency during the trial."""
        if settings.cpus and settings.cpus not in self._pinnable:
            await _check_pinning(self._device, settings.cpus)
            self._pinnable.add(settings.cpus)
        pinned = await self._prepare(settings) if settings.governor or settings.frequency else {}
        self.watch.expect(settings, pinned, sampled)
        if self._saved:
            wanted = plan(self._facts, self._saved, settings)
            await writes.write(self._device, wanted)
            found = await writes.confirm(self._device, self._facts, wanted, pinned)
            # The tunables of a governor that is new to this run.
            self._saved = {folder: own for folder, own in found.folders.items() if GOVERNOR not in own} | self._saved

    async def restore(self) -> None:
        await self.watch.stop()
        if not self._saved:
            return
        wanted = plan(self._facts, self._saved, CpuSettings())
        try:
            await writes.write(self._device, wanted)
        except TrialError:
            # What could never be changed needs no restoring.
            if not await writes.is_in_force(self._device, self._facts, wanted):
                raise
        await writes.confirm(self._device, self._facts, wanted, ())
        await self._note.remove()
        self._saved = {}

    def take_warnings(self) -> list[str]:
        warnings, self._warnings = self._warnings, []
        return warnings

    async def _save(self) -> None:
        self._facts = facts = await read_cpu(self._device, [*SETTINGS, *FACTS])
        self._saved = {folder: dict(files) for folder, files in facts.folders.items()} if facts.policies else {}
        for name in facts.policies:
            for file in (*FACTS, MIN, MAX):
                self._saved[name].pop(file, None)

    async def _prepare(self, settings: CpuSettings) -> dict[str, int]:
        """Notes all that may change, since a write may be cut off half way. Gives the kHz to pin each policy to."""
        if not self._saved:
            await self._save()
            if self._saved:
                await self._note.write(self._saved)
        if not (chosen := self._facts.policies_of(settings.cpus)):
            cores = " for those of pin_cpus" if self._facts.policies else ""
            raise TrialError(
                f"the device has no cpufreq policy in {self._device.settings.sysfs}/{CPUFREQ}{cores}. "
                "Leave governor and cpu_frequency out."
            )
        pinned = {name: pinned_khz(self._facts, name, settings) for name in chosen if settings.frequency}
        if unknown := [name for name in pinned if MAX not in self._saved[name]]:
            limits = OwnLimits(self._device, self._facts, unknown)
            await self._keep(await limits.guess())
            await self._keep(await limits.settle(self._warnings.append))
        return pinned

    async def _keep(self, limits: Folders) -> None:
        saved = self._saved | {name: self._saved[name] | files for name, files in limits.items()}
        if saved != self._saved:
            await self._note.write(saved)
            self._saved = saved


async def _check_pinning(device: Device | Firmware, cpus: frozenset[int]) -> None:
    """The kernel leaves out a core that is absent, offline or another cpuset's, and says nothing."""
    script = f"command -v taskset >/dev/null || exit 1; {_ALLOWED_CPUS}; {pinning(cpus)} 2>/dev/null; {_ALLOWED_CPUS}"
    try:
        usual, pinned = (await device.output(script, root=False)).split()
    except ScriptError:
        raise TrialError("pin_cpus: the device has no taskset. Install util-linux, or leave pin_cpus out.") from None
    if parse_cpus(pinned) != cpus:
        raise TrialError(
            f"pin_cpus: the device cannot run a command on all of {format_cpus(cpus)}. Choose from {usual}."
        )


class CpuNote:
    """Keeps the CPU's original settings on the device, where any labd finds them and a restart voids them."""

    def __init__(self, device: Device | Firmware) -> None:
        self._device = device
        self._path = f"{_TMP}/labd-cpufreq-{zlib.crc32(device.settings.sysfs.encode()):08x}"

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
