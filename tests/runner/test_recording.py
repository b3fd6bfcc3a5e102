"""Whether samples that found no room cost the trial in hand, or the run."""

import asyncio
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from sqlalchemy.exc import OperationalError

from labd.bench import backlog
from labd.model.errors import LabdError, SpoiledError
from labd.model.samples import Block
from labd.runner.recording import Recording
from labd.store import writer
from labd.store.database import Database

TOO_MANY = Block("meter.power", np.arange(1000), np.ones(1000))


def test_an_overflow_just_after_the_store_is_back_is_the_outages_and_a_later_one_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(backlog, "MOST_BYTES", 1000)
    monkeypatch.setattr(writer, "_RETRY_S", 0)
    definition = SimpleNamespace(name="bench", settings=SimpleNamespace(recovery=SimpleNamespace(store=60)))
    bench = SimpleNamespace(definition=definition, backlog=backlog.Backlog())
    failures = [OperationalError("", None, OSError("disk I/O error"))]

    def write(_):
        if failures:
            raise failures.pop()

    async def record(recording):
        recording.begin_run(1)
        recording.writer.put(write)
        await recording.flush()
        assert (failures, recording.writer.outage) == ([], None)
        bench.backlog.add(TOO_MANY)
        with pytest.raises(SpoiledError, match="the store was away"):
            await recording.save()
        await recording.save()
        bench.backlog.add(TOO_MANY)
        with pytest.raises(LabdError, match="faster than they could be saved"):
            await recording.save()

    with closing(Database(f"sqlite:///{tmp_path}/labd.db")) as db:
        asyncio.run(record(Recording(db, bench)))
