"""A comparison in plain words."""

from labd.analysis.statistics.comparison import CellRatio, Comparison
from labd.model.figures import FIGURES
from labd.model.spans import Statistics
from labd.report.numbers import SCALED_UNITS, prefixed_unit, with_interval
from labd.report.table import SIMULATED, Column, Table


def verdict(entry: CellRatio, metric: str) -> str:
    what = FIGURES[metric].words if metric in FIGURES else metric.removeprefix("values.")
    ratio = with_interval(entry.ratio, entry.ci95)
    gate = ": a regression" if entry.regression else ""
    if entry.different is None:
        return f"{ratio} times the {what}, from one trial: no way to tell"
    if not entry.different:
        return "no difference shown" + ("" if entry.ci95 is None else f" ({ratio} times the {what})")
    if entry.ci95 is None:
        way = "more" if (entry.other.mean or 0) > (entry.reference.mean or 0) else "less"
        return f"{way} {what}, by no known factor{gate}"
    return f"{ratio} times the {what}{gate}"


def with_verdicts(comparison: Comparison) -> Comparison:
    for entry in comparison.comparisons:
        entry.verdict = verdict(entry, comparison.metric)
    return comparison


def comparison_title(comparison: Comparison) -> str:
    return f"{comparison.metric} by {comparison.by}, compared with {comparison.reference}"


def comparison_table(comparison: Comparison) -> Table:
    entries = comparison.comparisons
    names = dict.fromkeys(name for entry in entries for name in entry.params)
    columns = [Column(name, None, [entry.params.get(name, "") for entry in entries], False) for name in names]
    columns.append(Column("span", None, [entry.name for entry in entries], False))
    unit, scale = entries[0].reference.unit, 1.0
    if any(entry.reference.unit != unit for entry in entries):
        unit = None
    elif unit in SCALED_UNITS:
        unit, scale = prefixed_unit((side.mean for entry in entries for side in (entry.reference, entry.other)), unit)

    def figures(title: str, sides: list[Statistics]) -> Column:
        return Column(title, unit, [with_interval(each.mean, each.ci95, scale) for each in sides])

    series = [entry.series for entry in entries]
    columns.append(figures(comparison.reference, [entry.reference for entry in entries]))
    if len(set(series)) > 1:
        columns.append(Column(comparison.by, None, series, False))
    title = series[0] if len(set(series)) == 1 else f"this {comparison.by}"
    columns.append(figures(title, [entry.other for entry in entries]))
    columns.append(Column("verdict", None, [verdict(entry, comparison.metric) for entry in entries], False))
    if any(entry.flags for entry in entries):
        columns.append(Column("flags", None, [", ".join(entry.flags) for entry in entries], False))
    return Table(None, columns)


def comparison_notes(comparison: Comparison) -> list[str]:
    lines = [SIMULATED] if comparison.simulated else []
    lines.append("Each ± is a 95 % interval. By chance alone, 1 in 20 equal pairs will show a difference.")
    if (limit := comparison.fail_above) is not None:
        found = sum(entry.regression for entry in comparison.comparisons)
        undecided = sum(
            not each.regression and (each.high is None or each.high > 1 + limit) for each in comparison.comparisons
        )
        rise = f"a rise of over {100 * limit:g} %"
        lines.append(
            f"Regression: the data shows {rise} in {found:,} of the cells." if found else f"No cell shows {rise}."
        )
        if undecided:
            lines.append(f"Such a rise is not ruled out in {undecided:,} of the cells. More repetitions would tell.")
        if comparison.lost_figure:
            lines.append("The comparison fails, because a cell gave no figure although its reference has one.")
    return lines
