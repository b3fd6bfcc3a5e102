"""`labd energy`, as it is typed."""

import re
from pathlib import Path

import pytest
from pytest import approx
from typer.testing import CliRunner

from labd.cli.main import app
from labd.model.errors import InputError
from labd.model.spans import SpanResult
from tests.logs.made_up import JOULES, RAMP, plain, table
from tests.rigs.needs import ROOT


def test_the_json_is_one_span_and_the_plot_shows_its_window(user):
    (user.folder / "a $b$.csv").write_text(plain())
    flags = "--from", "10", "--to", "0.5min", "--idle-power", "1500 mW", "--ops", "1e3", "--plot", "out/trace.svg"
    span = user.json("energy", "a $b$.csv", *flags)
    assert (span["gross_energy_j"], span["net_energy_j"], span["energy_per_op_j"]) == approx((80, 50, 0.05))
    assert span["columns"][1] == {"role": "power", "column": "power (W)", "unit": "W"}
    keys = (ROOT / "docs/reference/json.md").read_text().partition("## SpanResult")[2].split("\n\n")[2]
    documented = {key for row in keys.splitlines()[2:] for key in re.findall(r"`(\w+)`", row.split("|")[1])}
    only_if_filled = {key for key, field in SpanResult.model_fields.items() if field.exclude_if}
    assert {"net_energy_j", "flags"} <= documented - only_if_filled <= set(span)
    drawn = (user.folder / "out/trace.svg").read_text()
    assert "window: 80.00 J" in drawn
    assert "a $b$.csv" in drawn


def test_several_files_give_a_table_and_each_bad_one_a_line(user):
    files = {
        "good.csv": plain().replace(" (W)", "").encode(),
        "[red]hole.csv": plain(RAMP[:20] + RAMP[30:]).encode(),
        "empty.csv": b"",
        "picture.png": (ROOT / "docs/dashboard.png").read_bytes(),
        "header.csv": b"time,power\n",
    }
    for name, content in files.items():
        (user.folder / name).write_bytes(content)
    said = user.labd("energy", *files, "absent.csv", "--unit", "mWh", status=2)
    assert 'good.csv: time from "time (s)" (s), power from "power" (W)' in said.stdout
    assert re.search(rf"good.csv +81 +40.00 +4.000 +{JOULES / 3.6:.2f}", said.stdout)
    assert re.search(r"\[red\]hole.csv +71 .* gap", said.stdout)
    starts = [
        'warning: good.csv: "power" has no unit: read as W',
        "empty.csv: the file is empty",
        "picture.png: it is not a power log",
        "header.csv: there are no rows of numbers",
        "absent.csv: No such file",
    ]
    assert [line[: len(start)] for line, start in zip(said.stderr.splitlines(), starts, strict=True)] == starts


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--from 5 --to 2", "is not after --from"),
        ("--from -1", "negative"),
        ("--from 40", "is not before the log's end, at 40 s"),
        ("--to nan", "not one number"),
        ("--idle 5", "A:B"),
        ("--idle 50:60", "--idle: 50 s is not before"),
        ("--idle 0:5 --idle-power 1", "Give one"),
        ("--idle-power 5MW", 'Did you mean "5 mW"'),
        ("--ops 0", "more than 0"),
        ("--plot a.txt", ".svg, .pdf or .png"),
        ("--power power_W", 'Did you mean "power (W)"'),
        ("--power 9", "Use 1 to 2"),
        ("--power 2:mA", "not a unit for it"),
        ("--current 2", 'is in "W"'),
        ("--power 2 --counter 2", "Give one"),
        ("--time 1:weeks", "not a unit of time"),
        ("--where 2=x", "no row has"),
    ],
)
def test_a_wrong_flag_is_named(tmp_path, flags, words):
    Path(tmp_path, "log.csv").write_text(plain())
    done = CliRunner().invoke(app, ["energy", str(tmp_path / "log.csv"), *flags.split()])
    assert words in (str(done.exception) if isinstance(done.exception, InputError) else done.stderr)
    assert (done.exit_code != 0, done.stdout) == (True, "")


def test_formats_are_listed_and_one_can_be_forced(user):
    listed = user.labd("energy", "--list-formats").stdout
    assert {"nvidia-smi", "tegrastats", "perf", "table"} < {line.split()[0] for line in listed.splitlines()}
    (user.folder / "gpu.csv").write_text(table("time_s, power.draw [W]", lambda t, w: f"{t}, {w:.2f} W"))
    spans = [user.json("energy", "gpu.csv", *flags) for flags in ([], ["--format", "TABLE"])]
    assert [(each["format"], each["gross_energy_j"]) for each in spans] == [
        ("nvidia-smi", approx(JOULES)),
        ("table", approx(JOULES)),
    ]


def test_an_unknown_format_is_refused_with_the_nearest(folder):
    assert 'Did you mean "tegrastats"?' in folder.refusal(plain(), format="tegrastat")
    for name in "energyrunner", "powerz", "ptdaemon", "wattsup":
        refusal = folder.refusal(plain(), format=name)
        assert "log.csv: it" in refusal and "failed on it" not in refusal
