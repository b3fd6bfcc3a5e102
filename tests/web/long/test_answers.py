"""The Compare and History pages against their commands, and every page against axe-core."""

from urllib.parse import quote
from xml.etree import ElementTree

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import labd
from labd.model.errors import InputError
from labd.store import annotations
from tests.report.campaign import Work, store_run
from tests.rigs.daemon import READ_TOKEN, daemon
from tests.rigs.user import User

MARKUP = "<img src=x onerror=window.ran=1>"
ODD = f'{MARKUP},"&'
WATTS = {"small": 1.0, "large": 3.0, ODD: 2.0}
FIRMWARE, STEP_AT, NEW_WINDOW_AT, CELLS, MARKED_UP, FAILED = 10, 6, 10, 11, 12, 13


@pytest.fixture(scope="module")
def owner(tmp_path_factory):
    """The firmware's runs step up by a fifth, and the last of them has a `window`."""
    user = User(tmp_path_factory.mktemp("answers"))

    def store(commit, work, **keys):
        stored = store_run(user.store, work, **{"lab": "{}", "repeat": 3} | keys)
        with stored.db.writing() as tx:
            annotations.set_tags(tx, stored.run.id, commit)

    for run in range(1, FIRMWARE + 1):
        store(
            {"commit": f"c{run}"},
            lambda params, run=run: Work(1.0, int(params["size"]) * (1.2 if run >= STEP_AT else 1), 0.003),
            name="firmware",
            matrix={"size": [1, 2]},
            seed=run,
            **({"window": {"length": "0.8s"}} if run == NEW_WINDOW_AT else {}),
        )
    store(
        {}, lambda params: Work(1.0, WATTS[params["kind"]]), name="kinds", run="work $kind", matrix={"kind": [*WATTS]}
    )
    store({"build": MARKUP}, lambda _: Work(1.0, name="<b>span"), name=MARKUP, matrix={"word": [MARKUP]})
    store({}, lambda params: Work(error="broke" * (params["n"] == "2") or None), matrix={"n": [1, 2]}, repeat=1)
    return user


@pytest.fixture(scope="module")
def served(owner):
    with daemon(owner) as client:
        yield client


def visit(tab, address, token=READ_TOKEN):
    page = tab.sign_in(token)
    expect(page.get_by_role("navigation")).to_be_visible()
    page.goto(f"{tab.url}/#{address}")
    return page


def settled(page):
    page.wait_for_timeout(200)
    expect(page.locator(".answer")).to_have_attribute("aria-busy", "false")
    return page


def rows(page):
    return [row.get_by_role("cell").all_text_contents() for row in page.locator("tbody tr").all()]


def assert_printed(page, printed):
    """Each of the page's rows is a line of the terminal's, and so are its title and its notes."""
    lines = [line.split() for line in printed.splitlines()]
    said = page.get_by_role("list", name="Notes").get_by_role("listitem").all_text_contents()
    assert rows(page)
    assert said
    for text in (*map(" ".join, rows(page)), *said, page.get_by_role("heading", level=3).text_content()):
        assert text.split() in lines, printed


def test_a_comparison_is_the_commands_and_lives_in_the_address(tab, owner, served):
    page = visit(tab, "/compare")
    page.get_by_label("Runs", exact=True).fill(f"1,{STEP_AT}")
    page.keyboard.press("Enter")
    expect(page.get_by_text("A difference is shown in 2 of 2 cells.")).to_be_visible()
    assert_printed(page, owner.labd("compare", 1, STEP_AT).stdout)
    first = rows(page)
    assert [float(row[-1].split()[0]) for row in first] == pytest.approx([1.2, 1.2], rel=0.02)
    with page.expect_download() as download:
        page.get_by_role("button", name="Figure 1 as svg").click()
    assert "as a ratio to run 1" in " ".join(
        " ".join(ElementTree.parse(download.value.path()).getroot().itertext()).split()
    )
    assert page.get_by_role("img", name="The ratios of").evaluate("image => image.naturalWidth") > 100

    page.get_by_label("Metric").select_option("mean_power_w")
    settled(page).get_by_label("Reference").select_option(f"run {STEP_AT}")
    settled(page).get_by_label("Fail below").fill("5")
    page.keyboard.press("Enter")
    settled(page).reload()
    expect(page.get_by_text("Failed: a fall of over 5 % in 2 of 2 cells.")).to_be_visible()
    expect(page.get_by_label("Fail below")).to_have_value("5%")
    options = "--metric=mean_power_w", f"--reference={STEP_AT}", "--fail-below=5%"
    assert_printed(page, owner.labd("compare", 1, STEP_AT, *options, status=3).stdout)
    for _ in options:
        page.go_back()
    assert rows(settled(page)) == first
    expect(page.get_by_label("Metric")).to_have_value("energy_per_op_j")
    assert tab.errors == []

    page.get_by_label("Runs", exact=True).fill("1,999")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text('no run "999"')
    assert rows(settled(page)) == []


def test_only_some_values_are_compared(tab, owner):
    page = visit(tab, f"/compare?runs={CELLS}&by=kind&values=large,small")
    assert [float(row[-1].split()[0]) for row in rows(settled(page))] == pytest.approx([1 / 3], rel=0.05)
    page.get_by_role("checkbox", name=ODD).check()
    settled(page).get_by_role("checkbox", name="small").uncheck()
    settled(page).reload()
    expect(page.get_by_role("checkbox", checked=True)).to_have_count(2)
    quoted = ODD.replace('"', '""')
    assert_printed(settled(page), owner.labd("compare", CELLS, f'--values=large,"{quoted}"').stdout)
    expect(page.get_by_role("img", name="The ratios of")).to_be_visible()
    assert_is_text(page)

    db = owner.env["LABD_DB"]
    assert [*labd.compare(CELLS, values=["large", ODD], db=db).ratios["ratio"]] == pytest.approx([2 / 3], rel=0.05)
    for values, cause in {
        "small,small": "two or more",
        "small,lage": '"large"',
        'a,"b': "as in CSV",
        "": "two",
    }.items():
        with pytest.raises(InputError, match=f"--values: .*{cause}"):
            labd.compare(CELLS, values=values, db=db)


def test_a_history_is_the_commands_and_its_points_lead_to_their_runs(tab, owner):
    page = visit(tab, "/history")
    settled(page).get_by_label("Experiment").select_option("firmware")
    settled(page).get_by_label("By", exact=True).select_option("commit")
    settled(page).get_by_label("Cell").select_option(label="size=2 work")
    settled(page).get_by_label("Metric").select_option("net_energy_j")
    settled(page).reload()
    printed = owner.labd("history", "firmware", "--by=commit", "--cell=size=2", "--metric=net_energy_j").stdout
    assert_printed(settled(page), printed)
    assert len(rows(page)) == FIRMWARE

    def centre(element):
        box = element.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    area = page.get_by_role("group", name="Points")
    points = area.get_by_role("link")
    x, y = zip(*map(centre, points.all()), strict=True)
    for mark, run in (("step", STEP_AT), ("unlike", NEW_WINDOW_AT)):
        assert x[run - 2] < centre(area.locator(f"[data-mark={mark}]"))[0] < x[run - 1]
    (low, at_low), *_, (high, at_high) = [
        (float(own.inner_text()), centre(own)[1]) for own in page.locator(".up *").all()
    ]
    read_off = [low + (high - low) * (own - at_low) / (at_high - at_low) for own in y[:-1]]
    assert read_off == pytest.approx([2.0] * 5 + [2.4] * 4, rel=0.02)

    points.nth(2).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Run 3:")
    page.go_back()
    settled(page).get_by_label("Last").focus()
    for key in ("Tab", "Home", "ArrowRight", "ArrowRight", "ArrowLeft"):
        page.keyboard.press(key, delay=150)
    expect(page.locator(".reading")).to_contain_text("commit c2 · run 2 ·")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Run 2:")
    assert tab.errors == []


def assert_is_text(page):
    expect(page.get_by_role("main")).to_contain_text(MARKUP)
    assert page.locator("main b, main img:not([src^='blob:'])").count() == 0
    assert page.evaluate("window.ran") is None


def test_users_text_stays_text(tab):
    page = visit(tab, f"/history?name={quote(MARKUP)}&by=build&tag={quote(f'build={MARKUP}')}")
    expect(page.locator(".across")).to_have_text(MARKUP)
    assert_is_text(page)
    for address in (f"compare?runs={MARKED_UP},{MARKED_UP}", f"compare?runs={quote(MARKUP)}", f"history?by={MARKUP}"):
        page.goto(f"{tab.url}/#/{address}")
        assert_is_text(settled(page))


def test_axe_finds_nothing_serious_on_any_page(tab):
    # Each address, with something that shows once it is drawn.
    pages = {
        "/": ".plot canvas",
        "/queue": "tbody a",
        f"/runs/{CELLS}": ".trace canvas",
        f"/runs/{FAILED}": ".cause",
        f"/compare?runs={CELLS}&fail_above=5%25": "main img",
        "/history?name=firmware&by=commit": ".point",
        "/history?name=none": "main [role=alert]:not(:empty)",
        "/nowhere": "h1",
    }
    page, axe, found = tab.page, Axe(), []

    def check(name):
        for scheme, width in (("dark", 390), ("light", 1280)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 900})
            for rule in axe.run(page).response["violations"]:
                if rule["impact"] in ("serious", "critical"):
                    found.extend(f"{name}, {scheme}: {own['html']}: {own['failureSummary']}" for own in rule["nodes"])
            if page.evaluate("document.documentElement.scrollWidth") > width:
                found.append(f"{name} is wider than {width} px")

    page.goto(tab.url)
    expect(page.get_by_label("Token")).to_be_visible()
    check("signing in")
    expect(tab.sign_in().get_by_role("navigation")).to_be_visible()
    links = {link.get_attribute("href")[1:] for link in page.get_by_role("navigation").get_by_role("link").all()}
    assert links <= {address.partition("?")[0] for address in pages}
    for address, drawn in pages.items():
        page.goto(f"{tab.url}/#{address}")
        page.wait_for_timeout(200)
        expect(page.locator(drawn).first).to_be_visible()
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
        check(address)
    assert not found, "\n".join(found)
