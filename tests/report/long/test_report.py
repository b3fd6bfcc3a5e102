import re
import struct
import subprocess
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

from labd.model.records import Event
from labd.report.figures import typeface
from labd.report.figures.canvas import Canvas
from labd.report.pages.contents import contents
from labd.report.publication import Publication
from labd.store import events
from tests.report.campaign import Work, store_run
from tests.report.conftest import ODD_NAMES, WATTS
from tests.rigs import needs
from tests.rigs.daemon import daemon


def words(svg):
    return [each.text for each in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def plot(publication, name):
    with typeface.typeface(set(), "svg") as face:
        publication.charts[name].draw(canvas := Canvas(face))
    return canvas.axes


def pdf_text(content, *options):
    return subprocess.check_output([needs.program("pdftotext"), *options, "-", "-"], input=content).decode()


def assert_tidy(content):
    """No word leaves the margins, or covers another."""
    for page in pdf_text(content, "-bbox").split("<page ")[1:]:
        found = re.findall(r'<word xMin="(\S+)" yMin="(\S+)" xMax="(\S+)" yMax="(\S+)">(.*?)<', page)
        boxes = [(*map(float, corners), word) for *corners, word in found]
        assert [box for box in boxes if not (38 < box[0] < box[2] < 557 and 30 < box[1] < box[3] < 815)] == []
        for a, b in combinations(boxes, 2):
            assert min(a[2], b[2]) - max(a[0], b[0]) < 1 or min(a[3], b[3]) - max(a[1], b[1]) < 2.5, (a, b)


def test_the_html_report_is_one_file_whose_every_figure_says_simulated(user, sweep):
    told = user.json("report", "last", "-o", "r.html", "--by", "governor", "--unit", "uWh", "--db", sweep.db.address)
    assert {"energy", "time", "comparison", "energy-vs-instances", "energy-time", "power", "temperature"} | {
        *("points", "energy-box", "distribution-latency")
    } <= {each["name"] for each in told["figures"]}
    page = (user.folder / "r.html").read_text()
    sources = re.findall(r'(?:src|href)="(.*?)"', page)
    figures = [" ".join(words(b64decode(each.removeprefix("data:image/svg+xml;base64,")))) for each in sources]
    assert len(figures) == len(told["figures"]) and all("Simulated" in each for each in figures)
    assert "(uWh)" in figures[0] and any("chip limit, 85 °C" in each for each in figures)
    assert re.search(r"1\.(50|49)\d* ± \S+ times the energy", page)
    assert "energy_per_op_j by governor, compared with ondemand" in page and ">this governor <" in page
    assert re.findall("<h2>(.*)</h2>", page)[-1] == "Method and provenance"


def test_figures_show_the_true_numbers(sweep):
    publication = Publication({"run 1": sweep})
    millijoules = [watts * 8 / instances for instances in (1, 2, 4, 8) for watts in WATTS.values()]
    bars = plot(publication, "energy")
    assert bars.get_xlabel() == "Net energy per op (mJ)"
    assert [bar.get_width() for bar in bars.patches] == pytest.approx(millijoules, rel=0.01)
    lines = plot(publication, "time-vs-instances")
    assert lines.get_xscale() == "log"
    assert np.allclose(lines.lines[0].get_xydata(), [(1, 8), (2, 4), (4, 2), (8, 1)], rtol=0.01)
    assert [bar.get_width() for bar in plot(publication, "points").patches] == pytest.approx([100 / 3] * 72, rel=0.03)
    assert plot(publication, "temperature").get_ylim()[1] > 85


def test_names_stay_text_and_flags_stay_with_their_figures(odd):
    publication = Publication({"run 1": odd})
    for name in ("energy", "energy-time", "distribution-_v-x-"):
        shown = " ".join(words(publication.figure(name, "svg")))
        assert all(each in shown for each in (*ODD_NAMES, "Flagged: few-samples")) and "Simulated" not in shown
    assert "_v$x$ (s)" in words(publication.figure("value-_v-x-", "svg"))
    assert "no figure †" in words(publication.figure("energy", "svg"))
    assert "chip limit, 70 °C" in words(publication.figure("temperature", "svg"))
    page = publication.report("html").decode()
    assert "&lt;b&gt;50%_$x$&lt;/b&gt;" in page and "<i>" not in page


def test_a_series_that_starts_with_an_underscore_is_in_the_legend(odd, sweep):
    publication = Publication({"_a": odd, "_b": sweep})
    assert {"_a", "_b"} <= set(words(publication.figure("time", "svg")))
    assert "Simulated, not from hardware: _b." in " ".join(words(publication.figure("time", "svg")))
    assert any("Nothing is compared" in warning for warning in publication.warnings)


def test_nothing_overlaps_in_the_pdf_of_a_sweep(sweep):
    assert_tidy(Publication({"run 1": sweep}).report("pdf"))


def test_long_names_wide_tables_and_letters_that_no_font_has(tmp_path, monkeypatch):
    monkeypatch.setattr(typeface.font_manager, "findSystemFonts", list)
    names = ["W" * 70 + "1" + "W" * 70, "W" * 70 + "2" + "W" * 70, "暗号", "Шифр"]
    work = Work(values={f"a_long_value_name_{at}": [at] for at in range(3)})
    publication = Publication({"run 1": store_run(tmp_path / "labd.db", lambda _: work, matrix={"case": names})})
    content = publication.report("pdf")
    assert_tidy(content)
    assert all(each in pdf_text(content) for each in ("<U+6697><U+53F7>", "Шифр", "#2"))
    assert "No font here has" in publication.warnings[-1]
    assert any("暗号" in each for each in words(publication.figure("energy", "svg")))


def test_a_pdf_keeps_markup_a_second_font_and_right_to_left_names_as_text(tmp_path, monkeypatch):
    second_font = f"{matplotlib.get_data_path()}/fonts/ttf/STIXGeneral.ttf"
    monkeypatch.setattr(typeface.font_manager, "findSystemFonts", lambda: [second_font])
    names = ["\N{MATHEMATICAL BOLD CAPITAL A}", "**b**__i__", "{nb}", "<b>x</b>", "שלום"]
    run = store_run(tmp_path / "labd.db", lambda _: Work(scatter=0), matrix={"case": names}, metered=False)
    content = Publication({"run 1": run}).report("pdf")
    rows = [re.sub("[\u202a-\u202e]", "", line).split() for line in pdf_text(content, "-layout").splitlines()]
    assert all([name, "work", "1", "4.000", "1000"] in rows for name in names)


@pytest.mark.parametrize(
    ("work", "metered", "figures", "said"),
    [
        (Work(), False, ["time"], "no power meter"),
        (Work(error="it broke"), False, [], "Trial 1: it broke"),
        (Work(error="it broke"), True, ["power", "temperature"], "0 of 1 trial"),
        (Work(seconds=0.02), True, ["time", "power", "temperature"], "few-samples"),
    ],
)
def test_runs_with_little_to_show(tmp_path, work, metered, figures, said):
    publication = Publication(
        {"run 1": store_run(tmp_path / "labd.db", lambda _: work, metered=metered, kind="instant")}
    )
    assert list(publication.charts) == figures
    assert said in " ".join(pdf_text(publication.report("pdf")).split())


def test_faults_and_recoveries_are_in_the_report(tmp_path):
    run = store_run(tmp_path / "labd.db", metered=False)
    with run.db.writing() as tx:
        events.add(tx, run.run.id, Event(run.run.started_at, "fault", 1, "the link was lost " * 30))
    content = Publication({"run 1": run}).report("pdf")
    assert_tidy(content)
    assert "the link was lost" in pdf_text(content)


def test_a_large_report_names_the_figures_that_it_leaves_out(tmp_path):
    run = store_run(tmp_path / "labd.db", lambda _: Work(values={"a": [1], "b": [2]}), matrix={"n": list(range(100))})
    charts = list(Publication({"run 1": run}).charts.values())
    figures = contents({"run 1": run}, charts, None, [], None).sections[-2]
    shown = {chart.name for chart in figures.charts}
    assert {"energy", "energy-4", "value-a-4", "value-b-vs-n"} <= shown and "value-b" not in shown
    assert figures.paragraphs[0].endswith("value-b, value-b-2, value-b-3, value-b-4.")


def test_a_single_figure_is_a_column_wide_and_bad_requests_say_what_there_is(user, sweep):
    user.env["LABD_DB"] = sweep.db.address
    user.labd("report", 1, "-o", "e.png", "--figure", "energy")
    assert struct.unpack(">I", (user.folder / "e.png").read_bytes()[16:20]) == (round(3.4 * 300),)
    assert "energy-vs-instances" in user.labd("report", 1, "-o", "e.svg", "--figure", "enrgy", status=2).stderr
    assert ".html or .pdf" in user.labd("report", 1, "-o", "e.doc", status=2).stderr
    assert not (user.folder / "e.svg").exists()


def test_the_daemon_draws_for_several_at_once_and_serves_the_command(user):
    run = store_run(user.store, repeat=2)
    user.write_lab()
    with daemon(user, "--local", "--bench", user.bench) as served, ThreadPoolExecutor(3) as pool:
        names = [each["name"] for each in served.json("/api/runs/1/figures")]
        replies = pool.map(lambda name: served.get(f"/api/runs/1/figures/{name}").content, names)
        for name, reply in zip(names, replies, strict=True):
            assert words(reply) == words(Publication({"run 1": run}).figure(name, "svg"))
        assert served.get("/api/runs/1/figures/none").status_code == 404
        assert served.get("/api/runs/1/report?by=none").status_code == 422
        user.labd("export", "last", "--url", served.url, "-o", "out", "--format", "md")
    assert "energy/op" in (user.folder / "out/tables.md").read_text()
