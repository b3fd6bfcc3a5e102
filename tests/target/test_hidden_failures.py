"""A pipe fails when any of its programs does. bash's own `pipefail` says what is right."""

import random
import re
import shlex
import subprocess

import pytest

from labd.target.shell.hidden_failures import exposing_failures
from tests.rigs.needs import program
from tests.rigs.terminal import terminal

SHELLS = {"dash": ["dash"], "bash": ["bash", "--posix"], "busybox": ["busybox", "ash"], "mksh": ["mksh"]}

# Each @ is a command list, and each % a program.
SHAPES = [
    "% | %",
    "%|%|%",
    "% 2>&1 | % >out; cat out",
    "% |\n  # it's a comment | )\n  %",
    "% \\\n | %",
    "A='x | y' % | B=\"$(echo ')')\" %",
    "% && % | %",
    "% | % || echo failed $?",
    "! say 0 | % || echo negated",
    "if say 0 | %; then @; else @; fi",
    "if say 0 | %\nthen @\nelif say 0 | %\nthen @\nfi | %",
    "{ @; } | %",
    "( @ ) | ( % )",
    "% | { cat; @; }",
    "for i in 1 do done; do @; done | %",
    "set -- 1; for i do @; done",
    "% | while read -r line; do echo $line | %; done",
    "until % | % || true; do :; done",
    "case a in b|a) @;; (c | d) % | % ;; esac | %",
    "case in in\n x|in) @\nesac",
    "f() { @; }; f | %",
    "f () {\n% | %\n}\nf",
    'x=$(% | %); echo "$x"',
    'x="$(% | % | tr "|" ")")"; echo "${x:-a|b}" ${x##*\\|}',
    "x=$(case a in a|b) % | % ;; esac); echo $x",
    "echo $((6 | 1)) $(( (1 << 2) | 1 )) | %",
    "cat <<E | %\na | b's\nE\n@",
    "% | cat - /dev/fd/5 5<<-'E' && echo on\n\ta | \"\n\tE\n:",
    "echo a\\|b '|' \"|\" x#y | % # | %",
    "echo if then { fi } | %",
    "% >|out | %",
    "{ % | (%) } | %; if say 0 | { %; } then { @; } fi",
    "f() ( @ ); f | %",
    "false || echo $? | %",
    "set +e; % | %; echo $?; set -e",
]
PROGRAMS = ["say 0"] * 5 + ["say 3", "sh -c 'cat; echo out; exit 0'"]
PREFACE = "set -eu; say() { cat; echo said; return $1; }; "


def made_up(draw, depth=2):
    def fill(sign):
        return draw.choice(PROGRAMS) if sign[0] == "%" else f"{made_up(draw, depth - 1)}\n:"

    return re.sub("[%@]", fill, draw.choice(SHAPES if depth else ["%", "% | %"]))


def outcome(shell, script, folder):
    words = [program(shell[0]), *shell[1:], "-c", script]
    done = subprocess.run(words, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL, text=True, timeout=60)
    return done.returncode, done.stdout


def in_labds_way(shell, command, folder, **variables):
    steps, command = exposing_failures(command, variables)
    assignments = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
    return outcome(SHELLS[shell], "; ".join([*assignments, *steps, f"{PREFACE}eval {shlex.quote(command)}"]), folder)


@pytest.mark.parametrize("shell", SHELLS)
def test_made_up_commands_end_as_under_bashs_pipefail(shell, tmp_path):
    draw, statuses = random.Random(shell), set()
    for _ in range(80):
        command = made_up(draw)
        expected = outcome(SHELLS["bash"], f"set -o pipefail; {PREFACE}{command}", tmp_path)
        assert in_labds_way(shell, command, tmp_path) == expected, command
        statuses.add(expected[0])
    assert statuses == {0, 3}


@pytest.mark.parametrize("shell", SHELLS)
def test_a_writer_that_is_no_longer_wanted_has_not_failed(shell, tmp_path):
    assert in_labds_way(shell, "yes | tr y n | head -n 2 | cat; echo on", tmp_path) == (0, "n\nn\non\n")
    complains = "sh -c 'trap \"\" PIPE; while echo y; do :; done; exit 1'"
    assert in_labds_way(shell, f"{complains} | head -n 1 | cat; {complains} | grep -q y", tmp_path) == (0, "y\n")
    assert in_labds_way(shell, "say 3 | head -n 5", tmp_path) == (3, "said\n")
    assert in_labds_way(shell, "yes | head -n 1 | say 3 | cat", tmp_path) == (3, "y\nsaid\n")


@pytest.mark.parametrize("shell", SHELLS)
def test_a_condition_takes_the_branch_that_it_takes_in_a_plain_shell(shell, tmp_path):
    command = """
        if say 2 | grep said; then echo first; fi
        if false; then :; elif { say 2 | cat; }; then echo second; fi
        until say 2 | cat; do exit 9; done
        ! say 2 | cat || echo negated"""
    assert in_labds_way(shell, command, tmp_path) == outcome(SHELLS[shell], PREFACE + command, tmp_path)
    assert in_labds_way(shell, "if true; then say 2 | cat; fi", tmp_path)[0] == 2


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("command", ['eval "$code"', 'echo; nice sh -ec "${code}" | cat'])
def test_a_variable_that_is_run_as_code_is_watched_too(shell, command, tmp_path):
    assert in_labds_way(shell, command, tmp_path, code="sh -c 'exit 3' | cat")[0] == 3
    assert in_labds_way(shell, command, tmp_path, code="sh -c 'exit 3' & wait")[0] == 3
    assert in_labds_way(shell, command, tmp_path, code="echo | cat")[0] == 0
    assert in_labds_way(shell, f"code=:; {command}", tmp_path, code="false | cat")[0] == 0


@pytest.mark.parametrize("shell", SHELLS)
def test_a_pipe_in_the_background_is_still_known_by_its_last_program(shell, tmp_path):
    command = "echo | sh -c 'echo $$' >pid & wait; [ $! = $(cat pid) ]"
    assert in_labds_way(shell, command, tmp_path) == (0, "")


@pytest.mark.parametrize("shell", SHELLS)
def test_a_bare_wait_fails_if_one_of_its_jobs_did(shell, tmp_path):
    jobs = "for status in 0 %d 0; do say $status | cat >/dev/null & done; wait; echo on"
    assert in_labds_way(shell, jobs % 0, tmp_path) == (0, "on\n")
    assert in_labds_way(shell, jobs % 3, tmp_path) == (3, "")
    assert in_labds_way(shell, "say 3 & wait || echo $?; say 0 & wait", tmp_path) == (0, "said\n3\nsaid\n")
    assert in_labds_way(shell, "say 3 --jobs skill && say 0 | cat & wait", tmp_path) == (3, "said\n")
    assert in_labds_way(shell, "sleep 60 & kill -9 $!; wait; echo on", tmp_path) == (0, "on\n")


def test_bashs_own_syntax_is_left_as_it_is(tmp_path):
    command = """
        function f { [[ b =~ (a|b) ]] && (( 2 | 1 )) && a=(1 2) && cat <(echo $'\\'|') <<<"$1" |& cat; }
        for ((i = 0; i < 1 << 1; i++)); do f x | cat; done
        say 3 | cat"""
    steps, rewritten = exposing_failures(command, {})
    assert outcome(["bash"], "; ".join([*steps, PREFACE + rewritten]), tmp_path) == (3, "'|\n'|\nsaid\n")


def test_any_text_is_read_to_its_end():
    draw = random.Random(1)
    pieces = [*"|&;()<>'\"`$\\{}#\n ", "case ", "esac", "in ", "<<E", "\nE\n", "if ", "for ", "a", "[[ ", "\r"]
    for _ in range(3000):
        command = "".join(draw.choices(pieces, k=draw.randrange(20)))
        letters = iter(exposing_failures(command, {})[1])
        assert all(letter in letters for letter in command), command


@pytest.mark.parametrize("shell", ["dash", "bash", "busybox"])
def test_a_benchmark_that_crashes_before_tee_fails_its_trial(user, stack, shell):
    user.write_lab({"serial": {"port": stack.enter_context(terminal(shell))}, "workdir": user.folder / "work"})
    (user.folder / "bench").write_text('#!/bin/sh\necho half of the work\n[ "$1" = sound ] || kill -SEGV $$\n')
    (user.folder / "bench").chmod(0o755)
    run = user.run(
        status=1,
        matrix={"how": ["crash", "sound"]},
        order="listed",
        upload="bench",
        run="yes | head -n 1; ./bench $how | tee log",
    )
    assert [trial["status"] for trial in run["trials"]] == ["failed", "done"]
    assert "exit status 139" in run["trials"][0]["error"]
    assert "{ PROGRAM || true; }" in run["trials"][0]["error"]


def test_measure_lets_no_crash_win(user):
    user.write_lab()
    printed = user.labd("measure", "--repeat", "1", "echo | tee log", "false | tee log", status=1)
    assert "exit status 1" in printed.stdout + printed.stderr


def test_a_failure_that_does_not_end_the_command_is_told(user):
    user.write_lab()
    (warning,) = user.run(run='echo "@labd value lines $(false | wc -l)"')["warnings"]
    assert "a program before a | or a & failed" in warning
    assert user.run(run="false | wc -l || true")["warnings"] == []
