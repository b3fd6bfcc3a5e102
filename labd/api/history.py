"""`labd.history`, and the command of that name: from the store, or through a daemon."""

import os
import warnings
from collections.abc import Mapping
from typing import Any

from labd.model.history import History, HistoryQuestion


def ask_history(asked: HistoryQuestion, db: str | None, url: str | None) -> History:
    if url:
        from labd.api.runs.remote_history import RemoteHistory

        return RemoteHistory(url).history(asked)
    from labd.api.runs.stored import StoredRuns
    from labd.queries import history as stored

    return stored.history(StoredRuns(db).db, asked)


def history(
    name: str,
    *,
    by: str | None = None,
    metric: str | None = None,
    cell: Mapping[str, object] | None = None,
    span: str | None = None,
    bench: str | None = None,
    tags: Mapping[str, object] | None = None,
    since: str | int | None = None,
    until: str | int | None = None,
    last: int | None = None,
    fail_above: str | None = None,
    fail_below: str | None = None,
    db: str | None = None,
    url: str | None = None,
) -> dict[str, Any]:
    """Gives what `labd history --json` prints. A limit is written as it is typed there, such as `"5%"`."""
    params, tagged = ({key: str(value) for key, value in (given or {}).items()} for given in (cell, tags))
    first, final = (None if value is None else str(value) for value in (since, until))
    asked = HistoryQuestion(name, by, metric, params, span, bench, tagged, first, final, last, fail_above, fail_below)
    found = ask_history(asked, db or os.environ.get("LABD_DB"), url or (None if db else os.environ.get("LABD_URL")))
    for warning in (*found.warnings, *(str(gate.reason) for gate in found.gates if gate.verdict == "no verdict")):
        warnings.warn(warning, stacklevel=2)
    return found.model_dump(mode="json")
