"""A run's page in Chromium, at a person's pace."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from labd.model.records import Attempt, AttemptKey
from labd.store import console, trials
from tests.report.campaign import Work, store_run
from tests.rigs.browser import Tab
from tests.rigs.daemon import READ_TOKEN, daemon
from tests.rigs.user import User, eventually
from tests.web.long.test_pages import HOSTILE, experiment, has_drawn, in_view, region

MIXED, PLAIN = 1, 2
GAP_MS = 200
LONG = "".join(f"line {number}\n" for number in range(50_000))


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The mixed run's trials are: a warm-up, one that was repeated, a warm-up that failed, and one that failed."""
    user = User(tmp_path_factory.mktemp("run-page"))

    def work(params):
        return Work(error="the cable fell out" if params["case"] == "bad" else None)

    stored = store_run(user.store, work, matrix={"case": ["good", "bad"]}, warmup=1, repeat=1, order="listed")
    with stored.db.writing() as tx:
        done = next(each for each in trials.attempts_of(tx, stored.run) if each.trial == 2)
        second = done.started_at + 3_400_000_000
        trials.end_attempt(tx, stored.run, Attempt(done.trial, 1, "spoiled", "lost", done.started_at, second, None, []))
        trials.begin_attempt(tx, AttemptKey(MIXED, done.trial, 2), second)
        trials.end_attempt(tx, stored.run, replace(done, attempt=2, started_at=second))
        for attempt, piece in ((1, b"10%\r50%\r"), (1, b"\nlost\r\n"), (2, b"again\n")):
            console.add(tx, AttemptKey(MIXED, done.trial, attempt), 0, "stdout", piece)
        console.add(tx, AttemptKey(MIXED, 1, 1), 0, "stdout", LONG.encode())
    matrix = {"kind": [HOSTILE, "b"], "size": [1, 2]}
    store_run(user.store, lambda params: Work(seconds=int(params["size"])), matrix=matrix, repeat=2, order="listed")
    with daemon(user) as client:
        yield client


def visit(tab, place, **options):
    page = tab.sign_in(**options)
    expect(page.get_by_role("link", name="Queue")).to_be_visible()
    page.goto(f"{tab.url}/#/runs/{place}")
    return page


def click_twice(page, control):
    """At one place, whatever is there by the second click."""
    control.click()
    page.wait_for_timeout(GAP_MS)
    page.mouse.down()
    page.mouse.up()
    page.wait_for_timeout(GAP_MS)


def test_the_trace_names_what_it_shows_and_the_address_holds_its_view(tab, served):
    page = visit(tab, MIXED)
    trace, plot = region(page, "Trace"), page.locator(".trace")
    for name in ("warm-up trial 1", "repeated trial 2, attempt 1", "failed trial 4", "work of trial 2 case=good"):
        expect(page.locator(".in-view")).to_contain_text(name)
    expect(trace.locator(".legend")).to_contain_text("baseline")
    for color in ([26, 158, 143], [165, 101, 214], [224, 72, 77]):
        eventually(lambda color=color: has_drawn(plot, color))
    whole = in_view(page)

    trace.get_by_label("Go to trial").fill("9")
    expect(trace).to_contain_text("There is no trial 9. This run has trials 1 to 4.")
    trace.get_by_label("Go to trial").fill("4")
    expect(trace).to_contain_text("Trial 4 failed: the cable fell out")
    # Each trial lasts about 9.5 s.
    eventually(lambda: in_view(page)[:2] == pytest.approx((28.5, 38), abs=1.5))

    # The board idles at 0.8 W, and works at 2.8 W in the middle of a trial.
    plot.press("Shift+ArrowRight")
    expect(trace.locator(".readout")).to_contain_text(
        re.compile(r"^(0\.(79|80)\d\d W|(79|80)\d\.\d mW) at 2\d\.\d\d s")
    )
    plot.hover(position={"x": plot.bounding_box()["width"] * 0.6, "y": 100})
    expect(trace.locator(".readout")).to_contain_text(re.compile(r"^2\.[78]\d\d W at 3\d\.\d\d s.* failed trial 4"))

    trace.get_by_label("Channel").select_option("chip.temperature")
    plot.press("+")
    expect(page).to_have_url(re.compile(r"from=3"))
    zoomed = eventually(lambda: (now := in_view(page))[0] > 30 and now)
    page.reload()
    expect(trace).to_contain_text("in °C")
    assert in_view(page) == zoomed
    page.go_back()
    eventually(lambda: in_view(page) == whole)
    assert tab.errors == []


def test_go_to_trial_keeps_up_with_a_live_run_and_resume_shows_at_once(tab, served):
    command = "[ $step = 3 ] && sleep 600 || sleep 1"
    run_id = served.submit(experiment(matrix={"step": [1, 2, 3, 4]}, order="listed", baseline="none", run=command))
    page = visit(tab, run_id)
    trace, caption = region(page, "Trace"), page.locator(".in-view")
    trace.get_by_label("Go to trial").fill("1")
    expect(caption).to_contain_text("of trial 1")
    trace.get_by_label("Go to trial").fill("4")
    expect(trace).to_contain_text("Trial 4 has not begun.")
    trace.get_by_label("Go to trial").fill("3")
    expect(caption).to_contain_text("running trial 3")
    expect(caption).not_to_contain_text("of trial 1")
    assert in_view(page)[0] > served.json(f"/api/runs/{run_id}")["spans"][1]["start_s"]

    served.post(f"/api/runs/{run_id}/cancel").raise_for_status()
    expect(caption).to_contain_text("stopped trial 3")
    held = []
    page.route("**/resume*", lambda route: held.append(route))
    click_twice(page, page.get_by_role("button", name="Resume"))
    assert page.locator(".run-heading .badge").first.inner_text() == "queued"
    (asked,) = held
    asked.continue_()
    expect(page.get_by_role("button", name=f"Cancel run {run_id}")).to_be_visible()
    served.post(f"/api/runs/{run_id}/cancel").raise_for_status()
    assert tab.errors == []


def test_a_long_console_has_an_end_a_search_and_a_download(tab):
    page = visit(tab, f"{MIXED}?console=2")
    section, output = region(page, "Console"), page.get_by_label("Output")
    expect(output).to_contain_text("again")
    assert output.text_content() == "--- trial 2, attempt 1 ---\n10%\n50%\nlost\n--- trial 2, attempt 2 ---\nagain\n"

    section.get_by_label("Trial").fill("1")
    eventually(lambda: output.text_content().endswith("line 49999\n"))
    assert output.evaluate("area => area.scrollHeight - area.scrollTop - area.clientHeight") < 2
    section.get_by_label("Find").fill("LINE 1234")
    page.keyboard.press("Enter")
    expect(section.get_by_role("status")).to_have_text("Match 1 of 11")
    expect(output.locator("mark")).to_be_in_viewport()

    button = section.get_by_role("button", name="Download this trial")
    with page.expect_download() as started:
        button.press("Enter")
    assert started.value.path().read_text() == f"--- trial 1 ---\n{LONG}"
    expect(button).to_be_enabled()
    expect(button).to_be_focused()
    assert tab.errors == []


def test_cells_are_picked_and_one_figure_is_drawn_against_another(tab):
    page = visit(tab, PLAIN)
    expect(page.locator(".run-heading").get_by_role("link")).to_have_attribute("href", "#/history?name=made-up")
    page.get_by_label("Pick kind=b size=1").check()
    page.get_by_label(f"Pick kind={HOSTILE} size=2").check()
    expect(page.locator(".picker")).to_contain_text("differ in kind and size")
    page.get_by_label(f"Pick kind={HOSTILE} size=2").uncheck()
    page.get_by_label("Pick kind=b size=2").check()
    link = page.get_by_role("link", name="Compare 2 cells by size")
    expect(link).to_have_attribute("href", "#/compare?runs=2&by=size&values=1%2C2")

    figures = region(page, "Figures")
    figures.get_by_role("combobox", name="Plot").select_option("mean_power_w")
    figures.get_by_role("combobox", name="against").select_option("duration_s")
    figures.get_by_label("Pareto front").check()
    expect(figures.get_by_role("img", name=re.compile("power against time.*Pareto", re.I))).to_be_visible()
    button = figures.get_by_role("button", name="xy as svg")
    with page.expect_download():
        button.press("Enter")
    expect(button).to_be_enabled()
    expect(button).to_be_focused()
    assert tab.errors == []


def test_each_change_is_made_once_and_a_reader_is_offered_none(browser, tab, served):
    run_id = served.submit(experiment(baseline="none", repeat=2, batch=1, run="true"))
    served.finished(run_id)
    page = visit(tab, run_id)
    changes = region(page, "Add to this run")

    def send(action, **fields):
        for label, text in fields.items():
            changes.get_by_label(label.replace("_", " "), exact=True).fill(text)
        click_twice(page, changes.get_by_role("button", name=action))

    send("Add note", Note=HOSTILE)
    expect(page.locator(".notes")).to_contain_text(HOSTILE)
    send("Set tag", Tag="paper", Value=HOSTILE)
    expect(page.locator(".run-heading")).to_contain_text(f"paper={HOSTILE}")
    send("Discard", Trial_to_discard="1", Reason=HOSTILE)
    expect(changes).to_contain_text(f"Trial 1 is discarded: {HOSTILE}")
    assert served.json(f"/api/runs/{run_id}")["summary"][0]["n"] == 1
    send("Undo")
    expect(changes).to_contain_text("Trial 1 is no longer discarded.")
    blocker = served.submit(experiment(run="sleep 600"))
    send("Rerun")
    expect(changes.get_by_role("link")).to_have_text(f"run {blocker + 1}")
    send("Extend", More_repetitions="1")
    expect(page.locator(".run-heading .badge").first).to_have_text("queued")
    run = served.json(f"/api/runs/{run_id}")
    assert (len(run["notes"]), len(run["sittings"]), run["discarded_trials"]) == (1, 2, 0)
    assert len(served.json("/api/runs", rerun_of=run_id)) == 1
    assert page.evaluate("window.ran") is None and tab.errors == []

    with Tab(browser, served.url) as reader:
        page = visit(reader, MIXED, token=READ_TOKEN)
        expect(region(page, "Results")).to_be_visible()
        expect(page.get_by_role("button", name=re.compile("note|tag|Discard|Extend|Rerun|Resume"))).to_have_count(0)
    for route in ("notes", "tags", "discard", "extend", "rerun"):
        reply = served.post(f"/api/runs/{MIXED}/{route}", json={}, headers={"Authorization": f"Bearer {READ_TOKEN}"})
        assert reply.status_code == 403
    for waiting in (run_id, blocker + 1, blocker):
        served.post(f"/api/runs/{waiting}/cancel").raise_for_status()


def test_a_figure_that_a_discard_takes_away_is_no_longer_asked_for(browser, user):
    run_id = store_run(user.store, repeat=1).run.id
    with daemon(user) as served, Tab(browser, served.url) as tab:
        held = []
        tab.page.route("**/figures/energy", lambda route: held.append(route))
        page = visit(tab, run_id)
        changes, figures = region(page, "Add to this run"), region(page, "Figures")
        figures.get_by_role("button", name="energy as svg").scroll_into_view_if_needed()
        eventually(lambda: page.wait_for_timeout(10) or held)
        changes.get_by_label("Trial to discard").fill("1")
        changes.get_by_label("Reason").fill("The fan was off.")
        changes.get_by_role("button", name="Discard").click()
        expect(figures.get_by_role("button", name="energy as svg")).to_have_count(0)
        held[0].continue_()
        figures.get_by_role("figure").first.scroll_into_view_if_needed()
        expect(figures.get_by_role("img").first).to_be_visible()
        assert tab.errors == []


@pytest.mark.parametrize("origin", [{"is_driven": True}, {"bench": "imported", "instruments": {}}])
def test_a_run_with_no_experiment_is_not_offered_again(tab, origin):
    def reply(route):
        overview = route.fetch().json()
        route.fulfill(json=overview | {"run": overview["run"] | origin})

    tab.page.route("**/overview", reply)
    page = visit(tab, MIXED)
    expect(page.get_by_role("button", name="Add note")).to_be_visible()
    expect(page.get_by_role("button", name=re.compile("Resume|Extend|Rerun"))).to_have_count(0)
