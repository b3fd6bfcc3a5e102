"""The figures that a span has and that a summary averages. Each is declared once, here."""

from dataclasses import dataclass
from typing import Annotated, Any, Generic, Literal, TypeVar

from labd.model.result import Result

Always = TypeVar("Always")
Metered = TypeVar("Metered")
_UNKNOWN: Any = None
"""The default, so that a span that was stored before a figure was added still opens."""


@dataclass(frozen=True)
class Figure:
    """Declares a figure's unit and words, which the JSON, the schema, the frames, the tables and `--metric` follow."""

    unit: str | None
    words: str
    """What a sentence calls it."""
    column: str | None = None
    """Its title, if the summary's table shows it."""
    energy: Literal["net", "gross"] | None = None
    """The energy that it rests on, and whose doubt it has."""
    per: Literal["ops", "duration_s"] | None = None
    """What that energy is divided by."""


class Figures(Result, Generic[Always, Metered]):
    """A span holds a number for each figure, and a summary its statistics. Those that are `Metered` need a meter."""

    duration_s: Annotated[Always, Figure("s", "time", "time")]
    """The time between the span's markers, or of its window."""
    ops: Annotated[Always, Figure(None, "operations")]
    """How many operations the span did."""
    mean_power_w: Annotated[Metered, Figure("W", "power", "power", energy="gross", per="duration_s")] = _UNKNOWN
    """Gross energy divided by the time."""
    idle_power_w: Annotated[Metered, Figure("W", "idle power")] = _UNKNOWN
    """What the device draws at rest, as measured around the span or as stated."""
    gross_energy_j: Annotated[Metered, Figure("J", "gross energy", energy="gross")] = _UNKNOWN
    """All the energy that the device used during the span."""
    net_energy_j: Annotated[Metered, Figure("J", "net energy", "net energy", energy="net")] = _UNKNOWN
    """Gross energy, less idle power for the same time."""
    energy_per_op_j: Annotated[Metered, Figure("J", "energy", "energy/op", energy="net", per="ops")] = _UNKNOWN
    """Net energy divided by the operations."""
    uncertainty_j: Annotated[Metered, Figure("J", "uncertainty")] = _UNKNOWN
    """The half-width of the 95 % interval of one span's net energy."""

    def figure(self, key: str) -> Always | Metered:
        """Gives the figure that a key of `FIGURES` names."""
        found: Always | Metered = getattr(self, key)
        return found


FIGURES: dict[str, Figure] = {key: field.metadata[0] for key, field in Figures.model_fields.items()}
