"""The routes under /api/benches, and the live stream."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import Field

from labd.intake import reserving
from labd.model.errors import Conflict, NotFound
from labd.model.live import BenchHold, BenchState
from labd.model.records import ServedBench
from labd.model.result import serialised
from labd.queries.progress import describe_benches
from labd.service.bodies import Body, Line
from labd.service.context import ServiceContext, Shared
from labd.spec.messages import one_line
from labd.spec.spelling import suggest
from labd.store import benches, live, queue

router = APIRouter(prefix="/api", tags=["benches"])

_History = Annotated[float, Query(ge=0, le=live.KEPT_S, description="Seconds of the past to begin with.")]


class _Events(StreamingResponse):
    media_type = "text/event-stream"


class AskedReservation(Body):
    """Says how long a bench is to be held for hand work, and by whom."""

    duration: Line = Field("1h", alias="for", description="A time from now, such as `30min`.")
    by: Line = Field("a user of the API", description="Who holds it.")


@router.get("/benches", response_model=list[BenchState])
def list_benches(shared: Shared) -> Response:
    """Lists the benches of every daemon on the store, with their state, latest readings and instruments' health."""
    with shared.db.reading() as tx:
        return JSONResponse(serialised(describe_benches(tx)))


@router.delete("/benches/{name}", status_code=204)
def forget_bench(shared: Shared, name: str) -> None:
    """Takes a bench that is offline and has no queued run off the list. Its runs stay."""
    bench = _find(shared, name)
    with shared.db.writing() as tx:
        if bench.online or name in shared.own_benches or queue.has_waiting(tx, name):
            raise Conflict(f"{name} is being served, or has queued runs. Stop its daemon and cancel them first.")
        benches.forget(tx, name)


@router.post("/benches/{name}/reserve")
def reserve_bench(shared: Shared, name: str, asked: AskedReservation) -> BenchHold:
    """Holds a bench for hand work. A run that is going there ends first. The same holder may change the time."""
    return reserving.reserve(shared.db, _find(shared, name).name, asked.duration, asked.by)


@router.post("/benches/{name}/release")
def release_bench(shared: Shared, name: str) -> BenchHold:
    """Ends a bench's reservation, whoever holds it."""
    return reserving.release(shared.db, _find(shared, name).name)


@router.get("/benches/{name}/live", response_class=_Events)
def watch_bench(shared: Shared, name: str, history: _History = 0) -> Response:
    """Streams the server-sent events `status`, `samples` and `marker` of one bench."""
    return _events(shared, _find(shared, name).name, history)


@router.get("/live", response_class=_Events)
def watch_all(shared: Shared, history: _History = 0) -> Response:
    """Streams the server-sent events of every bench, on one connection."""
    return _events(shared, None, history)


def _events(shared: ServiceContext, bench: str | None, history_s: float) -> Response:
    # The header keeps nginx from holding events back.
    return _Events(shared.hub.watch(bench, history_s), headers={"X-Accel-Buffering": "no"})


def _find(shared: ServiceContext, name: str) -> ServedBench:
    with shared.db.reading() as tx:
        served = benches.served(tx)
    if name not in served:
        raise NotFound(one_line(f'there is no bench "{name}". {suggest(name, served)}'))
    return served[name]
