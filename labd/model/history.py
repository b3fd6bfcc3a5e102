"""One figure over the runs of an experiment, as `labd history` is asked for it and prints it."""

from dataclasses import dataclass, field
from typing import Literal

from labd.model.comparison import GateResult
from labd.model.errors import InputError
from labd.model.quantities import percentage
from labd.model.result import Result

EACH_RUN = "run"


@dataclass(frozen=True)
class HistoryQuestion:
    """Holds the options of `labd history`, as they were typed."""

    name: str | None = None
    """By default, that of the newest run."""
    by: str | None = None
    metric: str | None = None
    cell: dict[str, str] = field(default_factory=dict)
    span: str | None = None
    bench: str | None = None
    tags: dict[str, str] = field(default_factory=dict)
    since: str | None = None
    until: str | None = None
    last: int | None = None
    fail_above: str | None = None
    fail_below: str | None = None

    def __post_init__(self) -> None:
        if self.last is not None and self.last < 2:
            raise InputError(f"--last: {self.last} leaves nothing to compare. Give 2 or more.")
        if (below := self.limits[1]) is not None and below >= 1:
            raise InputError("--fail-below: give a fall of under 100 %, such as 5%.")

    @property
    def limits(self) -> tuple[float | None, float | None]:
        """The rise and the fall that fail the gate, as fractions."""
        return _limit("--fail-above", self.fail_above), _limit("--fail-below", self.fail_below)

    @property
    def is_gate(self) -> bool:
        return self.limits != (None, None)


def _limit(flag: str, typed: str | None) -> float | None:
    try:
        return None if typed is None else percentage(typed)
    except ValueError as error:
        raise InputError(f"{flag}: {error}") from None


class HistoryCell(Result):
    """Names one span of one cell."""

    params: dict[str, str]
    span: str
    """The span's name."""


class HistoryPoint(Result):
    """Holds one run's figure."""

    run_id: int
    """The run that gave it."""
    time: str
    """When that run began, in UTC."""
    at: str
    """The run's value of the tag. With no `--by`, its id."""
    mean: float
    """The cell's mean, in the history's `unit`."""
    ci95: float | None
    """The half-width of its 95 % interval, which knows nothing of the scatter between runs."""
    n: int
    """How many trials gave it."""
    level: float
    """Where the figure stood at this value, by all the runs around it."""
    setup: int
    """Points with the same number were measured alike, and only they are compared."""
    outlier: bool
    """It stands alone, far from the values on both sides, and is in no level."""
    flags: list[str]
    """The flags of the run's summary."""


class HistoryRatio(Result):
    """Compares a later level of the figure with an earlier one."""

    since: str
    """The tag's value at the earlier level."""
    at: str
    """The tag's value at the later level."""
    before: float
    """The earlier level."""
    after: float
    """The later level."""
    ratio: float | None
    """The later level divided by the earlier. Null unless the earlier is above 0."""
    low: float | None
    """The lower end of the ratio's 95 % interval."""
    high: float | None
    """The upper end of that interval."""


class HistoryChange(HistoryRatio):
    """Describes a change among runs that were measured alike."""

    kind: Literal["step", "creep"]
    """A `step` came with the value `at`. A `creep` built up from `since` to `at`."""
    run_id: int
    """The first run with the value `at`."""
    confirmed: bool
    """False if one run alone stands on one side of it, which may be an outlier."""


class SetupChange(Result):
    """Marks a run that was not measured as the one before it."""

    at: str
    """The run's value of the tag."""
    run_id: int
    """The first run after the change."""
    what: list[str]
    """What differs, such as `the bench`."""
    comparable: bool
    """True if it may be part of what is tested, as the kernel may. The runs on both sides are then still compared."""


class LeftOutRun(Result):
    """Names a run that gave no point."""

    run_id: int
    """Its id."""
    at: str | None
    """Its value of the tag, if it has one."""
    reason: str
    """Why it gave none."""


class HistoryGate(Result):
    """Says whether the figure now stands beyond a limit."""

    direction: Literal["above", "below"]
    """Whether it is that of `--fail-above` or of `--fail-below`."""
    cell: HistoryCell | None = None
    """The cell and span that it judges."""
    limit: float
    """The rise or the fall that is allowed, as a fraction."""
    verdict: GateResult
    """It is a `regression` if the whole interval of `worst` is past the limit; `incomplete` if it cannot be judged."""
    worst: HistoryRatio | None
    """The present level, against the earlier one from which it has most surely moved that way."""
    reason: str | None
    """Why nothing was compared."""


class HistoryChoices(Result):
    """Lists what else can be asked for."""

    names: list[str]
    """The store's experiments, with the one that ran last first."""
    benches: list[str]
    """The benches on which this experiment ran."""
    tags: list[str]
    """The keys of its runs' tags."""
    cells: list[HistoryCell]
    """The cells and spans of the chosen runs."""
    metrics: list[str]
    """The figures that those runs have."""


class History(Result):
    """Follows one figure of one cell over the runs of an experiment."""

    name: str
    """The experiment's name."""
    by: str
    """The tag, or `run`."""
    metric: str
    """The key of the figure."""
    unit: str | None
    cell: HistoryCell | None
    """The cell and span of the `points`: of those chosen, the first with the worst verdict. Null with no results."""
    simulated: bool
    scatter: float | None
    """The standard deviation between runs like the newest, as a fraction of the figure."""
    points: list[HistoryPoint]
    """One for each run that has the figure, in the order in which the tag's values first ran."""
    changes: list[HistoryChange]
    """The steps and creeps, in the same order."""
    setup_changes: list[SetupChange]
    """Where the bench, the meter, the method or the like changed."""
    left_out: list[LeftOutRun]
    """The chosen runs that gave no point."""
    gates: list[HistoryGate]
    """One for each limit, and each chosen cell and span that has had the figure."""
    gate: GateResult | None
    """The worst of their verdicts, which stands for the exit status. Null with neither limit."""
    choices: HistoryChoices
    """What a menu can offer."""
    warnings: list[str]
    """Doubts about the history as a whole."""
