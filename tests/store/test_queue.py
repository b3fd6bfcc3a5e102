from dataclasses import replace

import pytest

from labd.model.records import NOWHERE, BenchSnapshot, ExperimentSource, NewRun, Offer, PlannedTrial
from labd.store import queue, runs, trials
from labd.store.database import StoreError


def test_runs_are_claimed_by_priority_then_age_and_a_cancelled_one_never(db, add_run):
    low, first, cancelled, second, urgent = (add_run(priority=priority) for priority in (-1, 0, 0, 0, 5))
    add_run(bench="other", priority=9)
    claimed = []
    with db.writing() as tx:
        queue.ask_to_stop(tx, cancelled, "cancelled")
        assert queue.ahead_of(tx, second, "pi", 0) == 2
        while run_id := queue.claim(tx, "pi"):
            claimed.append(run_id)
            runs.end(tx, run_id, "done", None)
    assert claimed == [urgent, first, second, low]


def test_the_database_itself_refuses_two_running_runs_on_a_bench(db, add_run):
    _, second = add_run(), add_run()
    with db.writing() as tx:
        queue.claim(tx, "pi")
    with pytest.raises(StoreError, match=r"(?i)unique"), db.writing() as tx:
        runs.start(tx, second)


def test_a_claim_whose_reply_was_lost_is_taken_up_again(db, add_run):
    first, _ = add_run(), add_run()
    with db.writing() as tx:
        assert [queue.claim(tx, "pi"), queue.claim(tx, "pi")] == [first, first]


def test_a_run_for_any_bench_changes_its_bench_only_until_it_has_begun(db):
    def planned(bench):
        return [PlannedTrial(1, 0, {}, {}, [f"{bench}.bin"], 1, False)]

    offers = [Offer(bench, NOWHERE, planned(bench)) for bench in "ab"]
    new = NewRun("x", "any:arm", False, 7, {}, ExperimentSource("e.yaml", "", {}), planned("a"), [], (), offers)
    with db.writing() as tx:
        run_id = queue.add(tx, new, NOWHERE)
        assert [queue.claim(tx, "a", ["x86"]), queue.claim(tx, "unasked", ["arm"])] == [None, None]
        assert queue.claim(tx, "a", ["arm"]) == run_id
        trials.save_variables(tx, run_id, [replace(planned("a")[0], variables={"count": "of a"})])
        queue.put_back(tx, run_id)
        assert queue.claim(tx, "b", ["arm"]) == run_id
        assert trials.planned(tx, run_id) == planned("b")
        runs.save_rig(tx, run_id, BenchSnapshot(None, {}, {}, [], None))
        queue.put_back(tx, run_id)
        assert [queue.claim(tx, "a", ["arm"]), queue.claim(tx, "b")] == [None, run_id]
