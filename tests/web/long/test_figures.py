"""A run's figures and downloads in Chromium."""

import json
import re
import zipfile

from playwright.sync_api import expect

from tests.web.long.test_pages import experiment, region

# Drawing a PDF takes seconds of a core, which the daemon shares with the other tests.
DRAWING_MS = 180_000


def save(page, name):
    button = page.get_by_role("button", name=name, exact=True)
    with page.expect_download(timeout=DRAWING_MS) as started:
        with page.expect_request(re.compile("format=")):
            button.press("Enter")
        expect(button).to_be_enabled(timeout=DRAWING_MS)
        assert region(page, "Figures").locator("[role=alert]").text_content() == ""
    return started.value


def test_a_finished_run_shows_its_figures_and_offers_its_files(tab, served):
    run_id = served.submit(experiment(run="sleep 1"))
    served.finished(run_id)
    page = tab.sign_in()
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    page.goto(f"{served.url}/#/runs/{run_id}")
    figures = region(page, "Figures")
    listed = served.json(f"/api/runs/{run_id}/figures")
    assert {"time", "power", "temperature"} <= {each["name"] for each in listed}
    expect(figures.locator("figure")).to_have_count(len(listed))
    for at, each in enumerate(listed):
        figures.locator("figure").nth(at).scroll_into_view_if_needed()
        image = figures.get_by_role("img", name=each["caption"])
        assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") > 300
    expect(figures.get_by_role("button", name="Draw the figures so far")).to_be_hidden()

    picture = save(page, "power as png")
    assert picture.suggested_filename == f"run-{run_id}-power.png"
    assert picture.path().read_bytes().startswith(b"\x89PNG")
    assert save(page, "Report (PDF)").path().read_bytes().startswith(b"%PDF")
    with zipfile.ZipFile(save(page, "All data (zip)").path()) as archive:
        assert json.loads(archive.read(f"run-{run_id}/run.json")) == served.json(f"/api/runs/{run_id}")
    assert tab.errors == []
