"""`compare`, `measure`, exported runs and the Python API."""

import asyncio
import shutil

import pytest

import labd
from tests.rigs.daemon import daemon

# Durations of `size` µs and 0, 1, … 4 % more.
TIMED = "echo >> n$size; echo @labd start a t=0; echo @labd stop a t=$((size * (1000 + $(wc -l < n$size) % 5 * 10)))"
GATE = "--metric=duration_s", "--fail-above=5%"


def test_a_cell_that_lost_its_figure_does_not_pass_a_gate(user):
    user.write_lab()
    for silent in ("none", "b"):
        user.run(matrix={"cell": ["a", "b"]}, repeat=2, run=f"[ $cell = {silent} ] || echo @labd value cost 5")
    gate = "--metric=values.cost", "--fail-above=5%"
    assert "such as cell=b" in user.labd("compare", "1", "2", *gate, status=1).stderr
    user.labd("compare", "2", "1", *gate)


def test_a_gate_fails_only_for_a_rise_that_the_data_supports(user):
    user.write_lab()
    for size, branch in ((100, "main"), (106, "slightly"), (118, "slow")):
        user.run(f"--tag=branch={branch}", vars={"size": size}, repeat=5, run=TIMED)
    user.run("--tag=branch=main", run="false", status=1)

    main = "last:name=experiment,branch=main"
    (entry,) = user.json("compare", main, "3", *GATE, status=3)["comparisons"]
    # Each mean has a relative error of sqrt(2.5 / 5) / 102, and t(0.975, 8) is 2.306.
    assert (entry["ratio"], entry["ci95"]) == pytest.approx((1.18, 1.18 * 2.306 / 102), rel=0.01)
    assert entry["verdict"] == "1.180 ± 0.027 times the time: a regression"
    assert "not ruled out" in user.labd("compare", main, "2", *GATE).stdout
    assert "no meter" in user.labd("compare", "1", "3", "--fail-above=5%", status=2).stderr
    assert "Write it like 1%" in user.labd("compare", "1", "3", "--fail-above=5", status=2).stderr
    same = user.labd("compare", "1", main, *GATE)
    assert ("no difference shown" in same.stdout, "with itself" in same.stderr) == (True, True)
    user.run(
        vars={"size": 100}, repeat=3, window={"length": "50us"}, run=f"{TIMED}; [ $(wc -l < n100) != 6 ]", status=1
    )
    assert "not measured alike" in user.labd("compare", "1", "last", *GATE, status=1).stderr
    user.run(matrix={"size": [100]}, run=TIMED)
    assert "in common" in user.labd("compare", "1", "last", *GATE, status=2).stderr

    with daemon(user) as server:
        user.env |= {"LABD_DB": "sqlite:////no/such/folder/labd.db", "LABD_URL": server.url}
        assert user.json("compare", main, "last:branch=slow", *GATE, status=3)["comparisons"] == [entry]
        assert user.json("analyze", "3") == user.json("show", "3")


def test_cells_of_one_run_pair_on_their_other_parameters_and_other_benches_are_pointed_out(user):
    user.write("lab.yaml", {"benches": {name: {"device": {"local": True}} for name in (user.bench, f"{user.bench}-b")}})
    keys = {"matrix": {"size": [100, 200], "k": ["x", "y"]}, "repeat": 5, "run": f"mkdir -p $k; cd $k; {TIMED}"}
    user.run(**keys)
    found = user.json("compare", "1", "--by=size")
    assert [(each["params"], each["series"], each["different"]) for each in found["comparisons"]] == [
        ({"k": "x"}, "200", True),
        ({"k": "y"}, "200", True),
    ]
    assert all(each["low"] < 2 < each["high"] for each in found["comparisons"])
    user.run(f"--bench={user.bench}-b", **keys)
    assert "different benches" in user.labd("compare", "1", "2").stderr


def test_measure_needs_no_file(user):
    run = user.json("measure", "labd-load 2 1 # 'a': \"b\"", "labd-load 4 1", "--repeat=2", "--baseline=1s")
    (entry,) = run["comparison"]["comparisons"]
    assert (run["simulated"], entry["ratio"]) == (True, pytest.approx(2, rel=0.1))
    assert "--baseline: " in user.labd("measure", "true", "--baseline=3", status=2).stderr


def test_an_export_is_whole_and_python_reads_it_inside_an_event_loop(user, tmp_path_factory, monkeypatch):
    monkeypatch.delenv("LABD_URL", raising=False)
    user.write_experiment(bench="virtual", baseline="1s", run="labd-load $cores 1")

    async def notebook():
        return labd.run(user.folder / "experiment.yaml", set={"cores": [4]}, db=user.env["LABD_DB"])

    run = asyncio.run(notebook())
    # The virtual board goes from 0.78 to 3.08 W.
    assert run.spans["net_energy_j"].tolist() == pytest.approx([2.3], rel=0.05)
    assert run.summary["energy_per_op_j"].tolist() == run.spans["energy_per_op_j"].tolist()
    assert run.samples("wall")["power_w"].max() == pytest.approx(3.08, abs=0.05)

    user.labd("export", run.id, "-o", "out")
    elsewhere = tmp_path_factory.mktemp("reviewer") / "50% ?# é"
    elsewhere.mkdir()
    copy = shutil.move(user.folder / "out/run.db", elsewhere / "run.db")
    content = copy.read_bytes()
    user.env["LABD_DB"] = "sqlite:////no/such/folder/labd.db"
    assert user.json("analyze", copy) == user.json("show", copy) == run.document
    assert labd.load(copy).samples("chip").equals(run.samples("chip.temperature"))
    assert (list(elsewhere.iterdir()), copy.read_bytes()) == ([copy], content)
    assert "not a run that labd can read" in user.labd("show", "experiment.yaml", status=2).stderr
