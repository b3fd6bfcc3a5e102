"""From a request's body to a queued run. Nothing in it can name a file, a variable or a bench of this host's."""

import socket

from pydantic import Field

from labd.intake.request import Candidate, RunRequest
from labd.model.errors import InputError
from labd.model.pools import label_of, pool_of
from labd.model.records import NOWHERE, ExperimentSource, HostPlacement, NewRun, ServedBench, UploadedFile
from labd.model.upload_names import sent_name
from labd.service.bodies import Body, Line, Rows, Text, as_rows, decoded, digest_of
from labd.service.context import ServiceContext
from labd.spec.definition import VIRTUAL, VIRTUAL_SENSOR
from labd.spec.messages import one_line
from labd.spec.spelling import suggest
from labd.store import benches, queue
from labd.store.database import Transaction


class AnyBench(Body):
    """Asks for the first free bench with a label."""

    any: Line


class Submission(Body):
    """Holds an experiment that is sent to be queued, with its uploads."""

    experiment: Text = Field(description="The experiment's YAML.", examples=["bench: virtual\nrun: labd-load 4 1"])
    file_name: Line = Field("experiment.yaml", description="Names it in errors, and if it has no `name`.")
    bench: Line | AnyBench | None = Field(None, description="Overrides the experiment's.")
    benches: list[Line] | None = Field(None, min_length=1, description="Overrides it too, for one run on each.")
    priority: int = Field(0, ge=-(10**9), le=10**9, description="Higher goes first.")
    set: Rows = Field({}, description="Rows, as `--set` gives.")
    tags: dict[Line, Text] = Field({})
    files: dict[Line, str] = Field({}, description="The uploads by path, in base64.")

    def request(self) -> RunRequest:
        # An error's line is read from its "NAME:LINE: ".
        file_name = one_line(self.file_name).replace(": ", ":")
        if self.bench and self.benches:
            raise InputError('benches: the request has "bench" too. Keep one of the two.')
        asked = pool_of(self.bench.any) if isinstance(self.bench, AnyBench) else self.bench or self.benches
        return RunRequest.read(ExperimentSource(file_name, self.experiment, as_rows(self.set)), asked)


def prepare(context: ServiceContext, submission: Submission, request: RunRequest) -> list[tuple[NewRun, HostPlacement]]:
    """Validates a submission and plans its runs, or raises InputError with all that is wrong."""
    sent = decoded(submission.files)

    def read_file(path: str) -> UploadedFile:
        if (content := sent.get(sent_name(path))) is None:
            raise InputError(one_line(f'"{sent_name(path)}" was not sent with the experiment. Add it to the files.'))
        # A request does not say which files are programs.
        return UploadedFile(path, content, executable=True)

    def plan(one: RunRequest) -> tuple[NewRun, HostPlacement]:
        candidates = _candidates(context, one)
        if only := candidates.get(one.bench):
            return one.new_run(only.vars, submission.tags, read_file), only.placement
        return one.new_pooled_run(candidates, submission.tags, read_file), NOWHERE

    return [plan(one) for one in request.each()]


def wanted_uploads(context: ServiceContext, submission: Submission) -> list[str]:
    request = submission.request()
    plans = (request.trials(each.vars, seed=0) for one in request.each() for each in _candidates(context, one).values())
    return sorted({sent_name(path) for trials in plans for trial in trials for path in trial.uploads})


def _candidates(context: ServiceContext, request: RunRequest) -> dict[str, Candidate]:
    if label_of(request.bench) is None:
        found = [accepted_bench(context, request.bench, request.bench_place)]
    else:
        with context.db.reading() as tx:
            served = {name: each for name, each in benches.served(tx).items() if _may_use(context, each)}
        found = [served[name] for name in request.labelled({name: each.report.labels for name, each in served.items()})]
    return {bench.name: Candidate(bench.vars, placement_on(bench)) for bench in found}


def _may_use(context: ServiceContext, bench: ServedBench) -> bool:
    return not bench.local or (bench.name in context.own_benches and bench.host == socket.gethostname())


def submit(context: ServiceContext, submission: Submission, key: str | None) -> int | list[int]:
    """Queues all of its runs or none. Gives a list if it names a list of benches."""
    request = submission.request()
    planned = prepare(context, submission, request)
    digest = digest_of(submission) if key else ""
    ids = []
    with context.db.writing() as tx:
        for at, (new, placement) in enumerate(planned):
            # No header holds a line break, so these are no other request's keys.
            own_key = key and (f"{key}\n{at}" if at else key)
            if not (own_key and (run_id := queue.by_key(tx, own_key, digest))):
                run_id = queue.add(tx, new, placement, submission.priority)
                if own_key:
                    queue.record_key(tx, run_id, own_key, digest)
            ids.append(run_id)
    return ids if request.benches else ids[0]


def accepted_bench(context: ServiceContext, name: str, place: str) -> ServedBench:
    with context.db.reading() as tx:
        served = benches.served(tx)
    if name not in served:
        flag = {VIRTUAL: "--local", VIRTUAL_SENSOR: f"--bench {VIRTUAL_SENSOR}"}.get(name)
        mend = f'It is served only with "labd serve {flag}".' if flag else suggest(name, served)
        raise InputError(one_line(f'{place}: no daemon serves a bench "{name}". {mend}'))
    bench = served[name]
    if not _may_use(context, bench):
        raise InputError(
            f"{place}: {name} is a shell on {bench.host}, so only the daemon on that host accepts runs for it, "
            "and only if it was started with --local. Submit to that daemon."
        )
    return bench


def placement_on(bench: ServedBench) -> HostPlacement:
    return HostPlacement(bench.host, None) if bench.local else NOWHERE


def placement_again(tx: Transaction, run_id: int, bench: ServedBench) -> HostPlacement:
    """A run that goes on at the same host keeps its folder and its lab file."""
    before, now = queue.placement(tx, run_id), placement_on(bench)
    return before if before.local_host == now.local_host else now
