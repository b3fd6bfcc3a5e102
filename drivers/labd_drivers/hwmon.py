import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from shlex import quote
from typing import Literal

from pydantic import Field

from labd.model.errors import BenchError, MisconfiguredError
from labd.model.instrument import Description
from labd.model.rails import Rail
from labd.model.samples import Block, Channel, Quantity
from labd.model.scan import Match, Seen
from labd_drivers._sysfs_sampler import CounterPower, SampledLine, SysfsDriver, SysfsSettings, celsius, first_lines

_CHIP = re.compile(r"(hwmon\d+)/name")
_FILE = re.compile(r"((power|energy|temp|curr)(\d+))_(input|average)")
_PER_UNIT: dict[Quantity, float] = {"power": 1e6, "voltage": 1e3, "current": 1e3}
# One step of power is this many watts across a shunt of 1 µΩ; on the INA3221, for each volt of the rail.
_STEPS = {"ina219": 10 * 20, "ina220": 10 * 20, "ina226": 2.5 * 25, "ina230": 2.5 * 25, "ina231": 2.5 * 25}
_INA3221_STEP = 40
_INSTANT_MS = 40
# A Jetson's whole input, on an INA3221 beside the rails that it feeds. On a Thor it is the INA238's VIN.
_MODULE_INPUTS = ("VDD_IN", "POM_5V_IN")
_BOARD_INPUT = "VIN"
_FED_BY = {"VDDQ_VDD2_1V8AO": ("VIN_SYS_5V0",)}


@dataclass(frozen=True)
class Sensor:
    """A `Sensor` is one input of a hwmon chip, with the files that hold its readings."""

    chip: str
    address: str
    """What the chip hangs on, such as the I²C address 1-0040. Unlike hwmonN, it outlasts a boot."""
    name: str
    label: str
    files: Mapping[str, str]
    """By what each holds."""
    shunt_file: str = "shunt_resistor"


def sensors(kind: str, chip: str, address: str, names: list[str], labels: Mapping[str, str]) -> Iterator[Sensor]:
    """Those of one chip, from the names of its files."""
    for file in names:
        if not (match := _FILE.fullmatch(file)):
            continue
        name, holds, number, ending = match.groups()
        label = labels.get(f"{chip}/{name}_label", "")
        if holds == "curr":
            # Only this chip is known to number a rail's voltage and current alike. Its fourth current is their sum.
            if kind == "ina3221" and int(number) <= 3:
                files = {"current": file, "voltage": f"in{number}_input"}
                label = labels.get(f"{chip}/in{number}_label", "")
                yield Sensor(chip, address, f"in{number}", label, files, f"shunt{number}_resistor")
        elif ending == "input" or f"{name}_input" not in names:
            # On these chips in0 is the shunt's voltage, and in1 the rail's.
            has_rail = holds == "power" and kind.startswith("ina2") and {"in1_input", "curr1_input"} <= set(names)
            rail = {"voltage": "in1_input", "current": "curr1_input"} if has_rail else {}
            yield Sensor(chip, address, name, label, {holds: file} | rail)


def _keys(sensor: Sensor, found: list[Sensor]) -> dict[str, str]:
    """Those that tell it from the others."""
    namesakes = [other for other in found if other.label == sensor.label and other.chip == sensor.chip]
    label = sensor.label if sensor.label and len(namesakes) == 1 else sensor.name
    is_unique = sum(label in (other.label, other.name) for other in found) == 1
    return {"label": label} if is_unique else {"label": label, "address": sensor.address}


def choose(found: list[Sensor], label: str | None, address: str | None) -> Sensor:
    """With no label, the only meter, or else the only thermometer. Raises ValueError with the choices."""
    fitting = [each for each in found if label in (None, each.label, each.name) and address in (None, each.address)]
    fitting = [each for each in fitting if label or "temp" not in each.files] or fitting
    if len(fitting) == 1:
        return fitting[0]
    if not found:
        raise ValueError("has no sensor of power, energy or temperature. Choose another name")
    choices = ["{" + ", ".join(map(": ".join, _keys(each, found).items())) + "}" for each in fitting or found]
    problem = "several sensors that fit" if fitting else "no such sensor"
    raise ValueError(f"has {problem}. Use one of: {', '.join(choices)}")


def _rail(chip_name: str, label: str, address: str | None) -> Rail:
    """A Jetson's rails are known by NVIDIA's labels. Other boards may have one label on several chips."""
    if (chip_name, label) == ("ina238", _BOARD_INPUT):
        return Rail(label)
    name = f"{label} of {chip_name}" + (f" at {address}" if address else "")
    if chip_name != "ina3221":
        return Rail(name)
    if label in _MODULE_INPUTS:
        return Rail(label, (_BOARD_INPUT,))
    feeds_another = any(label in feeders for feeders in _FED_BY.values())
    return Rail(label if feeds_another else name, (*_FED_BY.get(label, ()), *_MODULE_INPUTS, _BOARD_INPUT))


class Hwmon(SysfsDriver):
    """Reads a power, energy or temperature sensor of the kernel's hwmon class, on the device itself."""

    class Settings(SysfsSettings):
        """Holds the lab file's keys for this driver."""

        name: str = Field(min_length=1)
        label: str | None = Field(None, min_length=1)
        address: str | None = Field(None, min_length=1)

        def rail(self) -> Rail | None:
            return _rail(self.name, self.label, self.address) if self.label else None

        def meters_from_inside(self) -> bool:
            return True

    _GIVES = "a reading"
    _settings: Settings

    @staticmethod
    def scan(seen: Seen) -> Iterator[Match]:
        folder = seen.sysfs / "class/hwmon"
        labels = seen.texts("class/hwmon", "hwmon*/*_label")
        by_kind: dict[str, list[Sensor]] = {}
        for path, kind in seen.texts("class/hwmon", "hwmon*/name").items():
            chip = (folder / path).parent
            address = (chip / "device").resolve().name if (chip / "device").exists() else chip.name
            names = sorted(file.name for file in chip.iterdir())
            by_kind.setdefault(kind, []).extend(sensors(kind, chip.name, address, names, labels))
        for kind, found in by_kind.items():
            for each in found:
                keys = _keys(each, found) if len(found) > 1 else {}
                file = folder / each.chip / next(iter(each.files.values()))
                note = "a thermometer" if "temp" in each.files else ""
                yield Match({"name": kind} | keys, file, note, " ".join([kind, *keys.values()]))

    def open(self) -> Description:
        self._folder = f"{self._device.sysfs}/class/hwmon"
        self._sensor = sensor = self._find()
        paths = [f"{self._folder}/{sensor.chip}/{file}" for file in sensor.files.values()]
        values = self._read_once(paths)
        if not values or ("temp" in sensor.files and celsius(values[0]) is None):
            raise MisconfiguredError(f"{paths[0]} gives no reading. Enable that sensor, or choose another label")
        facts = first_lines(self._device, f"{self._folder}/{sensor.chip}", f"{sensor.shunt_file} update_interval")
        shunt, update_ms = (
            int(text) if re.fullmatch("[0-9]{1,12}", text := facts.get(file, "")) else 0
            for file in (sensor.shunt_file, "update_interval")
        )
        channels = self._channels(values, shunt, update_ms)
        self._counter = CounterPower(self._interval)
        self._start(paths)
        identity: dict[str, str | float] = {
            "name": self._settings.name,
            "label": sensor.label or sensor.name,
            "address": sensor.address,
            "shunt_ohm": shunt / 1e6,
            "update_interval_s": update_ms / 1e3,
        }
        rail = _rail(self._settings.name, sensor.label or sensor.name, sensor.address)
        return Description(channels, {key: value for key, value in identity.items() if value}, rail)

    def _channels(self, values: tuple[int, ...], shunt: int, update_ms: int) -> list[Channel]:
        files, interval = self._sensor.files, self._interval
        if "temp" in files:
            return [Channel("temperature", "temperature", "instant", interval)]
        if update_ms / 1e3 > interval:
            raise MisconfiguredError(
                f"the chip gives a new reading only every {update_ms} ms. Set interval to {update_ms}ms or more, "
                f"or lower {self._folder}/{self._sensor.chip}/update_interval"
            )
        if "energy" in files:
            return [Channel("power", "power", "mean", interval)]
        step = _STEPS.get(self._settings.name, 0) if "power" in files else _INA3221_STEP * abs(values[1]) / 1e3
        kind: Literal["instant", "unknown"] = "instant" if 0 < update_ms <= _INSTANT_MS else "unknown"
        return [Channel("power", "power", kind, interval, resolution=step / shunt if step and shunt else None)] + [
            Channel(name, name, kind, interval) for name in _PER_UNIT if name != "power" and name in files
        ]

    def _convert(self, reading: SampledLine) -> list[Block] | None:
        raw = dict(zip(self._sensor.files, reading.values, strict=True))
        if "energy" in raw:
            return self._counter.take(reading)
        if "temp" in raw:
            value = celsius(raw["temp"])
            return None if value is None else [Block.of("temperature", reading.stamp, value)]
        if "power" not in raw:
            raw["power"] = raw["voltage"] * raw["current"]
        return [Block.of(name, reading.stamp, raw[name] / scale) for name, scale in _PER_UNIT.items() if name in raw]

    def _find(self) -> Sensor:
        settings = self._settings
        names = first_lines(self._device, self._folder, "hwmon*/name")
        chips = [match[1] for path, name in names.items() if name == settings.name and (match := _CHIP.fullmatch(path))]
        if not names:
            raise MisconfiguredError(
                f"the device has no chip in {self._folder}. Load its kernel module, or correct sysfs"
            )
        if not chips:
            choices = ", ".join(sorted(set(names.values())))
            raise MisconfiguredError(f'there is no hwmon chip "{settings.name}". Set name to one of: {choices}')
        labels = first_lines(self._device, self._folder, " ".join(f"{chip}/*_label" for chip in chips))
        # Only the names of the files: reading one can wake a disk or a graphics card.
        listing = self._device.output(
            f"for c in {' '.join(chips)}; do (cd {quote(self._folder)}/$c; set -- *_input *_average; "
            'd=$c; cd -P ./device 2>/dev/null && d=${PWD##*/}; echo "$c/$d/$*"); done'
        )
        found: list[Sensor] = []
        for chip, address, files in re.findall(r"(hwmon\d+)/(.*)/(.*)", listing):
            found += sensors(settings.name, chip, address, files.split(), labels)
        try:
            return choose(found, settings.label, settings.address)
        except ValueError as error:
            raise BenchError(f"{settings.name} {error}") from None
