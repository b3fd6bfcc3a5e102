"""Ten times the runs, or ten times the trials, must take at most ten times as long."""

import argparse
import sqlite3
import statistics
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from itertools import pairwise

from benchmarks.figures import Goals, interleave, ratio, seconds, show
from benchmarks.links import linked, new_user
from tests.report.campaign import store_run
from tests.rigs.daemon import Daemon, daemon
from tests.rigs.user import User

SIZES = FEW, MANY = 1_000, 10_000
TRIALS_COMPARED = 500
ABOUT_THE_SAME = 1.2
OF_ONE_RUN = ["/api/runs/1", "/api/runs/1/table", "/api/runs/1/progress"]
OF_THE_STORE = ["/api/runs", "/api/runs?status=queued", "/api/runs?search=nowhere", "/api/benches", "/metrics"]


def fill(user: User, count: int) -> None:
    store_run(user.store, repeat=1)
    copy_the_run(user, count)


def copy_the_run(user: User, count: int, without: tuple[str, ...] = ()) -> None:
    """Fills a store that has one run with copies of it, but for the tables that it can do `without`."""
    ids = f"WITH RECURSIVE ids(new) AS (SELECT 2 UNION ALL SELECT new + 1 FROM ids WHERE new < {count})"
    with closing(sqlite3.connect(user.store)) as db, db:
        for (table,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall():
            columns = [name for _, name, *_ in db.execute(f"PRAGMA table_info({table})")]
            key = "id" if table == "runs" else "run_id"
            if key in columns and table not in without:
                rest = ", ".join(f'"{name}"' for name in columns if name not in (key, "id"))
                db.execute(f"{ids} INSERT INTO {table} ({key}, {rest}) SELECT new, {rest} FROM ids CROSS JOIN {table}")
    assert len(user.json("list")) == count


def compare(goals: Goals, title: str, things: str, measures: dict[int, Callable[[], float]], rounds: int) -> None:
    taken = interleave(rounds, {f"{size:,} {things}": measure for size, measure in measures.items()})
    show(title, taken, "ms", 1000)
    few, many = taken.values()
    goals.under(f"{title} with {MANY:,} {things}", ratio(many, few), MANY / FEW, f"times that with {FEW:,}")


def reply_s(served: Daemon, path: str) -> float:
    return seconds(lambda: served.get(path).raise_for_status())


def compare_reading(
    goals: Goals, things: str, users: dict[int, User], commands: list[str], paths: list[str], rounds: int
) -> None:
    for command in commands:
        measures = {size: partial(seconds, partial(user.labd, *command.split())) for size, user in users.items()}
        compare(goals, f"labd {command}", things, measures, rounds)
    with ExitStack() as stack:
        daemons = {
            size: stack.enter_context(daemon(user, "--local", "--bench=virtual")) for size, user in users.items()
        }
        for served in daemons.values():
            served.reaches("virtual", "idle")
        for path in paths:
            measures = {size: partial(reply_s, served, path) for size, served in daemons.items()}
            compare(goals, f"GET {path}", things, measures, 3 * rounds)


def report_runs(goals: Goals, rounds: int) -> None:
    with ExitStack() as stack:
        users = {size: stack.enter_context(new_user()) for size in SIZES}
        for size, user in users.items():
            fill(user, size)
        paths = [*OF_THE_STORE, *OF_ONE_RUN, "/api/runs/1/samples"]
        compare_reading(goals, "runs", users, ["list", "show last"], paths, rounds)


def report_trials(goals: Goals, rounds: int) -> None:
    first, last = [], []

    def run_s(user: User, size: int) -> float:
        user.write_experiment(run="true", repeat=size, baseline="none")
        taken = seconds(partial(user.labd, "run", "experiment.yaml"))
        if size == MANY:
            starts = (span["start_s"] for span in user.json("show", "last")["spans"])
            costs = [later - earlier for earlier, later in pairwise(starts)]
            first.append(statistics.median(costs[:TRIALS_COMPARED]))
            last.append(statistics.median(costs[-TRIALS_COMPARED:]))
        return taken

    with ExitStack() as stack:
        users = {size: stack.enter_context(linked("ssh")).user for size in SIZES}
        measures = {size: partial(run_s, user, size) for size, user in users.items()}
        compare(goals, "labd run over OpenSSH", "trials", measures, rounds)
        ends = {f"the first {TRIALS_COMPARED}": first, f"the last {TRIALS_COMPARED}": last}
        show(f"A trial in a run of {MANY:,}", ends, "ms", 1000)
        goals.under("a last trial", ratio(last, first), ABOUT_THE_SAME, "times a first")
        compare_reading(goals, "trials", users, ["show last"], OF_ONE_RUN, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["runs", "trials"])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with Goals() as goals:
        for part, report in (("runs", report_runs), ("trials", report_trials)):
            if options.only in (None, part):
                report(goals, options.rounds)


if __name__ == "__main__":
    main()
