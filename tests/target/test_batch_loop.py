"""The loop of a batch, in each real shell."""

import shutil
import subprocess

import pytest

from labd.target.shell.invocation import Invocations


@pytest.fixture(params=["dash", "busybox ash", "bash --posix", "mksh"])
def loop(request, tmp_path):
    shell = request.param.split()
    if not shutil.which(shell[0]):
        pytest.skip(f"needs {shell[0]}")

    def run(command, calls):
        script = "; ".join(
            Invocations().of('eval "$command"', {"command": command}, str(tmp_path), "none", None, calls)
        )
        return subprocess.run([*shell, "-c", script], stdin=subprocess.DEVNULL, capture_output=True, text=True)

    return run


def test_each_call_starts_afresh_and_prints_nothing(loop, tmp_path):
    done = loop('echo "${seen:-new}" >> log; export seen=old; cd /; echo out; echo err >&2; exit 0', 3)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert (tmp_path / "log").read_text() == "new\n" * 3


@pytest.mark.parametrize("failing", ["[ $(wc -l < log) != 3 ]; :", "[ $(wc -l < log) != 3 ] | cat"])
def test_a_failure_in_any_call_ends_the_loop(loop, failing):
    done = loop(f"echo >> log; {failing}", 5)
    assert done.returncode == 1
    assert "call 3 of 5 failed" in done.stdout
