from contextlib import suppress
from pathlib import Path

CORES = 4
SLOW_KHZ = 600_000
FAST_KHZ = 1_200_000
GOVERNORS = ("ondemand", "performance", "powersave", "userspace")

_CPUS = " ".join(map(str, range(CORES)))
_SETTINGS = {
    "scaling_governor": "ondemand",
    "scaling_min_freq": str(SLOW_KHZ),
    "scaling_max_freq": str(FAST_KHZ),
    "scaling_setspeed": "<unsupported>",
}
_FACTS = {
    "affected_cpus": _CPUS,
    "related_cpus": _CPUS,
    "cpuinfo_min_freq": str(SLOW_KHZ),
    "cpuinfo_max_freq": str(FAST_KHZ),
    "scaling_available_frequencies": f"{SLOW_KHZ} {FAST_KHZ}",
    "scaling_available_governors": " ".join(GOVERNORS),
    "scaling_driver": "simulated",
}


class Sysfs:
    """Keeps the simulated board's sysfs tree as plain files: one cpufreq policy and one thermal zone."""

    def __init__(self, root: Path) -> None:
        cpus = root / "devices/system/cpu"
        self._policy = cpus / "cpufreq/policy0"
        self._zone = root / "class/thermal/thermal_zone0"
        self._settings = dict(_SETTINGS)
        self._shown: dict[Path, int] = {}
        self._policy.mkdir(parents=True)
        self._zone.mkdir(parents=True)
        for name, text in (_SETTINGS | _FACTS).items():
            (self._policy / name).write_text(f"{text}\n")
        for core in range(CORES):
            (cpus / f"cpu{core}").mkdir()
            (cpus / f"cpu{core}/cpufreq").symlink_to("../cpufreq/policy0")
        (self._zone / "type").write_text("cpu-thermal\n")

    def reset(self) -> None:
        for name, text in _SETTINGS.items():
            with suppress(OSError):
                (self._policy / name).write_text(f"{text}\n")

    def mode(self) -> str:
        """Which of ondemand, performance and powersave the policy's files amount to."""
        for name in self._settings:
            text = self._read(name)
            # A file is empty for a moment while a shell writes to it.
            valid = text in GOVERNORS if name == "scaling_governor" else text.isdecimal()
            if valid:
                self._settings[name] = text
        governor = self._settings["scaling_governor"]
        if int(self._settings["scaling_max_freq"]) < FAST_KHZ:
            return "powersave"
        if int(self._settings["scaling_min_freq"]) > SLOW_KHZ:
            return "performance"
        if governor == "userspace":
            speed = self._settings["scaling_setspeed"]
            return "performance" if speed.isdecimal() and int(speed) > SLOW_KHZ else "powersave"
        return governor

    def show_frequency(self, kilohertz: int) -> None:
        self._show(self._policy / "scaling_cur_freq", kilohertz)

    def show_temperature(self, celsius: float) -> None:
        self._show(self._zone / "temp", round(celsius * 10) * 100)

    def _read(self, name: str) -> str:
        try:
            return (self._policy / name).read_text("ascii", "replace")[:32].strip()
        except OSError:
            return ""

    def _show(self, path: Path, value: int) -> None:
        """Swaps the file in whole, since sysfs never shows half a value."""
        if self._shown.get(path) != value:
            draft = path.with_name(".draft")
            # The board's shell can remove these folders, which must not stop the board.
            with suppress(OSError):
                draft.write_text(f"{value}\n")
                draft.replace(path)
                self._shown[path] = value
