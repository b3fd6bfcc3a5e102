"""The compression study, through the commands of docs/paper.md, with one trial a cell and a fixed idle power."""

import gzip
import json
import re
import shlex
import subprocess

import pytest

from tests.rigs import needs

STUDY = needs.ROOT / "experiments/compression/experiment.yaml"
PAPER = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{package/tables}\end{document}"


@pytest.mark.timeout(600)
def test_from_the_first_sweep_to_a_rerun(user):
    for program in ("gzip", "bzip2", "xz", "pdflatex"):
        needs.program(program)
    assert len(STUDY.read_text().splitlines()) <= 20
    typed = re.findall(r"^labd (.*)", (needs.ROOT / "docs/paper.md").read_text(), re.M)
    steps = {words[0]: words for words in map(shlex.split, typed)}

    run = user.json("run", STUDY, "--with=repeat=1", "--with=baseline=0.8 W")
    assert len(run["summary"]) == 12
    cell = next(each for each in run["summary"] if [*each["params"].values()] == ["gzip", "6", "3000000"])
    text = "".join(f"{number}\n" for number in range(1, 500_000)).translate(str.maketrans("0123456789", "etaoinshrd"))
    packed = len(gzip.compress(text.encode()[:3_000_000], 6))
    assert cell["metrics"]["ratio"]["mean"] == pytest.approx(3e6 / packed, rel=0.02)
    assert cell["energy_per_op_j"]["mean"] == pytest.approx(cell["net_energy_j"]["mean"] / 3)
    assert cell["metrics"]["edp"]["mean"] == pytest.approx(cell["net_energy_j"]["mean"] * cell["duration_s"]["mean"])
    assert len(user.json(*steps["compare"])["comparisons"]) == 12

    extended = user.json(*steps["extend"])
    assert (extended["id"], len(extended["summary"]), len(extended["sittings"])) == (run["id"], 18, 2)
    user.labd(*steps["discard"])
    table = user.labd("show", "last").stdout
    assert "J/MB" in table
    assert "a backup was running" in table

    assert user.json(*steps["report"])["front"]
    assert (user.folder / "front.pdf").read_bytes().startswith(b"%PDF")
    user.labd(*steps["export"])
    assert "a backup was running" in (user.folder / "package/tables.tex").read_text()
    (user.folder / "paper.tex").write_text(PAPER)
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=user.folder, check=True, stdin=subprocess.DEVNULL)

    again = user.labd(*steps["rerun"], "--json")
    ratios = [
        {tuple(each["params"].values()): each["metrics"]["ratio"]["mean"] for each in own["summary"]}
        for own in (extended, json.loads(again.stdout))
    ]
    assert ratios[0] == ratios[1]
    assert "compared with" in again.stderr
