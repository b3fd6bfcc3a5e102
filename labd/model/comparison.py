"""What `labd compare` finds."""

from typing import Literal

from labd.model.document import RunDocument
from labd.model.records import RunStatus
from labd.model.result import Result
from labd.model.spans import Statistics

Correction = Literal["holm", "none"]
GateResult = Literal["passed", "regression", "incomplete"]


class ComparedRun(Result):
    """Identifies one of the runs in a comparison."""

    label: str
    """What the comparison calls the run."""
    id: int
    """The run's number in its store."""
    name: str
    """The experiment's name."""
    bench: str
    """The bench that it ran on."""
    status: RunStatus
    """How it ended, or that it has not."""


class GrossRatio(Result):
    """Compares two cells' gross figures, where their idle powers differ so much that the net ones may mislead."""

    reference_idle_power_w: float
    """The mean idle power of the reference's cell."""
    other_idle_power_w: float
    """That of this cell."""
    ratio: float | None
    """This cell's gross figure over the reference's."""
    ci95: float | None
    """Half the width of that ratio's 95 % interval."""


class CellRatio(Result):
    """Gives one cell of a series as a ratio to the same cell of the reference."""

    series: str
    """The value of `by` that this cell has."""
    reference_series: str
    """The value of `by` that it is compared with."""
    name: str
    """The span's name."""
    params: dict[str, str]
    """The other parameters, which both cells have in common."""
    reference: Statistics
    """The metric over the trials of the reference's cell."""
    other: Statistics
    """The metric over the trials of this cell."""
    ratio: float | None
    """This cell's mean over the reference's, less any trend that they share. None unless the reference is over 0."""
    ci95: float | None
    """Half the distance from `low` to `high`."""
    low: float | None
    """The lower end of the ratio's 95 % interval. None with a single trial, or if the reference may be 0."""
    high: float | None
    """The upper end of that interval."""
    difference: float
    """This cell's mean less the reference's, in their unit, and less any trend that they share."""
    difference_ci95: float | None
    """The half-width of the difference's 95 % interval."""
    p_value: float | None
    """Of Welch's two-sided test, allowing for the errors that each cell's trials share."""
    p_adjusted: float | None = None
    """That p-value after `correction`."""
    effect_size: float | None
    """Hedges' g: the difference in pooled standard deviations."""
    rank_p_value: float | None
    """Of the two-sided Mann-Whitney U test, uncorrected. None unless both cells have 10 trials."""
    different: bool | None = None
    """Whether `p_adjusted` is under 0.05. None where a single trial leaves no way to tell."""
    equivalent: bool | None = None
    """Whether the ratio is shown to lie within `equivalent_within` of 1. None unless asked, or with one trial."""
    equivalence_p_value: float | None = None
    """The larger p-value of the two one-sided tests, after `correction`."""
    regression: bool = False
    """The ratio is shown to lie above 1 + `fail_above` or below 1 − `fail_below`, after `correction`."""
    gross: GrossRatio | None = None
    """The same comparison of gross figures, if the two idle powers differ by over a tenth."""
    flags: list[str]
    """The flags of both cells."""
    verdict: str = ""
    """The result in words."""


class Comparison(Result):
    """Holds what `labd compare` found."""

    by: str
    """What tells the series apart: a parameter, a tag, `bench` or `run`."""
    metric: str
    """The figure that is compared."""
    reference: str
    """The series that the others are divided by. With `--all-pairs`, the first."""
    runs: list[ComparedRun]
    """The runs that the cells come from."""
    simulated: bool
    """One of those runs was simulated."""
    fail_above: float | None
    """The rise that `--fail-above` allows, as a fraction."""
    fail_below: float | None
    """The fall that `--fail-below` allows, as a fraction."""
    equivalent_within: float | None
    """The margin of `--equivalent`, as a fraction."""
    correction: Correction
    """How verdicts and gates allow for the number of comparisons."""
    gate: GateResult | None
    """Stands for the exit status: 0, 3, or 1 if a run is not done or a figure is lost. Null with neither limit."""
    regression: bool
    """Some cell surely rose by more than `fail_above`, or fell by more than `fail_below`."""
    lost_figure: bool
    """A cell that has a figure in the reference ran in another series, and gave none."""
    comparisons: list[CellRatio]
    """A ratio for each cell that has a partner in the reference."""
    warnings: list[str]
    """What makes the comparison less sure."""


class ComparedWithin(RunDocument):
    """Holds a run together with the comparison of its own cells."""

    comparison: Comparison | None
