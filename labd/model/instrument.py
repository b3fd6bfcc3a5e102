"""The contract between labd and an instrument's driver."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from labd.model.markers import Marker
from labd.model.quantities import Duration, Number, PositiveDuration
from labd.model.rails import Rail
from labd.model.samples import Block, Channel
from labd.model.section import Section


class Calibration(Section):
    """Corrects an instrument's main channel: true = gain × reading + offset."""

    gain: Number = 1.0
    """What each reading is multiplied by."""
    offset: Number = 0.0
    """What is then added, in the channel's unit."""


@dataclass(frozen=True)
class VoltageRange:
    """Says which voltages a supply may be set to."""

    least_v: float
    most_v: float
    """The lab file's `max_voltage`."""
    usual_v: float
    """The lab file's `voltage`, which opening the supply sets."""


class InstrumentSettings(Section):
    """Holds the keys that every instrument takes. A driver's `Settings` adds its own, and its default `interval`."""

    interval: PositiveDuration = 1.0
    """The time between samples. Each driver has its own default."""
    lag: Duration = 0.0
    """How late the readings are. `labd calibrate` measures it."""
    calibration: Calibration = Calibration()
    """A correction of the main channel. Samples are stored without it."""

    def resources(self) -> list[str]:
        """The ports and addresses that no other bench on this host may use at the same time.

        Each is a path, HOST:PORT with perhaps a part after a space, or any other name. labd resolves links and hosts.
        """
        return []

    def meters_from_inside(self) -> bool:
        """True if it reads the device's own sensors, which two benches on one device would share."""
        return False

    def rail(self) -> Rail | None:
        """What it measures, if that is plain before it is opened."""
        return None

    def cannot_switch(self) -> str | None:
        """The cause and the mend, or None if with these settings the driver is a Switch."""
        return "its driver cannot switch power. Name one that can, such as lindy."

    def is_supply(self) -> bool:
        """True if it could set the device's voltage, given a `max_voltage`."""
        return False

    def voltage_range(self) -> VoltageRange | None:
        """What `supply_voltage` may be. With one, the driver is an `AdjustableSupply`."""
        return None

    def assumes_voltage(self) -> bool:
        """True if its watts rest on a stated voltage that another instrument supplies."""
        return False

    def may_measure_power(self) -> bool:
        """False if it is plain, before it is opened, that its main channel is not a power."""
        return True

    def members(self) -> list[str]:
        """The instruments that it is made of, under its key `of`. With any, the driver is a `Combiner`."""
        return []

    def span_names(self) -> list[str]:
        """The spans that the instrument's pins mark. With any, the driver has `Pins`."""
        return []


@dataclass(frozen=True)
class Description:
    """Tells labd what an instrument measures, once it has been opened."""

    channels: Sequence[Channel]
    """Named without the instrument's prefix. The first is the main one. A mere switch has none."""
    identity: Mapping[str, str | float] = field(default_factory=dict)
    """What the instrument says about itself; kept with each run."""
    rail: Rail | None = None
    """What it measures, if that is better known now than from its settings."""


class LineStream(Protocol):
    """Gives the lines that a script on the device prints."""

    def read(self, timeout: float) -> tuple[int, str] | None:
        """The next line and when it arrived, or None after `timeout`. Raises BenchError once the script has ended."""

    def close(self) -> None:
        """Ends the script."""


class DeviceAccess(Protocol):
    """Lends the device's shell to instruments that are read on the device. Calls block."""

    @property
    def sysfs(self) -> str: ...

    def output(self, script: str) -> str:
        """What a short POSIX shell script prints. Only for use in `open`. Raises BenchError if it fails."""

    def stream(self, script: str) -> LineStream:
        """Starts a script that goes on printing lines beside the workload."""


class Instrument(Protocol):
    """Reads one instrument, in a thread of its own. It raises BenchError with the cause and the mend."""

    def open(self) -> Description: ...

    def read(self) -> Sequence[Block]:
        """The samples since the last call, possibly none. Returns within about a second, or one request's time-out."""

    def close(self) -> None:
        """Safe to call after a failure, and twice."""


@runtime_checkable
class Switch(Protocol):
    """A driver that can switch the device's power has this method too. Its Settings' `cannot_switch` gives None."""

    def set_power(self, on: bool) -> None:
        """Returns once that is confirmed. Called from another thread than `read`, and also after `read` has failed."""


@runtime_checkable
class AdjustableSupply(Protocol):
    """A driver that can set the device's voltage has this method too. Its Settings give a `voltage_range`."""

    def set_voltage(self, volts: float) -> Description:
        """Gives the description that holds from now on. It is called as `set_power` is, and switches nothing."""


@runtime_checkable
class Pins(Protocol):
    """A driver whose inputs mark spans has this method too."""

    def markers(self) -> Sequence[Marker]:
        """The starts and stops among the samples that `read` last gave, in order."""


@runtime_checkable
class Combiner(Protocol):
    """A driver that adds other meters up has these methods too."""

    def combine(self, members: Sequence[Channel]) -> None:
        """Called before `open`, with each member's main channel."""

    def take(self, block: Block) -> None:
        """Called from a member's thread, with its samples as they are stored."""


class Driver(Protocol):
    """An entry point in the group `labd.drivers` names a class of this shape."""

    @property
    def Settings(self) -> type[InstrumentSettings]: ...

    def __call__(self, settings: InstrumentSettings, device: DeviceAccess) -> Instrument: ...
