"""/api/runs/{id}/overview: all that a run's page begins with, from one reading of the run."""

from fastapi import APIRouter, Response

from labd.host.garbage_collection import making_many_objects
from labd.model.document import RunDocument
from labd.queries.document import document
from labd.queries.stretches import AttemptStretch, SpanStretch, attempt_stretches, span_stretches
from labd.report.activity_tables import result_tables
from labd.report.figure_keys import figure_keys, statistics_of, title_of
from labd.report.table import detail_tables, notes
from labd.service import replies
from labd.service.context import NamedRun, Shared
from labd.service.run_routes import reply

router = APIRouter(prefix="/api/runs/{id}", tags=["runs"])


class Overview(replies.Tables):
    """Holds a run's tables, its document without `spans`, and what its trace shades."""

    run: RunDocument
    attempts: list[AttemptStretch]
    spans: list[SpanStretch]
    machine_spans: dict[str, list[SpanStretch]]
    """Those of each other bench that ran services."""
    figures: dict[str, str]
    """The title of each figure that some cell has, by its key."""


@router.get("/overview", response_model=Overview)
@making_many_objects()
def get_overview(shared: Shared, run: NamedRun) -> Response:
    """Gives what the dashboard shows of a run. It is for the dashboard of the daemon's own version, and may change."""
    with shared.db.reading() as tx:
        attempts, whole = attempt_stretches(tx, run), document(tx, run, most_bursts=0)
    return reply(
        Overview.model_construct(
            tables=[*result_tables(whole), *detail_tables(whole)],
            notes=notes(whole),
            run=whole.model_copy(update={"spans": []}),
            attempts=attempts,
            spans=[*span_stretches(whole)],
            machine_spans={name: [*span_stretches(whole, meter)] for name, meter in whole.machine_meters.items()},
            figures={
                key: title_of(key, whole.summary[0].ops_unit)
                for key in figure_keys(whole.summary)
                if any((own := statistics_of(entry, key)) and own.mean is not None for entry in whole.summary)
            },
        )
    )
