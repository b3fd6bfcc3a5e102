import pytest

from labd.store import queue, runs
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
