"""Makes the request that measures a stored run again, with its extensions, in one sitting."""

from dataclasses import replace

from labd.intake.request import RunRequest
from labd.model.errors import InputError
from labd.model.records import UploadedFile
from labd.queries.stored_run import StoredRun
from labd.spec.document import with_keys
from labd.spec.messages import one_line
from labd.store import extensions, runs


def rerun_request(stored: StoredRun, bench: str | None) -> RunRequest:
    """The stored overrides hold the values that were added. Added repetitions go into the experiment's text."""
    run, source = stored.run, stored.source
    with stored.db.reading() as tx:
        runs.check_has_experiment(tx, run.id)
        more = sum(each.repeat for each in extensions.of_run(tx, run.id))
    if more:
        repeat = str(stored.experiment.repeat + more)
        if precision := stored.experiment.precision:
            repeat = f"{{min: {repeat}, max: {precision.max + more}, precision: {100 * precision.precision:.10g}%}}"
        source = replace(source, experiment=with_keys(source.experiment, source.file_name, {"repeat": repeat}))
    request = RunRequest.read(source, bench or run.bench)
    return request if bench else replace(request, bench_place=f"run {run.id}")


def rerun_tags(stored: StoredRun, tags: dict[str, str]) -> dict[str, str]:
    return {"rerun_of": str(stored.run.id)} | tags


def stored_upload(stored: StoredRun, path: str) -> UploadedFile:
    if not any(file.path == path and file.trial is None for file in stored.document.files):
        mend = "Give the bench the variables that the run's own had, or use labd run."
        raise InputError(one_line(f'run {stored.run.id} has no upload "{path}". {mend}'))
    return stored.file(path)
