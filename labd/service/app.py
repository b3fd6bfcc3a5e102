"""The web application: the API and the dashboard's files."""

from importlib.metadata import distribution, version
from importlib.resources import files
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from prometheus_client import generate_latest

from labd.service import bench_routes, replies, report_routes, run_routes
from labd.service.context import ServiceContext, Shared
from labd.service.errors import explain_errors
from labd.service.gate import RequestGate
from labd.service.metrics import LabCollector
from labd.service.tokens import Tokens
from labd.store.database import StoreError

# Spelt out, since FastAPI would give a `model` the type of the route's own reply, which may be text.
_REFUSAL = {"application/json": {"schema": {"$ref": "#/components/schemas/Refusal"}}}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"content": _REFUSAL, "description": "Refused"},
    503: {"content": _REFUSAL, "description": "The store cannot be reached"},
}

_daemon = APIRouter(tags=["daemon"])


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
    explain_errors(app)
    for router in (run_routes.router, report_routes.router, bench_routes.router, _daemon):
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

    app.mount("/static", StaticFiles(directory=str(web / "static")))
    # Found without importing bokeh, which takes a second.
    app.mount("/bokeh", StaticFiles(directory=str(distribution("bokeh").locate_file("bokeh/server/static/js"))))
    return app
