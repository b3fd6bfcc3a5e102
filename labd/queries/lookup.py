"""What a user can type for RUN."""

from collections.abc import Mapping

from labd.model.errors import NotFound
from labd.model.records import RunRecord
from labd.model.run_references import filters_of, missing
from labd.store import runs
from labd.store.database import Transaction


def find_run(tx: Transaction, reference: str) -> RunRecord:
    filters = filters_of(reference)
    found = runs.get(tx, int(reference)) if filters is None else next(iter(matching(tx, filters, limit=1)), None)
    if found is None:
        raise NotFound(missing(reference))
    return found


def matching(
    tx: Transaction, filters: Mapping[str, str], *, words: str = "", before: int | None = None, limit: int | None = None
) -> list[RunRecord]:
    """Newest first. A filter other than `name`, `bench` and `status` is a tag."""
    tags = dict(filters)
    own = {key: tags.pop(key, None) for key in ("name", "bench", "status")}
    return runs.search(tx, **own, tagged=tags, words=words, before=before, limit=limit)
