"""The current in an ordinary table, beside its watts or alone."""

import pytest
from pytest import approx

from labd.logs import text_blocks
from tests.logs.made_up import RAMP, table
from tests.logs.meter_files import COULOMBS, figures

PAIR = "time (s),current (mA),voltage (V)"


@pytest.mark.parametrize(
    ("header", "row", "choices", "coulombs", "joules"),
    [
        ("time (s),current (mA)", "{t},{ma}", {}, COULOMBS, None),
        ("time (s),current (mA)", "{t},{ma}", {"voltage": "3V"}, COULOMBS, 0.48),
        ("time (s),current (mA)", "{t},{ma}", {"voltage": "230V"}, None, 36.8),
        ("time (s),power (mW)", "{t},{ma}", {"voltage": "2V"}, COULOMBS / 2, 0.16),
        ("time (s),power (mW)", "{t},{ma}", {"voltage": "230V"}, None, 0.16),
        (PAIR, "{t},{ma},3", {}, COULOMBS, 0.48),
        (PAIR, "{t},{ma},230", {}, None, 36.8),
        (f"{PAIR},power (mW)", "{t},{ma},1,{ma}", {}, COULOMBS, 0.16),
    ],
)
@pytest.mark.parametrize("rows", [RAMP, RAMP[::-1]], ids=["oldest first", "newest first"])
def test_a_direct_current_gives_a_charge(folder, header, row, choices, coulombs, joules, rows):
    found = figures(folder.open(table(header, lambda t, ma: row.format(t=t, ma=ma), rows), **choices))
    assert (found.coulombs, found.joules, found.flags) == (approx(coulombs), approx(joules), [])


def test_a_current_that_cannot_be_read_beside_a_power_is_told_of(folder):
    log = folder.open(table(f"{PAIR},power (mW)", lambda t, ma: f"{t},{'x' if t == 20 else ma},1,{ma}"))
    assert figures(log).coulombs == figures(log).coulombs == approx(COULOMBS)
    assert ["1 row" in note for note in log.notes] == [True]


def test_a_doubtful_current_is_named_in_amperes(folder):
    figures(log := folder.open(table("time (s),current (mA)", lambda t, ma: f"{t},{900 if t == 20 else ma}")))
    assert "0.9 A at 20 s" in log.doubts()[0].advice


@pytest.mark.parametrize("block", [text_blocks.BLOCK, 150])
def test_a_voltage_in_some_rows_is_held(folder, monkeypatch, block):
    monkeypatch.setattr(text_blocks, "BLOCK", block)
    log = folder.open(table(PAIR, lambda t, _: f"{t},1000,{(2 if t < 20 else 4) if t % 2 == 0.5 else ''}"))
    found = figures(log)
    assert (found.samples, found.joules, found.flags) == (81, approx(2 * 20 + 3 * 0.5 + 4 * 19.5), [])
    assert "is held" in log.notes[0]


@pytest.mark.parametrize("cell", [lambda t: "3" * (t < 20), lambda t: "x" if t == 20 else "" if t % 2 else "3"])
def test_a_voltage_that_falls_silent_or_is_damaged_is_a_gap(folder, cell):
    assert figures(folder.open(table(PAIR, lambda t, ma: f"{t},{ma},{cell(t)}"))).flags == ["gap"]
