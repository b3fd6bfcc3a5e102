"""A run's console as text."""

import codecs
from collections.abc import Iterator
from itertools import groupby

from labd.model.errors import InputError
from labd.model.records import AttemptKey, RunRecord
from labd.model.text import printable, without_escapes
from labd.store import console
from labd.store.database import Database


def console_text(db: Database, run: RunRecord, trial: int | None) -> Iterator[str]:
    if trial is not None and not 1 <= trial <= run.trial_count:
        raise InputError(f"run {run.id} has no trial {trial}. Its trials are 1 to {run.trial_count}.")
    return _as_text(console.read(db, run.id, trial))


def _as_text(stored: Iterator[tuple[AttemptKey, bytes]]) -> Iterator[str]:
    text = "\n"
    for key, pieces in groupby(stored, lambda piece: piece[0]):
        yield ("" if text.endswith("\n") else "\n") + f"--- trial {key.trial} ---\n"
        for text in codecs.iterdecode((without_escapes(content) for _, content in pieces), "utf-8", "replace"):
            yield printable(text)
