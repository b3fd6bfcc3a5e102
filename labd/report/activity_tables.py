"""The tables of a device that sleeps, in its own terms, and the table of budgets."""

from collections.abc import Sequence

from labd.model.document import BudgetVerdict, RunDocument
from labd.model.figures import ACTIVITY_FIGURES, FIGURES
from labd.model.spans import Statistics, Summary
from labd.report.activity_notes import bounds, measured
from labd.report.numbers import with_interval
from labd.report.table import Column, Table, figure_column, flag_columns, naming_columns, summary_tables

_KEYS = ["period_s", "duration_s", "peak_current_a", *list(ACTIVITY_FIGURES)[3:]]


def result_tables(run: RunDocument, unit: str | None = None) -> list[Table]:
    """Gives the summaries of spans, then the bursts and the budgets where there are any."""
    tables = summary_tables(run, unit)
    if entries := [entry for entry in run.summary if entry.bursts.n]:
        naming = [*naming_columns(entries), Column("n", None, [str(entry.n) for entry in entries])]
        columns = [*naming, *activity_columns(entries, unit), *flag_columns(entries)]
        tables.append(Table(run.meter, columns, "Bursts and sleep"))
    return [*tables, budget_table(run.budgets, run.meter)] if run.budgets else tables


def activity_columns(entries: Sequence[Summary], unit: str | None) -> list[Column]:
    columns = [Column("bursts", None, [_count(entry.bursts) for entry in entries])]
    for key in _KEYS:
        figures = [entry.figure(key) for entry in entries]
        if any(each.n for each in figures):
            # The floor is read beside the sleep current.
            own_unit = columns[-1].unit if key == "floor_current_a" else unit
            columns.append(figure_column(FIGURES[key].column or key, figures, entries, own_unit))
    return columns


def budget_table(verdicts: Sequence[BudgetVerdict], meter: str | None) -> Table:
    cells = {
        "budget": [each.figure for each in verdicts],
        "span": [each.span or "" for each in verdicts],
        "must be": [*map(bounds, verdicts)],
        "is": [*map(measured, verdicts)],
        "verdict": [each.verdict + ", within its interval" * each.is_close for each in verdicts],
    }
    columns = [Column(name, None, [each.params[name] for each in verdicts], False) for name in verdicts[0].params]
    columns += [Column(title, None, own, title == "is") for title, own in cells.items() if any(own)]
    return Table(meter, columns, "Budgets")


def _count(bursts: Statistics) -> str:
    return f"{bursts.mean:,.0f}" if bursts.min == bursts.max and bursts.n else with_interval(bursts.mean, bursts.ci95)
