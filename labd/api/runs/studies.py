"""Extends a run, or measures it again: on a bench of this host, or through a daemon."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from labd.analysis.statistics.comparison import compare
from labd.api.experiments.check import opened_rig
from labd.api.experiments.inputs import find_lab, read_upload
from labd.api.runs.interface import Watcher, follow
from labd.api.runs.launch import Enqueue, launch, queue_again
from labd.api.runs.sources import RunSources, is_file
from labd.api.runs.stored import StoredRuns
from labd.intake.extension import ExtensionRequest
from labd.intake.request import RunRequest
from labd.intake.rerun import rerun_request, rerun_tags, stored_upload
from labd.intake.same_meter import check_lab_entry, check_opened, check_served, needs_opening
from labd.model.comparison import Comparison
from labd.model.errors import InputError
from labd.model.records import HostPlacement, ServedBench, UploadedFile
from labd.queries.stored_run import StoredRun
from labd.spec.lab import BenchEntry
from labd.store import extensions, queue
from labd.target.files.own_files import scratch_folder


def extend(
    sources: RunSources,
    reference: str,
    values: Mapping[str, Sequence[str]],
    repeat: int,
    folder: Path | None,
    lab: Path | None,
    watcher: Watcher,
) -> int:
    """Gives the run's id once the sitting has ended. `folder` is where the experiment's uploads are now."""
    if is_file(reference):
        raise InputError(f'{reference} is an export, which is never changed. "labd rerun" makes a run that can be.')
    if folder and not folder.is_dir():
        raise InputError(f"--folder: {folder} is not a folder. Name the one that the experiment's uploads are in.")
    stored, runs = sources.stored(reference), sources.runs
    run, asked = stored.run, ExtensionRequest(stored, values, repeat)
    folder = folder or Path(_placement(stored).folder or Path(stored.source.file_name).parent)
    find_upload = partial(_on_disk, asked.request, folder)

    def plan(bench: BenchEntry | ServedBench | None, lab_file: Path | None) -> Enqueue:
        new = asked.new_sitting(bench.vars if bench else {}, find_upload)
        if isinstance(bench, ServedBench):
            check_served(run, stored.rig, bench)
        elif bench and stored.rig:
            check_lab_entry(run, stored.rig, bench.redacted_text)
            if needs_opening(stored.rig, bench.redacted_text):
                check_opened(run, stored.rig, opened_rig(run.bench, lab_file, folder))
        return lambda tx, placement: extensions.add(tx, run.id, new, placement)

    if isinstance(runs, StoredRuns):
        queue_again(runs, run, asked.request, lab, plan, watcher)
        return run.id
    from labd.api.runs.remote import RemoteRuns

    assert isinstance(runs, RemoteRuns)
    bench_vars = runs.bench_vars(run.bench)
    files = [] if bench_vars is None else asked.new_sitting(bench_vars, find_upload).files
    runs.extend(run.id, asked.added, repeat, files, len(stored.document.sittings) + 1)
    follow(runs, run.id, watcher)
    return run.id


def rerun(
    sources: RunSources, reference: str, bench: str | None, lab: Path | None, tags: dict[str, str], watcher: Watcher
) -> tuple[str, int]:
    """Gives what names the original from now on, which `last` does not, and the new run's id."""
    stored = sources.stored(reference)
    request = rerun_request(stored, bench)
    # Someone else's file must not choose a folder or a lab file of this host's.
    before = HostPlacement(None, None) if is_file(reference) else _placement(stored)
    folder = Path(before.folder) if before.folder and Path(before.folder).is_dir() else Path()
    lab = lab or (Path(before.lab) if before.lab and Path(before.lab).exists() and not bench else None)
    lab = find_lab(lab, folder)
    if _is_in_the_way(stored, folder):
        folder = scratch_folder(request.bench)
    run_id = launch(
        sources.runs, request, folder, lab, rerun_tags(stored, tags), watcher, partial(stored_upload, stored)
    )
    return reference if is_file(reference) else str(stored.run.id), run_id


def compare_with_original(sources: RunSources, original: str, run_id: int) -> Comparison:
    """Raises InputError if the two have no figure in common."""
    return compare(sources.documents([original, str(run_id)]), None, None)


def _is_in_the_way(stored: StoredRun, folder: Path) -> bool:
    """A shell on this host gets its uploads in the folder, and never overwrites an edited one there."""
    uploads = ((folder / Path(file.path).name, file) for file in stored.document.files if file.trial is None)
    return any(
        path.is_file()
        and (path.stat().st_size != file.size or hashlib.sha256(path.read_bytes()).hexdigest() != file.sha256)
        for path, file in uploads
    )


def _placement(stored: StoredRun) -> HostPlacement:
    with stored.db.reading() as tx:
        return queue.placement(tx, stored.run.id)


def _on_disk(request: RunRequest, folder: Path, path: str) -> UploadedFile | None:
    if not os.path.exists(folder / os.path.expanduser(path)):  # noqa: PTH110, PTH111 - these never raise
        return None
    try:
        return read_upload(folder, path)
    except InputError as error:
        raise InputError(f"{request.experiment.place('upload')}: upload: {error}") from None
