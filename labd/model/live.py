"""What is going on now: a run's progress, a bench's state, and samples that are few enough to draw."""

from datetime import UTC, datetime
from typing import Literal

from pydantic import Field

from labd.model.records import RunStatus
from labd.model.result import Result
from labd.model.samples import Channel, Quantity

InstrumentState = Literal["ok", "silent", "connecting", "failed", "offline"]


class LatestReading(Result):
    """Holds a channel's newest value, calibrated."""

    value: float
    unit: str


class TimedReading(LatestReading):
    """Holds a channel's newest value, and its Unix time."""

    time: float


class Progress(Result):
    """Says how far a run has come, or what it waits for."""

    id: int
    name: str
    bench: str
    status: RunStatus
    simulated: bool
    trial_count: int
    waiting_for: str | None
    stopping: bool = False
    """It is still running, but was asked to stop. It ends once its device is restored."""
    trial: int | None = None
    params: dict[str, str] = Field(default_factory=dict)
    warmup: bool = False
    reference: bool = False
    """The trial only shows whether the bench has moved since the first sitting."""
    remaining_s: float | None = None
    readings: dict[str, LatestReading] = Field(default_factory=dict)


class InstrumentHealth(Result):
    """Says whether an instrument's samples are arriving."""

    driver: str
    state: InstrumentState
    error: str | None
    serial: str | None = None
    """Its serial number, if it tells one."""


class WatchedChannel(Result):
    """Gives a served bench's channel the name that people see, and the limit that guards it."""

    channel: Channel
    label: str
    limit: float | None


class Reservation(Result):
    """Says who holds a bench for hand work, and until when."""

    holder: str
    """Who holds the bench."""
    until: float
    """The Unix time at which it ends by itself."""

    def __str__(self) -> str:
        end = datetime.fromtimestamp(self.until, UTC).astimezone()
        return f"reserved by {self.holder} until {end:%Y-%m-%d %H:%M:%S %Z}"

    def refusal(self, bench: str) -> str:
        return f'{bench} is {self}. Wait, or end that with "labd release {bench}".'


class BenchHold(Result):
    """Says how a bench stands after it was reserved or released."""

    bench: str
    """The bench's name."""
    reserved: Reservation | None
    """Its reservation, if it now has one."""
    released: Reservation | None = None
    """The reservation that a release has just ended."""
    run: int | None
    """The run that is still going there."""
    in_use: bool
    """A run or a daemon has its ports."""


class BenchReport(Result):
    """Holds what a bench's runner last said about the bench."""

    state: Literal["connecting", "idle", "failed", "reserved"] = "connecting"
    labels: list[str] = Field(default_factory=list)
    error: str | None = None
    cannot_serve: str | None = None
    meter: str | None = None
    watched: list[WatchedChannel] = Field(default_factory=list)
    instruments: dict[str, InstrumentHealth] = Field(default_factory=dict)
    readings: dict[str, TimedReading] = Field(default_factory=dict)


class LiveChannel(Result):
    """Tells a viewer how to draw a channel."""

    name: str
    label: str
    quantity: Quantity
    interval_s: float
    limit: float | None
    unit: str


class BenchState(Result):
    """Describes a served bench as it is now."""

    name: str
    host: str
    local: bool
    simulated: bool
    state: Literal["connecting", "idle", "running", "lent", "failed", "offline", "reserved"]
    """It is `reserved` once its daemon has let go of its ports."""
    labels: list[str] = Field(default_factory=list)
    """Its labels in the lab file."""
    reserved: Reservation | None = None
    """Who holds it for hand work."""
    error: str | None
    cannot_serve: str | None = None
    """Why its daemon could not take it up, such as a mistake in the lab file. It is then `offline`."""
    run: Progress | None
    lent_to: Progress | None = None
    """The run of another bench whose services it runs. It is then `lent`, and its readings are in that run."""
    queued: int
    vars: dict[str, str]
    meter: str | None
    channels: list[LiveChannel]
    instruments: dict[str, InstrumentHealth]
    readings: dict[str, TimedReading]
    time: float


class Buckets(Result):
    """Sums up a channel's samples in even stretches of time. Each stands at its samples' mean time; none is empty."""

    channel: str
    unit: str
    time_s: list[float]
    min: list[float]
    mean: list[float]
    max: list[float]
    count: list[int]


class MarkerEvent(Result):
    """Tells those who watch a bench that a span has started or stopped."""

    bench: str
    time_s: float
    run_id: int
    trial: int
    kind: str
    name: str
