from pathlib import Path
from typing import Literal

from labd.virtual.emulators.live_files import LiveFiles
from labd.virtual.emulators.source import PowerSource

Gauge = Literal["documented", "reversed", "milli", "acpi-charge", "acpi-energy"]
_CHARGING_W = 6.0


class BatteryEmulator(LiveFiles):
    """Emulates a battery and its charger, under class/power_supply in a sysfs tree.

    A documented gauge counts µA into the battery, and a reversed one out of it. A milli one gives mA and mV.
    ACPI's have no sign, and give either µA or µW.
    """

    def __init__(self, source: PowerSource, sysfs: Path, gauge: Gauge = "documented", *, volts: float = 3.85) -> None:
        self.plugged_in = False
        self._source, self._gauge, self._volts = source, gauge, volts
        is_laptop = gauge.startswith("acpi")
        self._charger = "../AC" if is_laptop else "../usb"
        folder = sysfs / "class/power_supply" / ("BAT0" if is_laptop else "battery")
        (folder.parent / self._charger[3:]).mkdir(parents=True, exist_ok=True)
        charger_type = "Mains" if is_laptop else "USB"
        super().__init__(folder, {"type": "Battery", "present": 1, f"{self._charger}/type": charger_type})

    def _readings(self, now: int) -> dict[str, object]:
        inflow_w = _CHARGING_W if self.plugged_in else -self._source.power(now)
        per_unit = 1e3 if self._gauge == "milli" else 1e6
        current = round(inflow_w / self._volts * per_unit)
        files: dict[str, object] = {
            f"{self._charger}/online": int(self.plugged_in),
            "status": "Charging" if self.plugged_in else "Discharging",
            "voltage_now": round(self._volts * per_unit),
        }
        if self._gauge == "acpi-energy":
            return files | {"power_now": round(abs(inflow_w) * 1e6)}
        return files | {"current_now": {"reversed": -current, "acpi-charge": abs(current)}.get(self._gauge, current)}
