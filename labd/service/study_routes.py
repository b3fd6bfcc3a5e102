"""The routes that add to a run after it has ended, or measure it again."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import Field

from labd.intake import annotating, withdrawal
from labd.intake.extension import ExtensionRequest
from labd.intake.rerun import rerun_request, rerun_tags, stored_upload
from labd.intake.same_meter import check_served
from labd.model.document import RunDocument
from labd.model.errors import InputError
from labd.model.records import UploadedFile
from labd.model.upload_names import sent_name
from labd.queries.document import MOST_BURSTS_LISTED
from labd.queries.stored_run import StoredRun
from labd.service.bodies import Body, LeanRoute, Line, Rows, Text, as_rows, decoded
from labd.service.context import MostBursts, NamedRun, Shared
from labd.service.replies import document_reply
from labd.service.submission import accepted_bench, placement_again, placement_on
from labd.store import extensions, queue

router = APIRouter(prefix="/api/runs/{id}", tags=["studies"], route_class=LeanRoute)


class AskedExtension(Body):
    """Says what a further sitting is to add to a run."""

    set: Rows = Field({}, description="The values to add to each parameter.")
    repeat: int = Field(0, description="How many repetitions to add to every cell.")
    files: dict[Line, str] = Field(
        {}, description="Uploads by path, in base64: those that new cells need, and any to check against the run's own."
    )
    sitting: int | None = Field(None, description="The sitting that this is to be, so that a retry adds no other.")
    undo: bool = Field(False, description="Withdraw the last sitting, which did not finish, and add nothing.")


class AskedDiscard(Body):
    """Names trials to set aside, or to count again."""

    trial: int | Annotated[list[int], Field(max_length=10_000)] = Field(description="A trial's number, or several.")
    reason: Text | None = Field(None, description="Why. Every output repeats it.")
    undo: bool = Field(False, description="Count them again.")


class AskedNote(Body):
    """Holds a remark to add to a run."""

    text: Text


class AskedTags(Body):
    """Holds tags to add to a run, or to change."""

    tags: dict[Line, Text]


class AskedRerun(Body):
    """Says where a run is to be measured again."""

    bench: Line | None = Field(None, description="Default: the run's own.")
    tags: dict[Line, Text] = Field({})


@router.post("/extend", status_code=202, response_model=RunDocument)
def extend_run(
    shared: Shared, run: NamedRun, asked: AskedExtension, most_bursts: MostBursts = MOST_BURSTS_LISTED
) -> Response:
    """Queues a further sitting of a run that is done, or withdraws one that did not finish."""
    if asked.undo:
        withdrawal.check_adds_nothing(asked.set, asked.repeat)
        with shared.db.writing() as tx:
            withdrawal.withdraw(tx, run.id)
        return document_reply(shared, run.id, 202, most_bursts)
    stored, sent, values = StoredRun(shared.db, run), decoded(asked.files), as_rows(asked.set)
    with shared.db.reading() as tx:
        made = [(each.sitting, each.added, each.repeat) for each in extensions.of_run(tx, run.id)]
    if (asked.sitting, values, asked.repeat) in made:
        return document_reply(shared, run.id, 202, most_bursts)
    if asked.sitting not in (None, len(made) + 2):
        raise InputError(
            f"sitting: the next sitting of run {run.id} is {len(made) + 2}. Look at the run, and ask again."
        )
    request = ExtensionRequest(stored, values, asked.repeat)
    bench = accepted_bench(shared, run.bench, f"run {run.id}")
    check_served(run, stored.rig, bench)

    def find_upload(path: str) -> UploadedFile | None:
        return UploadedFile(path, sent[sent_name(path)], executable=True) if sent_name(path) in sent else None

    new = request.new_sitting(bench.vars, find_upload)
    with shared.db.writing() as tx:
        extensions.add(tx, run.id, new, placement_again(tx, run.id, bench))
    return document_reply(shared, run.id, 202, most_bursts)


@router.post("/rerun", status_code=202, response_model=RunDocument)
def rerun(shared: Shared, run: NamedRun, asked: AskedRerun | None = None) -> Response:
    """Queues the stored experiment and uploads, with all extensions, as a new run, and gives that."""
    stored, asked = StoredRun(shared.db, run), asked or AskedRerun(bench=None)
    request = rerun_request(stored, asked.bench)
    bench = accepted_bench(shared, request.bench, request.bench_place)
    new = request.new_run(bench.vars, rerun_tags(stored, asked.tags), partial(stored_upload, stored))
    with shared.db.writing() as tx:
        run_id = queue.add(tx, new, placement_on(bench))
    return document_reply(shared, run_id, 202)


@router.post("/discard", response_model=RunDocument)
def discard_trials(
    shared: Shared, run: NamedRun, asked: AskedDiscard, most_bursts: MostBursts = MOST_BURSTS_LISTED
) -> Response:
    """Sets trials aside, with a reason. Nothing is deleted."""
    reason = annotating.reason_asked(asked.reason, undo=asked.undo)
    with shared.db.writing() as tx:
        annotating.discard(tx, run.id, [asked.trial] if isinstance(asked.trial, int) else asked.trial, reason)
    return document_reply(shared, run.id, most_bursts=most_bursts)


@router.post("/notes", response_model=RunDocument)
def add_note(shared: Shared, run: NamedRun, asked: AskedNote, most_bursts: MostBursts = MOST_BURSTS_LISTED) -> Response:
    """Adds a note, which is shown under the run's tables. Repeating the latest note adds none."""
    with shared.db.writing() as tx:
        annotating.note(tx, run.id, asked.text)
    return document_reply(shared, run.id, most_bursts=most_bursts)


@router.post("/tags", response_model=RunDocument)
def set_tags(shared: Shared, run: NamedRun, asked: AskedTags, most_bursts: MostBursts = MOST_BURSTS_LISTED) -> Response:
    """Adds tags. A key that the run has already gets the new value."""
    with shared.db.writing() as tx:
        annotating.tag(tx, run.id, asked.tags)
    return document_reply(shared, run.id, most_bursts=most_bursts)
