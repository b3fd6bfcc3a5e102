import pytest

from labd.model.records import NOWHERE, ExperimentSource, NewRun, PlannedTrial, UploadedFile
from labd.store import runs
from labd.store.database import Database


@pytest.fixture
def db(address):
    database = Database(address)
    yield database
    database.close()


@pytest.fixture
def add_run(db):
    def add(name="primes", bench="pi", tags=None, content=b"\x7fELF\0", priority=0):
        trial = PlannedTrial(1, 0, {"n": "1"}, {"n": "1"}, ["program"], 1, False)
        source = ExperimentSource("experiment.yaml", "run: ./program", {})
        with db.writing() as tx:
            new = NewRun(name, bench, False, 7, tags or {}, source, [trial], [UploadedFile("program", content, True)])
            return runs.create(tx, new, NOWHERE, priority)

    return add
