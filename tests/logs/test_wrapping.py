"""A log gives the same figure whatever it comes in."""

import gzip
import io
import subprocess
import tarfile
import zipfile
from datetime import timedelta

import pytest
from openpyxl import Workbook
from pytest import approx

from labd.logs import text_blocks, wrapping
from tests.logs.made_up import JOULES, RAMP, START, plain, table
from tests.rigs.user import LABD


def zipped(**files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def workbook(time, other_sheets=0):
    book = Workbook()
    book.active.append(["A title"])
    book.active.append(["Time", "Power (W)"])
    for t, w in RAMP:
        book.active.append([time(t), w])
    for _ in range(other_sheets):
        book.create_sheet().append(["notes"])
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def dated(t):
    return START.replace(tzinfo=None) + timedelta(seconds=t)


WRAPPED = {
    "UTF-16": plain().encode("utf-16"),
    "big-endian UTF-16": ("\ufeff" + plain()).encode("utf-16-be"),
    "gzip": gzip.compress(plain().encode()),
    "gzip of UTF-16": gzip.compress(plain().encode("utf-16")),
    "zip": zipped(log=plain()),
    "zip from macOS": zipped(**{"logs/": "", "logs/a.csv": plain(), "__MACOSX/logs/._a.csv": "x"}),
    "workbook of dates": workbook(dated),
    "workbook of times of day": workbook(lambda t: dated(t).time()),
    "workbook of durations": workbook(lambda t: timedelta(seconds=t + 3590)),
}


@pytest.mark.parametrize("content", WRAPPED.values(), ids=WRAPPED)
def test_it_is_read_and_a_cut_one_never_passes_for_whole(folder, content):
    span = folder.span(content)
    assert (span["gross_energy_j"], span["flags"], span["warnings"]) == (approx(JOULES), [], [])
    assert span["file"].endswith("log.csv")
    if content[:2] in (b"PK", b"\x1f\x8b"):
        assert "log.csv: it is a" in folder.refusal(content[: len(content) // 2])


def test_what_holds_more_than_one_log_says_so(folder):
    assert 'first of its 3 sheets is read, "Sheet"' in folder.span(workbook(dated, 2))["warnings"][0]
    assert "holds 2 files (a, b)" in folder.refusal(zipped(a=plain(), b=plain()))
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        archive.add(folder.path / "log.csv", "log.csv")
    assert "tar archive" in folder.refusal(buffer.getvalue())


@pytest.mark.parametrize("kind", ["gzip", "zip"])
def test_what_unpacks_past_the_limit_is_refused(folder, monkeypatch, kind):
    monkeypatch.setattr(wrapping, "MOST_UNPACKED_BYTES", 100)
    assert "GiB" in folder.refusal(WRAPPED[kind])


@pytest.mark.parametrize("command", ["energy", "import"])
def test_both_commands_read_standard_input(user, command):
    done = subprocess.run(
        [LABD, command, "-"], input=WRAPPED["gzip"], env=user.env, cwd=user.folder, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"standard input" in done.stdout
    assert b" 160" in done.stdout


@pytest.mark.parametrize("block", [text_blocks.BLOCK, 150])
def test_a_line_break_in_a_quoted_cell_does_not_end_its_row(folder, monkeypatch, block):
    monkeypatch.setattr(text_blocks, "BLOCK", block)
    text = table('time_s,"the\nnote",power_w', lambda t, w: f'{t},"a ""b"",\n7,8,9\nc",{w}' if t % 2 else f"{t},,{w}")
    assert folder.joules(text) == approx(JOULES)
    line = text[: text.index("\n20.0,")].count("\n") + 2
    assert f"line {line}" in folder.span(text.replace("\n20.0,,4.0", "\n20.0,,x"))["advice"]["gap"]
