"""What a run and its tables are called, wherever they are written."""

from labd.model.document import (
    RunDocument,
)
from labd.model.imports import IMPORTED
from labd.model.result import Result
from labd.model.text import count
from labd.report.table import Column, Table, detail_tables, summary_tables


class ChartEntry(Result):
    """A figure that can be drawn of a run."""

    name: str
    caption: str


def run_subject(run: RunDocument) -> str:
    if run.bench == IMPORTED:
        return f"{run.name} (imported)"
    return f"{run.name} on {run.bench}" + (" (simulated)" if run.simulated else "")


def run_title(run: RunDocument, label: str | None = None) -> str:
    return f"{run_subject(run)}, " + (label or f"run {run.id}")


def run_state(run: RunDocument) -> str:
    done = sum(trial.status == "done" for trial in run.trials)
    return f"Status: {run.status}. {done:,} of {count(len(run.trials), 'trial')} finished."


def titled_tables(run: RunDocument, energy_unit: str | None) -> list[tuple[str, Table]]:
    summaries = [
        (f"Summary, meter {table.meter}" if table.meter else "Summary", table)
        for table in summary_tables(run, energy_unit)
    ]
    details = [
        ("Distributions" if table.columns[-1].title == "worst" else "Trace points", _with_flags(table, run))
        for table in detail_tables(run)
    ]
    return summaries + details


def _with_flags(table: Table, run: RunDocument) -> Table:
    """A table may be copied without its neighbours. Its rows start with their parameters and their span."""
    entries = [entry for entry in run.summary if entry.meter == table.meter]
    flags = {(*entry.params.values(), entry.name): ", ".join(entry.flags) for entry in entries}
    cells = [flags[row[: len(entries[0].params) + 1]] for row in table.rows]
    return Table(table.meter, [*table.columns, Column("flags", None, cells, False)]) if any(cells) else table
