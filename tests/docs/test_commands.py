"""The commands that the manual shows are put to labd's own parser. None is run here."""

import re
import shlex
import subprocess
from itertools import groupby
from pathlib import Path

import pytest
from typer.main import get_command

from labd.api.experiments.inputs import find_bench, find_lab
from labd.cli import options
from labd.cli.main import app
from tests.docs.manual import PAGES, examples, inline, page_name
from tests.rigs.needs import ROOT

LABD = get_command(app)
TARGETS = re.findall(r"^([\w-]+):(?!=)", (ROOT / "Makefile").read_text(), re.M)


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    monkeypatch.delenv("LABD_LAB", raising=False)


def script(example):
    return "\n".join(re.findall(r"^\$ (.*)", example.text, re.M)) if example.language == "console" else example.text


def commands(text):
    """The words of each simple command. What it is redirected to counts as another."""
    for line in text.replace("\\\n", " ").splitlines():
        words = shlex.shlex(line, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        for is_operator, command in groupby(words, lambda word: re.fullmatch(r"[();<>|&]+", word) is not None):
            if not is_operator:
                yield list(command)


def check_labd(name, arguments, folder):
    """An experiment that ships with labd must also take the flags, and fit the bench."""
    given = LABD.commands[name].make_context(name, arguments).params
    if name in ("run", "check") and (file := folder / given["file"]).is_relative_to(ROOT / "experiments"):
        request = options.request(file, given["bench"], given["set_"], given["with_"])
        entry = find_bench(request, find_lab(given["lab"] and folder / given["lab"], file.parent))
        assert request.trials(entry.vars if entry else {}, seed=0)


def check_make(arguments):
    if "-C" not in arguments:
        assert {word for word in arguments if "=" not in word} <= {*TARGETS}


def check_script(text):
    subprocess.run(["sh", "-n"], input=text, text=True, check=True)
    folder = ROOT
    for program, *arguments in commands(text):
        if program == "cd":
            folder /= arguments[0]
        elif program == "make":
            check_make(arguments)
        elif Path(program).name == "labd":
            check_labd(arguments[0], arguments[1:], folder)
        elif program not in ("sudo", "pip"):
            assert "labd" not in arguments, "labd is started in a way that this test cannot follow"


@pytest.mark.parametrize("example", examples("sh", "console"), ids=str)
def test_the_commands_of_an_example_are_accepted(example):
    assert script(example)
    check_script(script(example))


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_a_command_within_a_sentence_has_those_options(page):
    """There it may lack arguments, or have placeholders for them."""
    for code in inline(page, "code_inline"):
        if code.content.startswith("make "):
            check_make(code.content.split()[1:])
        elif code.content.startswith("labd "):
            words = shlex.split(re.sub(r"[\[\]]", "", code.content))[1:]
            command = LABD if words[0].startswith("-") else LABD.commands[words.pop(0)]
            context = command.context_class(command)
            known = {flag for each in command.get_params(context) for flag in (*each.opts, *each.secondary_opts)}
            assert {word for word in words if word.startswith("-")} <= known, code.content


def test_every_command_is_in_the_list_of_commands():
    listed = {word for code in inline(ROOT / "docs/commands.md", "code_inline") for word in code.content.split()[:2]}
    assert LABD.commands.keys() <= listed


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("labd rnu experiment.yaml", "rnu"),
        ("true && labd show last --jsno > out", "No such option"),
        ("labd show", "Missing"),
        ("labd run experiments/starter/experiment.yaml --with repeats=1", "unknown key"),
        ("cd experiments\nlabd run absent.yaml", "no such file"),
        ("make tset", "tset"),
    ],
)
def test_a_wrong_command_would_fail(line, cause):
    with pytest.raises(Exception, match=cause):
        check_script(line)
