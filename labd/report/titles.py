"""What a run, its tables and its failed trials are called, wherever they are written."""

from labd.model.document import RunDocument, TrialResult
from labd.model.grouping import grouped
from labd.model.imports import IMPORTED
from labd.model.result import Result
from labd.model.text import cell_name, count
from labd.report.activity_tables import result_tables
from labd.report.chosen_table import TableChoice, chosen_tables
from labd.report.table import Column, Table, detail_tables


class ChartEntry(Result):
    """Names a figure that can be drawn of a run."""

    name: str
    """The name that `--figure` takes."""
    caption: str
    """What the figure shows."""


def run_subject(run: RunDocument) -> str:
    if run.bench == IMPORTED:
        return f"{run.name} (imported)"
    return f"{run.name} on {run.bench}" + (" (simulated)" if run.simulated else "")


def run_title(run: RunDocument, label: str | None = None) -> str:
    return f"{run_subject(run)}, " + (label or f"run {run.id}")


def run_state(run: RunDocument) -> str:
    done = sum(trial.status == "done" for trial in run.trials)
    return f"Status: {run.status}. {done:,} of {count(len(run.trials), 'trial')} finished."


def failures(run: RunDocument) -> list[tuple[str, str]]:
    """Which trials, as the first and how many more, and why. The run's own error is left out."""
    failed = (trial for trial in run.trials if trial.error and trial.error != run.error)
    by_cause = grouped(failed, lambda trial: str(trial.error))
    return [(_named(*trials), cause) for cause, trials in by_cause.items()]


def _named(first: TrialResult, *others: TrialResult) -> str:
    where = f" ({cell_name(first.params)})" if first.params else ""
    also = f" and {len(others):,} more" if others else ""
    return f"{first.trial}{where}{also}"


def titled_tables(
    run: RunDocument, energy_unit: str | None, choice: TableChoice | None = None
) -> list[tuple[str, Table]]:
    summaries = [
        (table.title or (f"Summary, meter {table.meter}" if table.meter else "Summary"), table)
        for table in (chosen_tables(run, choice, energy_unit) if choice else result_tables(run, energy_unit))
    ]
    details = [(table.title or "", _with_flags(table, run)) for table in detail_tables(run, energy_unit)]
    return summaries if choice else summaries + details


def _with_flags(table: Table, run: RunDocument) -> Table:
    """A table may be copied without its neighbours. Its rows start with their parameters and their span."""
    entries = [entry for entry in run.summary if entry.meter == table.meter]
    flags = {(*entry.params.values(), entry.name): ", ".join(entry.flags) for entry in entries}
    cells = [flags[row[: len(entries[0].params) + 1]] for row in table.rows]
    return Table(table.meter, [*table.columns, Column("flags", None, cells, False)]) if any(cells) else table
