"""From a request's body to a queued run. Nothing in it can name a file, a variable or a bench of this host's."""

import base64
import hashlib
import socket
from collections.abc import Callable, Coroutine
from io import BytesIO
from typing import Annotated, Any

from fastapi import Header, HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic_core import from_json

from labd.model.errors import InputError
from labd.model.records import NOWHERE, ExperimentSource, HostPlacement, NewRun, ServedBench, UploadedFile
from labd.model.upload_names import MOST_SENT_BYTES, sent_name, stays_inside
from labd.runner.request import RunRequest
from labd.service.context import ServiceContext
from labd.service.gate import TOO_LARGE
from labd.spec.definition import VIRTUAL, VIRTUAL_SENSOR
from labd.spec.document import one_line
from labd.spec.spelling import suggest
from labd.store import benches, queue


class _LeanRequest(Request):
    _gathered = b""

    async def body(self) -> bytes:
        gathering = BytesIO()
        async for piece in self.stream():
            gathering.write(piece)
        self._gathered = gathering.getvalue()
        return self._gathered

    async def json(self) -> Any:
        try:
            return from_json(self._gathered, allow_inf_nan=False)
        except ValueError as error:
            raise HTTPException(400, f"the body is not valid JSON: {error}.") from None


class LeanRoute(APIRoute):
    """Reads a request's JSON with two copies of it in memory, where FastAPI would hold four."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_lean(request: Request) -> Response:
            return await handle(_LeanRequest(request.scope, request.receive))

        return handle_lean


def _storable(text: str) -> str:
    if "\0" in text or text != text.encode(errors="replace").decode():
        raise ValueError("it holds a NUL, or is not valid Unicode.")
    return text


Text = Annotated[str, AfterValidator(_storable)]
Line = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_storable)]
IdempotencyKey = Annotated[str | None, Header(max_length=255)]
Rows = dict[Line, list[Text | int | float] | Text | int | float]


def as_rows(sent: Rows) -> dict[str, list[str]]:
    return {
        name: [str(value) for value in (row if isinstance(row, list) else str(row).split(","))]
        for name, row in sent.items()
    }


class Submission(BaseModel):
    """Holds an experiment that is sent to be queued, with its uploads."""

    model_config = ConfigDict(extra="forbid")

    experiment: Text = Field(description="The experiment's YAML.", examples=["bench: virtual\nrun: labd-load 4 1"])
    file_name: Line = Field("experiment.yaml", description="Names it in errors, and if it has no `name`.")
    bench: Line | None = Field(None, description="Overrides the experiment's.")
    priority: int = Field(0, ge=-(10**9), le=10**9, description="Higher goes first.")
    set: Rows = Field({}, description="Rows, as `--set` gives.")
    tags: dict[Line, Text] = {}
    files: dict[Line, str] = Field({}, description="The uploads by path, in base64.")

    def request(self) -> RunRequest:
        # An error's line is read from its "NAME:LINE: ".
        file_name = one_line(self.file_name).replace(": ", ":")
        return RunRequest.read(ExperimentSource(file_name, self.experiment, as_rows(self.set)), self.bench)


def prepare(context: ServiceContext, submission: Submission) -> tuple[NewRun, HostPlacement]:
    """Validates a submission and plans its run, or raises InputError with all that is wrong."""
    sent = decoded(submission.files)
    request = submission.request()
    bench = accepted_bench(context, request.bench, request.bench_place)

    def read_file(path: str) -> UploadedFile:
        if (content := sent.get(sent_name(path))) is None:
            raise InputError(one_line(f'"{sent_name(path)}" was not sent with the experiment. Add it to the files.'))
        # A request does not say which files are programs.
        return UploadedFile(path, content, executable=True)

    return request.new_run(bench.vars, submission.tags, read_file), placement_on(bench)


def wanted_uploads(context: ServiceContext, submission: Submission) -> list[str]:
    request = submission.request()
    bench = accepted_bench(context, request.bench, request.bench_place)
    return sorted({sent_name(path) for trial in request.trials(bench.vars, seed=0) for path in trial.uploads})


def digest_of(request: BaseModel) -> str:
    return hashlib.sha256(request.model_dump_json().encode()).hexdigest()


def submit(context: ServiceContext, submission: Submission, key: str | None) -> int:
    new, placement = prepare(context, submission)
    digest = digest_of(submission) if key else ""
    with context.db.writing() as tx:
        if key and (earlier := queue.by_key(tx, key, digest)):
            return earlier
        run_id = queue.add(tx, new, placement, submission.priority)
        if key:
            queue.record_key(tx, run_id, key, digest)
    return run_id


def accepted_bench(context: ServiceContext, name: str, place: str) -> ServedBench:
    with context.db.reading() as tx:
        served = benches.served(tx)
    if name not in served:
        flag = {VIRTUAL: "--local", VIRTUAL_SENSOR: f"--bench {VIRTUAL_SENSOR}"}.get(name)
        mend = f'It is served only with "labd serve {flag}".' if flag else suggest(name, served)
        raise InputError(one_line(f'{place}: no daemon serves a bench "{name}". {mend}'))
    bench = served[name]
    if bench.local and (name not in context.own_benches or bench.host != socket.gethostname()):
        raise InputError(
            f"{place}: {name} is a shell on {bench.host}, so only the daemon on that host accepts runs for it, "
            "and only if it was started with --local. Submit to that daemon."
        )
    return bench


def placement_on(bench: ServedBench) -> HostPlacement:
    return HostPlacement(bench.host, None) if bench.local else NOWHERE


def size_in_base64(text: str) -> int:
    return (len(text) - sum(map(text.count, "= \t\r\n"))) * 3 // 4


def decoded(files: dict[str, str]) -> dict[str, bytes]:
    # Before any is decoded, which would take as much memory again.
    if sum(map(size_in_base64, files.values())) > MOST_SENT_BYTES:
        raise HTTPException(413, TOO_LARGE)
    sent = {}
    for name, text in files.items():
        if not stays_inside(name):
            raise InputError(one_line(f'files: "{name}" points outside its folder. Use a relative path with no "..".'))
        if sent_name(name) in sent:
            raise InputError(one_line(f'files: "{name}" is sent twice. Send it once.'))
        try:
            sent[sent_name(name)] = base64.b64decode("".join(text.split()), validate=True)
        except ValueError:
            raise InputError(one_line(f'files: the content of "{name}" is not base64. Encode it.')) from None
    return sent
