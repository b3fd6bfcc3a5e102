import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pydantic import Field, field_validator

from labd.model.errors import MisconfiguredError
from labd.model.instrument import Description
from labd.model.rails import Rail
from labd.model.samples import Block, Channel
from labd.model.scan import Match, Seen
from labd_drivers._sysfs_sampler import CounterPower, SampledLine, SysfsDriver, SysfsSettings, first_lines

_ZONE = re.compile(r"((intel-rapl:\d+)(:\d+)?)/name")
_LONGEST_INTERVAL_S = 30
# These always draw power, so a counter that stands still is not counting.
_NEVER_OFF = ("package", "psys")
# The kernel's numbers for AMD and Hygon. Their counter is each core's own, and powercap reads only the first core's.
_COUNTS_ONE_CORE = re.compile(r"cpu:type:x86,ven000[29]")
_CPU_FOLDER = "devices/system/cpu"


class Zone(NamedTuple):
    """A `Zone` is a part of the processor that has an energy counter."""

    folder: str
    name: str
    full_name: str
    """Tells the packages' parts apart: package-1/dram."""


def _zones(files: Mapping[str, str]) -> list[Zone]:
    return [
        Zone(match[1], name, f"{files.get(f'{match[2]}/name')}/{name}" if match[3] else name)
        for path, name in files.items()
        if (match := _ZONE.fullmatch(path))
    ]


def _rail(full_name: str) -> Rail:
    """`psys` is the whole platform. The kernel lists `dram` under a package, whose counter leaves it out."""
    package, _, part = full_name.partition("/")
    within = () if full_name.startswith("psys") else ("psys",)
    return Rail(full_name, (package, *within) if part in ("core", "uncore") else within)


def _is_one_core(zone: Zone, cpu_files: Mapping[str, str]) -> bool:
    return zone.name == "core" and bool(_COUNTS_ONE_CORE.match(cpu_files.get("modalias", "")))


def choose(files: Mapping[str, str], wanted: str | None) -> Zone:
    """From each zone's `name` file. With none wanted, the only package."""
    zones = _zones(files)
    if not zones:
        raise MisconfiguredError(
            "the device has no RAPL zone. On an Intel or AMD processor, try: sudo modprobe intel_rapl_msr. "
            "Virtual machines and most containers have none"
        )
    found = [zone for zone in zones if (wanted in zone if wanted else zone.name.startswith("package"))]
    if len(found) == 1:
        return found[0]
    if wanted:
        problem = f'several RAPL zones are named "{wanted}"' if found else f'there is no RAPL zone "{wanted}"'
    else:
        problem = f"the device has {len(found)} packages"
    choices = ", ".join(sorted(zone.full_name for zone in found or zones))
    raise MisconfiguredError(f"{problem}. Set zone to one of: {choices}")


class Rapl(SysfsDriver):
    """Reads the energy counters of Intel and AMD processors (RAPL), through the device's powercap files."""

    class Settings(SysfsSettings):
        """Holds the lab file's keys for this driver."""

        zone: str | None = Field(None, min_length=1)

        @field_validator("interval")
        @classmethod
        def _sees_every_wrap(cls, interval: float) -> float:
            if interval > _LONGEST_INTERVAL_S:
                raise ValueError(f"the counter could wrap twice unseen. Use {_LONGEST_INTERVAL_S}s or less")
            return interval

        def rail(self) -> Rail | None:
            zone = self.zone or "package-0"
            if ":" in zone:
                return None
            # A part's bare name serves only where there is one package.
            return _rail(f"package-0/{zone}" if zone in ("core", "uncore", "dram") else zone)

        def meters_from_inside(self) -> bool:
            return True

    _GIVES = "a rising count of energy"
    _settings: Settings

    @staticmethod
    def scan(seen: Seen) -> Iterator[Match]:
        for zone in _zones(seen.texts("class/powercap", "intel-rapl:*/name")):
            counter = seen.sysfs / "class/powercap" / zone.folder / "energy_uj"
            if not _is_one_core(zone, seen.texts(_CPU_FOLDER, "modalias")):
                yield Match({"zone": zone.full_name}, counter, name=zone.full_name)

    def open(self) -> Description:
        folder = f"{self._device.sysfs}/class/powercap"
        files = first_lines(self._device, folder, "intel-rapl:*/name intel-rapl:*/max_energy_range_uj")
        zone = choose(files, self._settings.zone)
        if _is_one_core(zone, first_lines(self._device, f"{self._device.sysfs}/{_CPU_FOLDER}", "modalias")):
            package = zone.full_name.partition("/")[0]
            raise MisconfiguredError(f"on an AMD processor, the zone core counts one core only. Set zone to {package}")
        path = f"{folder}/{zone.folder}/energy_uj"
        limit = files.get(f"{zone.folder}/max_energy_range_uj", "")
        if not self._read_once([path]) or not re.fullmatch(r"[1-9][0-9]{0,19}", limit):
            raise MisconfiguredError(
                f"{folder}/{zone.folder} gives no count of energy, or not its range. Choose another zone"
            )
        self._range = int(limit)
        self._counter = CounterPower(self._interval, self._range)
        self._never_off = zone.name.startswith(_NEVER_OFF)
        self._count: int | None = None
        self._start([path])
        identity: dict[str, str | float] = {"zone": zone.full_name, "range_j": self._range / 1e6}
        return Description([Channel("power", "power", "mean", self._interval)], identity, _rail(zone.full_name))

    def _convert(self, reading: SampledLine) -> list[Block] | None:
        (count,) = reading.values
        if not 0 <= count <= self._range or (self._never_off and count == self._count):
            return None
        self._count = count
        return self._counter.take(reading)
