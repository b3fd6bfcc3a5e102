"""A run as `labd show --json` prints it."""

from typing import Literal

from pydantic import ConfigDict

from labd.model.cpu import ClusterState
from labd.model.records import METHOD, AttemptStatus, EventKind, RunStatus
from labd.model.result import AbsentIfEmpty, Result
from labd.model.samples import Channel
from labd.model.spans import SpanResult, Summary


class RunHeading(Result):
    """What `labd list` gives for each run."""

    id: int
    name: str
    bench: str
    status: RunStatus
    simulated: bool
    error: str | None
    created_at: str
    started_at: str | None
    ended_at: str | None
    trial_count: int
    seed: int
    labd_version: str
    method: int = 1
    """The version of the method that gave its figures."""
    priority: int
    tags: dict[str, str]


class InstrumentFacts(Result):
    """An instrument's driver. Its other keys are what it said about itself."""

    model_config = ConfigDict(extra="allow")

    driver: str
    lag_s: AbsentIfEmpty[float] = 0.0
    """The lab file's `lag`."""
    of: AbsentIfEmpty[tuple[str, ...]] = ()
    """The meters that it adds up."""


class FileEntry(Result):
    """An upload, or what a `trial` downloaded."""

    path: str
    size: int
    sha256: str
    trial: int | None


class TimelineEvent(Result):
    """A fault, a recovery, or something else that happened during a run."""

    at: str
    time_s: float
    kind: EventKind
    trial: int | None
    message: str


class UncountedAttempt(Result):
    """An attempt at a trial that a later one replaced."""

    attempt: int
    status: AttemptStatus
    error: str | None


class TrialResult(Result):
    """How one planned trial went."""

    trial: int
    params: dict[str, str]
    repetition: int
    warmup: bool
    status: Literal[AttemptStatus, "pending"]
    attempts: int
    error: str | None
    uncounted: list[UncountedAttempt]
    baseline_s: tuple[float, float] | None
    rest_after_s: tuple[float, float] | None = None
    """When idle power was measured again, after the command."""
    cpu: list[ClusterState] | None = None
    """How the CPU was configured, and how fast it ran. None where the device does not show that."""


class RunDocument(RunHeading):
    """A run with all its results. Every table, figure and export is made from it."""

    meter: str | None
    device: dict[str, str] | None
    instruments: dict[str, InstrumentFacts] | None
    channels: list[Channel]
    files: list[FileEntry]
    warnings: list[str]
    events: list[TimelineEvent]
    trials: list[TrialResult]
    spans: list[SpanResult]
    summary: list[Summary]

    @property
    def is_outdated(self) -> bool:
        """Whether it has energies that an older method gave."""
        return self.method < METHOD and any(span.meter for span in self.spans)
