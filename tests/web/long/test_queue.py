"""The queue's page and signing in, in Chromium, with the pauses that a person makes."""

import json
import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from labd.model.records import ExperimentSource, NewRun, PlannedTrial
from labd.store import runs
from labd.store.database import Database
from tests.rigs.browser import Tab
from tests.rigs.daemon import READ_TOKEN, TOKEN, daemon
from tests.rigs.user import User, eventually
from tests.service.support import experiment, unplugged
from tests.web.long.test_pages import HOSTILE, region

GAP_MS = 250


@pytest.fixture(scope="module")
def owner(tmp_path_factory):
    return User(tmp_path_factory.mktemp("queue"))


@pytest.fixture(scope="module")
def served(owner):
    """Runs for the bench `away` stay in the queue."""
    benches = {"away": {"device": unplugged(owner)}, owner.bench: {"device": {"local": True}}}
    owner.write("lab.yaml", {"benches": benches})
    with daemon(owner, "--local", "--bench=away", f"--bench={owner.bench}") as client:
        yield client


@pytest.fixture
def page(tab, served):
    yield open_queue(tab)
    assert [error for error in tab.errors if "Failed to load resource" not in error] == []
    assert tab.page.evaluate("window.ran") is None
    for run in served.json("/api/runs", status="queued"):
        served.post(f"/api/runs/{run['id']}/cancel")


def open_queue(tab, token=TOKEN):
    tab.sign_in(token).get_by_role("link", name="Queue").click()
    return tab.page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def pick(page, files, label="Add files…"):
    with page.expect_file_chooser() as chooser:
        button(page, label).click()
    chooser.value.set_files([{"name": name, "mimeType": "", "buffer": text.encode()} for name, text in files.items()])
    page.wait_for_timeout(GAP_MS)


def drop(target, name, text):
    make = "([name, text]) => { const data = new DataTransfer(); data.items.add(new File([text], name)); return data; }"
    target.dispatch_event("drop", {"dataTransfer": target.page.evaluate_handle(make, [name, text])})


def double_click(target):
    target.hover()
    for count in (1, 2):
        target.page.mouse.down(click_count=count)
        target.page.mouse.up(click_count=count)
        target.page.wait_for_timeout(GAP_MS)


def lose_a_reply(page, path):
    page.route(f"**/api/{path}", lambda route: (route.fetch(), route.abort()), times=1)


def made(page):
    return int(page.get_by_role("link", name=re.compile(r"^run \d+$")).inner_text().split()[1])


def test_an_upload_never_stands_in_for_another(page, served):
    form, text = region(page, "New run"), page.get_by_label("Experiment")
    aes, sha = (experiment("away", upload=[f"{name}/bench.sh"]) for name in ("aes", "sha"))
    pick(page, {"aes.yaml": aes, "bench.sh": "aes"})
    expect(form).to_contain_text('Its name is "aes".')
    pick(page, {"sha.yaml": sha})
    expect(form).to_contain_text('"sha/bench.sh" was not sent')
    button(page, "Undo").click()
    expect(page.get_by_label("Path of bench.sh")).to_have_value("aes/bench.sh")

    text.fill(sha)
    expect(form).to_contain_text('"sha/bench.sh" was not sent')
    pick(page, {"bench.sh": "sha"})
    expect(form).to_contain_text('Its name is "experiment".')
    button(page, "Submit").click()
    assert served.get(f"/api/runs/{made(page)}/files/sha/bench.sh").text == "sha"


def test_uploads_find_their_paths_and_survive_a_reload(page, served):
    form, text = region(page, "New run"), page.get_by_label("Experiment")
    paths = ["$arch/work.sh", "my data/in put.txt", "$n/each.sh"]
    typed = experiment("away", name="paths", vars={"arch": "arm"}, matrix={"n": [1, 2]}, upload=paths)
    text.fill(typed)
    pick(page, {"config.yaml": "threads: 4", "work.sh": "work", "in put.txt": "data"})
    expect(page.get_by_label("Path of config.yaml")).to_be_visible()
    expect(text).to_have_value(typed)
    for folder in "12":
        drop(text, "each.sh", f"for {folder}")
        button(page, f"{folder}/each.sh").click()
    expect(form).to_contain_text("Valid: 2 trials")
    expect(form).to_contain_text(re.compile("away is not ready.*no-such-port", re.DOTALL))
    page.get_by_label("Path of work.sh").press("Enter")
    page.wait_for_timeout(GAP_MS)
    assert served.json("/api/runs", name="paths") == []

    page.reload()
    button(page, "Submit").click()
    files = {"arm/work.sh": "work", "my data/in put.txt": "data", "1/each.sh": "for 1", "2/each.sh": "for 2"}
    assert {path: served.get(f"/api/runs/{made(page)}/files/{path}").text for path in files} == files

    button(page, "Sign out").click()
    page.get_by_label("Token").fill(f"{served.url}/#token={TOKEN}")
    page.keyboard.press("Enter")
    expect(text).to_have_value("")
    expect(page.get_by_label("Path of work.sh")).to_have_count(0)


def test_a_submission_makes_one_run(page, served):
    page.get_by_label("Experiment").fill(experiment("away", name="once"))
    double_click(button(page, "Submit"))
    assert [made(page)] == [run["id"] for run in served.json("/api/runs", name="once")]

    lose_a_reply(page, "runs")
    button(page, "Submit again").click()
    expect(page.locator(".problems")).to_have_text("The daemon cannot be reached.")
    page.get_by_role("link", name="Benches").click()
    page.wait_for_timeout(GAP_MS)
    page.get_by_role("link", name="Queue").click()
    page.get_by_role("button", name="Submit").click()
    eventually(lambda: made(page) == served.json("/api/runs", name="once")[0]["id"])
    assert len(served.json("/api/runs", name="once")) == 2


def test_cancel_stays_in_view_and_takes_one_run(page, served):
    ids = [served.submit(experiment("away", name=f"{HOSTILE} {'long' * 35}")) for _ in range(3)]
    last = button(page, f"Cancel run {ids[2]}")
    box = last.bounding_box()
    assert box["x"] + box["width"] < page.viewport_size["width"]
    double_click(button(page, f"Cancel run {ids[0]}"))
    expect(region(page, "Running and waiting").locator(".badge")).to_have_text(["cancelled", "queued", "queued"])
    assert [served.json(f"/api/runs/{each}")["status"] for each in ids] == ["cancelled", "queued", "queued"]
    expect(region(page, "All runs").get_by_role("row").nth(3)).to_contain_text("0 of 1")


def test_stopping_and_queued_show_at_once(page, browser, served, owner):
    began, released = owner.folder / "began", owner.folder / "released"
    teardown = f"until [ -e {released} ]; do sleep 0.1; done"
    run_id = served.submit(experiment(owner.bench, f"touch {began}; sleep 100", teardown=teardown))
    eventually(began.exists)
    waiting, held = region(page, "Running and waiting"), []
    expect(waiting).to_contain_text("running")
    page.on("dialog", lambda dialog: dialog.accept())
    page.route(re.compile("/(cancel|resume)\\?"), lambda route: held.append(route))
    button(page, f"Cancel run {run_id}").click()
    expect(waiting).to_contain_text("stopping")
    expect(region(page, "All runs")).to_contain_text("stopping")
    eventually(lambda: page.wait_for_timeout(10) or held).pop().continue_()
    with Tab(browser, served.url) as viewer:
        expect(region(viewer.sign_in(READ_TOKEN), owner.bench).locator(".badge").first).to_have_text("stopping")
        viewer.page.get_by_role("link", name="Queue").click()
        expect(region(viewer.page, "Running and waiting")).to_contain_text("stopping")
        expect(region(viewer.page, "Import a log")).to_have_count(0)

    waiting.get_by_role("link").click()
    status = page.locator(".run-heading .badge").first
    expect(status).to_have_text("stopping")
    released.touch()
    double_click(page.get_by_role("button", name="Resume"))
    expect(status).to_have_text("queued")
    assert len(held) == 1
    held.pop().abort()
    expect(status).to_have_text("cancelled")


def test_back_returns_to_the_search_the_page_and_the_picks(page, owner):
    trial, source = PlannedTrial(1, 0, {}, {}, [], 1, False), ExperimentSource("experiment.yaml", "run: x", {})
    with closing(Database(owner.env["LABD_DB"])) as db, db.writing() as tx:
        ids = [runs.create(tx, NewRun("Énergie", "old", False, 7, {}, source, [trial], [])) for _ in range(45)]
        for run_id in ids:
            runs.mark_done(tx, run_id, 1, 2)
    page.get_by_label("Search").press_sequentially("énergie", delay=30)
    page.get_by_label(f"Pick run {ids[-1]}").check()
    button(page, "Older").click()
    page.get_by_label(f"Pick run {ids[6]}", exact=True).check()
    link = page.get_by_role("link", name=f"{ids[5]}: Énergie").last
    link.hover()
    top = page.evaluate("scrollY")
    link.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Énergie")
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("énergie")
    expect(link).to_be_in_viewport()
    assert page.evaluate("scrollY") == top > 0
    button(page, "Compare").click()
    expect(page).to_have_url(re.compile(f"#/compare\\?runs={ids[6]}(,|%2C){ids[-1]}$"))


def test_a_link_with_a_wrong_token_signs_nobody_out(page, served):
    for fresh in (False, True):
        if fresh:
            page.goto("about:blank")
        page.goto(f"{served.url}/#token=wrong")
        expect(page.get_by_text("You are still signed in")).to_be_visible()
        page.get_by_role("link", name="Queue").click()
        expect(button(page, "Submit")).to_be_visible()


def test_a_dropped_log_is_imported_once_by_its_advice(page, served):
    form = region(page, "Import a log")
    drop(form, "<img src=x>.csv", "power (W)\n" + "2.5\n" * 11)
    expect(form.get_by_role("alert")).to_contain_text(re.compile("<img src=x>.csv: .*--time"))
    expect(form.get_by_label("--counter")).to_be_hidden()
    form.get_by_label("--time").fill("1s")
    lose_a_reply(page, "imports")
    button(page, "Import").click()
    expect(form.get_by_role("alert")).to_have_text("The daemon cannot be reached.")
    double_click(button(page, "Import"))
    run_id = made(page)
    assert [run["id"] for run in served.json("/api/runs", bench="imported")] == [run_id]
    assert served.json(f"/api/runs/{run_id}")["spans"][0]["mean_power_w"] == pytest.approx(2.5)
    expect(form.get_by_label("--time")).to_have_value("")


def test_notices_follow_the_daemon_and_its_lab_file(browser, user):
    user.write_lab(unplugged(user))
    lab = user.folder / "lab.yaml"
    with daemon(user) as first:
        tab = Tab(browser, first.url)
        page = open_queue(tab)
    with tab:
        page.get_by_label("Experiment").fill(experiment(user.bench))
        expect(page.locator(".problems")).to_have_text("The daemon cannot be reached.")
        with daemon(user, f"--port={first.url.rpartition(':')[2]}") as second:
            expect(region(page, "New run")).to_contain_text("Valid: 1 trial")
            expect(page.locator(".problems")).to_be_hidden()

            sound = lab.read_text()
            lab.write_text(json.dumps({"benches": {user.bench: {"device": unplugged(user), "instrumets": {}}}}))
            expect(region(page, "New run")).to_contain_text('unknown key "instrumets"')
            page.get_by_role("link", name="Benches").click()
            expect(region(page, user.bench)).to_contain_text('unknown key "instrumets"')
            lab.write_text(sound)
            assert second.reaches(user.bench, "failed")["cannot_serve"] is None


def test_a_bench_is_reserved_on_its_card_and_the_form_queues_a_run_on_each_of_several(page, served, owner):
    page.get_by_role("link", name="Benches").click()
    card = region(page, owner.bench)
    card.get_by_text("Reserve for hand work").click()
    card.get_by_label("Your name").fill("<b>ann</b>")
    button(card, "Reserve").click()
    expect(card).to_contain_text(re.compile("reserved by <b>ann</b> until .* Its ports are free"))

    page.get_by_role("link", name="Queue").click()
    form = region(page, "New run")
    form.locator("textarea").fill("run: 'true'")
    form.get_by_role("combobox").select_option(label="Several, side by side…")
    for name in (owner.bench, "away"):
        form.get_by_role("checkbox", name=name).check()
    expect(form).to_contain_text("It is reserved by <b>ann</b>")
    button(form, "Submit").click()
    expect(form.get_by_role("link", name="Compare them")).to_be_visible()
    away, own = served.json("/api/runs", status="queued")
    assert (own["bench"], away["bench"]) == (owner.bench, "away")

    page.get_by_role("link", name="Benches").click()
    button(card, "Release").click()
    assert served.finished(own["id"])["status"] == "done"
