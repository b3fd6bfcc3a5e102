"""The web application: the API, the metrics for Prometheus, and the dashboard's files."""

import mimetypes
from collections.abc import Iterator
from importlib.metadata import distribution, version
from importlib.resources import files
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from labd.queries.progress import describe_benches
from labd.service import (
    bench_routes,
    compare_routes,
    history_routes,
    import_routes,
    replies,
    report_routes,
    run_routes,
    study_routes,
)
from labd.service.context import ServiceContext, Shared
from labd.service.gate import RequestGate
from labd.service.tokens import Tokens
from labd.store import runs
from labd.store.database import Database, StoreError

# Spelt out, since FastAPI would give a `model` the type of the route's own reply, which may be text.
_REFUSAL = {"application/json": {"schema": {"$ref": "#/components/schemas/Refusal"}}}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"content": _REFUSAL, "description": "Refused"},
    503: {"content": _REFUSAL, "description": "The store cannot be reached"},
}

_daemon = APIRouter(tags=["daemon"])
_UNITS = {"W": "power_watts", "V": "voltage_volts", "A": "current_amperes", "°C": "temperature_celsius"}
_UNITS |= {"Hz": "frequency_hertz", "": "utilisation_ratio"}


@_daemon.get("/api/session")
async def get_session(request: Request) -> replies.Session:
    """Says what this token may do."""
    return replies.Session(may_write=request.scope["may_write"], version=version("labd"))


@_daemon.get("/metrics", response_class=PlainTextResponse)
def get_metrics(shared: Shared) -> Response:
    return Response(generate_latest(LabCollector(shared.db)), media_type="text/plain; version=0.0.4; charset=utf-8")


def create_app(context: ServiceContext, tokens: Tokens) -> FastAPI:
    # FastAPI's pages of documentation load their scripts from the internet.
    app = FastAPI(title="labd", version=version("labd"), docs_url=None, redoc_url=None)
    app.state.context = context
    app.add_middleware(RequestGate, tokens=tokens)
    replies.explain_errors(app)
    routes = (run_routes, study_routes, import_routes, report_routes, compare_routes, history_routes, bench_routes)
    for router in (*(each.router for each in routes), _daemon):
        # The gate checks the token. This tells OpenAPI so.
        app.include_router(router, dependencies=[Depends(HTTPBearer(auto_error=False))], responses=_REFUSALS)

    @app.get("/healthz", tags=["daemon"], responses={503: {"model": replies.Refusal}})
    def get_health() -> dict[str, str]:
        """Needs no token, and fails while the store cannot be reached."""
        try:
            with context.db.reading():
                return {"status": "ok"}
        except StoreError:
            raise HTTPException(503, "the store cannot be reached.") from None

    web = files("labd.web")

    @app.get("/", include_in_schema=False)
    def get_dashboard() -> Response:
        return FileResponse(str(web / "index.html"))

    # Windows's registry often has other types for these, and a browser then refuses them.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app.mount("/static", StaticFiles(directory=str(web / "static")))
    # Found without importing bokeh, which takes a second.
    app.mount("/bokeh", StaticFiles(directory=str(distribution("bokeh").locate_file("bokeh/server/static/js"))))
    return app


class LabCollector(Collector):
    """Gives the lab's state to Prometheus as gauges."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def collect(self) -> Iterator[Metric]:
        with self._db.reading() as tx:
            benches, totals = describe_benches(tx), runs.totals(tx)
        stored = GaugeMetricFamily("labd_runs", "Runs in the store.", labels=["bench", "status"])
        for bench_and_status, total in totals.items():
            stored.add_metric(bench_and_status, total)
        up = GaugeMetricFamily("labd_bench_up", "1 if the bench is idle, running or lent.", labels=["bench"])
        well = GaugeMetricFamily("labd_instrument_up", "1 if its samples flow.", labels=["bench", "instrument"])
        readings = {
            unit: GaugeMetricFamily(f"labd_{name}", "The latest reading.", labels=["bench", "channel"])
            for unit, name in _UNITS.items()
        }
        for bench in benches:
            up.add_metric([bench.name], bench.state in ("idle", "running", "lent"))
            for name, health in bench.instruments.items():
                well.add_metric([bench.name, name], health.state == "ok")
            for label, reading in bench.readings.items():
                if bench.instruments[label.partition(".")[0]].state == "ok":
                    readings[reading.unit].add_metric([bench.name, label], reading.value)
        yield from (stored, up, well, *readings.values())
