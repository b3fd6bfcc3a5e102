"""A figure over the stored runs of one experiment."""

import json
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal

from labd.analysis.history.outline import EDITION, Figure, Outline
from labd.analysis.history.timeline import MeasuredRun, Timeline
from labd.model.errors import NotFound
from labd.model.history import EACH_RUN, History, HistoryCell, HistoryChoices, HistoryQuestion, LeftOutRun
from labd.model.text import count
from labd.queries.history_choice import cells_of, chosen_metric, chosen_runs, matching_cells, value_of
from labd.spec.spelling import suggest
from labd.store import summaries
from labd.store.database import Database
from labd.store.summaries import ListedRun

_DIRECTIONS: tuple[Literal["above", "below"], ...] = "above", "below"


def history(db: Database, asked: HistoryQuestion) -> History:
    with db.reading() as tx:
        names = summaries.names(tx)
        name = next(iter(names), "") if asked.name is None else asked.name
        if name not in names:
            raise NotFound(f'there is no run named "{name}". {suggest(name, names)}')
        listed = summaries.listed(tx, name, EDITION)
        runs = chosen_runs(listed, asked)
        reasons = dict(_unfit(runs, asked.by))
        fit = [run for run in runs if run.id not in reasons]
        made = _summarised(db, [run.id for run in fit if not run.outline])
        # Most runs have the same outline.
        read = cache(lambda text: Outline(*json.loads(text)))
        texts = {run.id: made[run.id].outline if run.id in made else run.outline for run in fit}
        outlines = {run_id: read(text) for run_id, text in texts.items() if text}
        distinct = [read(text) for text in dict.fromkeys(reversed(texts.values())) if text]
        metrics = [*dict.fromkeys(key for own in distinct for key in own.metrics)]
        metric = chosen_metric(metrics, asked)
        figures = summaries.figures(tx, name, metric)
    figures |= {run_id: own.figures.get(metric, "") for run_id, own in made.items()}
    cells = cells_of(distinct)
    matching = matching_cells(cells, asked)
    cell = next(iter(matching), None)

    measured = []
    for run in fit:
        if (outline := outlines.get(run.id)) and (figure := _figure(outline, figures.get(run.id), cell)):
            measured.append(MeasuredRun(run.id, run.time, str(value_of(run, asked.by)), outline, figure))
        else:
            reasons[run.id] = f"has no {metric} for this cell and span"
    values = dict.fromkeys(value for run in runs if (value := value_of(run, asked.by)) is not None)
    places = {value: place for place, value in enumerate(values)}
    timeline = Timeline(sorted(measured, key=lambda run: places[run.at]))
    left_out = [
        LeftOutRun(run_id=run.id, at=value_of(run, asked.by), reason=reasons[run.id])
        for run in runs
        if run.id in reasons
    ]
    obstacle = _obstacle(runs, [*values][-1], asked.by, reasons)
    limits = zip(_DIRECTIONS, asked.limits, strict=True)
    gates = [timeline.gate(direction, limit, obstacle) for direction, limit in limits if limit is not None]
    warnings = [*timeline.doubts(is_gate=asked.is_gate)]
    if len(matching) > 1:
        warnings.append(f"This is one of {count(len(matching), 'cell')} and spans. --cell and --span pick another.")
    return History(
        name=name,
        by=asked.by or EACH_RUN,
        metric=metric,
        unit=timeline.unit,
        cell=cell,
        simulated=all(run.simulated for run in runs),
        scatter=timeline.scatter,
        points=[*timeline.points()],
        changes=timeline.changes(),
        setup_changes=[*timeline.setup_changes()],
        left_out=left_out,
        gates=gates,
        gate=max((gate.verdict for gate in gates), key=("passed", "incomplete", "regression").index, default=None),
        choices=HistoryChoices(
            names=names,
            benches=sorted({run.bench for run in listed}),
            tags=sorted({key for run in listed for key in run.tags}),
            cells=cells,
            metrics=metrics,
        ),
        warnings=warnings,
    )


def _summarised(db: Database, run_ids: Sequence[int]) -> dict[int, summaries.KeptSummary]:
    if not run_ids:
        return {}
    # Reading whole runs takes many more imports than reading their summaries.
    from labd.queries.summaries import summarise

    return summarise(db, run_ids)


def _unfit(runs: Sequence[ListedRun], by: str | None) -> Iterator[tuple[int, str]]:
    has_real = not all(run.simulated for run in runs)
    for run in runs:
        if run.status != "done":
            yield run.id, "failed" if run.status == "failed" else f"is {run.status}"
        elif run.simulated and has_real:
            yield run.id, "is simulated, among runs that are not"
        elif value_of(run, by) is None:
            yield run.id, f'has no tag "{by}"'


def _figure(outline: Outline, figures: str | None, cell: HistoryCell | None) -> Figure | None:
    for place, (params, span) in enumerate(outline.cells):
        if figures and cell and span == cell.span and params == cell.params:
            return Figure(*own) if (own := json.loads(figures)[place]) else None
    return None


def _obstacle(runs: Sequence[ListedRun], last_value: str, by: str | None, reasons: dict[int, str]) -> str | None:
    """Neither the newest run nor the newest of the last value may be missing from a gate that passes."""
    of_last_value = next(run for run in reversed(runs) if value_of(run, by) == last_value)
    for run in (runs[-1], of_last_value):
        if run.id in reasons:
            return f"Run {run.id} {reasons[run.id]}. Measure again, or leave it out with --until, --bench or --tag."
    return None
