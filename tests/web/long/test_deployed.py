"""The dashboard's main path on PostgreSQL with two hosts, behind nginx with TLS and a path prefix."""

import json
import re
import zipfile
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.rigs.browser import Tab
from tests.rigs.daemon import TOKEN
from tests.rigs.proxy import nginx
from tests.service.support import board, host

# A span of `ms`, by the script's own clock. The first waits until the test has seen it going.
SCRIPT = """until [ -e "$2" ]; do sleep 0.1; done
echo "the script got $1"; echo @labd start work t=0; echo "@labd stop work t=$(($1 * 1000))"
"""


@pytest.fixture
def deployed(tmp_path, postgresql_server):
    """Gives the proxy's address, and a bench of the host that is not behind it."""
    address = postgresql_server.new_database()
    with ExitStack() as stack:
        near, _ = (
            stack.enter_context(host(tmp_path / name, address, {name: board(stack, tmp_path / name)}))
            for name in ("near", "far")
        )
        yield stack.enter_context(nginx(tmp_path, near.url, "/energy/lab")), "far"


def test_from_signing_in_to_a_history(browser, deployed, tmp_path):
    (url, bench), go = deployed, tmp_path / "go"
    (tmp_path / "work.sh").write_text(SCRIPT)
    with Tab(browser, url, ignore_https_errors=True) as tab:
        page = tab.page

        def open_page(name):
            page.get_by_role("navigation").get_by_role("link", name=name).click()

        def submit(ms, run_id):
            keys = {"name": "timed", "bench": bench, "baseline": "none", "repeat": 2, "upload": ["work.sh"]}
            open_page("Queue")
            page.get_by_role("textbox", name="Experiment").fill(json.dumps(keys | {"run": f"sh work.sh {ms} {go}"}))
            with page.expect_file_chooser() as chooser:
                page.get_by_role("button", name="Add files").click()
            chooser.value.set_files(tmp_path / "work.sh")
            expect(page.get_by_text(f"Valid: 2 trials on {bench}")).to_be_visible()
            page.get_by_role("button", name="Submit").click()
            expect(page.get_by_role("link", name=f"run {run_id}", exact=True)).to_be_visible()

        def see_it_done():
            expect(page.get_by_role("main").get_by_text("done", exact=True).first).to_be_visible()

        page.goto(url)
        page.get_by_label("Token").fill(TOKEN)
        page.get_by_role("button", name="Sign in").click()
        card = page.get_by_role("region", name=bench)
        expect(card).to_contain_text("idle")
        submit(100, 1)
        open_page("Benches")
        expect(card).to_contain_text("Trial 1 of 2")
        go.touch()
        # Only the live stream can tell this page so.
        expect(card).to_contain_text("idle")

        submit(150, 2)
        page.get_by_role("link", name="run 2", exact=True).click()
        expect(page.get_by_role("region", name="Console")).to_contain_text("the script got 150")
        see_it_done()
        with page.expect_download() as download:
            page.get_by_role("button", name="All data (zip)").click()
        with zipfile.ZipFile(download.value.path()) as archive:
            assert any(b"the script got 150" in archive.read(name) for name in archive.namelist())

        open_page("Compare")
        page.get_by_role("textbox", name="Runs").fill("1,2")
        page.keyboard.press("Enter")
        expect(page.get_by_role("cell", name=re.compile(r"^1\.50*( ± \S+)? times the time"))).to_be_visible()
        expect(page.get_by_role("img", name="The ratios of")).to_be_visible()

        open_page("History")
        points = page.get_by_role("group", name="Points").get_by_role("link")
        expect(points).to_have_count(2)
        page.reload()
        points.and_(page.get_by_role("link", name="figure 100")).click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("Run 1: timed")
        # The form's check is refused until the upload is there.
        assert [error for error in tab.errors if "status of 422" not in error] == []
        assert tab.outside_requests() == [url]
