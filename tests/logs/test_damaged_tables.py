"""Logs that were joined, and rows with a cell too few or too many."""

import pytest
from pytest import approx

from labd.logs import text_blocks as text_module
from tests.logs.made_up import JOULES, RAMP, date, plain, table

HEADER = "time (s),voltage (V),power (W),temp"


@pytest.fixture(params=[text_module.BLOCK, 150], ids=["whole", "in blocks"])
def blocks(request, monkeypatch):
    monkeypatch.setattr(text_module, "BLOCK", request.param)


def row(t, w):
    return f"{t},12,{w:.3f},41"


def long_log(rows=60_000):
    """2 W, in more than one block."""
    return table(HEADER, row, [(t, 2) for t in range(rows)])


@pytest.mark.parametrize(
    "second",
    [
        "time (s),voltage (V),power (mW),temp",
        "time (s),power (W),voltage (V),temp",
        "time (ms),voltage (V),power (W),temp",
        "time (s),voltage (V),3V3 power (W),temp",
        "time (s),power (W)",
        "time (s),voltage (V),current (A),power (W),temp",
        "time (s);voltage (V);power (W);temp",
        "# time (s),voltage (V),power (mW),temp",
        '\ufeff"time (s)","voltage (V)","power (mW)","temp"',
        "s,V,mW,C",
    ],
)
def test_a_second_header_that_differs_is_refused(folder, blocks, second):
    refusal = folder.refusal(table(HEADER, row, RAMP[:40]) + table(second, row, RAMP[40:]))
    assert all(words in refusal for words in ("line 42", "differs from the first", "Split the file"))


@pytest.mark.parametrize(
    ("first", "second", "spell", "choices"),
    [
        ("time_s power_w", "time_s power_mw", lambda t, w: f"{t} {w}", {}),
        ("time_s,power_w", "time_s,voltage_v,power_w", lambda t, w: f"{t},{'5,' * (t >= 20)}{w}", {}),
        ("power_w", "power_mw", lambda t, w: f"{w}", {"time": "0.5s"}),
        ("Timestamp,Value", "Value,Timestamp", lambda t, w: f"{t},{w}", {"power": "2"}),
        ("Time,Power (W)", "Time,Power (mW)", lambda t, w: f"{date(t, '%FT%T.%L')},{w}", {}),
        ("id,time_s,power_w", "id,time_s,power_mw", lambda t, w: f"a,{t},{w}", {"where": {"id": "a"}}),
        ("time,power\ns,W", "time,power\ns,mW", lambda t, w: f"{t},{w}", {}),
    ],
)
def test_in_any_kind_of_table(folder, first, second, spell, choices):
    begun = table(first, spell, RAMP[:40])
    assert "differs from the first" in folder.refusal(begun + table(second, spell, RAMP[40:]), **choices)


@pytest.mark.parametrize(
    "between",
    [
        HEADER,
        f"\ufeff{HEADER}",
        '"Time (s)", "Voltage (V)", "Power (W)", "Temp"',
        "# this time the power was cut, and the current fell",
        "Error: current too high, retrying",
        "no power reading this time",
    ],
)
def test_a_repeated_header_or_a_message_is_passed_over(folder, blocks, between):
    assert folder.joules(table(HEADER, row, RAMP[:40]) + table(between, row, RAMP[40:])) == approx(JOULES)


def test_a_second_header_is_seen_far_into_a_long_file(folder):
    text = long_log()
    assert folder.joules(text.replace("\n59000,", f"\n{HEADER}\n59000,")) == approx(2 * 59_999)
    assert "line 59002" in folder.refusal(text.replace("\n59000,", f"\n{HEADER.replace('(W', '(mW')}\n59000,"))


FORMS = {
    "commas": lambda text: text,
    "spaces": lambda text: text.replace(" (", "(").replace(",", "  "),
    "tabs": lambda text: text.replace(",", "\t"),
    "a comma at the end": lambda text: text.replace("\n", ",\n"),
    "quotes": lambda text: text.replace(",41", ',"41,5"').replace("temp", '"temp"'),
    "a remark": lambda text: text.replace("temp", "temp,note").replace(",41", ",41,ok"),
    "a remark now and then": lambda text: text.replace("temp", "temp,note").replace("00,41", "00,41,ok"),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_row_that_lacks_a_cell_is_a_gap(folder, blocks, form):
    span = folder.span(form(table(HEADER, row).replace("\n20.0,12,", "\n20.0,")))
    assert (span["gross_energy_j"], span["flags"], span["samples"]) == (approx(JOULES), ["gap"], 80)
    assert "wrong columns: line 42" in span["advice"]["gap"]


def test_rows_that_often_lack_a_middle_cell_are_gaps(folder):
    text = table(HEADER, lambda t, w: row(t, w).replace(",12,", "," if t % 2 == 1 else ",12,"))
    assert folder.joules(text, flags=["gap"]) == approx(JOULES)


@pytest.mark.parametrize("other", ["59100,12,2.000,41", "59100,12,7,2.000,41"], ids=["alone", "beside a long row"])
def test_a_row_that_lacks_a_cell_is_seen_far_into_a_long_file(folder, monkeypatch, other):
    monkeypatch.setattr(text_module, "BLOCK", 400_000)
    span = folder.span(long_log().replace("\n59000,12,", "\n59000,").replace("59100,12,2.000,41", other))
    assert (span["gross_energy_j"], span["flags"]) == (approx(2 * 59_999, rel=1e-9), ["gap"])
    assert "line 59002" in span["advice"]["gap"]


@pytest.mark.parametrize(
    "last",
    [
        lambda t: ",41" * (t % 5 == 0),
        lambda t: ",41" * (t % 5 != 0),
        lambda t: ",41" if t != 20 else ",",
        lambda t: ",busy" * (t != 20),
        lambda t: ",busy" * (t == 20),
    ],
)
def test_a_last_cell_may_be_absent(folder, blocks, last):
    span = folder.span(table(HEADER, lambda t, w: f"{t},12,{w:.3f}{last(t)}"))
    assert (span["gross_energy_j"], span["flags"], span["warnings"]) == (approx(JOULES), [], [])


def test_a_name_with_no_cell_in_any_row_is_told_of(folder):
    span = folder.span(table(HEADER, lambda t, w: f"{t},12,{w:.3f}"))
    assert (span["gross_energy_j"], span["flags"]) == (approx(JOULES), [])
    assert 'they lack "temp"' in span["warnings"][0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (table('"time","power"', lambda t, w: f'"{2 * t + 1:.0f}",{t},{w}'), "number the rows"),
        (table("time,power,host,phase", lambda t, w: f"{2 * t + 1:.0f},{t},{w},a,idle"), "number the rows"),
        (plain(RAMP[:40]) + table(None, lambda t, w: f"{t},{w},41", RAMP[40:]), "line 42 has 3 cells"),
        (plain(RAMP[:40]) + table(None, lambda t, w: f"{t},{w},41", RAMP[40:]), "added from there on"),
        (table("time,power", lambda t, w: f"{t},{w},41"), "give each column a name"),
    ],
)
def test_one_cell_too_many_is_not_blamed_on_decimal_commas(folder, text, cause):
    refusal = folder.refusal(text)
    assert cause in refusal and "decimal" not in refusal
