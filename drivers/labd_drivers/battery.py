import re
from collections.abc import Iterator, Mapping, Sequence
from shlex import quote
from typing import Literal, Self

from pydantic import Field, model_validator

from labd.model.errors import BenchError, MisconfiguredError
from labd.model.instrument import Description
from labd.model.quantities import PositiveDuration
from labd.model.samples import Block, Channel
from labd.model.scan import Match, Seen
from labd_drivers._sysfs_sampler import SampledLine, SysfsDriver, SysfsSettings, first_lines

_CLASS = "class/power_supply"
_FACTS = ("type", "scope", "present")
_CHARGER = re.compile(r"Mains|UPS|Wireless|USB.*")
_ANDROIDS = "battery"
"""Android's own supply. Other batteries beside it are its gauge's or its charger's view of the same cell."""
_AMPERES = {"uA": 1e-6, "mA": 1e-3}
# No phone or laptop takes this many mA, and few that are awake take so few µA.
_DOUBTFUL_CURRENT = 20_000
_LEAST_V, _MOST_V, _MOST_W = 1.0, 100.0, 500.0
_UNPLUG = "A battery shows the device's power only while it is the one source. Unplug the charger, and any USB cable"
_UNTIMED = (
    "A battery's gauge may smooth its readings over many seconds, and this one's response is not known: "
    "time it with labd calibrate, and set response."
)

Supplies = Mapping[str, Mapping[str, str]]
"""The contents of each supply's files."""


def _supplies(texts: Mapping[str, str]) -> Supplies:
    """Without those of mice and the like, and empty bays."""
    found: dict[str, dict[str, str]] = {}
    for path, text in texts.items():
        name, _, file = path.partition("/")
        found.setdefault(name, {})[file] = text
    return {name: own for name, own in found.items() if own.get("scope") != "Device" and own.get("present") != "0"}


def _batteries(supplies: Supplies) -> list[str]:
    return [name for name, files in supplies.items() if files.get("type") == "Battery"]


def _volts(reading: int) -> float | None:
    """The kernel asks for µV, and some drivers give mV. No battery's voltage could be either."""
    return next((volts for volts in (reading / 1e6, reading / 1e3) if _LEAST_V < volts < _MOST_V), None)


class Battery(SysfsDriver):
    """Reads the power that a phone or a laptop takes from its battery, on the device itself.

    Drivers disagree on the current's sign, so the direction comes from the status and from the chargers.
    """

    class Settings(SysfsSettings):
        """Holds the lab file's keys for this driver."""

        name: str | None = Field(None, min_length=1)
        current_unit: Literal["uA", "mA"] | None = None
        response: PositiveDuration | None = None

        @model_validator(mode="after")
        def _waits_for_the_gauge(self) -> Self:
            if self.response and self.interval < self.response:
                raise ValueError(f"the gauge cannot follow so short an interval. Set interval to {self.response:g}s")
            return self

        def meters_from_inside(self) -> bool:
            return True

    _GIVES = "a battery's current or power"
    _settings: Settings

    @staticmethod
    def scan(seen: Seen) -> Iterator[Match]:
        texts = {path: text for fact in _FACTS for path, text in seen.texts(_CLASS, f"*/{fact}").items()}
        for name in _batteries(_supplies(texts)):
            files = (seen.sysfs / _CLASS / name / file for file in ("current_now", "power_now"))
            if file := next((file for file in files if file.exists()), None):
                yield Match({"name": name}, file, "only while the charger is unplugged", name)

    def open(self) -> Description:
        self._folder = folder = f"{self._device.sysfs}/{_CLASS}"
        supplies = _supplies(first_lines(self._device, folder, " ".join(f"*/{file}" for file in (*_FACTS, "online"))))
        self._name = name = self._choose(_batteries(supplies))
        self._other_sources = self._other_sources_of(supplies)
        own = first_lines(self._device, f"{folder}/{name}", "status model_name current_now voltage_now power_now")
        if not own.get("status"):
            raise MisconfiguredError(
                f"{folder}/{name}/status cannot be read. Set sudo: true, or on Android run adb root"
            )
        commands, _ = self._more()
        self._check_alone(int(self._device.output(f"{commands}echo $other")))

        self._has_current = bool(own.get("current_now") and own.get("voltage_now"))
        files = ("current_now", "voltage_now") if self._has_current else ("power_now",)
        paths = [f"{folder}/{name}/{file}" for file in files]
        values = self._read_once(paths)
        if not values:
            raise MisconfiguredError(f"{folder}/{name} gives neither a current and a voltage, nor a power. Use a meter")
        self._is_negative = values[0] < 0
        if values[0] and self._has_current:
            self._check_unit(abs(values[0]))
        if not self._readings(values):
            said = " and ".join(f"{file} reads {value}" for file, value in zip(files, values, strict=True))
            raise BenchError(f"{name} gives no likely reading: {said}. If it was just unplugged, wait for its gauge")
        self._start(paths)

        doubt = None if self._settings.response else _UNTIMED
        channels = [Channel("power", "power", "unknown", self._interval, uncalibrated=doubt)]
        identity = {"name": name, "model": own.get("model_name", ""), "file": files[0]}
        if self._has_current:
            channels += [Channel(each, each, "unknown", self._interval) for each in ("voltage", "current")]
            identity["current_unit"] = self._settings.current_unit or "uA"
        return Description(channels, {key: value for key, value in identity.items() if value})

    def _choose(self, batteries: list[str]) -> str:
        if not batteries:
            raise MisconfiguredError(
                f"no battery can be seen in {self._folder}. Correct sysfs, or on Android run adb root"
            )
        wanted = self._settings.name or (batteries[0] if len(batteries) == 1 else _ANDROIDS)
        if wanted not in batteries:
            problem = f'there is no battery "{wanted}"' if self._settings.name else "the device has several batteries"
            raise MisconfiguredError(f"{problem}. Set name to one of: {', '.join(batteries)}")
        return wanted

    def _other_sources_of(self, supplies: Supplies) -> list[tuple[str, str, str]]:
        """Each is a file, a shell test of its text that shows power from elsewhere, and what to say then."""
        sources = [
            (f"{name}/online", '"${x:-0}" != 0', f"the charger {name} is online. {_UNPLUG}")
            for name, files in supplies.items()
            if "online" in files and _CHARGER.fullmatch(files.get("type", ""))
        ]
        sources.append((f"{self._name}/status", '"$x" != Discharging', f"{self._name} is not discharging. {_UNPLUG}"))
        if _ANDROIDS not in supplies:
            sources += [
                (f"{name}/status", '"$x" = Discharging', f"{name} feeds the device too. Remove it, or use a meter")
                for name in _batteries(supplies)
                if name != self._name
            ]
        return sources

    def _more(self) -> tuple[str, Sequence[str]]:
        """`other` counts from 1 to the first other source that is active."""
        tests = [
            f"x=; read -r x 2>/dev/null <{quote(f'{self._folder}/{file}')}; if [ {test} ]; then other={number}; fi; "
            for number, (file, test, _) in enumerate(self._other_sources, 1)
        ]
        return "other=0; " + "".join(reversed(tests)), ("$other",)

    def _check_alone(self, other: int) -> None:
        if other:
            raise BenchError(self._other_sources[other - 1][2])

    def _check_unit(self, current: int) -> None:
        if current < _DOUBTFUL_CURRENT and not self._settings.current_unit:
            raise MisconfiguredError(
                f"{self._name}/current_now reads {current}, which is very little in µA, and some kernels give mA. "
                f"If the device takes about {current} mA now, set current_unit: mA. Otherwise set current_unit: uA"
            )
        if current >= _DOUBTFUL_CURRENT and self._settings.current_unit == "mA":
            raise MisconfiguredError(
                f"{self._name}/current_now reads {current}, which cannot be mA. Remove current_unit"
            )

    def _readings(self, values: Sequence[int]) -> dict[str, float] | None:
        """A gauge that does not know gives 0, or a value far out of range."""
        if not self._has_current:
            readings = {"power": abs(values[0]) / 1e6}
        elif volts := _volts(values[1]):
            amperes = abs(values[0]) * _AMPERES[self._settings.current_unit or "uA"]
            readings = {"power": volts * amperes, "voltage": volts, "current": amperes}
        else:
            return None
        return readings if 0 < readings["power"] < _MOST_W else None

    def _convert(self, reading: SampledLine) -> list[Block] | None:
        *values, other = reading.values
        self._check_alone(other)
        if not (readings := self._readings(values)):
            return None
        if (values[0] < 0) != self._is_negative:
            raise BenchError(f"the current of {self._name} changed its direction, so it was charged. {_UNPLUG}")
        return [Block.of(name, reading.stamp, value) for name, value in readings.items()]
