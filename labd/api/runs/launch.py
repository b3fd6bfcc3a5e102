"""Runs an experiment to its end, here or at a daemon."""

from pathlib import Path

from labd.api.runs.interface import Runs, Watcher, follow
from labd.api.runs.local_launch import resume_through_store, run_through_store
from labd.api.runs.stored import StoredRuns
from labd.model.imports import check_resumable
from labd.runner.request import RunRequest


def launch(
    runs: Runs, request: RunRequest, folder: Path, lab: Path | None, tags: dict[str, str], watcher: Watcher
) -> int:
    if isinstance(runs, StoredRuns):
        return run_through_store(runs, request, folder, lab, tags, watcher)
    from labd.api.runs.remote import RemoteRuns

    assert isinstance(runs, RemoteRuns)
    run_id: int = runs.submit(request, folder, tags).id
    follow(runs, run_id, watcher)
    return run_id


def resume(runs: Runs, reference: str, lab: Path | None, watcher: Watcher) -> int:
    """A run that is done stays as it is."""
    if isinstance(runs, StoredRuns):
        return resume_through_store(runs, reference, lab, watcher)
    from labd.api.runs.remote import RemoteRuns

    assert isinstance(runs, RemoteRuns)
    run_id = runs.resolve(reference)
    state = runs.progress(run_id)
    check_resumable(run_id, state.bench)
    if state.status != "done":
        runs.resume(run_id)
        follow(runs, run_id, watcher)
    return run_id
