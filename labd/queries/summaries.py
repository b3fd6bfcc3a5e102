"""Makes and keeps the summaries that a history reads."""

import json
from collections.abc import Sequence
from contextlib import suppress

from labd.analysis.history.digest import digest
from labd.analysis.history.outline import EDITION
from labd.queries.document import document
from labd.store import runs, summaries
from labd.store.database import Database, StoreError
from labd.store.summaries import KeptSummary

_AT_A_TIME = 100


def summarise(db: Database, run_ids: Sequence[int]) -> dict[int, KeptSummary]:
    """Of those that are done. A store that cannot be written only makes the next history slower."""
    made: dict[int, KeptSummary] = {}
    for first in range(0, len(run_ids), _AT_A_TIME):
        some = []
        with db.reading() as tx:
            for run_id in run_ids[first : first + _AT_A_TIME]:
                if (run := runs.get(tx, run_id)) and run.status == "done":
                    outline, figures = digest(document(tx, run, lists_calls=False))
                    by_metric = {metric: json.dumps(own) for metric, own in figures.items()}
                    some.append(KeptSummary(run_id, summaries.revision(tx, run_id), json.dumps(outline), by_metric))
        with suppress(StoreError), db.writing() as tx:
            for summary in some:
                summaries.keep(tx, summary, EDITION)
        made |= {summary.run_id: summary for summary in some}
    return made
