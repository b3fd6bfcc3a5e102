from sqlalchemy import func, select

from labd.model import clock
from labd.model.records import NOWHERE, AttemptKey
from labd.model.samples import Block
from labd.queries.document import document
from labd.store import console, files, queue, runs, samples, trials
from labd.store.deletion import delete_run
from labd.store.ownership import mark_abandoned_runs, owning
from labd.store.schema import metadata
from tests.rigs.user import eventually


def test_runs_are_found_by_name_bench_and_tags(db, add_run):
    wanted = add_run(tags={"branch": "main", "note": "'; DROP TABLE runs; --"})
    add_run(tags={"branch": "fix"})
    add_run(name="other", tags={"branch": "main"})
    with db.reading() as tx:
        (found,) = runs.search(tx, name="primes", bench="pi", tagged={"branch": "main"})
    assert (found.id, found.tags["note"]) == (wanted, "'; DROP TABLE runs; --")


def test_searching_takes_words_as_text(db, add_run):
    add_run(name="100 primes")
    wanted = add_run(name="100% Primes", tags={"branch": "main"})
    with db.reading() as tx:
        assert [run.id for run in runs.search(tx, words="0% primes branch=ma")] == [wanted]
        assert runs.search(tx, words="_") == []


def test_searching_ignores_the_case_of_any_letter(db, add_run):
    names = ["Énergie (1)", "E\u0301NERGIE (2)", "energie", "οδός"]
    ids = [add_run(name=name) for name in names]
    tagged = add_run(tags={"où": "LÀ"})
    with db.reading() as tx:
        found = [[run.id for run in runs.search(tx, words=words)] for words in ("énergie", "ΟΔΌΣ", "OÙ=là", "é.(")]
    assert found == [[ids[1], ids[0]], [ids[3]], [tagged], []]


def test_the_time_that_a_run_took_leaves_out_the_pause_before_a_resume(db, add_run, monkeypatch):
    def at(second):
        monkeypatch.setattr(clock, "now", lambda: second * clock.SECOND)
        return clock.now()

    run_id = add_run()
    with db.writing() as tx:
        for attempt, (start, end, status) in enumerate([(100, 130, "cancelled"), (9000, 9012, "done")], 1):
            if attempt > 1:
                at(5000)
                queue.add_again(tx, run_id, NOWHERE)
            began = at(start)
            runs.start(tx, run_id)
            trials.begin_attempt(tx, AttemptKey(run_id, 1, attempt), began)
            assert trials.done_counts(tx, [run_id]) == {}
            queue.ask_to_stop(tx, run_id, "cancelled")
            assert runs.get(tx, run_id).stopping is True
            at(end)
            runs.end(tx, run_id, status, None)
        run = document(tx, runs.get(tx, run_id))
        assert (run.took_s, run.stopping, trials.done_counts(tx, [run_id])) == (30 + 12, False, {run_id: 1})


def test_deleting_leaves_nothing_but_what_another_run_shares(db, add_run):
    first, second = add_run(tags={"a": "b"}), add_run()
    with db.writing() as tx:
        trials.begin_attempt(tx, AttemptKey(first, 1, 1), 5)
        console.add(tx, AttemptKey(first, 1, 1), 5, "ssh", b"hello")
        samples.add(tx, "pi", first, [Block.of("wall.power", 5, 1.0)])
        for run_id in first, second:
            runs.start(tx, run_id)
            runs.end(tx, run_id, "done", None)
    delete_run(db, first)
    with db.reading() as tx:
        assert files.get(tx, second, "program").content == b"\x7fELF\0"
    delete_run(db, second)
    with db.reading() as tx:
        assert {tx.scalar(select(func.count()).select_from(table)) for table in metadata.sorted_tables} == {0}
    assert add_run() == second + 1


def test_a_running_run_is_interrupted_only_once_its_owner_has_gone(db, add_run):
    def status():
        mark_abandoned_runs(db)
        with db.reading() as tx:
            return runs.get(tx, run_id).status

    with owning(db, "pi"):
        run_id = add_run()
        with db.writing() as tx:
            runs.start(tx, run_id)
        with owning(db, "pi") as second_owner:
            assert not second_owner
        assert status() == "running"
    eventually(lambda: status() == "interrupted")
