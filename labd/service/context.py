import asyncio
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Path, Request

from labd.model.records import RunRecord
from labd.queries.lookup import find_run
from labd.service.live import LiveHub
from labd.store.database import Database


@dataclass(frozen=True)
class ServiceContext:
    """Holds what the routes share: the store, this daemon's benches and the live stream."""

    db: Database
    own_benches: Collection[str]
    hub: LiveHub
    importing: asyncio.Lock = field(default_factory=asyncio.Lock)
    """One log is read at a time, so that the benches keep their share of the host."""


async def _context(request: Request) -> ServiceContext:
    context: ServiceContext = request.app.state.context
    return context


Shared = Annotated[ServiceContext, Depends(_context)]


def _run(shared: Shared, run_id: Annotated[int, Path(alias="id", ge=0, le=10**18)]) -> RunRecord:
    with shared.db.reading() as tx:
        return find_run(tx, str(run_id))


NamedRun = Annotated[RunRecord, Depends(_run)]
