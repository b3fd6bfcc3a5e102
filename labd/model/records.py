"""What is kept of a run."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import TYPE_CHECKING, Literal, NamedTuple

from labd.model.repeating import CommandPart
from labd.model.samples import CPU_UNITS, Channel

if TYPE_CHECKING:
    from labd.model.cpu import ClusterState
    from labd.model.document import InstrumentFacts
    from labd.model.live import BenchReport
    from labd.model.spans import SpanResult

RunStatus = Literal["queued", "running", "done", "failed", "cancelled", "interrupted"]
UNFINISHED: tuple[RunStatus, ...] = ("failed", "cancelled", "interrupted")
AttemptStatus = Literal["running", "done", "spoiled", "failed", "cancelled", "interrupted"]
EventKind = Literal["warning", "fault", "recovery", "attention", "limit", "resume", "wait", "turn"]
WAITING_FOR = "Waiting for "
"""How the message of a `wait` begins."""
HoldupCause = Literal["stall", "suspension", "full-line", "buffer", "late-flush"]

METHOD = 5
"""The version of the method by which samples become figures. It goes up whenever the same samples would give others."""
_MOST_OVERLAPPING = 16  # holdups


@dataclass(frozen=True)
class RunRecord:
    """Describes a run as the store has it, without its trials."""

    id: int
    name: str
    bench: str
    status: RunStatus
    simulated: bool
    error: str | None
    created_at: int
    started_at: int | None
    ended_at: int | None
    trial_count: int
    seed: int
    labd_version: str
    method: int
    priority: int
    tags: dict[str, str]
    stopping: bool = False

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")

    @property
    def origin(self) -> int:
        """The time from which its results count their seconds."""
        return self.started_at or self.created_at


@dataclass(frozen=True)
class ExperimentSource:
    """Holds an experiment's text and overrides, as they were submitted. An extension adds its values to these."""

    file_name: str
    experiment: str
    overrides: dict[str, list[str]]


@dataclass(frozen=True)
class UploadedFile:
    """Holds a file that is kept with a run: an upload, or a trial's download."""

    path: str
    content: bytes
    executable: bool


@dataclass(frozen=True)
class PlannedTrial:
    """Says what one trial of a run is to do."""

    number: int
    cell: int
    """The place of its parameters in the matrix as typed, which is the order of the results."""
    params: dict[str, str]
    variables: dict[str, str]
    uploads: list[str]
    repetition: int
    warmup: bool
    sitting: int = 1
    reference: bool = False
    """It only shows whether the bench has moved since the first sitting."""
    discarded: str | None = None
    """Why a user set it aside."""

    @property
    def counts(self) -> bool:
        return not (self.warmup or self.reference or self.discarded)


@dataclass(frozen=True)
class Extension:
    """Says what a later sitting added to a run."""

    sitting: int
    added: dict[str, list[str]]
    repeat: int


@dataclass(frozen=True)
class NewSitting:
    """Holds all that the store needs to extend a run."""

    extension: Extension
    overrides: dict[str, list[str]]
    """The run's own, with the new values."""
    earlier_cells: dict[int, int]
    """The cell of each earlier trial, in the matrix as it now is."""
    trials: list[PlannedTrial]
    files: list[UploadedFile]


@dataclass(frozen=True)
class NewRun:
    """Holds all that the store needs to create a run."""

    name: str
    bench: str
    simulated: bool
    seed: int
    tags: dict[str, str]
    source: ExperimentSource
    trials: list[PlannedTrial]
    files: list[UploadedFile]
    warnings: Sequence[str] = ()
    offers: Sequence["Offer"] = ()
    """The benches that may take it, if its `bench` is a pool."""


@dataclass(frozen=True)
class HostPlacement:
    """Ties a run to a host and a folder, where its bench is a shell on that host."""

    local_host: str | None
    """The one host that accepted it, and may run it."""
    folder: str | None
    """Where its commands start. Only someone on that host can choose it."""
    lab: str | None = None
    """The lab file that `labd run` used, for `labd resume`."""


NOWHERE = HostPlacement(None, None)


@dataclass(frozen=True)
class Offer:
    """Holds a run's trials as one bench of its pool would do them, with the uploads that its variables choose."""

    bench: str
    placement: HostPlacement
    trials: list[PlannedTrial]


@dataclass(frozen=True)
class ServedBench:
    """Describes a bench that a daemon serves, as the store has it."""

    name: str
    host: str
    local: bool
    """Its device is a shell on the host."""
    vars: dict[str, str]
    """Those that are not known to be safe are masked."""
    report: "BenchReport"
    online: bool


@dataclass(frozen=True)
class BenchSnapshot:
    """Describes the bench as a run found it."""

    lab: str | None
    """Its entry in the lab file, with only the values that are safe to store."""
    device: dict[str, str]
    instruments: dict[str, "InstrumentFacts"]
    channels: list[Channel]
    """Named `instrument.channel`. An instrument's first is its main one."""
    meter: str | None
    cycle_rate_hz: float | None = None
    digest: str | None = None
    """Of the whole entry, with a salt. It never leaves the store."""

    def instrument_of(self, channel: Channel) -> str:
        """That of a machine is named `bench.instrument`."""
        longer = (name for name in self.instruments if "." in name and channel.name.startswith(f"{name}."))
        return next(longer, channel.name.partition(".")[0])

    def with_machine(self, machine: str, its: "BenchSnapshot") -> "BenchSnapshot":
        """Adds the instruments of a bench that runs services. Its headline meter comes first among them."""
        facts = {
            f"{machine}.{name}": each.model_copy(update={"machine": machine}) for name, each in its.instruments.items()
        }
        ordered = sorted(its.channels, key=lambda each: its.instrument_of(each) != its.meter)
        channels = [replace(each, name=f"{machine}.{each.name}") for each in ordered]
        return replace(self, instruments=self.instruments | facts, channels=[*self.channels, *channels])

    def part(self, machine: str | None) -> "BenchSnapshot":
        """One bench alone, with the names that it has by itself. None is the run's own."""
        others = {name for name, each in self.instruments.items() if each.machine}
        if machine is None:
            kept = {name: each for name, each in self.instruments.items() if name not in others}
            channels = [each for each in self.channels if self.instrument_of(each) not in others]
            return replace(self, instruments=kept, channels=channels) if others else self
        own, cut = {name: each for name, each in self.instruments.items() if each.machine == machine}, len(machine) + 1
        channels = [replace(each, name=each.name[cut:]) for each in self.channels if self.instrument_of(each) in own]
        alone = BenchSnapshot(None, {}, {name[cut:]: each for name, each in own.items()}, channels, None)
        return replace(alone, meter=next(iter(alone.meters), None))

    def label(self, channel: Channel) -> str:
        """A main channel goes by its instrument's name."""
        instrument = self.instrument_of(channel)
        main = next(other for other in self.channels if other.name.startswith(f"{instrument}."))
        return instrument if channel is main else channel.name

    @property
    def meters(self) -> dict[str, Channel]:
        """Each power meter's main channel, the headline meter first. A log of current alone stands in for one."""
        labelled = self._recorded("power")
        if not labelled and any(each.driver == "import" for each in self.instruments.values()):
            labelled = self._recorded("current")
        names = sorted((name for name in labelled if name in self.instruments), key=lambda name: name != self.meter)
        return {name: labelled[name] for name in names}

    def beside(self, main: Channel, quantity: str) -> Channel | None:
        """The channel of that quantity which the same instrument reads, if it has exactly one."""
        own = [each for each in self.channels if self.instrument_of(each) == self.instrument_of(main)]
        found = [each for each in own if each.quantity == quantity and not each.in_band]
        return found[0] if len(found) == 1 and own[0].name == main.name else None

    def current_of(self, main: Channel) -> Channel | None:
        """The channel that gives a meter's current once it is calibrated: its own, or its power at a fixed voltage."""
        if main.quantity == "current":
            return main
        if not (volts := main.supply_v):
            return self.beside(main, "current")
        return replace(main, quantity="current", gain=main.gain / volts, offset=main.offset / volts)

    @property
    def thermometers(self) -> dict[str, Channel]:
        return self._recorded("temperature")

    @property
    def cpu_channels(self) -> list[Channel]:
        return [each for each in self.channels if each.quantity in CPU_UNITS]

    def _recorded(self, quantity: str) -> dict[str, Channel]:
        return {self.label(each): each for each in self.channels if each.quantity == quantity and not each.in_band}


@dataclass(frozen=True)
class AttemptKey:
    """Identifies one attempt at one trial of a run."""

    run_id: int
    trial: int
    attempt: int


class Holdup(NamedTuple):
    """Records a delay: what was stamped from `first` to `last` may have been printed as early as `since`."""

    cause: HoldupCause
    since: int
    first: int
    last: int


class ProgramTrial(NamedTuple):
    """Holds what is particular to a trial whose spans a user's own program opened."""

    span_numbers: Sequence[int]
    """In the order of their starts."""
    clock_doubt_s: float
    """How far the program's clock may be from the bench's, after its offset has been taken off."""
    stated_idle: str | None
    """The `baseline`, if it is a fixed one or `none`."""


@dataclass(frozen=True)
class Timeline:
    """Says when the parts of a completed attempt happened."""

    quiet_from: int
    """Set-up was over."""
    baseline: tuple[int, int] | None
    """The rest before the command. It may be the one that followed the trial before."""
    command_start: int
    command_end: int
    quiet_to: int
    """Teardown had not begun."""
    recorded_to: dict[str, int]
    """The last sample of each channel that the results saw, so that they come out the same again."""
    cut_short: bool = False
    """`until` stopped the command, at `command_end`."""
    doubts: dict[str, str] = field(default_factory=dict)
    """The flags that the bench raised for all its spans, with their advice."""
    recorded_from: dict[str, int] = field(default_factory=dict)
    """When each instrument was last opened. A meter's pace before that says nothing of its pace since."""
    rest_after: tuple[int, int] | None = None
    holdups: Sequence[Holdup] = ()
    """In the order that they ended. Stalls and suspensions also began in that order."""
    device_duration_s: float | None = None
    """How long the command took by the device's uptime."""
    cpu: Sequence["ClusterState"] = ()
    parts: Sequence[CommandPart] = ()
    """What was measured, if `batch` or `ops_variable` made several commands of one."""
    not_batched: str | None = None
    """Why the command ran once in spite of `batch`."""
    program: ProgramTrial | None = None
    """With this, its spans stand for the command, no other lies in the quiet time, and the rests may be far off."""
    machines: Mapping[str, "Timeline"] = field(default_factory=dict)
    """That of each metered bench that ran services. Its command lasts for as long as they may have worked."""

    @property
    def is_left_idle(self) -> bool:
        """Whether the device is known to have had no work between the command and the rest after it."""
        return not self.program or bool(self.rest_after and self.rest_after[0] <= self.quiet_to)

    def holdup_at(self, stamp: int) -> Holdup | None:
        """The longest that may have delayed what has this stamp."""
        first = bisect_left(self.holdups, stamp, key=attrgetter("last"))
        near = (each for each in self.holdups[first : first + _MOST_OVERLAPPING] if each.first <= stamp)
        return min(near, key=attrgetter("since"), default=None)

    def earliest(self, stamp: int) -> int:
        holdup = self.holdup_at(stamp)
        return holdup.since if holdup and holdup.cause != "late-flush" else stamp


@dataclass(frozen=True)
class Event:
    """Records something that happened in a run besides its trials."""

    time: int
    kind: EventKind
    trial: int | None
    message: str


@dataclass(frozen=True)
class Attempt:
    """Records one try at a trial, with its spans if it came to an end."""

    trial: int
    attempt: int
    status: AttemptStatus
    error: str | None
    started_at: int
    ended_at: int | None
    timeline: Timeline | None
    spans: list["SpanResult"]
