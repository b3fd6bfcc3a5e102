"""`labd.reserve` and `labd.release`, which the commands use too."""

import os
import socket
from pathlib import Path
from typing import TYPE_CHECKING

from labd.api.arguments import lab_file, places
from labd.host.environment import user_name
from labd.model.errors import InputError
from labd.model.live import BenchHold

if TYPE_CHECKING:
    from labd.store.database import Database


def reserve(
    bench: str,
    duration: str | float = "1h",
    *,
    by: str | None = None,
    lab: str | os.PathLike[str] | None = None,
    db: str | None = None,
    url: str | None = None,
) -> BenchHold:
    """As `labd reserve` does. The `duration` is a time such as `"30min"`, or a number of seconds."""
    (db, url), holder = places(db, url), f"{user_name()}@{socket.gethostname()}" if by is None else by
    typed = duration if isinstance(duration, str) else f"{duration} s"
    if url:
        from labd.api.runs.remote import RemoteRuns

        return RemoteRuns(url).hold(bench, "reserve", {"for": typed, "by": holder})
    from labd.intake import reserving

    return reserving.reserve(_store_with(bench, db, lab_file(lab)), bench, typed, holder)


def release(
    bench: str, *, lab: str | os.PathLike[str] | None = None, db: str | None = None, url: str | None = None
) -> BenchHold:
    """As `labd release` does."""
    db, url = places(db, url)
    if url:
        from labd.api.runs.remote import RemoteRuns

        return RemoteRuns(url).hold(bench, "release", None)
    from labd.intake import reserving

    return reserving.release(_store_with(bench, db, lab_file(lab)), bench)


def _store_with(bench: str, address: str | None, lab: Path | None) -> "Database":
    """Refuses an unknown name, whose reservation would leave the bench that was meant unprotected."""
    from labd.api.experiments.inputs import find_lab
    from labd.api.runs.stored import StoredRuns
    from labd.spec.definition import BUILT_IN
    from labd.spec.lab import load_lab
    from labd.spec.messages import one_line
    from labd.spec.spelling import suggest
    from labd.store import benches, reservations

    stored = StoredRuns(address)
    with stored.db.reading() as tx:
        known = {*BUILT_IN, *benches.served(tx), *reservations.current(tx)}
    if bench not in known and (lab := find_lab(lab, Path())):
        known |= load_lab(lab).benches.keys()
    if bench not in known:
        raise InputError(one_line(f'no daemon or lab file has a bench "{bench}". {suggest(bench, sorted(known))}'))
    stored.create()
    return stored.db
