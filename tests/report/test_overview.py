"""The overview that the store keeps of a large run is never older than the run."""

import json

from labd.intake import annotating
from labd.report import overview
from tests.report.campaign import store_run


def test_a_kept_overview_follows_every_change(tmp_path, monkeypatch):
    monkeypatch.setattr(overview, "_KEPT_FROM_TRIALS", 3)
    db = store_run(tmp_path / "labd.db", repeat=3).db
    for change, shows in [
        (lambda tx: annotating.note(tx, 1, "loose cable"), lambda run: run["notes"]),
        (lambda tx: annotating.tag(tx, 1, {"branch": "fix"}), lambda run: run["tags"]["branch"] == "fix"),
        (lambda tx: annotating.discard(tx, 1, [2], "bumped"), lambda run: run["summary"][0]["n"] == 2),
        (lambda tx: annotating.discard(tx, 1, [2], None), lambda run: run["summary"][0]["n"] == 3),
    ]:
        overview.prepare_overview(db, 1)
        with monkeypatch.context() as unmade:
            unmade.delattr(overview, "_overview")
            assert not shows(json.loads(overview.overview_json(db, 1))["run"])
        with db.writing() as tx:
            change(tx)
        assert shows(json.loads(overview.overview_json(db, 1))["run"])
