"""Picks the runs, the cell and the metric that a history is asked for."""

from collections.abc import Iterable, Sequence
from shlex import quote

from labd.analysis.history.outline import Outline, without_blanks
from labd.model.errors import InputError, NotFound
from labd.model.figures import FIGURES
from labd.model.history import EACH_RUN, HistoryCell, HistoryQuestion
from labd.model.text import cell_name
from labd.spec.spelling import suggest
from labd.store.summaries import ListedRun

_MOST_NAMED = 6


def value_of(run: ListedRun, by: str | None) -> str | None:
    return str(run.id) if by in (None, EACH_RUN) else run.tags.get(str(by))


def chosen_runs(runs: Sequence[ListedRun], asked: HistoryQuestion) -> list[ListedRun]:
    """Oldest first. Those without the tag are among them, so that they can be named as left out."""
    if asked.bench is not None and asked.bench not in (benches := dict.fromkeys(run.bench for run in runs)):
        raise NotFound(f'--bench: this experiment never ran on "{asked.bench}". {suggest(asked.bench, benches)}')
    runs = [run for run in runs if asked.bench in (None, run.bench) and asked.tags.items() <= run.tags.items()]
    if not runs:
        raise NotFound(f'--tag: no run of this experiment has {cell_name(asked.tags)}. "labd list" shows their tags.')
    values = [value_of(run, asked.by) for run in runs]
    order = [value for value in dict.fromkeys(values) if value is not None]
    if not order:
        keys = dict.fromkeys(key for run in runs for key in run.tags)
        raise InputError(f'--by: none of these runs has the tag "{asked.by}". {suggest(str(asked.by), keys)}')

    def place(flag: str, value: str) -> int:
        if value not in order:
            raise NotFound(f'{flag}: no {asked.by or EACH_RUN} here is "{value}". {suggest(value, reversed(order))}')
        return order.index(value)

    start = 0 if asked.since is None else place("--since", asked.since)
    stop = len(order) if asked.until is None else place("--until", asked.until) + 1
    if start >= stop:
        raise InputError(f"--since: {asked.since} first ran after {asked.until}. Swap it with --until.")
    wanted = set(order[max(start, stop - (asked.last or stop)) : stop])
    ids = [run.id for run, value in zip(runs, values, strict=True) if value in wanted]
    first, last = ids[0] if len(wanted) < stop else 0, runs[-1].id if asked.until is None else ids[-1]
    return [
        run
        for run, value in zip(runs, values, strict=True)
        if value in wanted or (value is None and first <= run.id <= last)
    ]


def cells_of(outlines: Iterable[Outline]) -> list[HistoryCell]:
    known = {(frozenset(params.items()), span): params for own in outlines for params, span in own.cells}
    return [HistoryCell(params=params, span=span) for (_, span), params in known.items()]


def matching_cells(cells: Sequence[HistoryCell], asked: HistoryQuestion) -> list[HistoryCell]:
    named = (own for own in cells if asked.span in (None, own.span))
    found = [own for own in named if all(own.params.get(name, "") == value for name, value in asked.cell.items())]
    found = [own for own in found if asked.cell and own.params == without_blanks(asked.cell)] or found
    if cells and not found:
        raise InputError(f"--cell, --span: these runs have no such cell and span. Give one of: {_as_options(cells)}.")
    return found


def _as_options(cells: Sequence[HistoryCell]) -> str:
    def typed(cell: HistoryCell) -> str:
        blanks = {name: "" for own in cells if own.span == cell.span for name in own.params}
        params = (f"--cell {quote(f'{name}={value}')}" for name, value in (blanks | cell.params).items())
        return " ".join([*params, f"--span {quote(cell.span)}"])

    return "; ".join([*map(typed, cells[:_MOST_NAMED]), *["…"] * (len(cells) > _MOST_NAMED)])


def chosen_metric(known: Sequence[str], asked: HistoryQuestion) -> str:
    """The default is energy if any run has it, so that a run which lost its meter is missed."""
    if asked.metric is not None:
        if asked.metric not in (keys := dict.fromkeys([*known, *FIGURES])):
            raise InputError(f'--metric: there is no figure "{asked.metric}". {suggest(asked.metric, keys)}')
        return asked.metric
    metric = next((key for key in ("energy_per_op_j", "charge_per_op_coulomb") if key in known), None)
    if known and not metric and asked.is_gate:
        raise InputError("these runs have no energy per operation. Name a figure, as in --metric duration_s.")
    return metric or ("duration_s" if known else "energy_per_op_j")
