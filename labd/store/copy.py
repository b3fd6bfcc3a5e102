"""One run, whole, in a store of its own."""

from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import insert, null, select

from labd.store.database import Database
from labd.store.schema import blobs, files, metadata, rigs, runs

# They mean something only to the queue that it came from.
_QUEUES_OWN = ("local_host", "folder", "lab", "stop_as", "idempotency_key", "request_digest")


def copy_run(source: Database, run_id: int, path: Path) -> None:
    """The file appears whole or not at all, and needs no other beside it."""
    with TemporaryDirectory(dir=path.parent, prefix=".labd-") as folder:
        draft = Path(folder, "run.db")
        target = Database.at(draft)
        with source.reading() as reading, target.writing() as writing:
            for table in metadata.sorted_tables:
                if table is runs:
                    columns = [null().label(each.name) if each.name in _QUEUES_OWN else each for each in runs.c]
                    query = select(*columns).where(runs.c.id == run_id)
                elif table is rigs:
                    # A short secret could be guessed from its digest.
                    query = select(*(each for each in rigs.c if each.name != "digest")).filter_by(run_id=run_id)
                elif table is blobs:
                    query = select(blobs).where(blobs.c.sha256.in_(select(files.c.sha256).filter_by(run_id=run_id)))
                elif "run_id" in table.c:
                    query = select(table).where(table.c.run_id == run_id)
                else:
                    continue
                page = query.execution_options(yield_per=1 if table is blobs else 256)
                for rows in reading.execute(page).mappings().partitions():
                    writing.execute(insert(table), [dict(row) for row in rows])
        with target.connection() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode=DELETE")
        target.close()
        draft.replace(path)
