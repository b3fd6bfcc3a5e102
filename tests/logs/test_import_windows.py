import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labd.logs.log import TimeOrigin
from labd.logs.spans.from_windows import read_windows
from labd.model.errors import InputError
from tests.logs.importing import BEGAN, Importer, column, dated, power_log
from tests.rigs.needs import outside_data

CLEAN = "name,start,stop,ops,size\naes,10.5,20,1000,small\naes,25,35.25,2000,big\n"
SAVED = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "windows": "\ufeffsep=,\r\n" + CLEAN.replace("\n", ",,\r\n") + ",,,,\r\n",
    "title": "Runs from start to end\n\n# by Ada\n" + CLEAN.replace("\naes,25", "\n\n# aes,1,2,3,x\naes,25"),
    "commented header": "# " + CLEAN,
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN).replace("000", ",000"),
    "markdown": "".join(f"| {row.replace(',', ' | ')} |\n" for row in CLEAN.replace("\n", "\n-,-\n", 1).split()),
    "other words": CLEAN.replace("name,start,stop,ops", "Label,Start Time (s),END_S,Operations"),
    "units below": "name,start,stop,ops,size\n,(ms),(ms),,\naes,10500,20000,1000,small\naes,25000,35250,2000,big\n",
    "units in cells": "name,start,stop,ops,size\naes,10.5 s,20000 ms,1e3,small\naes,25s,35.25 s,2 000,big\n",
    "durations": "size,ops,t_start,duration_ms,name\nsmall,1000,10.5,9500,aes\nbig,2000,25,10250,aes\n",
    "elapsed": "name,from,to,ops,size\naes,0:00:10.5,0:00:20,1000,small\naes,0:00:25,0:00:35.25,2000,big\n",
    "counted": "rep,name,start,stop,ops,size,notes\n1,aes,10.5,20,1000,small,cold\n2,aes,25,35.25,2000,big,\n",
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("windows") / "w.csv"

    def read(text):
        path.write_bytes(text.encode())
        marked = read_windows(path, TimeOrigin(0)).marked
        return [
            (each.span.name, each.span.start / 1e9, each.span.stop / 1e9, each.span.ops, each.params) for each in marked
        ]

    return read


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it(read, form):
    assert read(SAVED[form]) == [("aes", 10.5, 20, 1000, {"size": "small"}), ("aes", 25, 35.25, 2000, {"size": "big"})]


def test_a_column_of_ops_may_be_blank_throughout(read):
    assert read("name,start,stop,ops,notes\na,1,2,,cold\nb,3,4,\n") == [("a", 1, 2, 1, {}), ("b", 3, 4, 1, {})]


@pytest.mark.parametrize("text", ["aes,1.5,3\n", "1.5\t3\taes\n", "aes;1,5;3;1\n"])
def test_a_table_with_no_header(read, text):
    assert read(text) == [("aes", 1.5, 3, 1, {})]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no line names the columns"),
        ("1,10,20\n", "no line names the columns"),
        ("aes,0,10,5\n", "no line names the columns"),
        ("name,start (samples),stop (samples)\na,1,2\n", "no line names the columns"),
        ("name,start,stop\n", "no window"),
        ("name,start,stop\na,0,5,1,5\n", ":2: it has 5 cells"),
        ("name,start,stop\na,1,2\ntotal,,\n", ':3: the start "" is not a time'),
        ("name,start,stop\na,1,2\nb,3,4\nTotal,4,6\n", ":4: this row adds up the others"),
        ("name,start,stop\na,1,soon\n", ':2: the stop "soon" is not a time'),
        ("name,start,stop\na,5,5\n", ":2: the window does not stop after it starts"),
        ("name,start,stop\na,1,2\na,1,2\n", ":3: line 2 has the same window"),
        ("name,start,stop\na,20,30\nb,1,2\na,20.1,30.1\n", ":4: line 2 has most of this window"),
        ("name,start,stop\na,25,26\na,1,30\na,2,2.5\n", ":4: line 3 has most of this window"),
        ("name,start (ms),duration\na,20000,50\n", 'Name it "duration (ms)" or "duration (s)"'),
        ("name,start_min,length\na,0.25,1\n", 'the starts are in min, and "length" names no unit'),
        ("name\tstart\tstop\na\t1,000\t2,000\n", ':2: "1,000" is ambiguous'),
        ("name;start;stop;ops\na;1;2;1.000\n", ':2: "1.000" is ambiguous'),
        ("name,start,stop\na,1:30,2:00\n", "seconds or in minutes"),
        ("name,start,stop,ops\na,1,2,0\n", ':2: ops "0"'),
        ("name,start,stop,ops\na,1,2,100\nb,3,4,\n", ":3: ops is blank, though line 2 has a count"),
        ("name,ops,start,stop\na,,1,2\nb,100,3,4\n", ":2: ops is blank, though line 3 has a count"),
        ("name,start,stop,ops\na,1,2,100\nb,3,4\n", ":3: it has 3 cells, but other rows have 4"),
        ("name,start,stop,ops,bits\na,1,2,100,128\nb,3,4,256\n", ":3: it has 4 cells, but other rows have 5"),
        ("name,start,stop,ops\na,0:00:01,0:00:05,9\nTotal,,,9\n", ':3: the start "" is not a time. Remove this row of'),
        ("name,start,stop\na,0:00:01,0:00:05\nall,,\n", ':3: the start "" is not a time'),
        ("name,start,begin,stop\na,1,2,3\n", "Keep one"),
        ("start (s),stop (ms)\n1,2000\n", "different units"),
    ],
)
def test_what_cannot_be_read_is_named(read, text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read(text)


@settings(max_examples=60)
@given(st.integers(0, len(CLEAN)), st.integers(0, 9), st.text(',;\t"\n:.-#e9 \0', max_size=4))
def test_a_damaged_table_is_read_or_refused(read, at, cut, piece):
    try:
        assert all(start < stop for _, start, stop, *_ in read(CLEAN[:at] + piece + CLEAN[at + cut :]))
    except InputError as error:
        assert "w.csv" in str(error)


def test_windows_are_interpolated_as_labd_energy_does(tmp_path):
    importer = Importer(tmp_path)
    ramp = "time (s),power (W)\n" + "".join(f"{second},{1 + max(second - 5, 0) / 10}\n" for second in range(30))
    run = importer.run(ramp, "--idle=0:5", "--ops=4", windows="start,stop\n6.25,12.5\n")
    alone = importer.json("energy", "power.txt", "--from=6.25", "--to=12.5", "--idle=0:5", "--ops=4")
    (span,) = run["spans"]
    assert span["net_energy_j"] == pytest.approx((7.5**2 - 1.25**2) / 20, rel=1e-6)
    assert (span["rule"], span["flags"]) == (alone["rule"], alone["flags"])
    for key in ("duration_s", "samples", "ops", "idle_power_w", "gross_energy_j", "energy_per_op_j"):
        assert span[key] == pytest.approx(alone[key], rel=1e-6)


def test_a_window_outside_the_log_has_no_number(tmp_path):
    importer = Importer(tmp_path)
    run = importer.run(power_log(), "--idle-power=1", windows="start,stop\n-5,5\n11,19\n95,105\n200,210\n")
    assert column(run, "net_energy_j") == [None, pytest.approx(16), None, None]
    assert column(run, "flags") == [["gap"], [], ["gap"], ["gap"]]
    assert run["summary"][0]["net_energy_j"]["n"] == 1
    assert "no span lies in the power log" in importer.refusal(power_log(), windows="start,stop\n11000,19000\n")


@pytest.mark.parametrize(
    "stamp",
    [dated, lambda at: dated(at, "%d/%m/%Y %H:%M:%S.%f"), lambda at: dated(at, "%H:%M:%S.%f"), lambda at: BEGAN + at],
    ids=["iso", "day first", "time of day", "unix"],
)
def test_windows_by_date(tmp_path, stamp):
    run = Importer(tmp_path).run(power_log(dated), windows=f"start,stop\n{stamp(11)},{stamp(19)}\n")
    assert (column(run, "start_s"), column(run, "gross_energy_j")) == ([pytest.approx(11)], [pytest.approx(24)])


def test_a_log_that_does_not_start_at_zero_says_how_windows_count(tmp_path):
    run = Importer(tmp_path).run(power_log(lambda at: f"{at + 5:.1f}"), windows="start,stop\n16,24\n")
    assert column(run, "start_s") == [16]
    assert any("--offset=-5." in warning for warning in run["warnings"])


def published():
    return json.loads(outside_data("traces/expected.json").read_text())


@pytest.mark.parametrize("name", ["energyrunner-stm32h7", "energyrunner-stm32l4", "ptdaemon-orin", "ptdaemon-work"])
def test_published_figures(tmp_path, name):
    (trace,) = (each for each in published() if each["file"].startswith(name))
    windows = [each["window"] for each in trace["published"]]
    rows = [
        f"{each.get('start', each['start_s'])},{each.get('end', each['end_s'])},{each.get('operations', 1)}\n"
        for each in windows
    ]
    (tmp_path / "w.csv").write_text("start,stop,ops\n" + "".join(rows))
    run = Importer(tmp_path).json("import", outside_data(f"traces/{trace['file']}"), "--windows=w.csv")
    for span, figure in zip(run["spans"], trace["published"], strict=True):
        key, scale = {"uJ": ("gross_energy_j", 1e6), "W": ("mean_power_w", 1)}.get(
            figure["unit"], ("energy_per_op_j", 1e3)
        )
        assert span[key] * scale == pytest.approx(figure["value"], rel=0.001)
        assert span["flags"] == ["no-baseline"]


@pytest.mark.parametrize(
    ("rows", "notes"),
    [
        ("a,0,10\na,10,20\nall,0,20\n", []),
        ("a,0,10.05\na,10,20\n", []),
        ("a,9,20\na,0,10\n", ["w.csv: the windows of lines 3 and 2 overlap by 1 s, which counts in both"]),
    ],
)
def test_repetitions_that_overlap_a_little_are_warned_of(tmp_path, rows, notes):
    (tmp_path / "w.csv").write_text("name,start,stop\n" + rows)
    assert [each.split(". ")[0] for each in read_windows(tmp_path / "w.csv", TimeOrigin(0)).notes] == notes


@pytest.mark.parametrize("text", ["start (s),duration\n60,2\n", "start (min),duration\n1,2 s\n"])
def test_a_duration_whose_unit_is_clear_needs_none_in_its_name(tmp_path, text):
    (tmp_path / "w.csv").write_text(text)
    (marked,) = read_windows(tmp_path / "w.csv", TimeOrigin(0)).marked
    assert (marked.span.start, marked.span.stop) == (60e9, 62e9)


@pytest.mark.parametrize(
    ("zero_s", "options", "is_warned"),
    [(7, ["--from=27", "--to=37"], True), (7, ["--idle=0:5"], False), (7, [], False), (0.05, ["--from=20"], False)],
)
def test_labd_energy_also_warns_of_times_that_may_be_the_logs_own(tmp_path, zero_s, options, is_warned):
    (tmp_path / "p.csv").write_text("time (s),Power (W)\n" + "".join(f"{zero_s + t},2\n" for t in range(80)))
    warnings = Importer(tmp_path).json("energy", "p.csv", *options)["warnings"]
    assert ["subtract 7 s" in each for each in warnings] == [True] * is_warned
