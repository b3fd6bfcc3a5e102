"""The page of a device that sleeps, in Chromium, and the routes that keep it small."""

import pytest
from playwright.sync_api import expect

from tests.report.sleeper import BURST_S, FIRST_S, store_sleeper
from tests.rigs.daemon import daemon
from tests.rigs.user import User, eventually
from tests.web.long.test_pages import has_drawn, region


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("sleep"))
    store_sleeper(user.store, [0.02, 0.5], order="listed", budgets={"average_current_a": "1 mA"})
    with daemon(user) as client:
        yield client


def test_bursts_can_be_left_out_of_a_document_and_asked_for_by_stretch(served):
    whole, brief = served.json("/api/runs/1"), served.json("/api/runs/1", most_bursts=0)
    assert len(whole["spans"]) == 148 + 6 and brief == whole | {"spans": []}
    assert served.json("/api/runs/1/bursts", most=100) == {"count": 154, "bursts": []}
    found = served.json("/api/runs/1/bursts", **{"from": 3.01, "to": 4})["bursts"]
    assert [each["start_s"] for each in found] == pytest.approx([3 + FIRST_S, 3.5 + FIRST_S], abs=0.002)
    assert [each["duration_s"] for each in found] == pytest.approx([BURST_S] * 2)


def test_the_page_has_titled_tables_an_exceeded_budget_and_a_trace_in_amperes(tab, served):
    page = tab.sign_in()
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    page.goto(f"{served.url}/#/runs/1")
    expect(page.locator(".run-heading")).to_contain_text("budget exceeded")
    expect(region(page, "Results").get_by_role("heading", level=3)).to_have_text(["Bursts and sleep", "Budgets"])
    expect(region(page, "Results").locator(".badge")).to_have_text(["exceeded", "kept"])

    trace = region(page, "Trace")
    expect(trace.get_by_label("Axis")).to_have_value("logarithmic")
    expect(trace).to_contain_text("mean, in A")
    expect(trace).to_contain_text("154 bursts, too many to shade")
    trace.get_by_label("Go to trial").fill("2")
    expect(trace).not_to_contain_text("too many")
    eventually(lambda: has_drawn(page.locator(".trace"), [227, 176, 33]))
    trace.get_by_label("Axis").select_option("linear")
    expect(trace).to_contain_text("mean, in mA")
    trace.get_by_label("Channel").select_option("ppk.power")
    expect(trace).to_contain_text("mean, in mW")
    assert tab.errors == [] and f"{served.url}/api/runs/1" not in tab.requests
