"""Runs an experiment for a command, with its progress on standard error."""

from pathlib import Path
from typing import TYPE_CHECKING

from labd.host.garbage_collection import loading_for_good
from labd.intake.request import RunRequest, check_tags

if TYPE_CHECKING:
    from labd.model.document import RunDocument


def run_showing_progress(
    request: RunRequest, folder: Path, lab: Path | None, tags: dict[str, str], db: str | None, url: str | None
) -> "RunDocument":
    (run,) = runs_showing_progress(request, folder, lab, tags, db, url)
    return run


def runs_showing_progress(
    request: RunRequest, folder: Path, lab: Path | None, tags: dict[str, str], db: str | None, url: str | None
) -> list["RunDocument"]:
    # Before the store's libraries load, which takes longer than all else that a refusal needs.
    check_tags(tags)
    with loading_for_good():
        from labd.api.runs.interface import open_runs
        from labd.api.runs.launch import launch_all
        from labd.cli.output import print_warnings
        from labd.cli.progress import ProgressDisplay

    print_warnings(request.doubts)
    runs = open_runs(db, url)
    with ProgressDisplay(names_benches=bool(request.benches)) as display:
        run_ids = launch_all(runs, request, folder, lab, tags, display)
    return [runs.document(str(run_id)) for run_id in run_ids]
