"""What an import is asked for, in the form in which it also travels to a daemon."""

from pydantic import BaseModel, ConfigDict, Field

from labd.model.samples import SampleKind

MOST_UNPACKED_AT_A_DAEMON = 256 * 2**20
LOG_TOO_LARGE = "a daemon takes 64 MiB of files. Pack the log with gzip, or import it on the daemon's host."


class BurstOptions(BaseModel):
    """Holds the options that ask for a log's bursts, as they are typed."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    bursts: bool = False
    above: str | None = None
    peak: str | None = None
    gap: str | None = None
    longer_than: str | None = None
    after: str | None = None
    pin: str | None = None
    battery: str | None = None


class ImportOptions(BurstOptions):
    """Holds the options of `labd import`, as they are typed."""

    name: str | None = None
    tags: dict[str, str] = Field({}, description="As `--tag` gives.")
    start: str | None = None
    stop: str | None = None
    offset: str | None = None
    first_span_at: str | None = None
    idle: str | None = None
    idle_power: str | None = None
    ops: str | None = None
    time: str | None = None
    power: str | None = None
    current: str | None = None
    voltage: str | None = None
    counter: str | None = None
    energy: str | None = None
    where: dict[str, str] = Field({}, description="A value for each column, as `--where` gives.")
    kind: SampleKind | None = None
    format: str | None = None
