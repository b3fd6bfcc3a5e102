"""Extensions, discards and the replication package, on runs of a made-up board."""

from collections import Counter
from dataclasses import replace
from statistics import fmean

import pytest

import labd
from labd.analysis.statistics.comparison import compare
from labd.intake.extension import ExtensionRequest
from labd.intake.rerun import rerun_request
from labd.intake.same_meter import check_lab_entry, check_opened
from labd.model.document import InstrumentFacts
from labd.model.errors import InputError
from labd.model.records import UploadedFile
from labd.queries.stored_run import StoredRun
from labd.report.export.folder import export
from tests.report.campaign import Work, extend_run, store_run

SWEEP = {"run": "./work $level", "matrix": {"level": [1, 9]}, "repeat": 3}


def test_an_extension_fills_every_cell_and_a_rerun_plans_as_many(tmp_path):
    run = extend_run(store_run(tmp_path / "labd.db", **SWEEP), {"level": ["9", "5"]}, repeat=2)
    document = run.document
    assert [(each.params["level"], each.n) for each in document.summary] == [("1", 5), ("5", 5), ("9", 5)]
    assert Counter((each.sitting, each.reference) for each in document.trials) == {
        (1, False): 6,
        (2, False): 9,
        (2, True): 3,
    }
    later = document.sittings[1]
    assert (later.added, later.repeat, later.reference, later.has_moved) == ({"level": ["5"]}, 2, {"level": "1"}, False)
    assert Counter(each.params["level"] for each in rerun_request(run, None).trials({}, 0)) == {"1": 5, "5": 5, "9": 5}


def test_a_move_of_the_bench_is_told_and_is_not_taken_for_a_difference(tmp_path):
    """Level 5 costs what level 1 does, and level 7 twice that. The meter reads 20 % more on the second day."""
    first = store_run(tmp_path / "labd.db", **SWEEP)
    run = extend_run(
        first, {"level": ["5", "7"]}, work=lambda params: Work(watts=4.8 if params["level"] == "7" else 2.4)
    )
    for document in (run.document, run.recomputed()):
        assert document.sittings[1].moves[0].change == pytest.approx(0.2, abs=0.04)
        assert any("The bench moved" in warning for warning in document.warnings)
        ratios = {each.series: each for each in compare({"run": document}, "level", None).comparisons}
        assert (ratios["5"].different, ratios["7"].different) == (False, True)
        assert ratios["7"].low < 2 < ratios["7"].high
        old, new = (each.net_energy_j for each in document.summary[:2])
        assert old.ci95 < 0.5
        assert abs(new.mean - 8) < new.ci95 < 2.5


def test_an_extension_that_does_not_fit_is_refused(tmp_path):
    run = store_run(tmp_path / "labd.db", upload=["in-$level"], **SWEEP)
    for values, repeat, found, cause in [
        ({"levle": ["5"]}, 0, None, 'Did you mean "level"'),
        ({"level": ["9"]}, 0, None, "has these values already"),
        ({}, 0, None, "nothing to add"),
        ({}, -1, None, "out of range"),
        ({}, 60_000, None, "limit of 100,000"),
        ({"level": ["5"]}, 0, None, 'need "in-5"'),
        ({}, 1, UploadedFile("in-1", b"edited", False), '"in-1" has changed'),
    ]:
        with pytest.raises(InputError, match=cause):
            ExtensionRequest(run, values, repeat).new_sitting({}, lambda path, found=found: found)
    with pytest.raises(InputError, match="labd resume 1"):
        ExtensionRequest(StoredRun(run.db, replace(run.run, status="interrupted")), {}, 1)
    with run.db.writing() as tx:
        tx.exec_driver_sql("UPDATE runs SET bench = 'imported'")
    with pytest.raises(InputError, match="imported from a log"):
        ExtensionRequest(run, {}, 1)


def test_another_meter_is_refused(tmp_path):
    lab = "benches: {pi3: {instruments: {wall: {driver: powerspy2, interval: 100ms}}}}"
    run = store_run(tmp_path / "labd.db", lab=lab)
    check_lab_entry(run.run, run.rig, lab.replace("{instruments", "{limits: {wall: 9 W}, instruments"))
    with pytest.raises(InputError, match="its driver was powerspy2, and is lindy"):
        check_lab_entry(run.run, run.rig, lab.replace("powerspy2", "lindy"))
    swapped = replace(run.rig, instruments={"wall": InstrumentFacts(driver="powerspy2", serial="B7")})
    with pytest.raises(InputError, match="its serial number was none, and is B7"):
        check_opened(run.run, run.rig, swapped)


def test_a_discard_is_left_out_and_told_everywhere_and_can_be_undone(tmp_path):
    stored = store_run(tmp_path / "labd.db", repeat=4, upload=["../../x"])
    before = labd.load(1, db=f"sqlite:///{tmp_path}/labd.db")
    after = before.discard(2, "a backup ran").note("Room at 24 degrees").tag(paper="v2", branch="next")
    others = before.spans.query("trial != 2").net_energy_j
    assert (after.summary.n[0], after.summary.net_energy_j[0]) == (3, pytest.approx(fmean(others)))
    assert [each["discarded"] for each in after.document["trials"]] == [None, "a backup ran", None, None]
    assert after.analyze().summary.n[0] == 3
    assert after.document["tags"] == {"branch": "next", "paper": "v2"}

    folder = tmp_path / "deep" / "out"
    export(StoredRun(stored.db, stored.run), folder, ["csv", "json", "md", "tex", "package"])
    for name in ("summary.csv", "trials.csv", "run.json", "tables.md", "tables.tex", "README.md"):
        assert "a backup ran" in (folder / name).read_text(), name
    assert labd.load(folder / "run.db").document["notes"][0]["text"] == "Room at 24 degrees"
    assert (folder / "uploads" / "x").read_text() == "../../x"
    assert not (tmp_path / "x").exists()

    assert after.discard(2, undo=True).document["summary"] == before.document["summary"]
    for trial, reason, cause in [
        (9, "odd", "no trial 9"),
        (1, None, "missing"),
        (1, " ", "empty"),
        (1, "\x1b[2J", "control"),
    ]:
        with pytest.raises(InputError, match=cause):
            before.discard(trial, reason)


def test_a_comparison_with_every_trial_discarded_says_so(tmp_path):
    run = store_run(tmp_path / "labd.db", **SWEEP)
    emptied = labd.load(run.run.id, db=f"sqlite:///{tmp_path}/labd.db").discard(range(1, 7), "a backup ran")
    with pytest.raises(InputError, match="discard --undo"):
        labd.compare(emptied, by="level")
