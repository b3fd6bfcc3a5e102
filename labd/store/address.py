"""What a user can type for --db."""

import os
from importlib.util import find_spec
from pathlib import Path

import platformdirs
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from labd.model.errors import InputError

_MEND = "Write sqlite:///relative/file.db, sqlite:////absolute/file.db or postgresql://user:password@host/name"


def parse_address(address: str | None) -> URL:
    if not address:
        return URL.create("sqlite", database=str((platformdirs.user_data_path("labd") / "labd.db").resolve()))
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        raise InputError(f"--db: this is not a database URL. {_MEND}") from None
    if url.drivername in ("postgresql", "postgres", "postgresql+psycopg"):
        return _postgresql(url)
    if url.drivername != "sqlite" or url.host or url.database in (None, "", ":memory:"):
        raise InputError(f"--db: labd keeps its runs in an SQLite file or in PostgreSQL. {_MEND}")
    path = Path(str(url.database)).expanduser().resolve()
    if not path.parent.is_dir():
        raise InputError(f"--db: the folder {path.parent} does not exist. Make it, or name another file.")
    return url.set(database=str(path))


def _postgresql(url: URL) -> URL:
    if not find_spec("psycopg"):
        raise InputError("--db: PostgreSQL needs a driver. Install it with: pip install 'labd[postgresql]'")
    if "@" in (url.host or ""):
        raise InputError("--db: the password seems to hold an @. Write it as %40, or give it in PGPASSWORD.")
    # The measuring process gets the password with the address, and not in an environment that workloads inherit.
    return url.set(drivername="postgresql+psycopg", password=url.password or os.environ.get("PGPASSWORD"))
