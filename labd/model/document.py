"""A run as `labd show --json` prints it, and as `labd check` foresees it."""

from typing import Literal

from pydantic import ConfigDict, Field

from labd.model.activity import Activity
from labd.model.cpu import ClusterState
from labd.model.errors import InputError
from labd.model.functions import FunctionEnergy, Profile
from labd.model.live import LatestReading
from labd.model.records import METHOD, AttemptStatus, EventKind, RunStatus
from labd.model.result import AbsentIfEmpty, Result
from labd.model.samples import Channel
from labd.model.sittings import Note, Sitting
from labd.model.spans import SpanResult, Summary


class RunHeading(Result):
    """Describes a run without its results, as `labd list` does. Times are in UTC."""

    id: int
    name: str
    bench: str
    status: RunStatus
    """A run with a failed trial is `failed`, and keeps its other results."""
    simulated: bool
    error: str | None
    created_at: str
    started_at: str | None
    ended_at: str | None
    trial_count: int
    seed: int
    """As `seed:` in an experiment, it gives the same order of trials again."""
    labd_version: str
    method: int = 1
    """The version of the method that gave its figures."""
    priority: int
    tags: dict[str, str]
    stopping: bool = False
    """It is still running, but was asked to stop. It ends once its device is restored."""


class InstrumentFacts(Result):
    """Names an instrument's driver. Its other keys are what the instrument said about itself."""

    model_config = ConfigDict(extra="allow")

    driver: str
    lag_s: AbsentIfEmpty[float] = 0.0
    """The lab file's `lag`."""
    of: AbsentIfEmpty[tuple[str, ...]] = ()
    """The meters that it adds up."""
    machine: AbsentIfEmpty[str | None] = None
    """The bench that it belongs to, if that only ran the run's services. Its name then begins with that bench's."""

    @property
    def serial_number(self) -> str | None:
        return str(serial) if (serial := dict(self).get("serial")) else None


class FileEntry(Result):
    """Describes an upload, or a file that a `trial` downloaded."""

    path: str
    size: int
    sha256: str
    trial: int | None


class TimelineEvent(Result):
    """Records a fault, a recovery, or something else that happened `time_s` into a run."""

    at: str
    time_s: float
    kind: EventKind
    trial: int | None
    message: str


class UncountedAttempt(Result):
    """Records an attempt at a trial that a later one replaced."""

    attempt: int
    status: AttemptStatus
    error: str | None


class TrialResult(Result):
    """Says how one planned trial went. It is `pending` if it never began."""

    trial: int
    params: dict[str, str]
    repetition: int
    warmup: bool
    """It was planned not to count: it is a warm-up, or a `reference` trial."""
    sitting: int = 1
    """The sitting that it belongs to."""
    reference: bool = False
    """It ran only to show whether the bench has moved since the first sitting."""
    discarded: str | None = None
    """Why a user set it aside. It then has no spans, and is in no figure. Null for any other trial."""
    status: Literal[AttemptStatus, "pending"]
    attempts: int
    error: str | None
    uncounted: list[UncountedAttempt]
    baseline_s: tuple[float, float] | None
    """When the rest before the command began and ended, counted from the start of the run."""
    rest_after_s: tuple[float, float] | None = None
    """When idle power was measured again, after the command."""
    cpu: list[ClusterState] | None = None
    """How the CPU was configured, and how fast it ran. None where the device does not show that."""
    not_batched: AbsentIfEmpty[str | None] = None
    """Why its command ran once in spite of `batch`."""
    span_numbers: AbsentIfEmpty[list[int]] = Field(default_factory=list)
    """With `labd.record`, the spans that it holds. The program numbers them as it opens them."""
    clock_doubt_s: AbsentIfEmpty[float | None] = None
    """With `labd.record` on another host, how far the two clocks may be apart. The intervals allow for it."""
    activity: Activity | None = None
    """Its bursts, sleep and battery life. None unless it has `bursts`, a `battery`, or a pin's spans and a current."""

    @property
    def counts(self) -> bool:
        return self.status == "done" and not (self.warmup or self.discarded)


class BudgetVerdict(Result):
    """Says whether one cell keeps one budget. The bounds and the mean are in the figure's unit."""

    figure: str
    """The key of the figure."""
    params: dict[str, str]
    span: str | None
    """The name of the spans that were judged. Null for a figure of the whole trial or log."""
    min: float | None
    """The least that is allowed."""
    max: float | None
    """The most that is allowed."""
    unit: str | None
    mean: float | None
    """The cell's mean, which decides."""
    ci95: float | None
    """The half-width of its 95 % interval."""
    verdict: Literal["kept", "exceeded", "no figure"]
    """Whether the mean lies within the bounds."""
    is_close: bool
    """The interval straddles a bound, so another run may fall on the other side."""


class RunDocument(RunHeading):
    """Holds a run with all its results. Every table, figure and export is made from it."""

    took_s: float | None = None
    """How long it ran, without the pause before each resume or extension. Null unless it has begun and ended."""
    is_driven: bool = False
    """A program opened its spans, through `labd.record`. It cannot be resumed, extended or run again by labd."""
    meter: str | None
    """The headline meter, which tables and comparisons use unless told otherwise."""
    device: dict[str, str] | None
    """What the device said about itself."""
    instruments: dict[str, InstrumentFacts] | None
    vars: dict[str, str] = Field(default_factory=dict)
    """The variables that had one value in all its trials, apart from the parameters."""
    channels: list[Channel]
    files: list[FileEntry]
    warnings: list[str]
    """Doubts about the run as a whole."""
    events: list[TimelineEvent]
    trials: list[TrialResult]
    spans: list[SpanResult]
    """One entry for each span and power meter. Warm-ups, reference trials and discarded trials are left out."""
    summary: list[Summary]
    """One entry for each cell, span name and meter, in the order of the matrix."""
    budgets: list[BudgetVerdict] = Field(default_factory=list)
    """One entry for each budget and cell."""
    functions: list[FunctionEnergy] = Field(default_factory=list)
    """With a `profiler`, one entry for each cell, span name and function. See docs/profiling.md."""
    profiles: list[Profile] = Field(default_factory=list)
    """With a `profiler`, one entry for each cell and span name."""
    discarded_trials: int = 0
    """How many trials are discarded. Each has its reason, and one of the `warnings` gives them all."""
    sittings: list[Sitting] = Field(default_factory=list)
    """The first sitting, and one for each `labd extend`."""
    notes: list[Note] = Field(default_factory=list)
    """What `labd note` added, oldest first."""

    @property
    def activities(self) -> dict[int, Activity]:
        """The activity of each counted trial that has one."""
        return {each.trial: each.activity for each in self.trials if each.activity and not each.warmup}

    @property
    def machine_meters(self) -> dict[str, str]:
        """The headline meter of each other bench that ran services, and has spans."""
        machines = {name: facts.machine for name, facts in (self.instruments or {}).items()}
        meters = (entry.meter for entry in reversed(self.summary) if entry.meter)
        return {machine: meter for meter in meters if (machine := machines.get(meter))}

    @property
    def is_outdated(self) -> bool:
        """Whether it has energies that an older method gave."""
        return self.method < METHOD and any(entry.meter for entry in self.summary)

    def check_comparable(self) -> None:
        if self.method > METHOD:
            raise InputError(f"run {self.id} was worked out by a newer labd's method. Upgrade labd to compare it.")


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
