"""`prepare`, `ops` with a unit, values from files and from `teardown`, and metrics, on a local device."""

import csv

import pytest


@pytest.fixture(autouse=True)
def local_bench(user):
    user.write_lab({"local": True, "workdir": user.folder / "device"})


def test_a_study_from_its_input_to_its_metrics(user):
    run = user.run(
        vars={"stem": "input"},
        prepare="echo >> ../prepared; for size in 2000 8000; do head -c $size /dev/zero > $stem$size; done",
        matrix={"size": [2000, 8000]},
        repeat=2,
        run="""head -c 500 $stem$size > out; echo '{"size": '$size'}' >> log.json""",
        teardown='echo "@labd value packed $(wc -c < out) B"; echo lines $(wc -l < out)',
        values={"logged": {"file": "log.json", "path": "size"}, "lines": r"lines (\d+)"},
        ops="$size B",
        ops_unit="kB",
        metrics={"ratio": "size / packed", "none": "1 / lines"},
        budgets={"metrics.ratio": {"min": 3}},
    )
    assert (user.folder / "prepared").read_text() == "\n"
    for cell, size in zip(run["summary"], (2000, 8000), strict=True):
        assert (cell["ops"]["mean"], cell["ops_unit"]) == (size / 1000, "kB")
        assert [cell["values"]["logged"][key] for key in ("mean", "count")] == [size, 2]
        assert (cell["metrics"]["ratio"]["mean"], cell["metrics"]["ratio"]["unit"]) == (size / 500, None)
        assert (cell["metrics"]["none"]["mean"], cell["metrics"]["none"]["reason"]) == (None, "it divides by zero")
    assert [each["verdict"] for each in run["budgets"]] == ["kept", "kept"]
    assert user.json("analyze", "last")["summary"] == run["summary"]
    assert user.json("compare", "last", "--metric=metrics.ratio")["comparisons"][0]["ratio"] == pytest.approx(4)
    user.labd("export", "last", "--output=out", "--format=csv")
    for sheet, column, ratios in (("summary", "mean", [4, 16]), ("spans", "value", [4, 4, 16, 16])):
        rows = csv.DictReader((user.folder / "out" / f"{sheet}.csv").read_text().splitlines())
        assert sorted(float(row[f"metrics.ratio.{column}"]) for row in rows) == ratios


def test_a_file_from_an_earlier_trial_is_not_read(user):
    once = """[ -e out.json ] || echo '{"a": 1}' > out.json"""
    run = user.run(run=once, repeat=3, values={"a": {"file": "out.json", "path": "a"}}, status=1)
    assert [trial["status"] for trial in run["trials"]] == ["done", "failed", "failed"]
    assert "did not write out.json" in run["trials"][1]["error"]


def test_a_wrong_path_stops_the_run(user):
    run = user.run(run="""echo '{"total": 1}'""", repeat=2, values={"a": {"path": "totl"}}, status=1)
    assert [trial["status"] for trial in run["trials"]] == ["failed", "pending"]
    assert 'Did you mean "total"' in run["trials"][0]["error"]


def test_a_failed_prepare_stops_the_run_and_runs_again_on_resume(user):
    run = user.run(prepare="cat ../ready", run="true", repeat=2, status=1)
    assert [trial["status"] for trial in run["trials"]] == ["failed", "pending"]
    assert "No such file" in run["trials"][0]["error"]
    (user.folder / "ready").touch()
    assert user.json("resume", run["id"])["status"] == "done"


def test_prepare_runs_again_after_a_reboot(user):
    counted = user.folder / "prepared"
    run = user.run(
        bench="virtual",
        baseline="none",
        prepare=f"touch input; echo >> {counted}",
        run=f"cat input; [ $(wc -l < {counted}) = 2 ] || {{ labd-fault reboot; sleep 20; }}",
    )
    assert (run["status"], run["trials"][0]["attempts"], counted.read_text()) == ("done", 2, "\n\n")


def test_a_batch_has_the_metric_of_one_call_and_the_values_of_teardown(user):
    keys = {"ops": "2 frames", "metrics": {"rate": "ops / duration_s", "twice": "2 * v"}}
    (span,) = user.run(run="sleep 0.02", batch=5, teardown="echo @labd value v 3", **keys)["spans"]
    assert (span["batch"], span["metrics"]["twice"]["value"], span["metrics"]["rate"]["unit"]) == (5, 6, "frames/s")
    assert span["metrics"]["rate"]["value"] == pytest.approx(1 / span["time_per_op_s"])
