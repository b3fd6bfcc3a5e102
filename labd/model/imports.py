"""What marks a run that was imported from another program's power log."""

from typing import Literal

from pydantic import Field

from labd.model.document import InstrumentFacts, RunDocument
from labd.model.import_options import BurstOptions
from labd.model.result import AbsentIfEmpty, Result
from labd.model.samples import SampleKind

IMPORTED = "imported"
"""Its bench."""
METER = "log"
"""Its one instrument, whose entry says where the run came from."""


class MarkerTiming(Result):
    """Says how far the times of a console's markers can be trusted."""

    late_s: float
    early_s: float
    """How much later, and earlier, than the truth all the times may be."""
    jitter_s: float
    """How far a duration may be off."""


class RailOrigin(Result):
    """Says how one rail of a log was read. Its first keys are those of the headline figure."""

    columns: list[str]
    kind: SampleKind | None
    counter_step_j: float | None
    advice: dict[str, str]
    """The reader's doubts about this rail alone, by their flags."""


class LogOrigin(Result):
    """Says which files a run was imported from, and how they were read."""

    driver: str = "import"
    file: str
    format: str
    columns: list[str]
    kind: SampleKind | None = None
    """What `--kind` or the format said that a row is. None also where each row covers all the time since the last."""
    counter_step_j: float | None
    """A coarse counter's step, or 0. None if it never moved."""
    spans_from: Literal["console", "windows"] | None
    spans_file: str | None
    offset_s: float | None
    first_span_at_s: float
    markers: MarkerTiming | None
    idle_s: tuple[float, float] | None
    idle_power_w: float | None
    idle_current_a: AbsentIfEmpty[float | None] = None
    bursts: AbsentIfEmpty[BurstOptions | None] = None
    """The options that asked for its bursts, as they were typed."""
    rails: AbsentIfEmpty[dict[str, RailOrigin]] = Field(default_factory=dict)
    """By name. Each is the channel `log.NAME`."""

    @classmethod
    def of(cls, instruments: dict[str, InstrumentFacts]) -> "LogOrigin":
        return cls.model_validate(instruments[METER].model_dump())

    def of_rail(self, name: str) -> "LogOrigin":
        """As if that rail had been imported alone."""
        own = self.rails[name].model_dump(exclude={"advice"})
        return self.model_copy(update=own | {"rails": {}})

    def as_instruments(self) -> dict[str, InstrumentFacts]:
        return {METER: InstrumentFacts.model_validate(self.model_dump(mode="json"))}


def origin_of(run: RunDocument) -> LogOrigin | None:
    return LogOrigin.of(run.instruments) if run.bench == IMPORTED and run.instruments else None
