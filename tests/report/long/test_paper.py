"""Chosen tables, and one figure against another, on a made-up study of compressors."""

import subprocess

import numpy as np
import pandas as pd
import pytest

import labd
from labd.model.errors import InputError
from labd.report.chosen_table import TableChoice, chosen_tables
from labd.report.export.markup import latex
from labd.report.figures.canvas import Canvas
from labd.report.figures.typeface import typeface
from labd.report.plot_choice import PlotChoice
from labd.report.publication import Publication
from tests.report.campaign import Work, store_run
from tests.rigs import needs
from tests.rigs.daemon import daemon

SECONDS, RATIO, SIZE = {"gzip": 2, "xz": 3, "zstd": 1}, {"gzip": 2, "xz": 5, "zstd": 4}, {"small": 1, "big": 4}
# zstd beats gzip on both, and only xz at level 2 packs tighter than zstd at level 2.
FRONT = [(size, *cell) for size in SIZE for cell in (("zstd", "1"), ("zstd", "2"), ("xz", "2"))]


def store_study(path):
    def work(params):
        program, level, size = params["program"], int(params["level"]), SIZE[params["input"]]
        ratio = RATIO[program] + 1.5 * level
        return Work(SECONDS[program] * level * size, 2, scatter=0.002, ops=size * 10, values={"ratio": [ratio]})

    matrix = {"input": list(SIZE), "program": list(SECONDS), "level": [1, 2]}
    return store_run(path, work, matrix=matrix, repeat=2, ops_unit="MB", metrics={"edp": "net_energy_j * duration_s"})


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return store_study(tmp_path_factory.mktemp("study") / "labd.db")


def front(run, *choice):
    cells = Publication({"run 1": run}, plot=PlotChoice(*choice)).front
    return [tuple(cell.params.values()) for cell in cells]


def drawn(publication, name):
    with typeface(set(), "svg") as face:
        publication.charts[name].draw(canvas := Canvas(face))
        return canvas.finish([])


def test_a_pivot_puts_each_figure_under_its_own_value(study):
    choice = TableChoice(["program", "duration_s", "values.ratio"], "level")
    (table,) = chosen_tables(study.document, choice, None)
    assert [(column.title, column.level) for column in table.columns] == [
        *(("input", None), ("program", None)),
        *((title, f"level={level}") for title in ("time", "ratio") for level in (1, 2)),
    ]
    assert len(table.rows) == 6
    for size, program, *cells in table.rows:
        seconds, ratio = SECONDS[program] * SIZE[size], RATIO[program]
        truth = [seconds, 2 * seconds, ratio + 1.5, ratio + 3]
        assert [float(cell.split()[0]) for cell in cells] == pytest.approx(truth, rel=0.01)


def test_metrics_and_figures_per_operation_have_their_units(study):
    choice = TableChoice(["energy_per_op_j", "ops_per_j", "metrics.edp"])
    (table,) = chosen_tables(study.document, choice, "mJ")
    assert [column.unit for column in table.columns[3:]] == ["mJ/MB", "MB/J", "kJ·s"]
    # Two seconds at 2 W, for 10 MB.
    assert table.rows[0][:3] == ("small", "gzip", "1")
    assert [float(cell.split()[0]) for cell in table.rows[0][3:]] == pytest.approx([400, 2.5, 0.008], rel=0.01)
    assert front(study, "metrics.edp", "ops_per_j", True) == [(size, "zstd", "1") for size in SIZE]


def test_each_input_has_its_own_front_and_the_direction_can_be_turned(study):
    assert front(study, "net_energy_j", "values.ratio:max", True) == FRONT
    assert front(study, "net_energy_j", "values.ratio:max", True, "none") == FRONT[:3]
    lowest = [(size, program, "1") for size in SIZE for program in ("zstd", "gzip")]
    assert front(study, "net_energy_j", "values.ratio", True) == lowest
    publication = Publication({"run 1": study}, plot=PlotChoice("net_energy_j", "values.ratio:max", True))
    small, big = drawn(publication, "xy").axes
    assert (small.get_title("left"), big.get_title("left")) == ("small", "big")
    assert "lower is better" in small.get_xlabel() and "higher is better" in " ".join(small.get_ylabel().split())
    assert np.allclose(big.lines[-1].get_xydata(), [(8, 5.5), (16, 7), (48, 8)], rtol=0.01)


def test_a_cell_has_a_symbol_of_its_own_and_keeps_it_above_the_traces(sweep):
    def symbols(name):
        (axes,) = drawn(publication, name).axes
        assert not axes.texts
        return {(line.get_color(), line.get_marker()) for line in axes.lines if line.get_marker() != "None"}

    publication = Publication({"run 1": sweep})
    found = symbols("energy-time")
    assert (len(found), len(dict(found)), len({shape for _, shape in found})) == (12, 3, 4)
    assert symbols("power") == found


@pytest.mark.parametrize(
    ("choice", "said"),
    [
        (TableChoice(["ratio"]), 'Did you mean "values.ratio"'),
        (TableChoice(["net_energy"]), 'Did you mean "net_energy_j"'),
        (TableChoice([], "levl"), '--pivot: .* Did you mean "level"'),
        (PlotChoice("duration_s", "values.ratio:up"), "--y: .* values.ratio:max"),
        (PlotChoice("program", "duration_s"), "--x: .* --by program"),
        (PlotChoice("duration_s", "battery_life_s"), "--y: no cell has"),
        (PlotChoice("duration_s", "ops", True, "inptu"), '--panels: .* Did you mean "input"'),
    ],
)
def test_refusals_name_the_mend(study, choice, said):
    with pytest.raises(InputError, match=said):
        if isinstance(choice, TableChoice):
            chosen_tables(study.document, choice, None)
        else:
            Publication({"run 1": study}, plot=choice)


@pytest.mark.parametrize("preamble", ["", r"\usepackage{booktabs}"])
def test_a_pivot_of_odd_names_compiles_and_keeps_its_flags(odd, tmp_path, preamble):
    (tmp_path / "tables.tex").write_text(latex(odd.document, None, TableChoice(["values._v$x$"], "name")))
    body = r"\pdfpagewidth=90cm\begin{document}\input{tables}\end{document}"
    (tmp_path / "paper.tex").write_text(r"\documentclass{article}" + preamble + body)
    command = [needs.program("pdflatex"), "-interaction=nonstopmode", "paper.tex"]
    compiled = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert compiled.returncode == 0, compiled.stdout
    text = subprocess.check_output([needs.program("pdftotext"), "-layout", tmp_path / "paper.pdf", "-"], text=True)
    assert all(part in text for part in ("a$b$%&#\\{x}", "name=[a]|*b*<i>", "name=+1: few-samples"))


def test_the_command_the_daemon_and_python_agree(user):
    store_study(user.store)
    user.write_lab()
    table, axes = ("--columns", "duration_s", "--pivot", "level"), ("--x", "net_energy_j", "--y", "values.ratio:max")
    with daemon(user, "--local", "--bench", user.bench) as served:
        assert "level=2" in user.labd("show", 1, *table, "--url", served.url).stdout
        user.labd("export", 1, *table, "-o", "out", "--format", "csv,tex", "--url", served.url)
        told = user.json("report", 1, *axes, "--pareto", "-o", "front.svg", "--url", served.url)["front"]
        assert served.json("/api/runs/1/front?x=net_energy_j&y=values.ratio:max") == told
        assert "Pareto front" in served.get("/api/runs/1/figures/xy?x=level&y=duration_s&pareto=true").text
        assert served.json("/api/runs/1/table?pivot=level")["tables"][0]["columns"][-1]["level"] == "level=2"
        assert served.get("/api/runs/1/export?columns=none").status_code == 422
        text = served.get("/api/runs/1/markup?format=tex&columns=duration_s&pivot=level").text
    assert [tuple(cell["params"].values()) for cell in told] == FRONT
    run = labd.load(1, db=f"sqlite:///{user.store}")
    assert run.plot(user.folder / "own.svg", x="net_energy_j", y="values.ratio:max", pareto=True) == told
    assert run.latex("duration_s", pivot="level") == text == (user.folder / "out/tables.tex").read_text()
    for frame in (run.table(["duration_s"], pivot="level"), pd.read_csv(user.folder / "out/table.csv")):
        truth = 2 * frame.program.map(SECONDS) * frame.input.map(SIZE)
        assert np.allclose(frame["duration_s[level=2]"], truth, rtol=0.01) and frame.simulated.all()
