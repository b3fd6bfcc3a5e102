"""Two runs with no queue, each of which holds the bench that the other needs."""

import asyncio

from labd.bench.lookup import define
from labd.intake.request import RunRequest
from labd.model.records import ExperimentSource
from labd.runner.process import borrowing
from labd.store import loans, runs
from labd.store.database import Database
from labd.store.ownership import owning


def test_of_two_crossed_runs_the_older_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(borrowing, "_PATIENCE_S", 0.1)
    (lab := tmp_path / "lab.yaml").write_text("benches: {a: {device: {local: true}}, b: {device: {local: true}}}")
    db = Database.at(tmp_path / "labd.db")

    async def run(own, other):
        source = ExperimentSource("e.yaml", f"{{run: ls, services: {{sink: {{machine: {other}, run: ls}}}}}}", {})
        with owning(db, own), define(own, lab, {}) as definition:
            with db.writing() as tx:
                runs.start(tx, run_id := runs.create(tx, RunRequest.read(source, own).new_run({}, {}, None)))
            await asyncio.sleep(0)
            async with borrowing.borrowing(db, run_id, definition):
                with db.reading() as tx:
                    return loans.lent(tx)

    async def both():
        return await asyncio.gather(run("b", "a"), run("a", "b"), return_exceptions=True)

    older, younger = asyncio.run(both())
    db.close()
    assert older == {"a": 1}
    assert str(younger).startswith("b: in use by run 1.")
