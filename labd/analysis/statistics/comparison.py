"""Compares cells with each other, across runs or within one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from labd.analysis.statistics.ratios import ratio_of
from labd.analysis.statistics.repetitions import NOTHING_IN_COMMON, summarize
from labd.analysis.statistics.summary import common_doubt, headline_cells, of_trial, values_of_trial
from labd.model.document import RunDocument
from labd.model.errors import InputError
from labd.model.figures import FIGURES
from labd.model.quantities import convert
from labd.model.records import RunStatus
from labd.model.result import Result
from labd.model.spans import SpanResult, Statistics
from labd.model.text import count
from labd.spec.spelling import suggest

DEFAULT_METRIC = "energy_per_op_j"

_Pairing = tuple[frozenset[tuple[str, str]], str]
"""The other parameters, and the span's name."""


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


class CellRatio(Result):
    """Gives one cell of a series as a ratio to the same cell of the reference."""

    series: str
    """The value of `by` that this cell has."""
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
    different: bool | None
    """Whether the two means differ, at 95 %. None where a single trial leaves no way to tell."""
    regression: bool
    """The whole interval lies above 1 + `fail_above`."""
    flags: list[str]
    """The flags of both cells."""
    verdict: str = ""
    """The result in words."""


class Comparison(Result):
    """Holds what `labd compare` found."""

    by: str
    """What tells the series apart: a parameter, `bench` or `run`."""
    metric: str
    """The figure that is compared."""
    reference: str
    """The series that the others are divided by."""
    runs: list[ComparedRun]
    """The runs that the cells come from."""
    simulated: bool
    """One of those runs was simulated."""
    fail_above: float | None
    """The rise that `--fail-above` allows, as a fraction."""
    regression: bool
    """Some cell surely rose by more than that."""
    lost_figure: bool
    """A cell that has a figure in the reference ran in another series, and gave none."""
    comparisons: list[CellRatio]
    """A ratio for each cell that has a partner in the reference."""
    warnings: list[str]
    """What makes the comparison less sure."""


class ComparedWithin(RunDocument):
    """Holds a run together with the comparison of its own cells."""

    comparison: Comparison | None


@dataclass
class _Side:
    params: dict[str, str]
    unit: str | None = None
    figures: list[float] = field(default_factory=list)
    runs: set[str] = field(default_factory=set)
    flags: set[str] = field(default_factory=set)
    trials: list[list[SpanResult]] = field(default_factory=list)


def compare(
    runs: Mapping[str, RunDocument], by: str | None, metric: str | None, fail_above: float | None = None
) -> Comparison:
    """Compares the runs, which are keyed by label, on their headline meters. The first series is the reference."""
    by = _series_key(runs, by)
    metric = _metric(runs, metric, is_gate=fail_above is not None)
    sides, without_figure = _sides(runs, by, metric)
    reference, *others = sides or [""]
    entries, warnings = [], list(_doubts_about(runs, by))
    lost_figure = False
    for series in others:
        for pairing, other in sides[series].items():
            if first := sides[reference].get(pairing):
                entries.append(_ratio(series, pairing[1], (first, other), metric, fail_above))
        if unpaired := sides[series].keys() ^ sides[reference].keys():
            warnings.append(
                f"{len(unpaired):,} of the cells of {reference} and {series} have no figure in the other, "
                f"such as {min(map(_cell_name, unpaired))}."
            )
        lost_figure |= bool(sides[reference].keys() & without_figure[series])
    if not entries and (lacking := next((each for each in sides if not sides[each] and without_figure[each]), None)):
        mend = "`labd show` gives its flags, which say why. With none, `labd analyze RUN --save` may work it out."
        raise InputError(f"{lacking if by == 'run' else f'{by} {lacking}'} has no figure for {metric}. {mend}")
    if not entries and (empty := next((label for label, run in runs.items() if not run.summary), None)):
        raise InputError(f"{empty} is {runs[empty].status}, and has no results. Resume it, or name another.")
    if not entries:
        raise InputError(
            f"--by {by}: no two cells that have {metric} also have their other parameters and span name in common. "
            "Compare runs of one experiment, or choose another --by or --metric."
        )
    if single := sum(entry.different is None for entry in entries):
        warnings.append(f"{count(single, 'ratio')} from one trial cannot show a difference. Set `repeat` to 5 or more.")
    return Comparison(
        by=by,
        metric=metric,
        reference=reference,
        runs=[ComparedRun(label=label, **dict(run)) for label, run in runs.items()],
        simulated=any(run.simulated for run in runs.values()),
        fail_above=fail_above,
        regression=any(entry.regression for entry in entries),
        lost_figure=lost_figure,
        comparisons=entries,
        warnings=warnings,
    )


def _series_key(runs: Mapping[str, RunDocument], by: str | None) -> str:
    values: dict[str, set[str]] = defaultdict(set)
    for run in runs.values():
        for trial in run.trials:
            for name, value in trial.params.items():
                values[name].add(value)
    if by is None:
        by = "run" if len(runs) > 1 else next((name for name, own in values.items() if len(own) > 1), None)
        if by is None:
            raise InputError("this run has one cell, so there is nothing to compare it with. Name a second run.")
    if by not in (known := [*values, "bench", "run"]):
        raise InputError(f'--by: there is no parameter "{by}". {suggest(by, known)}')
    return by


def _metric(runs: Mapping[str, RunDocument], metric: str | None, *, is_gate: bool) -> str:
    unmetered = [label for label, run in runs.items() if run.spans and not run.meter]
    if metric is None and unmetered and is_gate:
        raise InputError(f"{unmetered[0]} had no meter, and so has no energy. Add --metric duration_s.")
    if metric == "battery_life_s" and is_gate:
        raise InputError("--fail-above would fail a longer battery life. Gate on --metric average_current_a instead.")
    entries = [entry for run in runs.values() for entry in run.summary]
    if metric is None and any(each.charge_per_op_coulomb.n and not each.energy_per_op_j.n for each in entries):
        metric = "charge_per_op_coulomb"
    metric = metric or ("duration_s" if unmetered else DEFAULT_METRIC)
    printed = {f"values.{name}": None for entry in entries for name in entry.values}
    if metric not in (known := [*FIGURES, *printed]):
        raise InputError(f'--metric: there is no figure "{metric}". {suggest(metric, known)}')
    return metric


def _cell_name(pairing: _Pairing) -> str:
    params, span = pairing
    return " ".join([*(f"{name}={value}" for name, value in sorted(params)), f'"{span}"'])


def _sides(
    runs: Mapping[str, RunDocument], by: str, metric: str
) -> tuple[dict[str, dict[_Pairing, _Side]], dict[str, set[_Pairing]]]:
    """Gives, for each series, the cells that have a figure, and those that ran and have none."""
    cells = [(label, run, trials, entry) for label, run in runs.items() for entry, trials in headline_cells(run)]
    is_parameter = any(by in entry.params for *_, entry in cells)
    # Where several runs hold the same cell, each is compared within itself.
    apart = is_parameter and len({(frozenset(entry.params.items()), entry.name) for *_, entry in cells}) < len(cells)
    sides: dict[str, dict[_Pairing, _Side]] = {} if is_parameter or by != "run" else {label: {} for label in runs}
    ran: dict[str, set[_Pairing]] = defaultdict(set)
    for label, run, trials, entry in cells:
        params = dict(entry.params) | ({"run": label} if apart else {})
        series = params.pop(by, "none") if is_parameter else run.bench if by == "bench" else label
        own, pairing = sides.setdefault(series, {}), (frozenset(params.items()), entry.name)
        ran[series].add(pairing)
        if metric in FIGURES and entry.figure(metric).mean is None:
            continue
        for spans in trials:
            unit, figure = _figure(spans, metric)
            if figure is not None:
                side = own.setdefault(pairing, _Side(params, unit))
                side.figures.append(_in_unit(figure, unit, side.unit))
                side.runs.add(label)
                side.trials.append(spans)
                side.flags.update(entry.flags)
    return sides, {series: ran[series] - own.keys() for series, own in sides.items()}


def _figure(spans: list[SpanResult], metric: str) -> tuple[str | None, float | None]:
    if metric in FIGURES:
        return FIGURES[metric].unit, of_trial(spans, metric)
    return values_of_trial(spans).get(metric.removeprefix("values."), (None, None))


def _in_unit(figure: float, unit: str | None, wanted: str | None) -> float:
    try:
        return convert(figure, unit or "", wanted or "")
    except ValueError:
        raise InputError(f'--metric: the value is in both "{unit}" and "{wanted}". Print it in one unit.') from None


def _ratio(series: str, name: str, sides: tuple[_Side, _Side], metric: str, fail_above: float | None) -> CellRatio:
    first, other = sides
    before, after = (common_doubt(side.trials, metric) if metric in FIGURES else NOTHING_IN_COMMON for side in sides)
    figures = [_in_unit(figure, other.unit, first.unit) for figure in other.figures]
    share_a_clock = len(first.runs | other.runs) == 1
    times = [[spans[0].start_s for spans in side.trials] for side in sides] if share_a_clock else None
    ratio = ratio_of(first.figures, figures, times, 1 + (fail_above or 0), (before, after))
    return CellRatio(
        series=series,
        name=name,
        params=first.params,
        reference=summarize(first.figures, first.unit, before),
        other=summarize(figures, first.unit, after),
        ratio=ratio.value,
        ci95=None if ratio.low is None or ratio.high is None else (ratio.high - ratio.low) / 2,
        low=ratio.low,
        high=ratio.high,
        different=ratio.different,
        regression=fail_above is not None and ratio.is_above,
        flags=sorted(first.flags | other.flags),
    )


def _doubts_about(runs: Mapping[str, RunDocument], by: str) -> Iterator[str]:
    for label, run in runs.items():
        if run.status != "done":
            yield f"{label} is {run.status}, so some of its trials are missing."
        yield from (f"{label}: {warning}" for warning in run.warnings)
    (first_label, first), *others = runs.items()
    for label, run in others:
        if run == first:
            yield f"{first_label} is compared with itself."
        if _methods(run) != _methods(first):
            yield f"{first_label} and {label} were not measured alike: they differ in window, until or baseline."
        if run.bench != first.bench:
            unsettled = "their meters' errors do not cancel" if by == "bench" else "that may explain a difference"
            yield f"{first_label} and {label} ran on different benches ({first.bench}, {run.bench}): {unsettled}."
        elif changed := _changes(first, run):
            yield f"The bench changed between {first_label} and {label}: {', '.join(changed)}."


def _methods(run: RunDocument) -> set[tuple[str, bool, bool]]:
    return {(str(span.window), span.cut_short, "no-baseline" in span.flags) for span in run.spans}


def _changes(first: RunDocument, second: RunDocument) -> list[str]:
    def facts(run: RunDocument) -> dict[str, object]:
        meter = dict((run.instruments or {}).get(run.meter or "", {}))
        channels = (own for own in run.channels if own.name.startswith(f"{run.meter}."))
        settings = [(own.interval_s, own.gain, own.offset, own.lag_s) for own in channels]
        identity = meter.get("driver"), meter.get("serial")
        return {"meter": identity, "meter's settings": settings[:1], **(run.device or {})}

    before, after = facts(first), facts(second)
    return [f"its {key}" for key in before if after.get(key, before[key]) != before[key]]
