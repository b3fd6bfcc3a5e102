"""The dashboard in Chromium, on the virtual bench."""

import json
import re
from functools import partial

import pytest
from playwright.sync_api import expect

from tests.rigs.browser import Tab
from tests.rigs.daemon import READ_TOKEN, TOKEN, daemon
from tests.rigs.user import eventually
from tests.service.support import unplugged

HOSTILE = "<script>window.ran=1</script><img src=x>$$x$$"
POWER = ".plot[data-quantity=power]"


def experiment(**keys):
    return json.dumps({"bench": "virtual", "baseline": "0.5s", **keys}, indent=1)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def submit(page):
    page.get_by_role("button", name="Submit").click()
    return int(page.get_by_role("link", name=re.compile(r"^run \d+$")).inner_text().split()[1])


def see_traces_move(page):
    for plot in (POWER, ".plot[data-quantity=temperature]"):
        expect(page.locator(plot)).to_have_attribute("data-newest", re.compile(r"\d"))
        before = page.locator(plot).get_attribute("data-newest")
        page.wait_for_selector(f'{plot}[data-newest]:not([data-newest="{before}"])')


def has_drawn(plot, color):
    """Whether the canvas holds pixels of about that colour."""
    return plot.locator("canvas").first.evaluate(
        """(canvas, color) => {
            const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            const near = (at) => color.every((value, part) => Math.abs(data[at + part] - value) < 12);
            return data.filter((alpha, at) => at % 4 === 3 && alpha > 30 && near(at - 3)).length > 50;
        }""",
        color,
    )


def in_view(page):
    """From, to, and the number of samples."""
    found = re.match(r"(\S+) to (\S+) s: ([\d,]+) sample", page.locator(".in-view").inner_text())
    return found and tuple(float(number.replace(",", "")) for number in found.groups())


def after(page, action):
    before = in_view(page)
    action()
    return eventually(lambda: (now := in_view(page))[:2] != before[:2] and now, 30)


def test_from_signing_in_to_single_samples(tab, served):
    blue, yellow, red, grey = [59, 130, 224], [227, 176, 33], [224, 72, 77], [125, 140, 163]
    page = tab.sign_in()
    bench = region(page, "virtual")
    expect(bench.locator(".badge")).to_have_text(["idle", "simulated", "ok", "ok", "ok", "ok"])
    assert page.url == f"{served.url}/#/"
    see_traces_move(page)
    eventually(lambda: has_drawn(page.locator(POWER), blue))
    eventually(lambda: has_drawn(page.locator(".plot[data-quantity=temperature]"), red))

    # The second trial's span never stops.
    command = 'echo "$word"; echo "@labd start work"; labd-load 4 $seconds; echo "@labd stop work"'
    matrix = {"word": [HOSTILE], "seconds": [1, 600]}
    page.get_by_role("link", name="Queue").click()
    page.get_by_label("Experiment").fill(experiment(name=HOSTILE, matrix=matrix, order="listed", run=command))
    expect(page.get_by_text("Valid: 2 trials on virtual.")).to_be_visible()
    run_id = submit(page)
    page.get_by_role("link", name="Benches").click()
    expect(bench).to_contain_text(f"Run {run_id}: {HOSTILE} · Trial 2 of 2 · word={HOSTILE} seconds=600")
    page.wait_for_selector(f'{POWER}:not([data-spans="0"]):not([data-spans="1"])')
    eventually(lambda: has_drawn(page.locator(POWER), yellow))

    bench.get_by_role("link").click()
    expect(region(page, "Results").get_by_role("cell").first).to_have_text(HOSTILE)
    expect(page.get_by_label("Output")).to_contain_text(f"--- trial 2 ---\n{HOSTILE}")
    page.get_by_role("link", name="Queue").click()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name=f"Cancel run {run_id}").click()
    expect(region(page, "All runs").get_by_role("row").nth(1)).to_contain_text("cancelled")
    assert served.finished(run_id)["status"] == "cancelled"

    region(page, "All runs").get_by_role("link").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Run {run_id}: {HOSTILE}")
    expect(region(page, "Results")).to_contain_text("Simulated")
    trace = page.locator(".trace")
    _, length, total = whole = eventually(lambda: in_view(page))
    assert total == sum(served.json(f"/api/runs/{run_id}/samples")["count"])
    for color in (blue, yellow, grey):
        eventually(lambda color=color: has_drawn(trace, color))

    def drag(hesitation_ms):
        box = trace.bounding_box()
        trace.hover(position={"x": box["width"] * 0.3, "y": 100})
        page.mouse.down()
        page.wait_for_timeout(hesitation_ms)
        trace.hover(position={"x": box["width"] * 0.4, "y": 100})
        trace.hover(position={"x": box["width"] * 0.6, "y": 100})
        page.mouse.up()

    for hesitation_ms in (0, 600):
        trace.press("0")
        eventually(lambda: in_view(page) == whole)
        start, end, samples = after(page, partial(drag, hesitation_ms))
        assert (start / length, end / length) == pytest.approx((0.3, 0.6), abs=0.06)
    assert after(page, lambda: trace.press("ArrowRight"))[0] > start
    while samples > 3:
        start, end, samples = after(page, lambda: trace.press("+"))
    single = served.json(f"/api/runs/{run_id}/samples", points=20_000)["time_s"]
    # The page rounds the two ends.
    assert sum(start + 0.01 < at < end - 0.01 for at in single) <= samples
    assert samples <= sum(start - 0.01 < at < end + 0.01 for at in single)
    assert after(page, lambda: trace.press("0")) == whole

    assert page.evaluate("window.ran") is None
    assert page.locator("main script, main img:not([src^='blob:'])").count() == 0
    assert page.evaluate("Bokeh.documents.length") == 1, "the plots of pages that were left are still held"
    assert tab.errors == []
    assert not any(TOKEN in address for address in tab.requests)


def test_a_failed_run_is_resumed_and_its_faults_are_listed(tab, served):
    run_id = served.submit(experiment(run="[ -e tried ] || { touch tried; false; }"))
    assert served.finished(run_id)["status"] == "failed"
    page = tab.sign_in()
    page.goto(f"{served.url}/#/runs/{run_id}")
    page.get_by_role("button", name="Resume").click()
    expect(page.locator(".run-heading .badge").first).to_have_text("done")
    expect(region(page, "Faults and recoveries")).to_contain_text("Resumed, having ended as failed")
    expect(page.get_by_role("button", name="Resume")).to_have_count(0)
    assert tab.errors == []


def test_the_queue_says_what_a_run_waits_for(browser, user):
    user.write_lab(unplugged(user))
    with daemon(user) as served, Tab(browser, served.url) as tab:
        served.submit(experiment(bench=user.bench, run="true"))
        page = tab.sign_in()
        page.get_by_role("link", name="Queue").click()
        awaited = f"for {user.bench}, which is not ready: serial: {user.folder}/no-such-port does not exist"
        expect(region(page, "Running and waiting")).to_contain_text(awaited)
        region(page, "Running and waiting").get_by_role("link").click()
        expect(page.locator(".run-heading")).to_contain_text(awaited)
        assert tab.errors == []


def test_errors_in_place_uploads_and_a_failure(tab, served):
    page = tab.sign_in()
    page.get_by_role("link", name="Queue").click()
    text = page.get_by_label("Experiment")
    text.fill("bench: virtual\nrepeats: 3\nrun: x")
    expect(page.locator(".problems")).to_contain_text('unknown key "repeats"')
    page.get_by_role("button", name="Line 2").press("Enter")
    assert text.evaluate("area => area.value.slice(area.selectionStart, area.selectionEnd)") == "repeats: 3"

    files = {
        "dropped.yaml": experiment(upload=["build/job.sh"], run="sh $(find . -name job.sh)"),
        "job.sh": "seq 50000; exit 3",
    }
    dropped = page.evaluate_handle(
        """files => {
            const data = new DataTransfer();
            for (const [name, text] of Object.entries(files)) data.items.add(new File([text], name));
            return data;
        }""",
        files,
    )
    text.dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.get_by_label("Path of job.sh")).to_have_value("build/job.sh")
    page.get_by_label("Priority").fill("7")

    # The first reply is lost on its way back.
    page.route("**/api/runs", lambda route: (route.fetch(), route.abort()), times=1)
    page.get_by_role("button", name="Submit").click()
    expect(page.locator(".problems")).to_have_text("The daemon cannot be reached.")
    run_id = submit(page)
    assert [(run["id"], run["priority"]) for run in served.json("/api/runs", name="dropped")] == [(run_id, 7)]

    page.goto(f"{served.url}/#/runs/{run_id}")
    cause = served.finished(run_id)["trials"][0]["error"]
    expect(region(page, "Failed trials")).to_contain_text(cause)
    expect(page.get_by_label("Output")).to_contain_text("49999\n50000")
    assert [error for error in tab.errors if "Failed to load resource" not in error] == []


def test_a_read_only_token_on_a_phone(browser, served):
    blocker = served.submit(experiment(name="blocker", run="labd-load 1 600"))
    waiting = [served.submit(experiment(name=f"waiting-{number}", run="true")) for number in range(22)]
    with Tab(browser, served.url, viewport={"width": 360, "height": 700}, color_scheme="dark") as tab:
        page = tab.page
        page.goto(f"{served.url}/#/queue")
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("The daemon does not accept that token.")
        page.keyboard.type(f"{READ_TOKEN}\n")
        expect(page.get_by_text("read-only")).to_be_visible()
        expect(region(page, "Running and waiting").get_by_role("link")).to_have_count(23)
        expect(page.get_by_role("button", name=re.compile("Submit|Cancel"))).to_have_count(0)

        page.get_by_label("Search").fill("waiting-")
        page.get_by_role("button", name="Older").click()
        oldest = [f"{waiting[1]}: waiting-1", f"{waiting[0]}: waiting-0"]
        expect(region(page, "All runs").get_by_role("link")).to_have_text(oldest)

        for path, shown in (("queue", "table"), (f"runs/{blocker}", ".trace canvas"), ("", f"{POWER} canvas")):
            page.goto(f"{served.url}/#/{path}")
            expect(page.locator(shown).first).to_be_visible()
            expect(page.get_by_role("button", name="Cancel")).to_have_count(0)
            assert page.evaluate("document.documentElement.scrollWidth") == 360

        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()
        assert page.evaluate("localStorage.length") == 0
        assert [error for error in tab.errors if "status of 401" not in error] == []
    for run_id in (*waiting, blocker):
        served.post(f"/api/runs/{run_id}/cancel").raise_for_status()


def test_it_says_when_data_is_stale_and_reconnects(browser, user):
    user.write_lab()
    with daemon(user, "--local") as first:
        tab = Tab(browser, first.url)
        page = tab.sign_in()
        expect(region(page, user.bench).locator(".badge")).to_have_text(["idle"])
        see_traces_move(page)
    with tab:
        notice = page.get_by_text("This data is stale")
        expect(notice).to_be_visible()
        with daemon(user, "--local", "--bench=virtual", f"--port={first.url.rpartition(':')[2]}"):
            expect(notice).to_be_hidden()
            expect(region(page, user.bench).locator(".badge")).to_have_text(["offline"])
            expect(region(page, "virtual").locator(".badge")).to_have_text(
                ["idle", "simulated", "ok", "ok", "ok", "ok"]
            )
            see_traces_move(page)
        assert [error for error in tab.errors if "Failed to load resource" not in error] == []


def test_a_day_of_live_data_keeps_only_its_window(tab):
    outcome = tab.sign_in().evaluate(
        """async () => {
            const { LiveBench } = await import("./static/benches/live-bench.js");
            const status = (time, trial) => ({ time, state: "running", run: { id: 1, trial } });
            const bench = new LiveBench(status(0, 0), 60);
            for (let time = 0; time < 86400; time++) {
                // Each trial lasts 10 s, and never stops the span that it starts.
                const trial = Math.floor(time / 10);
                bench.takeStatus(status(time, trial));
                if (time % 10 === 2) bench.takeMarker({ kind: "start", name: "a", run_id: 1, trial, time_s: time });
                const [time_s, ones] = [[time, time + 0.5], [1, 1]];
                bench.takeSamples({ channel: "c", time_s, min: ones, mean: ones, max: ones, count: ones });
            }
            return [bench.series.get("c").time_s.length, bench.spans.map(({ from, to }) => [from, to])];
        }"""
    )
    assert outcome == [2 * 61, [[start + 2, start + 9] for start in range(86330, 86400, 10)]]


def test_nothing_is_drawn_across_a_gap(tab):
    shapes = tab.sign_in().evaluate(
        """async () => {
            const { shapes } = await import("./static/plot/shapes.js");
            const found = shapes({ time_s: [0, 1, 9], min: [1, 2, 3], mean: [4, 5, 6], max: [7, 8, 9] }, 1);
            return [found.line.y, found.band.y, found.lone.x].map(String);
        }"""
    )
    assert shapes == ["4,5,NaN,6,NaN", "7,8,2,1,NaN,9,3,NaN", "9"]
