"""What each of cpufreq's files must hold for a cell's settings. Whatever the cell leaves open is as it was saved."""

from labd.model.cpu import CpuSettings
from labd.model.errors import TrialError
from labd.target.cpu import sysfs
from labd.target.cpu.sysfs import BOOST, GOVERNOR, MAX, MIN, PREFERENCE, SPEED, CpuFiles, Files, Folders, megahertz


def plan(facts: CpuFiles, saved: Folders, settings: CpuSettings) -> Folders:
    """Raises TrialError for a frequency that a cluster does not offer."""
    wanted = {folder: saved[folder] for folder, _ in sysfs.BOOST_SWITCHES if folder in saved}
    chosen = facts.policies_of(settings.cpus)
    for name in filter(saved.__contains__, facts.policies):
        wanted[name] = _policy(facts, name, saved[name], settings if name in chosen else CpuSettings())
        governor = wanted[name][GOVERNOR]
        wanted |= {folder: saved[folder] for folder in (f"{name}/{governor}", governor) if folder in saved}
    return wanted


def _policy(facts: CpuFiles, name: str, saved: Files, settings: CpuSettings) -> Files:
    wanted = {file: saved[file] for file in (BOOST, MIN, MAX) if file in saved}
    wanted[GOVERNOR] = governor = settings.governor or saved[GOVERNOR]
    if preference := _preference(facts.value(name, sysfs.DRIVER), saved, governor):
        wanted[PREFERENCE] = preference
    speed = saved.get(SPEED, "")
    if settings.frequency is not None:
        speed = wanted[MIN] = wanted[MAX] = str(pinned_khz(facts, name, settings))
    if governor == "userspace" and (speed.isdigit() or facts.value(name, MAX)):
        # Left alone, it would stay wherever the last trial ended.
        wanted[SPEED] = speed if speed.isdigit() else str(facts.range_of(name)[1])
    return wanted


def _preference(driver: str | None, saved: Files, governor: str) -> str | None:
    """The drivers that govern themselves force it under `performance`, and only Intel's brings the old one back."""
    if driver not in sysfs.SELF_GOVERNING or PREFERENCE not in saved:
        return saved.get(PREFERENCE)
    if governor == "performance":
        return None
    if saved[GOVERNOR] != "performance":
        return saved[PREFERENCE]
    return None if driver == "intel_pstate" else "balance_performance"


def pinned_khz(facts: CpuFiles, name: str, settings: CpuSettings) -> int:
    assert settings.frequency is not None
    if not (facts.value(name, MIN) and facts.value(name, MAX)):
        raise TrialError(f"{name} has no limits to set, so leave cpu_frequency out.")
    steps, (lowest, highest) = facts.steps_of(name), facts.range_of(name)
    if isinstance(settings.frequency, str):
        return lowest if settings.frequency == "min" else highest
    kilohertz = round(settings.frequency / 1000)
    if kilohertz in steps if steps else lowest <= kilohertz <= highest:
        return kilohertz
    offered = f"one of: {', '.join(map(megahertz, steps))}" if steps else f"{megahertz(lowest)} to {megahertz(highest)}"
    differs = any(facts.range_of(other) != (lowest, highest) for other in facts.policies if facts.value(other, MAX))
    mend = " The clusters differ: write max or min for each one's own limit, or choose one with pin_cpus." * differs
    raise TrialError(f"{name} cannot run at {megahertz(kilohertz)}. Use {offered}.{mend}")
