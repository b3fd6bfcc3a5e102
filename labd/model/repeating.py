"""What is kept of a trial whose command ran several times: in a batch, or with several counts of operations."""

from typing import Literal, NamedTuple

from labd.model.result import Result

PartKind = Literal["once", "batch", "empty loop", "size"]


class CommandPart(NamedTuple):
    """Records one of the commands that such a trial measured, with the device idle on both sides of it."""

    kind: PartKind
    size: int
    """The calls of a loop, or the value of `ops_variable`."""
    start: int
    end: int

    @property
    def name(self) -> str:
        """Of its span. Only spans of one name are lined up with each other."""
        return "command" if self.kind == "once" else f"{self.kind} of {self.size}"


class MeasuredPart(Result):
    """Holds what was measured of one loop of a batch, or with one value of `ops_variable`."""

    kind: PartKind
    """A `batch` of calls, the `empty loop` whose cost is taken off it, or one `size`."""
    size: int
    """The calls that the loop made, or the value of `ops_variable`."""
    offset_s: float
    """When it began, counted from the span's `start_s`."""
    duration_s: float
    """How long all of it took."""
    net_energy_j: float | None
    """The net energy of all of it."""
    uncertainty_j: float | None
    """The half-width of that energy's 95 % interval."""


class FigureDoubt(Result):
    """Bounds the error of a figure that was worked out from several parts, at 95 % and in the figure's unit."""

    whole: float
    """All of it, for this trial alone."""
    shared: float
    """What the cell's other trials have too, and adds in quadrature."""
    disputed: float = 0.0
    """What they may all be off by, and is added whole."""
