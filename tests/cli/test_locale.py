"""Accents pass through every command where Python would use ASCII."""

import os

import pytest


@pytest.mark.parametrize(
    "ascii_only",
    [{"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}, {"PYTHONIOENCODING": "ascii"}],
    ids=["locale", "output"],
)
def test_accents_in_names_paths_arguments_and_the_environment(user, ascii_only):
    user.env |= ascii_only | {"WORD": "crème"}
    user.write_lab(vars={"word": "${WORD}"}, public_vars=["word"])
    (user.folder / "été.sh").write_text('echo "@labd start $word"; echo "@labd stop $word"')
    user.write("café.yaml", {"bench": user.bench, "upload": "été.sh", "run": "sh été.sh"})
    assert "café" in user.labd("check", "café.yaml").stdout
    assert "crème" in user.labd("run", "café.yaml", "--tag", "où=là").stdout
    assert [(run["name"], run["tags"]) for run in user.json("list")] == [("café", {"où": "là"})]


def test_a_name_in_another_encoding_is_refused(user):
    name = os.fsdecode("café.yaml".encode("latin-1"))
    user.write_lab()
    user.write(name, {"bench": user.bench, "run": "true"})
    assert "is not UTF-8 text. Rename it" in user.labd("run", name, status=2).stderr
