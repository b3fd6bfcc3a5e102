"""Real perf and real py-spy, on programs that tell an emulated meter what they draw."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.profiling.logged_load import metered
from tests.rigs import needs

HERE = Path(__file__).parents[1]


def by_function(run):
    (span,), functions = run["spans"], {each["function"]: each for each in run["functions"]}
    assert sum(each["self_net_energy_j"] for each in functions.values()) == pytest.approx(span["net_energy_j"])
    assert sum(each["self_time_s"] for each in functions.values()) == pytest.approx(span["duration_s"])
    return functions


def need_the_right(name, setting, highest):
    path = Path("/proc/sys/kernel", setting)
    if os.geteuid() and path.exists() and int(path.read_text()) > highest:
        needs.missing(f"the right to use {name}")


def test_perf_tells_two_c_functions_apart(user):
    needs.program("perf")
    need_the_right("perf", "perf_event_paranoid", 2)
    subprocess.run([needs.program("gcc"), "-O0", "-o", user.folder / "turns", HERE / "turns.c"], check=True)
    with metered(user) as load:
        # The load is drawn until the turn ends, so the program should keep its core.
        run = user.run(run="$(chrt -f 1 echo chrt -f 1) ./turns 10", profiler="perf", baseline="2 W")
    functions = by_function(run)
    for name, watts in (("hot", 4), ("cool", 1)):
        assert functions[name]["net_energy_j"] == pytest.approx(load.joules_at(watts, while_running=True), rel=0.08)
    assert functions["main"]["net_energy_j"] > 0.99 * (
        functions["hot"]["net_energy_j"] + functions["cool"]["net_energy_j"]
    )
    assert user.json("analyze", "last")["functions"] == run["functions"]

    user.labd("export", "last", "-o", "out", "--format", "csv,folded")
    with (user.folder / "out/functions.csv").open() as sheet:
        assert [row["function"] for row in csv.DictReader(sheet)] == list(functions)
    folded = dict(line.rsplit(" ", 1) for line in (user.folder / "out/stacks.folded").read_text().splitlines())
    microjoules = sum(int(count) for stack, count in folded.items() if stack.endswith(";main;hot"))
    assert microjoules / 1e6 == pytest.approx(functions["hot"]["self_net_energy_j"], rel=0.01)


def test_py_spy_tells_two_python_functions_apart(user, monkeypatch):
    user.env["PATH"] = f"{Path(sys.executable).parent}:{user.env['PATH']}"
    monkeypatch.setenv("PATH", user.env["PATH"])
    # Both need a core. Each has a session of its own, which goes ahead of the host's other work where that is allowed.
    ahead = "{{ echo {} >/proc/self/autogroup; }} 2>/dev/null || true"
    (wrapper := user.folder / "py-spy").write_text(
        f'#!/bin/sh\n{ahead.format(-20)}\nexec {needs.program("py-spy")} "$@"'
    )
    wrapper.chmod(0o755)
    user.env["PATH"] = f"{user.folder}:{user.env['PATH']}"
    need_the_right("py-spy", "yama/ptrace_scope", 0)
    with metered(user) as load:
        run = user.run(run=f"{ahead.format(-15)}; python3 {HERE / 'turns.py'} 8", profiler="py-spy", baseline="2 W")
    functions = by_function(run)
    for name, watts in (("hot", 4), ("cool", 1)):
        assert functions[f"{name} (turns.py)"]["net_energy_j"] == pytest.approx(load.joules_at(watts), rel=0.08)
    assert not functions.keys() & {"only_waits (turns.py)", "ends_early (turns.py)"}
    assert 0 < run["profiles"][0]["profiler_cpu_share"] < 2


def test_check_tells_of_a_profiler_that_is_missing_or_not_allowed(user):
    (folder := user.folder / "bin").mkdir()
    for program in (each for each in Path("/usr/bin").iterdir() if each.name not in ("perf", "py-spy")):
        (folder / program.name).symlink_to(program)
    user.env["PATH"] = str(folder)
    user.write_lab()
    user.write_experiment(run="true", profiler="py-spy")
    assert "pip install py-spy" in user.labd("check", "experiment.yaml", "--connect", status=1).stderr

    (folder / "perf").write_text("#!/bin/sh\necho 'Access to performance monitoring is limited.' >&2; exit 255\n")
    (folder / "perf").chmod(0o755)
    user.write_experiment(run="true", profiler="perf")
    assert "perf_event_paranoid" in user.labd("check", "experiment.yaml", "--connect", status=1).stderr
