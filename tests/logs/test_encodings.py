"""Logs that are not UTF-8 give the right figure, or a refusal whose mend works."""

import pytest
from pytest import approx

from labd.logs.log import TimeOrigin
from labd.logs.spans.from_windows import read_windows
from labd.model.errors import InputError
from tests.logs.made_up import JOULES, plain, table


def micro(header, row="{t},{u:.0f}"):
    return table(header, lambda t, w: row.format(t=t, u=w * 1e6, us=int(t * 1e6), w=w))


NEEDS_MICRO = {
    "in brackets": micro("time (s),current (µA),voltage (V)", "{t},{u:.0f},1.0"),
    "in the name": micro("time_s,power_µW"),
    "before a word": micro("time_s,current_µAmps,voltage_V", "{t},{u:.0f},1.0"),
    "in a row of units": micro("time,power\ns,µW"),
    "in a column of units": micro("time_s,power,unit", "{t},{u:.0f},µW"),
    "beside each number": micro("time_s,power", "{t},{u:.0f} µW"),
    "of the time": micro("time (µs),power (W)", "{us},{w}"),
}


@pytest.mark.parametrize("text", NEEDS_MICRO.values(), ids=NEEDS_MICRO)
def test_a_lost_micro_is_refused_and_saving_as_utf8_mends_it(folder, text):
    assert "saving the file as UTF-8" in folder.refusal(text.encode("cp1252"))
    assert folder.joules(text) == approx(JOULES)


def test_the_unit_may_be_typed_instead(folder):
    text = NEEDS_MICRO["in brackets"].encode("cp1252")
    assert "--current 2:UNIT" in folder.refusal(text)
    assert folder.joules(text, current="2:uA") == approx(JOULES)


@pytest.mark.parametrize("name", ["power (?W)", "power_?W"])
def test_a_greek_mu_that_was_saved_as_a_question_mark_is_not_passed_over(folder, name):
    assert 'the unit "?W"' in folder.refusal(micro(f"time_s,{name}"))
    assert folder.joules(micro(f"time_s,{name}"), power="2:uW") == approx(JOULES)


@pytest.mark.parametrize("header", ["Zeit (s),Leistung Prüfling (W),T (°C)", "t_s,Überschuss_power_W,Energía °C"])
def test_other_letters_of_a_code_page_do_no_harm(folder, header):
    assert folder.joules(micro(header, "{t},{w},21.5").encode("cp1252")) == approx(JOULES)


def test_a_lost_micro_that_is_not_needed_does_no_harm(folder):
    assert folder.joules(micro("time_s,power_w,current", "{t},{w},7 µA").encode("cp1252")) == approx(JOULES)
    two = micro("time_s,sensor,power,unit", "{t},a,{w},W\n{t},b,7,µW").encode("cp1252")
    assert folder.joules(two, where={"sensor": "a"}) == approx(JOULES)


def test_utf16_with_no_mark_is_refused_whatever_the_options(folder):
    assert "Save its table as CSV in UTF-8" in folder.refusal(plain().encode("utf-16-be"), time="1s", power="1:W")


@pytest.mark.parametrize("header", ["start (µs),stop (µs)", "start,stop\nµs,µs"])
def test_windows_in_microseconds_are_not_read_as_seconds(tmp_path, header):
    (path := tmp_path / "windows.csv").write_text(f"{header}\n10,20\n", "cp1252")
    with pytest.raises(InputError, match="saving the file as UTF-8"):
        read_windows(path, TimeOrigin(0))
    path.write_text(f"{header}\n10,20\n", "utf-8")
    assert read_windows(path, TimeOrigin(0)).marked[0].span.stop == 20_000
