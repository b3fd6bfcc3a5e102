from pathlib import Path

from labd.model import clock
from labd.virtual.emulators.live_files import LiveFiles
from labd.virtual.emulators.source import PowerSource


class RaplEmulator(LiveFiles):
    """Emulates one RAPL zone, under class/powercap in a sysfs tree."""

    def __init__(
        self,
        source: PowerSource,
        sysfs: Path,
        *,
        zone: str = "intel-rapl:0",
        name: str = "package-0",
        range_j: float = 262_143.999938,
        start_j: float = 0.0,
    ) -> None:
        self._source = source
        self._range_uj = round(range_j * 1e6)
        self._start = clock.now(), start_j
        super().__init__(sysfs / "class/powercap" / zone, {"name": name, "max_energy_range_uj": self._range_uj})

    def reset(self) -> None:
        """The counter starts again from nothing, as after a suspend."""
        self._start = clock.now(), 0.0

    def _readings(self, now: int) -> dict[str, int]:
        since, joules = self._start
        return {"energy_uj": round((joules + self._source.energy(since, max(since, now))) * 1e6) % self._range_uj}
