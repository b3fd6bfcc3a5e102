"""`labd history` and `labd.history`, over stored runs of a made-up board."""

from dataclasses import replace

import pytest
import requests
from junitparser import JUnitXml
from sqlalchemy import update

import labd
from labd.store import annotations, runs, schema, trials
from tests.report.campaign import OPS, Work, extend_run, store_run
from tests.rigs.daemon import READ_TOKEN, daemon


class Lab:
    """Each run takes 1 s, so that its watts are its joules."""

    def __init__(self, folder):
        self.path = folder / "labd.db"

    def run(self, commit, joules=2.0, *, is_real=True, error=None, span="work", **keys):
        def work(params):
            return Work(1.0, joules * float(params.get("size", 1)), 0.001, span, error=error)

        stored = store_run(self.path, work, **{"lab": "{}" if is_real else None, "repeat": 2} | keys)
        with stored.db.writing() as tx:
            annotations.set_tags(tx, stored.run.id, {"commit": commit} if commit else {})
        return stored

    def history(self, **options):
        return labd.history("made-up", by="commit", db=f"sqlite:///{self.path}", **options)

    def gate(self, **options):
        return self.history(fail_above="5%", **options).document["gate"]

    def joules(self):
        return [*self.history().points["mean"] * OPS]


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def test_a_step_is_named_and_fails_until_it_is_accepted(lab):
    for commit, joules in zip("abcdea", [2, 2, 2, 2.4, 2.4, 2], strict=True):
        lab.run(commit, joules)
    found = lab.history(fail_above="5%")
    assert ("".join(found.points["at"]), [*found.points["run_id"]]) == ("aabcde", [1, 6, 2, 3, 4, 5])
    (step,) = found.document["changes"]
    assert (step["at"], step["run_id"], step["ratio"]) == ("d", 4, pytest.approx(1.2, rel=0.01))
    assert not found
    assert "add --since e" in found.markdown().replace("\\", "")
    assert {lab.gate(since="d"), lab.gate(since="e"), lab.gate(last=2), lab.gate(until="c")} == {"passed"}
    assert lab.gate(last=3) == "regression"


@pytest.mark.parametrize(
    ("odd", "reason"),
    [
        ({"error": "it crashed"}, "failed"),
        ({"metered": False}, "has no energy_per_op_j"),
        ({"span": "other"}, "has no energy_per_op_j"),
        ({"is_real": False}, "is simulated"),
        ({"commit": None}, "has no tag"),
    ],
)
def test_a_newest_run_without_the_figure_passes_no_gate(lab, odd, reason):
    lab.run("a")
    lab.run(**{"commit": "b"} | odd)
    (left_out,) = lab.history(span="work").document["left_out"]
    assert (left_out["run_id"], left_out["reason"][: len(reason)]) == (2, reason)
    assert (lab.gate(), lab.gate(until="a")) == ("incomplete", "passed")
    lab.run("b")
    assert lab.gate(span="work") == "passed"


def recalibrate(tx, stored):
    runs.save_rig(tx, stored.run.id, replace(stored.rig, channels=[replace(stored.rig.channels[0], gain=1.2)]))


def move(tx, stored):
    tx.execute(update(schema.runs).filter_by(id=stored.run.id).values(bench="other"))


@pytest.mark.parametrize(
    ("change", "what"),
    [
        (recalibrate, "the meter's settings"),
        (move, "the bench"),
        (lambda tx, stored: runs.set_method(tx, stored.run.id, 2), "the method's version"),
    ],
)
def test_a_changed_setup_is_marked_and_is_no_step(lab, change, what):
    def run_changed(commit, joules):
        stored = lab.run(commit, joules)
        with stored.db.writing() as tx:
            change(tx, stored)

    lab.run("a")
    run_changed("b", 2.4)
    found = lab.history(fail_above="5%").document
    assert (found["changes"], found["gate"]) == ([], "incomplete")
    assert found["setup_changes"] == [{"at": "b", "run_id": 2, "what": [what], "comparable": False}]
    run_changed("a", 2.4)
    assert lab.gate() == "passed"
    run_changed("c", 3)
    assert lab.gate() == "regression"


def test_a_new_kernel_is_marked_and_still_judged(lab):
    lab.run("a")
    stored = lab.run("b", 2.4)
    with stored.db.writing() as tx:
        runs.save_rig(tx, 2, replace(stored.rig, device=stored.rig.device | {"uname": "Linux 7"}))
    found = lab.history(fail_above="5%").document
    assert (found["gate"], found["setup_changes"][0]["what"]) == ("regression", ["the device's uname"])


def test_a_blank_parameter_makes_no_new_cell_and_a_window_makes_a_new_setup(lab):
    lab.run("a")
    lab.run("b", 2.4, matrix={"mode": ["", "fast"]})
    assert lab.gate(cell={"mode": ""}) == "regression"
    lab.run("c", window={"length": "0.5s"})
    assert lab.history().document["setup_changes"][-1]["what"] == ["window, until or baseline"]


def test_a_gate_judges_every_cell_and_misses_one_that_is_gone(lab):
    sizes = {"size": [1, 3]}
    lab.run("a", matrix=sizes)
    found = lab.history(cell={"size": 3})
    assert found.points["mean"][0] * OPS == pytest.approx(6, rel=0.01)
    assert [cell["params"] for cell in found.document["choices"]["cells"]] == [{"size": "1"}, {"size": "3"}]
    assert "one of 2" in lab.history().warnings[0]
    store_run(lab.path, lambda params: Work(1.0, {"1": 2, "3": 9}[params["size"]], 0.001), lab="{}", matrix=sizes)
    found = labd.history("made-up", fail_above="5%", db=f"sqlite:///{lab.path}").document
    assert [gate["verdict"] for gate in found["gates"]] == ["passed", "regression"]
    assert (found["gate"], found["cell"]["params"], len(found["changes"])) == ("regression", {"size": "3"}, 1)
    lab.run("c", matrix={"size": [1]})
    assert (lab.gate(), lab.gate(cell={"size": 1}), lab.gate(since="c")) == ("incomplete", "passed", "passed")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"metric": "net_energy"}, 'Did you mean "net_energy_j"'),
        ({"since": "z"}, "--since: no commit here"),
        ({"bench": "pi"}, "never ran on"),
        ({"tags": {"branch": "x"}}, "--tag: no run"),
        ({"span": "x"}, "no such cell"),
        ({"last": 0}, "2 or more"),
        ({"fail_above": 5}, "not a percentage"),
    ],
)
def test_bad_options_are_refused(lab, options, cause):
    lab.run("a", repeat=1)
    with pytest.raises(labd.InputError, match=cause):
        lab.history(**options)


def test_no_figure_outlives_an_extension_a_discard_or_an_analysis(lab):
    stored = lab.run("a")
    assert lab.joules() == pytest.approx([2], rel=0.01)
    stored = extend_run(stored, {}, 2, lambda params: Work(1.0, 4.0, 0.001))
    assert lab.joules() == pytest.approx([3], rel=0.01)
    run = labd.load(1, db=f"sqlite:///{lab.path}").discard([1, 2], "cold")
    assert lab.joules() == pytest.approx([4], rel=0.01)
    with stored.db.writing() as tx:
        spans = [span for attempt in trials.attempts_of(tx, stored.run) for span in attempt.spans]
        trials.replace_spans(tx, stored.run, [span.alike(energy_per_op_j=9 / OPS) for span in spans])
    assert lab.joules() == pytest.approx([9])
    run.analyze(save=True)
    assert lab.joules() == pytest.approx([4], rel=0.01)


def test_the_command_and_the_daemon_agree(user):
    lab = Lab(user.folder)
    for commit, joules in zip(["a", "b", "c", "$d^ <&"], [2, 2, 2, 1], strict=True):
        lab.run(commit, joules, matrix={"size": [1, 2]}, is_real=False)
    command = "history", "made-up", "--by=commit", "--cell=size=2", "--tag=branch=main", "--fail-below=5%"
    printed = user.labd(*command, "--plot=out/h.svg", "--junit=h.xml", "--markdown=h.md", status=3).stdout
    assert "step -50." in printed or "step -49." in printed
    assert "Simulated" in printed
    assert "$d^ &lt;&amp;." in (user.folder / "out/h.svg").read_text()
    assert JUnitXml.fromfile(str(user.folder / "h.xml")).failures == 1
    assert "shows a fall of over 5" in (user.folder / "h.md").read_text()

    found = user.json(*command, status=3)
    with daemon(user) as served:
        assert user.json(*command, f"--url={served.url}", status=3) == found
        query = {"name": "made-up", "by": "commit", "cell.size": 2, "tag.branch": "main", "fail_below": "5%"}
        reader = {"Authorization": f"Bearer {READ_TOKEN}"}
        assert requests.get(f"{served.url}/api/history", query, headers=reader, timeout=60).json() == found
        assert served.json("/api/history")["choices"]["names"] == ["made-up"]
        assert served.get("/api/history?fail_abov=5%25").status_code == 422
        assert served.get("/api/history?name=other").status_code == 404
