"""Reserves a bench and releases it, for a command, Python and the REST API alike."""

import time

from labd.model import quantities
from labd.model.errors import InputError
from labd.model.live import BenchHold
from labd.store import benches, loans, reservations
from labd.store.database import Database

_LONGEST_S = 366 * 24 * 3600
_LETTING_GO_S, _LOOK_EVERY_S = 10.0, 0.1


def reserve(db: Database, bench: str, duration: str, holder: str) -> BenchHold:
    """Gives a daemon a moment to let go of the ports."""
    try:
        seconds = quantities.parse(duration, "s")
    except ValueError as error:
        raise InputError(f"--for: {error}") from None
    if not 1 <= seconds <= _LONGEST_S:
        raise InputError("--for: give a time from 1 s to a year, such as 1h.")
    if not (holder.strip() and holder.isprintable() and len(holder) <= 100):
        raise InputError("--by: give a name of up to 100 printable characters.")
    with db.writing() as tx:
        reservations.add(tx, bench, holder.strip(), seconds)
    deadline = time.monotonic() + _LETTING_GO_S
    while (hold := _hold_on(db, bench)).in_use and hold.reserved and not hold.run and time.monotonic() < deadline:
        time.sleep(_LOOK_EVERY_S)
    return hold


def release(db: Database, bench: str) -> BenchHold:
    with db.writing() as tx:
        ended = reservations.remove(tx, bench)
    return _hold_on(db, bench).model_copy(update={"released": ended})


def _hold_on(db: Database, bench: str) -> BenchHold:
    with db.reading() as tx:
        served, reserved = benches.served(tx).get(bench), reservations.current(tx).get(bench)
        run_id = loans.run_on(tx, bench)
    is_open = bool(served and served.online and served.report.state != "reserved")
    return BenchHold(bench=bench, reserved=reserved, run=run_id, in_use=is_open or run_id is not None)
