"""What `labd check` found."""

from labd.model.document import InstrumentFacts
from labd.model.live import LatestReading
from labd.model.result import Result


class ListedTrial(Result):
    """Describes a trial that a run would make."""

    params: dict[str, str]
    repetition: int
    warmup: bool


class BenchAnswers(Result):
    """Holds what the device and the instruments said when they were opened."""

    device: dict[str, str]
    instruments: dict[str, InstrumentFacts]
    readings: dict[str, LatestReading]


class CheckedPlan(Result):
    """Says what a run would do, and whether its bench answers."""

    name: str
    bench: str
    simulated: bool
    trials: list[ListedTrial]
    most_trials: int
    least_duration_s: float
    warnings: list[str]
    connected: BenchAnswers | None
