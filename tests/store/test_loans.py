"""Whose turn it is, among runs that need several benches."""

import pytest

from labd.model.live import BenchReport
from labd.store import benches, loans, reservations, runs


@pytest.fixture
def want(db, add_run):
    with db.writing() as tx:
        for name in "abc":
            benches.publish(tx, name, "host", False, {}, BenchReport(state="idle"))

    def add(own, others="", priority=0):
        run_id = add_run(bench=own, priority=priority)
        with db.writing() as tx:
            loans.record(tx, run_id, list(others))
        return run_id

    return add


def awaited(db, *run_ids):
    with db.reading() as tx:
        return [loans.awaited(tx, each, runs.get(tx, each).bench) for each in run_ids]


def test_of_runs_in_a_ring_exactly_the_soonest_may_start(db, want):
    first, second, urgent = want("a", "b"), want("b", "c"), want("c", "a", priority=1)
    assert awaited(db, urgent, first) == [[], [f"run {urgent}, which needs a first"]]
    assert len(awaited(db, second)[0]) == 2
    with db.writing() as tx:
        runs.start(tx, urgent)
    assert awaited(db, first) == [[f"a, which is lent to run {urgent}"]]


def test_a_free_bench_is_kept_for_an_older_run_unless_that_needs_one_which_is_offline(db, want):
    busy, wide, narrow = want("c"), want("a", "bc"), want("b")
    with db.writing() as tx:
        runs.start(tx, busy)
    assert awaited(db, wide, narrow) == [[f"c, which is busy with run {busy}"], [f"run {wide}, which needs b first"]]
    with db.writing() as tx:
        runs.end(tx, busy, "done", None)
        benches.mark_offline(tx, "c")
    assert awaited(db, wide, narrow) == [["c, which is offline"], []]


def test_a_reserved_bench_is_not_lent_and_its_borrower_holds_up_no_other(db, want):
    wide, narrow = want("a", "bc"), want("b")
    with db.writing() as tx:
        reservations.add(tx, "c", "Ada", 600)
    (cause,), free = awaited(db, wide, narrow)
    assert (cause.startswith("c, which is reserved by Ada"), free) == (True, [])


def test_a_run_that_is_being_claimed_sees_that_its_server_is_lent_to_another(db, want):
    both = want("a", "c"), want("b", "c")
    with db.writing() as tx:
        for each in both:
            runs.start(tx, each)
    assert awaited(db, *both) == [[f"c, which is lent to run {other}"] for other in reversed(both)]
