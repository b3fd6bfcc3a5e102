"""The figures that a span has and that a summary averages. Each is declared once, here."""

from dataclasses import dataclass
from typing import Annotated, Any, Generic, Literal, TypeVar

from labd.model.result import Result

PRINTED, METRIC = "values.", "metrics."
"""What goes before the name of a printed value, and of a user's metric, where a figure's key may stand."""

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
    """The energy or charge that it rests on, and whose doubt it has."""
    per: Literal["ops", "duration_s"] | None = None
    """What that energy is divided by."""
    inverse_of: str | None = None
    """The figure that it is one over, and whose doubt it has."""

    @property
    def is_electric(self) -> bool:
        """Whether it needs a current, or the supply's voltage."""
        return self.unit in ("A", "C")


class Figures(Result, Generic[Always, Metered]):
    """A span holds a number for each figure, and a summary its statistics. Those that are `Metered` need a meter."""

    duration_s: Annotated[Always, Figure("s", "time", "time")]
    """The time between the span's markers, or of its window."""
    ops: Annotated[Always, Figure(None, "operations")]
    """How many operations the span did, in `ops_unit` if there is one."""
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
    gross_energy_per_op_j: Annotated[Metered, Figure("J", "gross energy", energy="gross", per="ops")] = _UNKNOWN
    """Gross energy divided by the operations."""
    time_per_op_s: Annotated[Metered, Figure("s", "time", per="ops")] = _UNKNOWN
    """The time divided by the operations. It needs no meter."""
    ops_per_j: Annotated[Metered, Figure("1/J", "efficiency", inverse_of="energy_per_op_j")] = _UNKNOWN
    """The operations divided by net energy. Null unless that is above 0."""
    fixed_energy_j: Annotated[Metered, Figure("J", "fixed energy", "fixed energy", energy="net")] = _UNKNOWN
    """With `ops_variable`, the net energy of a command that does not grow with its operations, such as start-up."""
    uncertainty_j: Annotated[Metered, Figure("J", "uncertainty")] = _UNKNOWN
    """The half-width of the 95 % interval of one span's net energy."""
    mean_current_a: Annotated[Metered, Figure("A", "current", "current", energy="gross", per="duration_s")] = _UNKNOWN
    """Gross charge divided by the time. This and the next six need a direct current, or the supply's voltage."""
    peak_current_a: Annotated[Metered, Figure("A", "peak current", "peak")] = _UNKNOWN
    """The highest sample. A meter that averages blunts it."""
    idle_current_a: Annotated[Metered, Figure("A", "idle current")] = _UNKNOWN
    """The current that goes with the idle power."""
    gross_charge_coulomb: Annotated[Metered, Figure("C", "gross charge", energy="gross")] = _UNKNOWN
    """All the charge that the device drew during the span."""
    net_charge_coulomb: Annotated[Metered, Figure("C", "net charge", "net charge", energy="net")] = _UNKNOWN
    """Gross charge, less idle current for the same time."""
    charge_per_op_coulomb: Annotated[Metered, Figure("C", "charge", "charge/op", energy="net", per="ops")] = _UNKNOWN
    """Net charge divided by the operations."""
    uncertainty_coulomb: Annotated[Metered, Figure("C", "uncertainty")] = _UNKNOWN
    """The half-width of the 95 % interval of one span's net charge."""

    def figure(self, key: str) -> Always | Metered:
        """Gives the figure that a key of `FIGURES` names."""
        found: Always | Metered = getattr(self, key)
        return found


class ActivityFigures(Result, Generic[Metered]):
    """A trial of a device that sleeps holds a number for each of these, and a summary their statistics."""

    bursts: Annotated[Metered, Figure(None, "bursts", "bursts")] = _UNKNOWN
    """How many whole bursts there were."""
    period_s: Annotated[Metered, Figure("s", "period", "period")] = _UNKNOWN
    """The mean time from the start of a burst to the start of the next."""
    duty_cycle: Annotated[Metered, Figure(None, "duty cycle")] = _UNKNOWN
    """The share of the time that lies in bursts, as a fraction."""
    charge_per_burst_coulomb: Annotated[Metered, Figure("C", "charge per burst", "charge/burst")] = _UNKNOWN
    """The mean gross charge of a burst."""
    energy_per_burst_j: Annotated[Metered, Figure("J", "energy per burst", "energy/burst")] = _UNKNOWN
    """The mean gross energy of a burst."""
    sleep_current_a: Annotated[Metered, Figure("A", "sleep current", "sleep")] = _UNKNOWN
    """The mean current outside all bursts."""
    floor_current_a: Annotated[Metered, Figure("A", "floor current", "floor")] = _UNKNOWN
    """The median current outside all bursts, which small wake-ups do not raise."""
    average_current_a: Annotated[Metered, Figure("A", "average current", "average")] = _UNKNOWN
    """The mean current over whole periods, or over the window if there are under two bursts."""
    battery_life_s: Annotated[Metered, Figure("s", "battery life", "battery life")] = _UNKNOWN
    """How long the battery lasts at the average current."""


SPAN_FIGURES: dict[str, Figure] = {key: field.metadata[0] for key, field in Figures.model_fields.items()}
ACTIVITY_FIGURES: dict[str, Figure] = {key: field.metadata[0] for key, field in ActivityFigures.model_fields.items()}
FIGURES = SPAN_FIGURES | ACTIVITY_FIGURES


def unit_with_ops(key: str, ops_unit: str | None) -> str | None:
    """Gives a figure's unit in full, such as J/MB where the operations are in MB."""
    figure = FIGURES[key]
    if ops_unit and key in ("ops", "ops_per_j"):
        return ops_unit + (figure.unit or "").removeprefix("1")
    return f"{figure.unit}/{ops_unit}" if ops_unit and figure.per == "ops" else figure.unit
