"""Where a Python program's lab file, store and daemon are: as it says, or else as the environment does."""

import os
from pathlib import Path


def lab_file(given: str | os.PathLike[str] | None) -> Path | None:
    return Path(lab) if (lab := given or os.environ.get("LABD_LAB")) else None


def places(db: str | None, url: str | None) -> tuple[str | None, str | None]:
    return db or os.environ.get("LABD_DB"), url or (None if db else os.environ.get("LABD_URL"))
