"""For instruments that send their readings unasked."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from labd.model.errors import BenchError
from labd.model.samples import Block, Quantity
from labd_drivers._deadlines import READ_S, Deadline, patience

R = TypeVar("R")
QUANTITIES: tuple[Quantity, ...] = ("power", "voltage", "current")


class ElectricalReading(NamedTuple):
    """Holds one reading, in W, V and A."""

    power: float
    voltage: float
    current: float


def electrical_blocks(readings: Sequence[tuple[int, object]]) -> list[Block]:
    """From timed readings that have an attribute for each of the `QUANTITIES`."""
    times = [at for at, _ in readings]
    return [Block.of(name, times, [getattr(each, name) for _, each in readings]) for name in QUANTITIES if readings]


class Listener(Generic[R]):
    """Waits for an instrument's readings, and raises BenchError once it has been silent too long."""

    def __init__(
        self, interval_s: float, receive: Callable[[], list[tuple[int, R]]], why_none: Callable[[float], str]
    ) -> None:
        """`receive` reads once, and gives readings with their times. `why_none` explains so many seconds with none."""
        self._receive, self._why_none = receive, why_none
        self._patience = patience(interval_s)
        self._readings: list[tuple[int, R]] = []

    def first(self, on_failure: Callable[[], None]) -> R:
        """It is kept for `read`."""
        try:
            while not self._readings:
                self._readings = self.read()
        except BaseException:
            on_failure()
            raise
        return self._readings[0][1]

    def read(self) -> list[tuple[int, R]]:
        readings, self._readings = self._readings, []
        if readings:
            return readings
        deadline = Deadline(READ_S)
        while not readings and not deadline.passed:
            readings = self._receive()
        if readings:
            self._patience.renew()
        elif self._patience.passed:
            raise BenchError(self._why_none(self._patience.seconds))
        return readings
