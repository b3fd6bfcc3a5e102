"""Writes cpufreq's files in the order that the kernel needs, and sees that they took."""

import asyncio
from collections.abc import Collection, Iterator
from shlex import quote

from labd.model.errors import TrialError
from labd.target.cpu import sysfs, throttling
from labd.target.cpu.sysfs import GOVERNOR, GOVERNORS, MAX, MIN, SPEED, CpuFiles, Folders, read_cpu
from labd.target.device import Device, ScriptError
from labd.target.firmware import Firmware

PAUSES_S = (0, 0.05, 0.5)
"""The kernel applies new limits a moment after they are written."""

# A limit is always written: reading gives the one in force, which may be another's. Older kernels refuse a minimum
# above the maximum, and some tunables bound each other, so those get a first try that may fail.
_WRITERS = """write() { echo "$2" >"$1" && return; [ -w "$1" ] || exit 1; echo "$1 $2"; exit 0; }
differs() { [ -e "$1" ] && { read -r old <"$1"; [ "$old" != "$2" ]; }; }
put() { ! differs "$@" || write "$@"; }
try() { echo "$2" >"$1"; } 2>/dev/null
tune() { ! differs "$@" || try "$@"; }"""


async def write(device: Device | Firmware, wanted: Folders) -> None:
    entries = [(folder, file, value) for folder, files in wanted.items() for file, value in files.items()]

    def each(verb: str, *names: str) -> list[str]:
        """With no names, the tunables and the preferences."""
        special = sysfs.BOOST, sysfs.NO_TURBO, GOVERNOR, MIN, MAX, SPEED
        chosen = (entry for entry in entries if (entry[1] in names if names else entry[1] not in special))
        return [f"{verb} {quote(f'{folder}/{file}')} {quote(value)}" for folder, file, value in chosen]

    lines = [_WRITERS, f"cd {quote(f'{device.settings.sysfs}/{sysfs.CPUFREQ}')} || exit 1"]
    lines += [*each("put", sysfs.BOOST, sysfs.NO_TURBO), *each("put", GOVERNOR), *each("tune"), *each("put")]
    lines += [*each("try", MAX), *each("write", MIN), *each("write", MAX), *each("write", SPEED)]
    try:
        refused = await device.output("\n".join(lines))
    except ScriptError as error:
        mend = "" if device.settings.sudo else ". If that takes root, set sudo: true on the device."
        raise TrialError(f"the governor or frequency cannot be set: {error}{mend}") from None
    if refused:
        path, _, value = refused.strip().partition(" ")
        if path.endswith(GOVERNOR):
            raise _no_governor(await read_cpu(device, [GOVERNOR, GOVERNORS]), path.partition("/")[0], value)
        raise TrialError(f"the kernel refused {value} for {path}. Look at dmesg on the device.")


async def confirm(device: Device | Firmware, facts: CpuFiles, wanted: Folders, pinned: Collection[str]) -> CpuFiles:
    """Another request may narrow the limits. On the `pinned` policies, only a thermal limit may: it passes."""
    for pause in PAUSES_S:
        await asyncio.sleep(pause)
        found = await read_cpu(device, [*sysfs.SETTINGS, GOVERNORS])
        for name, files in found.policies.items():
            # A module's governor is listed once a write has loaded it.
            governor = wanted.get(name, {}).get(GOVERNOR)
            if governor and governor not in files.get(GOVERNORS, governor).split():
                raise _no_governor(found, name, governor)
        if not (wrong := list(_differences(facts, found, wanted))):
            return found
    is_cooling = throttling.cooling(found.signs)
    for folder, file, value in wrong:
        if not (_is_narrowed(found, folder, file, value) and (is_cooling or folder not in pinned)):
            raise TrialError(
                f"{folder}/{file} reads {found.value(folder, file) or 'nothing'} after {value} was written. "
                "See whether the firmware caps the frequency, or a service manages it."
            )
    return found


async def is_in_force(device: Device | Firmware, facts: CpuFiles, wanted: Folders) -> bool:
    return not any(_differences(facts, await read_cpu(device, sysfs.SETTINGS), wanted))


def _differences(facts: CpuFiles, found: CpuFiles, wanted: Folders) -> Iterator[tuple[str, str, str]]:
    for folder, files in wanted.items():
        for file, value in files.items():
            shown = {value}
            if file in (MIN, MAX):
                lowest, highest = facts.range_of(folder)
                shown.add(str(min(max(int(value), lowest), highest)))
            elif file == SPEED:
                shown.add(found.value(folder, MAX) or value)
            if found.value(folder, file) not in shown:
                yield folder, file, value


def _is_narrowed(found: CpuFiles, folder: str, file: str, value: str) -> bool:
    if file not in (MIN, MAX, SPEED) or not (shown := found.value(folder, file) or "").isdigit():
        return False
    if file == MAX:
        return int(shown) < int(value)
    return int(shown) > int(value) or shown == found.value(folder, MAX)


def _no_governor(found: CpuFiles, name: str, governor: str) -> TrialError:
    offered = ", ".join((found.value(name, GOVERNORS) or "").split())
    return TrialError(f'{name} has no governor "{governor}". Use one of: {offered}. No module provides it either.')
