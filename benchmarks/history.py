"""The history of 10,000 stored runs, each of 10 trials, must take under 2 s, as must drawing that of 1,000."""

import argparse
import json
import sqlite3
import statistics
import time
from contextlib import closing
from functools import partial

import numpy as np

from benchmarks.figures import Goals, interleave, seconds, show
from benchmarks.links import new_user
from benchmarks.scale import copy_the_run, reply_s
from labd.queries.summaries import summarise
from tests.report.campaign import store_run
from tests.rigs.browser import Tab, chromium
from tests.rigs.daemon import daemon
from tests.rigs.user import User

RUNS, TRIALS, STEP_AT, STEP, SCATTER = 10_000, 10, 7_000, 1.05, 0.01
MOST_S = 2.0
UNSUMMARISED, DRAWN = 500, 1_000
COMMAND = "history", "made-up", "--by=commit"


def fill(user: User, runs: int = RUNS) -> None:
    """With copies of one run, without its samples. Their summaries are then given a scatter and a step."""
    summarise(store_run(user.store, repeat=TRIALS).db, [1])
    copy_the_run(user, runs, without=("chunks",))
    factors = np.random.default_rng(1).normal(1, SCATTER, runs + 1) * STEP ** (
        np.arange(runs + 1) >= STEP_AT * runs // RUNS
    )
    with closing(sqlite3.connect(user.store)) as db, db:
        db.execute("INSERT INTO tags SELECT id, 'commit', 'c' || id FROM runs")
        scaled = "json_set(figures, '$[0][0]', json_extract(figures, '$[0][0]') * ?)"
        db.executemany(
            f"UPDATE summary_figures SET figures = {scaled} WHERE run_id = ? AND metric = 'energy_per_op_j'",
            zip(factors.tolist(), range(runs + 1), strict=True),
        )


def draw(goals: Goals, rounds: int) -> None:
    """Times the page from its address to the frame after the one that has every point."""
    with new_user() as user:
        fill(user, DRAWN)
        with daemon(user) as served, chromium() as browser, Tab(browser, served.url) as tab:
            page = tab.sign_in()
            page.get_by_role("navigation").wait_for()

            def visit(start: str) -> float:
                page.goto(start)
                began = time.perf_counter()
                page.goto(f"{served.url}/#/history?name=made-up&by=commit")
                page.wait_for_function(f"() => document.querySelectorAll('a.point').length === {DRAWN}")
                page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
                return time.perf_counter() - began

            starts = {"loaded afresh": "about:blank", "from another page": f"{served.url}/#/compare"}
            taken = interleave(rounds, {name: partial(visit, start) for name, start in starts.items()})
            show(f"The History page of {DRAWN:,} runs, in Chromium", taken, "s")
            goals.check("it marks the one step", page.locator(".area [data-mark=step]").count() == 1)
            for name, own in taken.items():
                goals.under(f"the page, {name},", statistics.median(own), MOST_S, "s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    with Goals() as goals, new_user() as user:
        draw(goals, rounds)
        fill(user)
        found = user.json(*COMMAND)
        places = [change["run_id"] for change in found["changes"]]
        goals.check(f"all {RUNS:,} runs are points", len(found["points"]) == RUNS)
        goals.check(f"the one step is found: {json.dumps(places)}", len(places) == 1 and abs(places[0] - STEP_AT) <= 1)
        measures = {
            "labd history": partial(seconds, partial(user.labd, *COMMAND)),
            "with --json and a gate": partial(seconds, partial(user.labd, *COMMAND, "--json", "--fail-above=10%")),
        }
        taken = interleave(rounds, measures)
        with daemon(user) as served:
            taken |= interleave(rounds, {"GET /api/history": partial(reply_s, served, "/api/history?by=commit")})
        show(f"The history of {RUNS:,} runs", taken, "s")
        for name, own in taken.items():
            goals.under(name, statistics.median(own), MOST_S, "s")

        with closing(sqlite3.connect(user.store)) as db, db:
            db.execute("DELETE FROM summaries WHERE run_id <= ?", [UNSUMMARISED])
        more_s = measures["labd history"]() - statistics.median(taken["labd history"])
        show("A run that has no summary yet, once", {"each": [more_s / UNSUMMARISED]}, "ms", 1000)


if __name__ == "__main__":
    main()
