import re
from collections.abc import Iterator

from pydantic import Field

from labd.model.errors import MisconfiguredError
from labd.model.instrument import Description
from labd.model.samples import Block, Channel
from labd.model.scan import Match, Seen
from labd_drivers._sysfs_sampler import SampledLine, SysfsDriver, SysfsSettings, celsius, first_lines

_ZONE = re.compile(r"thermal_zone(\d+)")


class ThermalZone(SysfsDriver):
    """Reads one of the kernel's thermal zones, on the device itself."""

    class Settings(SysfsSettings):
        """Holds the lab file's keys for this driver."""

        zone: str = Field("0", min_length=1, coerce_numbers_to_str=True)

        def may_measure_power(self) -> bool:
            return False

    _GIVES = "a temperature"
    _settings: Settings

    @staticmethod
    def scan(seen: Seen) -> Iterator[Match]:
        types = seen.texts("class/thermal", "thermal_zone*/type")
        for path, kind in types.items():
            folder = path.removesuffix("/type")
            # Numbers can change between boots, so a type is the better name.
            zone = kind if kind and list(types.values()).count(kind) == 1 else folder
            yield Match({"zone": zone}, seen.sysfs / "class/thermal" / folder / "temp", name=kind)

    def open(self) -> Description:
        folder = f"{self._device.sysfs}/class/thermal"
        number, kind = self._find(folder)
        path = f"{folder}/thermal_zone{number}/temp"
        values = self._read_once([path])
        if not values or celsius(values[0]) is None:
            raise MisconfiguredError(f"{path} gives no temperature. Choose another zone")
        self._start([path])
        channel = Channel("temperature", "temperature", "instant", self._interval)
        return Description([channel], {"zone": str(number), "type": kind})

    def _convert(self, reading: SampledLine) -> list[Block] | None:
        value = celsius(reading.values[0])
        return None if value is None else [Block.of("temperature", reading.stamp, value)]

    def _find(self, folder: str) -> tuple[int, str]:
        files = first_lines(self._device, folder, "thermal_zone* thermal_zone*/type")
        zones = sorted(
            (int(match[1]), files.get(f"{path}/type", "")) for path in files if (match := _ZONE.fullmatch(path))
        )
        if not zones:
            raise MisconfiguredError(
                f"the device has no thermal zone in {folder}. Remove this instrument, or correct sysfs"
            )
        wanted = self._settings.zone
        found = [(number, kind) for number, kind in zones if wanted in (str(number), f"thermal_zone{number}", kind)]
        if len(found) == 1:
            return found[0]
        problem = f'several thermal zones have the type "{wanted}"' if found else f'there is no thermal zone "{wanted}"'
        choices = ", ".join(f"{number} ({kind})" for number, kind in found or zones)
        raise MisconfiguredError(f"{problem}. Set zone to one of: {choices}")
