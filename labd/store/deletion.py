"""Deletes a run and gives its space back, in steps that fit on a full disk and hold no running bench up."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from sqlalchemy import Table, delete, select, tuple_, update

from labd.model.errors import Conflict
from labd.store import files, runs, schema
from labd.store.database import Database, StoreError

# The results go before the raw data, so that what is left at any time gives no wrong figure.
_IN_ORDER = (schema.attempts, schema.chunks, schema.markers, schema.console, schema.files, schema.events, schema.trials)
_LEAST_STEP, _MOST_STEP = 4, 4096
_BYTES_PER_STEP = 32 * 1024
"""The most that deleting one row, or moving one page, is expected to add to SQLite's log."""
_INCREMENTAL = 2


def delete_run(db: Database, run_id: int) -> None:
    if db.reserve:
        db.reserve.leave_free()
    try:
        _mark(db, run_id)
        for table in _IN_ORDER:
            while _delete_some(db, table, run_id):
                _checkpoint(db)
        with db.writing() as tx:
            tx.execute(delete(schema.runs).filter_by(id=run_id))
            files.drop_unused(tx)
    except StoreError as error:
        mend = " If the disk is full, free a megabyte on it. Then delete the run again."
        raise StoreError(f"{error}{mend}") from error.__cause__
    if db.reserve:
        _shrink_sqlite(db)
        db.reserve.top_up()
    else:
        _vacuum_postgresql(db)


def _mark(db: Database, run_id: int) -> None:
    with db.writing() as tx:
        runs.lock(tx, run_id)
        if (run := runs.get(tx, run_id)) and not run.ended:
            raise Conflict(f"run {run.id} is {run.status}. Stop it first.")
        tx.execute(update(schema.runs).filter_by(id=run_id).values(status="failed", error=runs.HALF_DELETED))


def _step(db: Database) -> int:
    return min(max(db.reserve.free_bytes // _BYTES_PER_STEP, _LEAST_STEP), _MOST_STEP) if db.reserve else _MOST_STEP


def _delete_some(db: Database, table: Table, run_id: int) -> bool:
    some = select(*table.primary_key).where(table.c.run_id == run_id).limit(_step(db))
    with db.writing() as tx:
        return bool(tx.execute(delete(table).where(tuple_(*table.primary_key).in_(some))).rowcount)


def _checkpoint(db: Database) -> None:
    """Lets the log start again from its beginning. With too little room for that, later steps make some."""
    if db.is_sqlite:
        with suppress(StoreError), _sqlite(db) as connection:
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")


def _shrink_sqlite(db: Database) -> None:
    with _sqlite(db) as connection:
        if connection.execute("PRAGMA auto_vacuum").fetchone()[0] == _INCREMENTAL:
            while connection.execute("PRAGMA freelist_count").fetchone()[0]:
                # `execute` would stop after the first page.
                connection.executescript(f"PRAGMA incremental_vacuum({_step(db)})")
                _checkpoint(db)
        elif not _is_in_use(db):
            # An older labd's store can shrink only once it has been written anew, for which there may be no room.
            with suppress(sqlite3.OperationalError):
                connection.executescript("PRAGMA auto_vacuum=INCREMENTAL; VACUUM")
        # Writers wait while this does, so a long reader is not waited for.
        connection.executescript("PRAGMA busy_timeout=1000; PRAGMA wal_checkpoint(TRUNCATE)")


def _is_in_use(db: Database) -> bool:
    with db.reading() as tx:
        return bool(runs.search(tx, status="running"))


def _vacuum_postgresql(db: Database) -> None:
    with db.connection() as connection:
        names = ", ".join(table.name for table in (*_IN_ORDER, schema.blobs))
        connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql(f"VACUUM {names}")


@contextmanager
def _sqlite(db: Database) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(str(db.url.database), timeout=60, isolation_level=None)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise StoreError(f"{db}: {error}.") from None
