"""/api/runs/{id}: reports, figures and exports. pandas and matplotlib are slow to import, so they wait for use."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, BinaryIO, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse, StreamingResponse

from labd.model.records import RunRecord
from labd.model.result import serialised
from labd.queries.stored_run import StoredRun
from labd.report.titles import ChartEntry
from labd.service.context import NamedRun, ServiceContext, Shared
from labd.service.run_routes import attachment

if TYPE_CHECKING:
    from labd.report.publication import Publication

router = APIRouter(prefix="/api/runs/{id}", tags=["reports"])

_TYPES = {
    "html": "text/html",
    "pdf": "application/pdf",
    "svg": "image/svg+xml",
    "png": "image/png",
    "zip": "application/zip",
    "db": "application/vnd.sqlite3",
}
_By = Annotated[str | None, Query(max_length=200, description="The parameter whose values are the series.")]


def _replies(*kinds: str) -> dict[int | str, dict[str, object]]:
    return {200: {"content": {_TYPES[kind]: {} for kind in kinds}}}


@router.get("/report", response_class=Response, responses=_replies("html", "pdf"))
def get_report(shared: Shared, run: NamedRun, format: Literal["html", "pdf"] = "html", by: _By = None) -> Response:
    """Gives the report that `labd report` writes."""
    content = _publication(shared, run, by).report(format)
    return Response(content, media_type=_TYPES[format], headers=attachment(f"run-{run.id}.{format}"))


@router.get("/figures", response_model=list[ChartEntry])
def list_figures(shared: Shared, run: NamedRun, by: _By = None) -> Response:
    """Lists the figures that suit the run's data, the most wanted first."""
    return JSONResponse(serialised(_publication(shared, run, by).listing()))


@router.get("/figures/{name}", response_class=Response, responses=_replies("svg", "pdf", "png"))
def get_figure(
    shared: Shared, run: NamedRun, name: str, format: Literal["svg", "pdf", "png"] = "svg", by: _By = None
) -> Response:
    content = _publication(shared, run, by).figure(name, format)
    return Response(content, media_type=_TYPES[format], headers=attachment(f"run-{run.id}-{name}.{format}"))


@router.get("/export", response_class=Response, responses=_replies("zip", "db"))
def get_export(shared: Shared, run: NamedRun, format: Literal["zip", "db"] = "zip") -> Response:
    """Gives all that `labd export` writes as a zip, or its `run.db` alone."""
    stored = StoredRun(shared.db, run)
    with TemporaryDirectory(prefix="labd-") as scratch:
        path = Path(scratch, f"run-{run.id}.{format}")
        if format == "db":
            stored.write_database(path)
        else:
            from labd.report.export.folder import choose_formats, export

            export(stored, path.with_suffix(""), choose_formats([]))
            shutil.make_archive(str(path.with_suffix("")), "zip", scratch, path.stem)
        headers = attachment(path.name) | {"Content-Length": str(path.stat().st_size)}
        # Open, it outlives its folder, so nothing is left behind however the download ends.
        return StreamingResponse(_pieces(path.open("rb")), media_type=_TYPES[format], headers=headers)


def _publication(shared: ServiceContext, run: RunRecord, by: str | None) -> "Publication":
    from labd.report.publication import Publication

    return Publication({f"run {run.id}": StoredRun(shared.db, run)}, by)


def _pieces(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while piece := file.read(2**20):
            yield piece
