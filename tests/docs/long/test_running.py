"""The examples that need no hardware really run. All their figures are simulated."""

import math
import re
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest
import yaml
from junitparser import JUnitXml, Properties

from labd.api.runs.remote import DEFAULT_URL
from labd.service.gate import MOST_BODY_BYTES
from labd.virtual.radio import SleepingRadio
from tests.bench.support import labd_on
from tests.docs.manual import CLAIMED, README, claims, examples
from tests.logs.meter_files import ppk2
from tests.rigs.bluez import Radio, bluez
from tests.rigs.certificate import self_signed
from tests.rigs.needs import ROOT, program
from tests.rigs.testbed import Testbed
from tests.rigs.user import LABD

TUTORIAL = ROOT / "docs/tutorial.md"
BATTERY = ROOT / "docs/battery.md"
VIRTUAL = [
    each
    for each in examples("yaml")
    if each.page != TUTORIAL and yaml.load(each.text, yaml.BaseLoader).get("bench") == "virtual"
]
# What the C examples leave to the reader's own program.
C_AROUND = """#include <stdio.h>
#include "labd.h"
int input; int copy_of(int x) { return x; } void sort(int x) { (void)x; }
int main(void) { %s return 0; }
"""


def shell(user, script):
    env = user.env | {"PATH": f"{Path(LABD).parent}:{user.env['PATH']}"}
    ended = subprocess.run(["sh", "-ec", script], cwd=user.folder, env=env, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def figures(line):
    return [float(mean) for mean in re.findall(r"(-?[\d.]+) ± ", line)]


def near(line):
    """A difference that may be nothing is as far off as the two figures that it lies between."""
    means, bounds = figures(line), map(float, re.findall(r"[\d.] ± +([\d.]+)", line))
    pairs = zip(means, bounds, strict=True)
    return [pytest.approx(mean, abs=0.2 * (abs(mean) if abs(mean) > bound else max(means))) for mean, bound in pairs]


def words(line):
    """Without the figures, which differ from run to run, and the ruled lines."""
    return " ".join(re.sub(r"─+|(-|< )?\d+\.\d+|±", "", line).split())


def assert_printed(shown, printed):
    for line in filter(words, shown.splitlines()):
        # A busy host adds a column of flags, and a verdict is wrong 1 time in 20.
        start = words(line).partition(" no difference")[0]
        alike = [each for each in printed.splitlines() if words(each).startswith(start)]
        # It also ends a load of 1 s late.
        assert any(figures(each) == near(line) for each in alike), f"{line}\nis not in\n{printed}"


@claims("text", "Run 1: ", pages=[README])
def test_the_readme_shows_the_tutorials_table_and_the_demo_runs_that_experiment(example, user):
    assert example.text in examples("console", pages=[TUTORIAL])[0].text
    demo = subprocess.check_output(["make", "--dry-run", "demo"], cwd=ROOT, text=True)
    user.labd("init")
    assert (ROOT / re.search(r"labd run (\S+)", demo)[1]).read_text() == (user.folder / "experiment.yaml").read_text()


CLAIMED.update(examples("console", pages=[TUTORIAL]))


def test_the_tutorial_prints_what_it_shows(user):
    """tests/install does its first step."""
    for example in examples("yaml", "console", pages=[TUTORIAL]):
        if example.file_name:
            (user.folder / example.file_name).write_text(example.text)
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", example.text, re.M):
            assert_printed(shown, shell(user, command))
    (governors,) = user.json("compare", "1", "--by", "governor")["comparisons"]
    assert governors["ratio"] == pytest.approx(
        float(re.search(r"about (\S+) times the", TUTORIAL.read_text())[1]), rel=0.2
    )


@claims("text", "net energy = |ci95 = ")
def test_a_formula_of_the_method_gives_labds_figure(example, user):
    run = user.run(bench="virtual", run="labd-load 4 1", baseline="1s", repeat=3 if "ci95" in example.text else 1)
    spans, (summary,) = run["spans"], run["summary"]
    names = {key: fmean(span["shared_uncertainty"][key] for span in spans) for key in spans[0]["shared_uncertainty"]}
    names |= {"t": 4.3027, "n": 3, "s": summary["net_energy_j"]["stdev"], "sqrt": math.sqrt, **spans[0]}
    spellings = {
        "net energy": "net_energy_j",
        "the energy between the markers": "gross_energy_j",
        "idle power": "idle_power_w",
        "duration": "duration_s",
        "ci95": str(summary["net_energy_j"]["ci95"]),
        "√n": "sqrt(n)",
        "√": "sqrt",
        "²": "**2",
        "×": "*",
        "−": "-",
    }
    left, right = re.sub("|".join(spellings), lambda found: spellings[found[0]], example.text).split("=")
    assert eval(left, names) == pytest.approx(eval(right, names), rel=1e-3)


@claims("console", r"\$ labd scan")
def test_a_scan_prints_those_lines(example, user):
    host = Testbed()
    host.usb(1, "5fc9:0063", product="KM003C")
    rapl = {"name": "package-0", "energy_uj": 5, "max_energy_range_uj": 262143999938}
    host.add("virtual/powercap/intel-rapl:0", "powercap", rapl)
    with bluez(Radio("TC66C", "C4:A9:B8:3A:5D:01")) as bus:
        assert labd_on(host, user, bus, "scan", "--listen", "1s").stdout == example.text.partition("\n")[2]


@claims("nginx", "")
def test_nginx_accepts_the_proxy_and_it_fits_the_daemon(example, tmp_path):
    self_signed(tmp_path)
    # Even a check opens the port and reads the certificate.
    server = example.text.replace("listen 443", f"listen unix:{tmp_path}/https")
    server = re.sub(r"/etc/ssl/\S+\.(pem|key)", rf"{tmp_path}/unit.\1", server)
    folders = "".join(f"{name}_temp_path {name};" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(f"pid pid; events {{}} http {{ access_log off; {folders} {server} }}")
    subprocess.run([program("nginx"), "-t", "-e", "stderr", "-p", tmp_path, "-c", "nginx.conf"], check=True)
    assert f"proxy_pass {DEFAULT_URL};" in example.text
    assert int(re.search(r"client_max_body_size (\d+)m", example.text)[1]) * 2**20 >= MOST_BODY_BYTES


@pytest.mark.parametrize("example", VIRTUAL, ids=str)
def test_an_experiment_for_the_virtual_bench_runs(example, user):
    (user.folder / "example.yaml").write_text(example.text)
    run = user.json("run", "example.yaml")
    assert run["status"] == "done"
    assert run["spans"]
    assert all(span["gross_energy_j"] > 0 for span in run["spans"])


@pytest.mark.parametrize("example", examples("python"), ids=str)
def test_a_python_example_runs(example, user):
    """In a folder with what `labd init` writes, and the files that its page names."""
    user.labd("init")
    for file in examples(pages=[example.page]):
        if file.file_name:
            (user.folder / file.file_name).write_text(file.text)
    (user.folder / "example.py").write_text(example.text)
    subprocess.run([sys.executable, "example.py"], cwd=user.folder, env=user.env, check=True)


@pytest.mark.parametrize("example", examples("c"), ids=str)
def test_a_c_example_prints_its_markers(example, user):
    program("cc")
    shutil.copy(ROOT / "devices/markers/labd.h", user.folder)
    (user.folder / "example.c").write_text(C_AROUND % example.text)
    printed = shell(user, "cc -Wall -Werror example.c && ./a.out")
    assert re.search(r"@labd start (\w+).*\n@labd stop \1 .*ops=\d+", printed)


CI = ROOT / "docs/ci.md"
CLAIMED.update(examples("yml", pages=[CI]))


@claims("text", "Budget exceeded", pages=[CI])
def test_the_example_project_has_one_test_that_passes_and_one_over_its_budget_and_its_jobs_run(example, user):
    for file in filter(lambda each: each.file_name, examples(pages=[CI])):
        (user.folder / file.file_name).write_text(file.text)
    github, gitlab = (yaml.safe_load(each.text) for each in examples("yml", pages=[CI]))
    first, *steps = (step["run"] for step in github["jobs"]["energy"]["steps"] if "run" in step)
    user.env |= {"GITHUB_SHA": "4f2a", "GITHUB_STEP_SUMMARY": "summary.md"}
    assert_printed(example.text, shell(user, f"{first} || [ $? = 1 ]"))
    passed, failed = (case for suite in JUnitXml.fromfile(str(user.folder / "energy.xml")) for case in suite)
    assert passed.is_passed
    assert re.search(r"is (3\.9|4\.0)\d* ± [\d.]+ J, and must be at most 2.5 J", failed.result[0].message)
    properties = {each.name: each.value for each in passed.child(Properties)}
    assert (properties["pair.n"], float(properties["pair.net_energy_j"])) == ("3", pytest.approx(2, rel=0.05))
    shell(user, "\n".join(steps))
    assert "test_pairing" in (user.folder / "summary.md").read_text().replace("\\", "")
    same, *steps = gitlab["energy"]["script"]
    assert same == first.replace("GITHUB_SHA", "CI_COMMIT_SHA")
    shell(user, "\n".join(steps))
    assert all(
        JUnitXml.fromfile(str(user.folder / name)).tests for name in gitlab["energy"]["artifacts"]["reports"]["junit"]
    )


@claims("text", "kind ", pages=[BATTERY])
def test_the_how_to_for_a_device_that_sleeps_runs_from_a_ppk2_file_to_a_sweep(example, user):
    radio, slot = SleepingRadio(period_s=1.0), 250_000
    amperes = np.repeat([radio.power(at) / 3 for at in range(10**8, 126 * 10**8, slot)], 25)
    amperes *= np.random.default_rng(0).normal(1, 0.05, len(amperes))
    (user.folder / "beacon.ppk2").write_bytes(ppk2(amperes, metadata={"samplesPerSecond": 100_000}))
    (experiment,) = [each for each in examples("yaml", pages=[BATTERY]) if each.file_name]
    assert len(experiment.text.splitlines()) <= 8
    (user.folder / experiment.file_name).write_text(experiment.text)
    printed = "".join(shell(user, each.text) for each in examples("sh", pages=[BATTERY]))
    assert_printed(example.text, printed)
    assert [each["verdict"] for each in user.json("show", "last")["budgets"]] == ["kept"] * 12
