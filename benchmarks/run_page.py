"""The dashboard must draw a run of 10,000 trials, its table and its trace, in under 2 s."""

import argparse
import statistics
from functools import partial

from playwright.sync_api import Browser

from benchmarks.figures import Goals, interleave, seconds, show
from benchmarks.links import new_user
from labd.report.overview import prepare_overview
from tests.report.campaign import Work, store_run
from tests.rigs.browser import Tab, chromium
from tests.rigs.daemon import Daemon, daemon

CELLS, REPEAT = 10, 1000
MOST_S = 2.0
LAB = "benches: {pi3: {instruments: {wall: {driver: powerspy2}}}}"
# From following the link to the second frame after the caption, by when the canvas has been painted.
DRAWING_S = """async ([cells, caption]) => {
    const frame = () => new Promise(requestAnimationFrame);
    const began = performance.now();
    location.hash = "#/runs/1";
    const isThere = () => document.querySelectorAll(".results tbody tr").length === cells
        && document.querySelector(".in-view").textContent.includes(caption);
    while (!isThere() && performance.now() - began < 60000) await frame();
    await frame();
    await frame();
    return (performance.now() - began) / 1000;
}"""


def drawing_s(browser: Browser, served: Daemon) -> float:
    with Tab(browser, served.url) as tab:
        page = tab.sign_in()
        page.get_by_role("link", name="Queue").click()
        page.get_by_role("link", name="1: made-up").wait_for()
        taken: float = page.evaluate(DRAWING_S, [CELLS, f"{CELLS * REPEAT:,} spans"])
        # The daemon would still be listing the figures in the next round.
        page.locator(".figures figure").first.wait_for()
        assert not tab.errors, tab.errors
        return taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    with Goals() as goals, new_user() as user:
        # Not the daemon's bench: these made-up times reach into the future, so its live view would take them all.
        stored = store_run(
            user.store, lambda params: Work(seconds=1), lab=LAB, matrix={"size": [*range(CELLS)]}, repeat=REPEAT
        )
        # As a runner does when its run ends.
        print(f"Keeping its overview took {seconds(lambda: prepare_overview(stored.db, stored.run.id)):.1f} s.")
        with daemon(user) as served, chromium() as browser:
            served.reaches("virtual", "idle")
            taken = interleave(rounds, {"its table and its trace": partial(drawing_s, browser, served)})
        show(f"The page of a run of {CELLS * REPEAT:,} trials", taken, "s")
        goals.under("drawing it", statistics.median(*taken.values()), MOST_S, "s")


if __name__ == "__main__":
    main()
