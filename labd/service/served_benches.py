"""Which benches a daemon serves."""

import os
import socket
import sys
from collections.abc import Sequence
from pathlib import Path

from labd.host.hints import not_on_windows
from labd.model.errors import InputError
from labd.model.live import BenchReport
from labd.runner.process.start import Job
from labd.spec.definition import BUILT_IN, VIRTUAL, VIRTUAL_SENSOR
from labd.spec.lab import load_lab
from labd.spec.spelling import suggest
from labd.store import benches
from labd.store.database import Database
from labd.store.ownership import owning


def take_benches(db: Database, lab: Path | None, named: Sequence[str], local: bool) -> tuple[list[Job], list[str]]:
    """Puts them on the store's list. Gives their jobs, and the names of those left out for being a shell here."""
    entries = load_lab(lab).benches if lab else {}
    is_local = {name: entry.local for name, entry in entries.items()} | {VIRTUAL: True, VIRTUAL_SENSOR: False}
    allow_local = local or lab is None
    for name in named:
        if name not in is_local:
            raise InputError(f'--bench: there is no bench "{name}". {suggest(name, is_local)}')
        if is_local[name] and not allow_local:
            raise InputError(f"--bench: {name} is a shell on this host. Add --local if every submitter may have one.")
        if name in BUILT_IN and sys.platform == "win32":
            raise InputError(not_on_windows(f'--bench: the simulated bench "{name}"'))
    simulated = [] if sys.platform == "win32" else [VIRTUAL]
    # The virtual sensor streams 100,000 samples a second, so it is served only to someone who asks for it.
    usual = [name for name in (*entries, *simulated) if allow_local or not is_local[name]]
    chosen = list(dict.fromkeys(named)) or usual
    for name in chosen:
        if name in entries:
            entries[name].resolve(os.environ)
    for name in chosen:
        with owning(db, name, tries=1) as free, db.writing() as tx:
            if free or name not in benches.served(tx):
                variables = entries[name].public_vars if name in entries else {}
                report = BenchReport(labels=entries[name].labels if name in entries else [])
                benches.publish(tx, name, socket.gethostname(), is_local[name], variables, report)
                if not free:
                    benches.mark_offline(tx, name)
    jobs = [Job(db.address, name, str(lab) if name in entries else None, True, allow_local) for name in chosen]
    return jobs, [] if named else [name for name in entries if name not in chosen]
