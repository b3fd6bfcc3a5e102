"""Opens a `run.db` without changing it."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL

from labd.model.errors import InputError
from labd.store.database import Database
from labd.store.schema import REVISION, VERSION_TABLE


def open_exported(path: Path, scratch: Path) -> Database:
    """One from an older labd is upgraded in a copy, in the `scratch` folder."""
    address = path.resolve().as_uri()
    try:
        with closing(sqlite3.connect(f"{address}?mode=ro", uri=True)) as connection:
            (revision,) = connection.execute(f"SELECT max(version_num) FROM {VERSION_TABLE}").fetchone()
    except sqlite3.Error as error:
        raise InputError(f'{path}: this is not a run that labd can read ({error}). "labd export" writes one.') from None
    if (revision or "") < REVISION:
        return Database.at(Path(shutil.copyfile(path, scratch / "run.db")))
    return Database(URL.create("sqlite", database=address, query={"mode": "ro", "uri": "true"}), is_private=True)
