from dataclasses import dataclass
from typing import Protocol

from labd.model import clock


class Load(Protocol):
    """A `Load` draws power. Its times are from `clock.now()`, and never in the future."""

    def power(self, at: int) -> float: ...


class PowerSource(Load, Protocol):
    """A `PowerSource` is what an emulator measures: a load whose energy and temperature are known too."""

    def energy(self, start: int, end: int) -> float: ...

    def temperature(self, at: int) -> float: ...


@dataclass(frozen=True)
class Steady:
    """A `Steady` source has a power and a temperature that never change."""

    watts: float = 0.0
    celsius: float = 25.0

    def power(self, at: int) -> float:
        return self.watts

    def energy(self, start: int, end: int) -> float:
        return self.watts * (end - start) / clock.SECOND

    def temperature(self, at: int) -> float:
        return self.celsius


def mean_power(source: PowerSource, start: int, end: int) -> float:
    return source.energy(start, end) * clock.SECOND / (end - start) if end != start else source.power(end)
