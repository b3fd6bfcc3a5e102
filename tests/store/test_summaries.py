import labd
from labd.analysis.history.outline import EDITION
from labd.queries.summaries import summarise
from labd.store import annotations, runs, summaries
from labd.store.database import Database
from labd.store.exported import adopt
from tests.report.campaign import store_run


def test_a_summary_that_a_discard_overtook_is_not_kept(tmp_path, db):
    store_run(tmp_path / "draft.db", repeat=2)
    run_id = adopt(Database.at(tmp_path / "draft.db"), db)
    early = summarise(db, [run_id])[run_id]
    with db.writing() as tx:
        # As `labd run` does once its measuring process has gone, whatever became of the run.
        runs.end(tx, run_id, "interrupted", None)
        assert summaries.listed(tx, "made-up", EDITION)[0].outline
        assert not summaries.listed(tx, "made-up", "another")[0].outline
        annotations.set_discarded(tx, run_id, [1], "cold")
        summaries.keep(tx, early, EDITION)
    for _ in ("made", "kept"):
        assert [*labd.history("made-up", db=db.address).points["n"]] == [1]
