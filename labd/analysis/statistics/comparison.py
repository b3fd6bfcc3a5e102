"""Compares cells with each other, across runs or within one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from statistics import fmean

from labd.analysis.printed_values import size_in
from labd.analysis.statistics.common_doubt import common_doubt
from labd.analysis.statistics.comparability import doubts_about
from labd.analysis.statistics.observations import of_trial
from labd.analysis.statistics.ratios import Ratio, ratio_of
from labd.analysis.statistics.repetitions import summarize
from labd.analysis.statistics.series import Pairing, Side, in_unit, picked_series, reference_first, series_key, sides_of
from labd.analysis.statistics.significance import BY_CHANCE, hedges_g, holm, rank_p_value
from labd.analysis.statistics.summary import metric_keys, statistics_of
from labd.model.comparison import CellRatio, ComparedRun, Comparison, Correction, GateResult, GrossRatio
from labd.model.document import RunDocument
from labd.model.errors import InputError
from labd.model.spans import CommonDoubt
from labd.model.text import count
from labd.spec.spelling import suggest

DEFAULT_METRIC = "energy_per_op_j"

_MOST_IDLE_APART = 0.1
_GROSS_OF = {"net_energy_j": "gross_energy_j", "energy_per_op_j": "gross_energy_per_op_j"}


@dataclass(frozen=True)
class Question:
    """A `Question` says which series are compared, and what is to be shown of them."""

    reference: str | None = None
    """By default, the first."""
    all_pairs: bool = False
    fail_above: float | None = None
    equivalent_within: float | None = None
    correction: Correction = "holm"
    fail_below: float | None = None
    values: tuple[str, ...] | None = None
    """The only series to compare, in this order. By default, all."""

    @property
    def is_gate(self) -> bool:
        return self.fail_above is not None or self.fail_below is not None


_PLAIN = Question()


def compare(
    runs: Mapping[str, RunDocument], by: str | None, metric: str | None, asked: Question = _PLAIN
) -> Comparison:
    """Compares the runs, which are keyed by label, on their headline meters."""
    by = series_key(runs, by)
    is_default, metric = metric is None, _metric(runs, metric, asked)
    sides, without_figure = sides_of(runs, by, metric)
    if asked.values is not None:
        sides = {each: sides[each] for each in picked_series([*sides], asked.values, by)}
    reference, *others = reference_first([*sides] or [""], asked.reference, by)
    pairs = combinations([reference, *others], 2) if asked.all_pairs else product([reference], others)
    found, warnings = [], [*doubts_about(runs, by), *_wrong_way(metric, asked, is_default=is_default)]
    lost_figure = False
    for against, series in pairs:
        for pairing, other in sides[series].items():
            if first := sides[against].get(pairing):
                found.append(_ratio((against, series), pairing[1], (first, other), metric))
        if unpaired := sides[series].keys() ^ sides[against].keys():
            warnings.append(
                f"{len(unpaired):,} of the cells of {against} and {series} have no figure in the other, "
                f"such as {min(map(_cell_name, unpaired))}."
            )
        lost_figure |= bool(sides[against].keys() & without_figure[series])
    entries = _judged(found, asked)
    if not entries:
        lacking = next((each for each in sides if not sides[each] and without_figure[each]), None)
        raise InputError(_why_none(runs, by, metric, lacking, is_default=is_default))
    if single := sum(entry.different is None for entry in entries):
        warnings.append(f"{count(single, 'ratio')} from one trial cannot show a difference. Set `repeat` to 5 or more.")
    regression = any(entry.regression for entry in entries)
    # A cell that failed outright, or lost its figure, must not slip through a gate.
    is_incomplete = lost_figure or any(run.status != "done" for run in runs.values())
    gate: GateResult = "regression" if regression else "incomplete" if is_incomplete else "passed"
    return Comparison(
        by=by,
        metric=metric,
        reference=reference,
        runs=[ComparedRun(label=label, **dict(run)) for label, run in runs.items()],
        simulated=any(run.simulated for run in runs.values()),
        fail_above=asked.fail_above,
        fail_below=asked.fail_below,
        equivalent_within=asked.equivalent_within,
        correction=asked.correction,
        gate=gate if asked.is_gate else None,
        regression=regression,
        lost_figure=lost_figure,
        comparisons=entries,
        warnings=warnings,
    )


def metrics_with_figures(runs: Mapping[str, RunDocument]) -> list[str]:
    entries = [entry for run in runs.values() for entry in run.summary]
    keys = metric_keys(entries)
    return [key for key in keys if any((own := statistics_of(entry, key)) and own.n for entry in entries)]


def _why_none(runs: Mapping[str, RunDocument], by: str, metric: str, lacking: str | None, *, is_default: bool) -> str:
    """`lacking` is a series that has trials, but no figure."""
    if lacking:
        mend = "`labd show` gives its flags, which say why. With none, `labd analyze RUN --save` may work it out."
        if is_default and metric == "charge_per_op_coulomb":
            mend = "That is compared because a run has no energy. Import a log of current alone with --voltage."
        return f"{lacking if by == 'run' else f'{by} {lacking}'} has no figure for {metric}. {mend}"
    for label, run in runs.items():
        if not run.summary:
            mend = "Name another." if run.status == "done" or run.is_driven else "Resume it, or name another."
            mend = "`labd discard --undo` counts its discarded trials again." if run.discarded_trials else mend
            return f"{label} is {run.status}, and has no results. {mend}"
    return (
        f"--by {by}: no two cells that have {metric} also have their other parameters and span name in common. "
        "Compare runs of one experiment, or choose another --by or --metric."
    )


def _metric(runs: Mapping[str, RunDocument], metric: str | None, asked: Question) -> str:
    unmetered = [label for label, run in runs.items() if run.spans and not run.meter]
    if metric is None and unmetered and asked.is_gate:
        raise InputError(f"{unmetered[0]} had no meter, and so has no energy. Add --metric duration_s.")
    if metric == "battery_life_s" and asked.fail_above is not None and asked.fail_below is None:
        mend = "Use --fail-below, or gate on --metric average_current_a."
        raise InputError(f"--fail-above would fail a longer battery life, and pass a shorter one. {mend}")
    entries = [entry for run in runs.values() for entry in run.summary]
    if metric is None and any(each.charge_per_op_coulomb.n and not each.energy_per_op_j.n for each in entries):
        metric = "charge_per_op_coulomb"
    metric = metric or ("duration_s" if unmetered else DEFAULT_METRIC)
    if metric not in (known := metric_keys(entries)):
        raise InputError(f'--metric: there is no figure "{metric}". {suggest(metric, known)}')
    return metric


def _wrong_way(metric: str, asked: Question, *, is_default: bool) -> Iterator[str]:
    if metric == "ops_per_j" and asked.is_gate and asked.fail_below is None:
        yield "More ops_per_j is better, and --fail-above passes any fall. To fail a fall, use --fail-below."
    if is_default and asked.is_gate and asked.fail_above is None:
        yield f"Less {metric} is better, and --fail-below passes any rise. Use --fail-above, or name another --metric."


def _cell_name(pairing: Pairing) -> str:
    params, span = pairing
    return " ".join([*(f"{name}={value}" for name, value in sorted(params)), f'"{span}"'])


def _ratio(series: tuple[str, str], name: str, sides: tuple[Side, Side], metric: str) -> tuple[CellRatio, Ratio]:
    first, other = sides
    before, after = (common_doubt(side.trials, metric).times(size_in(side.unit, first.unit) or 1.0) for side in sides)
    # A trend within a sitting says nothing of the days between two.
    sittings = {spans[0].sitting for side in sides for spans in side.trials}
    share_a_clock = len({*first.runs, *other.runs}) == 1 and len(sittings) == 1
    times = [[spans[0].start_s for spans in side.trials] for side in sides] if share_a_clock else None
    references = first.observed(first.figures)
    figures = other.observed([in_unit(figure, other.unit, first.unit) for figure in other.figures])
    ratio = ratio_of(references, figures, times, (before, after))
    entry = CellRatio(
        series=series[1],
        reference_series=series[0],
        name=name,
        params=first.params,
        reference=summarize(references, first.unit, before),
        other=summarize(figures, first.unit, after),
        ratio=ratio.value,
        ci95=ratio.ci95,
        low=ratio.low,
        high=ratio.high,
        difference=ratio.difference,
        difference_ci95=ratio.difference_ci95,
        p_value=ratio.p_value,
        effect_size=hedges_g(references, figures),
        rank_p_value=rank_p_value(references, figures),
        gross=_gross(sides, metric, times, (before, after)),
        flags=sorted(first.flags | other.flags),
    )
    return entry, ratio


def _gross(
    sides: tuple[Side, Side], metric: str, times: list[list[float]] | None, common: tuple[CommonDoubt, CommonDoubt]
) -> GrossRatio | None:
    if not (gross := _GROSS_OF.get(metric)):
        return None
    first_w, other_w = (fmean(span.idle_power_w or 0.0 for spans in side.trials for span in spans) for side in sides)
    if abs(first_w - other_w) <= _MOST_IDLE_APART * max(first_w, other_w):
        return None
    references, figures = (side.observed([of_trial(spans, gross) or 0.0 for spans in side.trials]) for side in sides)
    ratio = ratio_of(references, figures, times, common)
    return GrossRatio(reference_idle_power_w=first_w, other_idle_power_w=other_w, ratio=ratio.value, ci95=ratio.ci95)


def _judged(found: Sequence[tuple[CellRatio, Ratio]], asked: Question) -> list[CellRatio]:
    """Gives each its verdicts. Differences, rises, falls and equivalences are each corrected for their own number."""

    def corrected(p_values: Iterable[float | None]) -> list[float | None]:
        return holm([*p_values]) if asked.correction == "holm" else [*p_values]

    def shown(p_value: float | None) -> bool | None:
        return None if p_value is None else p_value < BY_CHANCE

    rise, fall, margin = asked.fail_above, asked.fail_below, asked.equivalent_within
    ratios = [ratio for _, ratio in found]
    apart = corrected(ratio.p_value for ratio in ratios)
    above = corrected(None if rise is None else ratio.p_above(1 + rise) for ratio in ratios)
    below = corrected(None if fall is None else ratio.p_below(1 - fall) for ratio in ratios)
    within = corrected(None if margin is None else ratio.p_within(margin) for ratio in ratios)
    for (entry, _), p_apart, p_above, p_below, p_within in zip(found, apart, above, below, within, strict=True):
        entry.p_adjusted, entry.different = p_apart, shown(p_apart)
        entry.regression = bool(shown(p_above) or shown(p_below))
        entry.equivalence_p_value, entry.equivalent = p_within, shown(p_within)
    return [entry for entry, _ in found]
