"""Accents pass through every command where Python would use ASCII."""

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
