"""`labd.run`, `labd.load`, `labd.compare` and `labd.import_log`."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, overload

import numpy as np
import pandas as pd
from pydantic import ValidationError

from labd.api import importing
from labd.api.arguments import as_texts, lab_file, places
from labd.api.compared import Comparison
from labd.api.experiments.from_file import read_request
from labd.api.experiments.from_mapping import mapping_request, without_lines
from labd.api.runs import studies
from labd.api.runs.launch import launch_all
from labd.api.runs.side_by_side import compare_benches
from labd.api.runs.sources import RunSources, is_file, labels
from labd.intake.annotating import reason_asked
from labd.intake.request import AskedBenches
from labd.intake.withdrawal import check_adds_nothing
from labd.model.activity import BURST_RULE
from labd.model.document import RunDocument
from labd.model.errors import InputError
from labd.model.import_options import ImportOptions
from labd.model.live import Progress
from labd.queries.stored_run import StoredRun
from labd.report.chosen_frame import chosen_frame
from labd.report.chosen_table import TableChoice
from labd.report.comparison import with_verdicts
from labd.report.comparison_choice import ComparisonChoice
from labd.report.export import markup
from labd.report.figure_files import figure_kind
from labd.report.frames import spans_frame, summary_frame, trials_frame
from labd.report.plot_choice import PlotChoice
from labd.spec.bench_choice import bench_name

_COLUMNS = {"power": "power_w", "voltage": "voltage_v", "current": "current_a", "temperature": "temperature_c"}
_COLUMNS |= {"frequency": "frequency_hz", "utilisation": "utilisation"}


class Run:
    """Holds a run as it stood when it was loaded, with its results as pandas frames."""

    def __init__(self, sources: RunSources, reference: str, result: RunDocument | None = None) -> None:
        self._sources = sources
        self._result = result or sources.document(reference)
        self.id: int = self._result.id
        self.name: str = self._result.name
        self.bench: str = self._result.bench
        self.status: str = self._result.status
        self.simulated: bool = self._result.simulated
        self.comparison: dict[str, Any] | None = None
        """What `labd compare --json` prints of it and its original, after `rerun`, or of runs side by side."""
        self._reference = str(Path(reference).absolute()) if is_file(reference) else str(self.id)
        if self.status != "done":
            cause = f": {self._result.error}" if self._result.error else ""
            warnings.warn(f"run {self.id} is {self.status}{cause}", stacklevel=3)

    def __repr__(self) -> str:
        return f"<Run {self.id}: {self.name} on {self.bench}{' (simulated)' * self.simulated}, {self.status}>"

    def _repr_html_(self) -> str:
        """A notebook shows its tables and its trace."""
        from labd.report.publication import Publication

        return Publication({f"run {self.id}": self._drawn}).glance(self._result)

    @cached_property
    def document(self) -> dict[str, Any]:
        """The JSON that `labd show --json` prints."""
        return self._result.model_dump(mode="json")

    @cached_property
    def spans(self) -> pd.DataFrame:
        return spans_frame(self._result)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summary_frame(self._result)

    @cached_property
    def trials(self) -> pd.DataFrame:
        return trials_frame(self._result)

    def table(self, columns: str | Iterable[str] | None = None, *, pivot: str | None = None) -> pd.DataFrame:
        """The `table.csv` that `labd export --columns` writes."""
        return chosen_frame(self._result, TableChoice.typed(columns, pivot) or TableChoice())

    def latex(self, columns: str | Iterable[str] | None = None, *, pivot: str | None = None) -> str:
        """The `tables.tex` that `labd export` writes."""
        return markup.latex(self._result, None, TableChoice.typed(columns, pivot))

    def plot(
        self,
        file: str | os.PathLike[str],
        *,
        x: str,
        y: str,
        pareto: bool = False,
        panels: str | None = None,
        by: str | None = None,
        figure: str | None = None,
    ) -> list[dict[str, Any]]:
        """Writes the figure that `labd report --x --y` does. With `pareto`, gives the cells on the front."""
        from labd.report.publication import Publication

        kind = figure_kind(file)
        publication = Publication({f"run {self.id}": self._drawn}, by, plot=PlotChoice(x, y, pareto, panels))
        Path(file).write_bytes(publication.figure(figure, kind))
        for warning in publication.warnings:
            warnings.warn(warning, stacklevel=2)
        return [cell.model_dump(mode="json") for cell in publication.front]

    def samples(self, channel: str | None = None) -> pd.DataFrame:
        """Calibrated, against seconds from the start of the run. The default is the headline meter."""
        found = self._stored.channel(channel)
        chunks = [(np.empty(0), np.empty(0)), *self._stored.samples(found)]
        times, values = (np.concatenate(column) for column in zip(*chunks, strict=True))
        return pd.DataFrame({"time_s": times, _COLUMNS[found.quantity]: values})

    def analyze(self, *, baseline: str | None = None, meter: str | None = None, save: bool = False) -> "Run":
        """As `labd analyze` does."""
        return Run(self._sources, self._reference, self._sources.analyzed(self._reference, baseline, meter, save=save))

    def extend(
        self,
        *,
        set: Mapping[str, object] | None = None,
        repeat: int = 0,
        folder: str | os.PathLike[str] | None = None,
        lab: str | os.PathLike[str] | None = None,
        undo: bool = False,
    ) -> "Run":
        """As `labd extend` does. This and the next three give the run as it then is, in a new object."""
        if undo:
            check_adds_nothing(set or {}, repeat)
            return self._as(self._sources.runs.withdraw_sitting(self._reference))
        watcher, uploads = _Quiet(), Path(folder) if folder else None
        studies.extend(self._sources, self._reference, _rows(set), repeat, uploads, lab_file(lab), watcher)
        watcher.check(self.id)
        return Run(self._sources, self._reference)

    def discard(self, trial: int | Iterable[int], reason: str | None = None, *, undo: bool = False) -> "Run":
        """As `labd discard` does."""
        trials = [int(each) for each in _listed(trial)]
        return self._as(self._sources.runs.discard(self._reference, trials, reason_asked(reason, undo=undo)))

    def note(self, text: str) -> "Run":
        """As `labd note` does."""
        return self._as(self._sources.runs.note(self._reference, text))

    def tag(self, tags: Mapping[str, object] | None = None, /, **more: object) -> "Run":
        """As `labd tag` does."""
        return self._as(self._sources.runs.tag(self._reference, as_texts({**(tags or {}), **more})))

    def rerun(
        self,
        *,
        bench: str | None = None,
        tags: Mapping[str, object] | None = None,
        lab: str | os.PathLike[str] | None = None,
    ) -> "Run":
        """As `labd rerun` does. Gives the new run, whose `comparison` is that with this one."""
        watcher = _Quiet()
        original, run_id = studies.rerun(self._sources, self._reference, bench, lab_file(lab), as_texts(tags), watcher)
        watcher.check(run_id)
        new = Run(self._sources, str(run_id))
        try:
            found = studies.compare_with_original(self._sources, original, run_id)
            new.comparison = with_verdicts(found).model_dump(mode="json")
        except InputError as error:
            warnings.warn(f"run {run_id} is not compared with the original: {error}", stacklevel=2)
        return new

    def _as(self, result: RunDocument) -> "Run":
        return Run(self._sources, self._reference, result)

    @cached_property
    def _stored(self) -> StoredRun:
        return self._sources.stored(self._reference)

    @cached_property
    def _drawn(self) -> StoredRun:
        """The samples with this object's own figures, which after `analyze` are not the stored ones."""
        brief = self._stored.without_bursts()
        marked = [span for span in self._result.spans if span.rule != BURST_RULE]
        brief.document = self._result.model_copy(update={"spans": marked})
        return brief


def load(run: int | str | os.PathLike[str] = "last", *, db: str | None = None, url: str | None = None) -> Run:
    """`run` is an id, `last`, `last:name=fw,branch=main`, or the path of a `run.db`."""
    return Run(_sources(db, url), os.fspath(run) if isinstance(run, os.PathLike) else str(run))


@overload
def run(
    file: str | os.PathLike[str] | Mapping[str, object],
    *,
    bench: list[str] | tuple[str, ...],
    set: Mapping[str, object] | None = None,
    tags: Mapping[str, object] | None = None,
    lab: str | os.PathLike[str] | None = None,
    db: str | None = None,
    url: str | None = None,
) -> list[Run]: ...


@overload
def run(
    file: str | os.PathLike[str] | Mapping[str, object],
    *,
    bench: str | Mapping[str, str] | None = None,
    set: Mapping[str, object] | None = None,
    tags: Mapping[str, object] | None = None,
    lab: str | os.PathLike[str] | None = None,
    db: str | None = None,
    url: str | None = None,
) -> Run: ...


def run(
    file: str | os.PathLike[str] | Mapping[str, object],
    *,
    bench: str | Mapping[str, str] | Sequence[str] | None = None,
    set: Mapping[str, object] | None = None,
    tags: Mapping[str, object] | None = None,
    lab: str | os.PathLike[str] | None = None,
    db: str | None = None,
    url: str | None = None,
) -> Run | list[Run]:
    """As `labd run` does, with a file or a dict of its keys. A run that failed is returned too, with a warning.

    For a list of benches, here or in the file, it gives a list of runs, each with their `comparison`.
    """
    asked = _asked_benches(bench)
    with without_lines() if isinstance(file, Mapping) else nullcontext():
        if isinstance(file, Mapping):
            request, folder = mapping_request(file, asked, _rows(set)), Path()
        else:
            request, folder = read_request(Path(file), asked, _rows(set)), Path(file).parent
        for doubt in request.doubts:
            warnings.warn(doubt, stacklevel=2)
        sources, watcher = _sources(db, url), _Quiet()
        run_ids = launch_all(sources.runs, request, folder, lab_file(lab), as_texts(tags), watcher)
    watcher.check(run_ids[0])
    made = [Run(sources, str(run_id)) for run_id in run_ids]
    if len(made) > 1:
        try:
            found = with_verdicts(compare_benches([each._result for each in made])).model_dump(mode="json")
            for each in made:
                each.comparison = found
        except InputError as error:
            warnings.warn(f"the runs are not compared: {error}", stacklevel=2)
    return made if request.benches else made[0]


def _asked_benches(given: str | Mapping[str, str] | Sequence[str] | None) -> AskedBenches:
    try:
        if given is None or isinstance(given, str | Mapping):
            return None if given is None else str(bench_name(given))
        return [str(bench_name(each)) for each in given]
    except ValueError as error:
        raise InputError(f"bench: {error}") from None


def compare(
    *runs: Run | int | str | os.PathLike[str],
    by: str | None = None,
    values: str | Iterable[str | int | float] | None = None,
    metric: str | None = None,
    fail_above: str | None = None,
    fail_below: str | None = None,
    reference: str | int | None = None,
    all_pairs: bool = False,
    equivalent: str | None = None,
    no_correction: bool = False,
    db: str | None = None,
    url: str | None = None,
) -> Comparison:
    """As `labd compare` does. Each run is a `Run`, or what `load` takes. A limit is written as `"5%"`."""
    choice = ComparisonChoice.typed(
        by=by,
        values=values,
        metric=metric,
        fail_above=fail_above,
        fail_below=fail_below,
        reference=None if reference is None else str(reference),
        all_pairs=all_pairs,
        equivalent=equivalent,
        no_correction=no_correction,
    )
    if not runs:
        raise InputError("name the runs to compare, as in labd.compare(12, 15).")
    loaded = [each if isinstance(each, Run) else load(each, db=db, url=url) for each in runs]
    names = labels([each._reference for each in loaded], [each.id for each in loaded])
    documents = (each._sources.comparable(each._reference, each._result) for each in loaded)
    found = choice.compare(dict(zip(names, documents, strict=True)))
    for warning in found.warnings:
        warnings.warn(warning, stacklevel=2)
    return Comparison(found)


def import_log(
    file: str | os.PathLike[str],
    *,
    console: str | os.PathLike[str] | None = None,
    windows: str | os.PathLike[str] | None = None,
    db: str | None = None,
    url: str | None = None,
    **options: Any,
) -> Run:
    """As `labd import` does. The `options` are its own, such as `idle="0:10"` or `tags={"build": "O2"}`."""
    try:
        typed = ImportOptions(**options)
    except ValidationError as error:
        causes = "\n".join(f"{each['loc'][0]}: {each['msg']}." for each in error.errors())
        raise InputError(f'{causes} Write the options of "labd import" as text, such as idle="0:10".') from None
    where, (marked, table) = places(db, url), (Path(each) if each else None for each in (console, windows))
    found = importing.import_log(Path(file), marked, table, typed, *where)
    for warning in found.warnings:
        warnings.warn(warning, stacklevel=2)
    return Run(RunSources(*where), str(found.id), found)


class _Quiet:
    interrupted = False

    def update(self, state: Progress) -> None:
        pass

    def stopping(self) -> None:
        self.interrupted = True

    def check(self, run_id: int) -> None:
        if self.interrupted:
            raise KeyboardInterrupt(f"run {run_id} was stopped. labd.load({run_id}) has its finished trials.")


def _rows(given: Mapping[str, object] | None) -> dict[str, list[str]]:
    return {name: [str(each) for each in _listed(row)] for name, row in (given or {}).items()}


def _listed(given: object) -> Iterable[Any]:
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _sources(db: str | None, url: str | None) -> RunSources:
    return RunSources(*places(db, url))
