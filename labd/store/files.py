"""A run's files. Equal contents are kept once, however many runs use them."""

import hashlib

from sqlalchemy import delete, exists, insert, select

from labd.model.document import FileEntry
from labd.model.records import UploadedFile
from labd.store.database import Transaction, upsert
from labd.store.schema import blobs, files


def add(tx: Transaction, run_id: int, file: UploadedFile, trial: int | None = None) -> None:
    """An upload, or what a `trial` downloaded."""
    sha256 = hashlib.sha256(file.content).hexdigest()
    if not tx.scalar(select(exists().where(blobs.c.sha256 == sha256))):
        tx.execute(upsert(tx, blobs).on_conflict_do_nothing(), {"sha256": sha256, "content": file.content})
    entry = {"path": file.path, "sha256": sha256, "size": len(file.content), "executable": file.executable}
    tx.execute(insert(files), {"run_id": run_id, "trial": trial, **entry})


def get(tx: Transaction, run_id: int, path: str) -> UploadedFile:
    query = select(files.c.path, blobs.c.content, files.c.executable).join_from(files, blobs)
    return UploadedFile(*tx.execute(query.where(files.c.run_id == run_id, files.c.path == path)).one())


def listing(tx: Transaction, run_id: int) -> list[FileEntry]:
    query = select(files.c.path, files.c.size, files.c.sha256, files.c.trial).filter_by(run_id=run_id)
    return [FileEntry(**row) for row in tx.execute(query.order_by(files.c.path)).mappings()]


def drop_downloads(tx: Transaction, run_id: int, trial: int) -> None:
    tx.execute(delete(files).filter_by(run_id=run_id, trial=trial))


def drop_unused(tx: Transaction) -> None:
    tx.execute(delete(blobs).where(~exists().where(files.c.sha256 == blobs.c.sha256)))
