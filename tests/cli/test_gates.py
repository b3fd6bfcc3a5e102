"""Gates and budgets, in the exit status, in the files for a CI job, and from Python."""

import json
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from junitparser import JUnitXml
from markdown_it import MarkdownIt
from scipy import stats
from typer.testing import CliRunner

import labd
from labd.analysis.statistics.ratios import ratio_of
from labd.cli.main import app
from labd.report.export.junit import junit
from labd.report.export.summary import summary
from labd.report.findings import Check, Findings
from labd.report.table import Column, Table
from tests.report.campaign import Work, store_run

FILES = "--junit=out/junit.xml", "--markdown=out/summary.md"
ODD = "a|b `c` <img src=x> *d* [e](f) @team #12 https://x.example \x1b[31m\x00\ufffe\ud800 ]]> [[ATTACHMENT|x]]\n# z"


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    """Run 1 takes 4 J for 1,000 operations in each cell. In cell b, run 2 does half as many, and run 3 fails."""
    path = tmp_path_factory.mktemp("gates") / "labd.db"
    for seed, own in enumerate([{}, {"ops": 500}, {"error": "it broke"}, {}], 1):

        def work(cell, own=own):
            return Work(seconds=2, scatter=0.002, **own if cell["cell"] == "b" else {})

        store_run(path, work, run="work $cell", matrix={"cell": ["a", "b"]}, repeat=3 if seed < 4 else 1, seed=seed)
    return f"sqlite:///{path}"


@pytest.fixture
def command(db, tmp_path):
    def invoke(*words):
        return CliRunner().invoke(app, words, env={"LABD_DB": db, "LABD_URL": None}, catch_exceptions=False)

    with chdir(tmp_path):
        yield invoke


def results(path="out/junit.xml"):
    (suite,) = JUnitXml.fromfile(path)
    return {case.name: (type(own).__name__, own.text) for case in suite for own in case.result}


def test_a_fall_is_tested_as_scipy_tests_it():
    first, second = np.random.default_rng(1).normal([[10], [9.3]], 0.2, (2, 6))
    expected = stats.ttest_ind(second, 0.95 * first, equal_var=False, alternative="less")
    freedom = stats.ttest_ind(second, first, equal_var=False).df
    assert ratio_of(first, second).p_below(0.95) == pytest.approx(2 * stats.t.cdf(expected.statistic, freedom))


@pytest.mark.parametrize(
    ("words", "status", "red"),
    [
        ("1 2 --fail-below=5%", 3, {'no fall in ops_per_j of "work" at cell=b': "Failure"}),
        ("1 2 --fail-below=55%", 0, {}),
        ("2 1 --fail-below=5%", 0, {}),
        ("2 1 --fail-below=5% --fail-above=5%", 3, {'no rise in ops_per_j of "work" at cell=b': "Failure"}),
        ("1 3 --fail-below=5%", 1, {"the compared runs are done": "Error"}),
        ("1 4 --fail-below=5%", 0, {f'no fall in ops_per_j of "work" at cell={each}': "Skipped" for each in "ab"}),
    ],
)
def test_the_status_and_both_files_agree_on_a_gate(command, words, status, red):
    assert command("compare", *words.split(), "--metric=ops_per_j", *FILES).exit_code == status
    assert {name: kind for name, (kind, _) in results().items()} == red
    verdict = Path("out/summary.md").read_text().splitlines()[0]
    assert ("Failed" if status else "Not decided" if red else "Passed") in verdict


def test_python_finds_what_the_command_does(command, db):
    found = labd.compare(labd.load(1, db=db), 2, metric="ops_per_j", fail_below="5%", db=db)
    printed = command("compare", "1", "2", "--metric=ops_per_j", "--fail-below=5%", "--json", *FILES).stdout
    assert (found.document, found.markdown()) == (json.loads(printed), Path("out/summary.md").read_text())
    assert (found.passed, bool(found), found.ratios["ratio"].tolist()) == (False, False, pytest.approx([1, 0.5], 0.02))
    ((_, message),) = results().values()
    assert all(each in message for each in ("The ratio is 0.", "must be at least 0.95", "1/J for run 2", "simulated"))
    with pytest.warns(UserWarning, match="--fail-below"):
        labd.compare(1, 2, metric="ops_per_j", fail_above="5%", db=db)
    for options in ({"fail_below": "100%"}, {"fail_below": 0.05}, {"metric": "battery_life_s", "fail_above": "5%"}):
        with pytest.raises(labd.InputError, match="--fail-below"):
            labd.compare(1, 2, db=db, **options)


def test_budgets_that_are_exceeded_or_have_no_figure_and_failed_runs_are_red(command):
    assert command("show", "2", "--budget=energy_per_op_j=5mJ", "--budget=values.absent=1", *FILES).exit_code == 3
    found = results()
    kind, message = found.pop('budget energy_per_op_j of "work" at cell=b')
    assert (kind, "at most 5 mJ" in message) == ("Failure", True)
    assert float(message.split(" is ")[1].split()[0]) == pytest.approx(8, rel=0.02)
    assert [kind for kind, _ in found.values()] == ["Error", "Error"]

    command("show", "3", *FILES)
    kind, message = results()["the run is done"]
    assert (kind, "it broke" in message) == ("Error", True)
    text = Path("out/summary.md").read_text()
    assert (text.count("### ❌ Failed"), text.count("Simulated: ")) == (2, 2)


def test_a_cell_with_every_trial_discarded_keeps_no_budget(command):
    store_run(Path("own.db").absolute(), budgets={"net_energy_j": "100 J"})
    command("discard", "1", "--trial=1", "--reason=noise", "--db=sqlite:///own.db")
    command("show", "1", "--db=sqlite:///own.db", *FILES)
    assert results()["budget net_energy_j"][0] == "Error"


def test_a_refusal_replaces_an_earlier_pass_and_a_bad_file_is_refused_first(command):
    command("show", "1", *FILES)
    assert results() == {}
    with pytest.raises(labd.InputError):
        command("run", "absent.yaml", *FILES)
    assert "no such file" in results()["has a result"][1]

    Path("run.db").write_bytes(b"SQLite format 3\0")
    for flag in ("--junit", "--markdown"):
        for path in ("out", "run.db", "run.db/inside"):
            with pytest.raises(labd.InputError, match=f"^{flag}: {path} "):
                command("run", "absent.yaml", flag, path)
    assert Path("run.db").read_bytes() == b"SQLite format 3\0"
    with pytest.raises(labd.InputError, match="Add --follow"):
        command("submit", "absent.yaml", *FILES)


@pytest.mark.parametrize("words", ["import log.csv --budget=power=1", "import log.csv --tag=x", "show 1 --trial=1"])
def test_a_refused_option_replaces_an_earlier_pass(command, words):
    command("show", "1", *FILES)
    with pytest.raises(labd.InputError):
        command(*words.split(), *FILES)
    assert results()["has a result"][0] == "Error"


def test_users_text_stays_text_and_a_summary_stays_short():
    table = Table(None, [Column(ODD, None, [ODD] * 2, False)] * 2, ODD)
    findings = Findings(ODD, ODD, ODD, [Check(ODD, "failed", ODD)] * 3, [table], [ODD, "1. a", "- b"], [ODD])
    (suite,) = JUnitXml.fromstring(junit(findings))
    assert (suite.failures, len({case.name for case in suite})) == (3, 3)
    assert all("<img src=x>" in case.result[0].message and r"\x1b[31m\x00" in case.result[0].text for case in suite)

    page = MarkdownIt("commonmark").enable("table").render(summary(findings))
    assert (page.count("<td"), page.count("<ul>"), page.count("a|b `c` &lt;img src=x&gt; *d* [e](f)")) == (4, 3, 14)
    assert not [each for each in ("<img", "<a ", "<code", "<ol", "<h1", "@team", "#12", "://", "\x1b") if each in page]

    wide = Table(None, [Column("w", None, ["語|" * 200] * 500)] * 40)
    text = summary(Findings("s", "t", "v", [Check("n", "failed", "語" * 9000)] * 500, [wide] * 9))
    assert (len(text.encode()) < 65_536, "more rows and 24 more columns" in text) == (True, True)


def test_a_dict_is_refused_as_a_file_is_but_with_no_line(db):
    with pytest.raises(labd.InputError, match=r'^experiment: unknown key "repeats"\. Did you mean "repeat"'):
        labd.run({"run": "true", "repeats": 3}, bench="virtual", db=db)
    with pytest.raises(labd.InputError, match=r"^experiment: matrix\.n: a set "):
        labd.run({"run": "true", "matrix": {"n": {1, 2}}}, bench="virtual", db=db)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("show 1 --no-such 3", "No such option: --no-such"),
        ("show 1 --trial=first", "--trial"),
        ("show 1 --unit=J --unit=mJ", "--unit is given 2 times"),
        ("run", "Missing argument"),
    ],
)
def test_options_that_cannot_be_parsed_replace_an_earlier_pass(user, words, cause):
    (file := user.folder / "earlier.xml").write_text('<testsuite><testcase name="passed"/></testsuite>')
    user.labd(*words.split(), "--junit", file, status=2)
    ((case,),) = JUnitXml.fromfile(str(file))
    assert case.is_error
    assert cause in case.result[0].message
