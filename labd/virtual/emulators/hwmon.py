from pathlib import Path
from typing import Literal

from labd.model import clock
from labd.virtual.emulators.live_files import LiveFiles
from labd.virtual.emulators.source import PowerSource

_FACTS: dict[str, dict[str, object]] = {
    "ina226": {"shunt_resistor": 10_000, "update_interval": 35},
    "ina3221": {"in1_label": "VDD_IN", "in2_label": "VDD_GPU", "in3_label": "VDD_SOC", "update_interval": 7}
    | {f"shunt{rail}_resistor": 5000 for rail in (1, 2, 3)}
    | {"in7_label": "sum of shunt voltages"},
    "i915": {},
    "k10temp": {"temp1_label": "Tctl"},
}


class HwmonEmulator(LiveFiles):
    """Emulates one hwmon chip, under class/hwmon in a sysfs tree.

    On an INA3221, the source is the rail VDD_GPU. An i915 counts energy, and a k10temp is a thermometer.
    """

    def __init__(
        self,
        source: PowerSource,
        sysfs: Path,
        name: Literal["ina226", "ina3221", "i915", "k10temp"],
        *,
        number: int = 0,
        device: str = "1-0040",
        volts: float = 5.0,
    ) -> None:
        self._source = source
        self._name = name
        self._volts = volts
        self._since = clock.now()
        super().__init__(sysfs / f"class/hwmon/hwmon{number}", {"name": name} | _FACTS[name])
        (sysfs / "devices" / device).mkdir(parents=True, exist_ok=True)
        (self.folder / "device").symlink_to(sysfs / "devices" / device)

    def reset(self) -> None:
        """The energy counter starts again from nothing."""
        self._since = clock.now()

    def _readings(self, now: int) -> dict[str, int]:
        if self._name == "i915":
            return {"energy1_input": round(self._source.energy(min(self._since, now), now) * 1e6)}
        if self._name == "k10temp":
            return {"temp1_input": round(self._source.temperature(now) * 1000)}
        watts, millivolts = self._source.power(now), round(self._volts * 1000)
        milliamperes = round(watts / self._volts * 1000)
        if self._name == "ina226":
            rail = {"in0_input": milliamperes // 100, "in1_input": millivolts, "curr1_input": milliamperes}
            return rail | {"power1_input": round(abs(watts) / 0.00625) * 6250}
        currents = [milliamperes + 700, milliamperes, 300]
        files = {"curr4_input": sum(currents), "in7_input": 5 * sum(currents)}
        for number, current in enumerate(currents, 1):
            files |= {f"in{number}_input": millivolts, f"curr{number}_input": current}
            files[f"in{number + 3}_input"] = 5 * current
        return files
