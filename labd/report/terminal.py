"""Results on a terminal, or in a pipe."""

import sys
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from labd.model.document import RunDocument
from labd.model.text import count, printable

if TYPE_CHECKING:
    from labd.model.comparison import Comparison
    from labd.report.chosen_table import TableChoice
    from labd.report.table import Table

_SHOWN_FAILURES = 5
_SHOWN_EVENTS = 30


def print_run(run: RunDocument, energy_unit: str | None, choice: "TableChoice | None" = None) -> None:
    from labd.report.activity_tables import result_tables
    from labd.report.chosen_table import chosen_tables
    from labd.report.run_notes import notes
    from labd.report.table import detail_tables, timeline_table
    from labd.report.titles import run_subject

    tables = chosen_tables(run, choice, energy_unit) if choice else result_tables(run, energy_unit)
    counted = sum(trial.status == "done" for trial in run.trials)
    trials = count(len(run.trials), "trial")
    state = f"{run.status}, {trials if counted == len(run.trials) else f'{counted:,} of {trials}'}"
    state += f", {run.discarded_trials:,} discarded" if run.discarded_trials else ""
    print(printable(f"Run {run.id}: {run_subject(run)}: {state}"))
    for table in tables:
        print(f"\nMeter {table.meter}" if not table.title and len({each.meter for each in tables}) > 1 else "")
        print_table(table)
    for table in () if choice else detail_tables(run, energy_unit):
        print()
        print_table(table)
    if tables or run.discarded_trials or run.notes:
        print("", *map(printable, notes(run)), sep="\n")
    if timeline := timeline_table(run):
        shown = f", its last {_SHOWN_EVENTS} events; --json has all" if len(timeline.rows) > _SHOWN_EVENTS else ""
        print(f"\nTimeline{shown}")
        for when, trial, kind, message in timeline.rows[-_SHOWN_EVENTS:]:
            print(printable(f"{when} UTC  {kind:<9} {f'trial {trial}: ' if trial else ''}{' '.join(message.split())}"))


def print_comparison(comparison: "Comparison") -> None:
    from labd.report.comparison import bench_tables, comparison_notes, comparison_table, comparison_title

    for table in bench_tables(comparison):
        print(printable(f"{table.title}\n"))
        print_table(table)
        print()
    print(printable(comparison_title(comparison) + "\n"))
    print_table(comparison_table(comparison))
    print("", *comparison_notes(comparison), sep="\n")


def print_table(table: "Table") -> None:
    from rich.table import Table as RichTable

    laid_out = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    has_units = any(column.unit for column in table.columns)
    for column in table.columns:
        header = _text(column.title)
        if any(each.level for each in table.columns):
            header = Text("\n").join([header, _text(column.level or "")])
        if has_units:
            header = Text("\n").join([header, _text(f"({column.unit})" if column.unit else "")])
        laid_out.add_column(header, justify="right" if column.numeric else "left")
    for row in table.rows:
        laid_out.add_row(*map(_text, row))
    # Wider than any terminal: a number must never be folded or cut short to fit.
    Console(width=100_000).print(laid_out)


def print_rows(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Looks as print_table does. Laid out by rich, 10,000 rows would take many seconds."""
    cells = [[_text(cell).plain for cell in row] for row in (titles, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    header, *body = ("  ".join(map(set_cell_size, row, widths)) for row in cells)
    console = Console()
    console.print(Text(header, "bold"), soft_wrap=True)
    print(("-" if console.options.ascii_only else "─") * cell_len(header), *body, sep="\n")


def print_failures(run: RunDocument) -> None:
    """On standard error. Trials that failed alike share a message."""
    from labd.report.titles import failures

    failed = failures(run)
    for trials, cause in failed[:_SHOWN_FAILURES]:
        print(printable(f"trial {trials}: {cause}"), file=sys.stderr)
    if len(failed) > _SHOWN_FAILURES:
        print(f'"labd show {run.id} --json" has the cause of every failure.', file=sys.stderr)
    if run.error:
        print(printable(run.error), file=sys.stderr)
    missing = [trial.trial for trial in run.trials if trial.status != "done"]
    if missing and run.ended_at and len(missing) < len(run.trials):
        from labd.queries.sittings import withdrawal_advice

        mend = f'"labd resume {run.id}" runs what is missing.{withdrawal_advice(run)}'
        print(f"Missing: trial {_ranges(missing)}. {mend}", file=sys.stderr)


def _ranges(numbers: list[int]) -> str:
    runs = [[number for _, number in own] for _, own in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    shown = [str(own[0]) if len(own) == 1 else f"{own[0]} to {own[-1]}" for own in runs[:_SHOWN_EVENTS]]
    return ", ".join(shown) + (", …" if len(runs) > len(shown) else "")


def _text(cell: str) -> Text:
    return Text(printable(cell).replace("\n", " "))
