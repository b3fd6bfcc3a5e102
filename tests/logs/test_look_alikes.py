"""Columns that pass for the power and are not, and logs that are no table."""

import pytest
from pytest import approx

from labd.logs import text_blocks as text_module
from labd.logs.table.header import describe
from tests.logs.made_up import JOULES, RAMP, counted, table


@pytest.mark.parametrize(
    "name",
    [
        "Power (W) x1000",
        "Power (W) x1000.0",
        "Power (W) x1e-06",
        "Power (W) x 1.0E+03",
        "Power (W) x10e-3",
        "power_W*1e12",
        "Power (W) x10",
        "Power (W) ×1000",
        "power_w_x1000",
        "Power (x1000)",
        "Power*1e3 [W]",
        "1000x W",
    ],
)
def test_a_factor_in_the_name_is_refused(folder, name):
    text = table(f"time (s),{name}", lambda t, w: f"{t},{w * 1000:.0f}")
    assert "factor" in folder.refusal(text)
    assert folder.joules(text, power="2:mW") == approx(JOULES)


@pytest.mark.parametrize("name", ["PCIe x16 power (W)", "GTX1000 power (W)", "TX2 power (W)", "Running power (W)"])
def test_other_names_are_still_readings(name):
    column = describe(0, name)
    assert (column.unit.symbol, column.is_aside) == ("W", False)


NO_READINGS = {
    "Cumulative Power (W)": (lambda t, w: counted(t), "running total"),
    "Running Average Power (W)": (lambda t, w: (2 + w) / 2, "running average"),
    "PL1 (W)": (lambda t, w: 45, "limit"),
    "Nominal Power": (lambda t, w: 5, "limit"),
    "TDP [W]": (lambda t, w: 5, "limit"),
    "tx_power": (lambda t, w: 4.5, "signal"),
    "txPower": (lambda t, w: 4.5, "signal"),
}


@pytest.mark.parametrize("name", NO_READINGS)
def test_what_is_no_reading_is_passed_over_or_refused(folder, name):
    value, cause = NO_READINGS[name]
    assert cause in folder.refusal(table(f"time (s),{name}", lambda t, w: f"{t},{value(t, w):.3f}"))
    span = folder.span(table(f"time (s),U (V),I (A),{name}", lambda t, w: f"{t},5,{w / 5:.3f},{value(t, w):.3f}"))
    assert span["gross_energy_j"] == approx(JOULES)
    assert cause in span["warnings"][0]
    assert folder.joules(table(f"time (s),{name}", lambda t, w: f"{t},{w}"), power="2") == approx(JOULES)


def beside_volts_and_amperes(name, value):
    return table(f"time (s),U (V),I (A),{name}", lambda t, w: f"{t},5,{w / 5:.3f},{value(w):.3f}")


@pytest.mark.parametrize("name", ["Avg Power (W)", "Power (W)"])
def test_a_running_average_is_known_by_its_values(folder, name):
    span = folder.span(beside_volts_and_amperes(name, lambda w: (2 + w) / 2))
    assert span["gross_energy_j"] == approx(JOULES)
    assert "running average" in span["warnings"][0]


def test_a_power_that_is_not_the_product_is_told_of(folder):
    lagging = beside_volts_and_amperes("Avg Power (W)", lambda w: max(2, w - 0.5))
    assert "running average" in folder.span(lagging)["warnings"][0]
    assert "0.5 times" in folder.span(beside_volts_and_amperes("Radio (W)", lambda w: w / 2))["warnings"][0]
    assert folder.span(beside_volts_and_amperes("Avg Power (W)", lambda w: w))["warnings"] == []


@pytest.mark.parametrize("names", ["L1 (W),L2 (W),L3 (W)", "power_a_w,power_b_w,power_c_w", "P1 (W),P2 (W),P3 (W)"])
def test_one_phase_is_not_the_sum_of_the_others(folder, names):
    text = table(f"time (s),{names}", lambda t, w: f"{t},{w:.3f},{w - 1.5:.3f},1.5")
    assert "3 columns could be the power" in folder.refusal(text)
    assert folder.joules(text, power="2") == approx(JOULES)


@pytest.mark.parametrize("block", [text_module.BLOCK, 150])
@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("Time (s),Power,Unit", "{t},{value},{unit}"),
        ("Time (s),Value,Unit", "{t},{value},{unit}"),
        ("Time (s),Power (mW),Unit", "{t},{value},{unit}"),
        ("Time (s),Unit,Power", "{t},{unit},{value}"),
        (None, "{t} {value} {unit}"),
    ],
)
def test_a_column_of_units_may_change_part_way(folder, monkeypatch, block, header, form):
    monkeypatch.setattr(text_module, "BLOCK", block)

    def row(t, w):
        return form.format(t=t, value=round(w * 1000) if t < 20 else w, unit="mW" if t < 20 else "W")

    assert folder.joules(table(header, row)) == approx(JOULES)
    other = table(header, row).replace(row(*RAMP[60]), row(*RAMP[60]).replace("W", "dBm"))
    assert folder.joules(other, flags=["gap"]) == approx(JOULES)


def test_rows_that_contradict_the_header_s_unit_are_told_of(folder):
    span = folder.span(table("time_s,power (W),unit", lambda t, w: f"{t},{w * 1000:.0f},mW"))
    assert span["gross_energy_j"] == approx(JOULES)
    assert "the unit that its rows give, mW" in span["warnings"][0]


def test_a_steady_power_is_no_running_average_of_a_noisy_product(folder):
    text = table("time (s),U (V),I (A),P (W)", lambda t, w: f"{t},5,{0.5 if t % 1 else 0.3},2")
    assert folder.span(text)["warnings"] == []


def test_a_unit_changes_far_into_a_long_file(folder):
    text = table(
        "time_s,power,unit", lambda t, w: f"{t},{w}", [(t, "2,W" if t > 1e5 else "2000,mW") for t in range(150_000)]
    )
    assert folder.joules(text) == approx(2 * 149_999, rel=1e-9)


def test_json_gets_advice(folder):
    lines = table(None, lambda t, w: f'{{"time": {t}, "power": {w}}}')
    assert "jq -r '[.time" in folder.refusal(lines.replace(", ", ",\n"))
    assert "jq -r '.[] | [.time" in folder.refusal(f"[{','.join(lines.splitlines())}]")
    assert folder.joules('{"rate": "2 Hz"}\n' + table("time_s,power_w", lambda t, w: f"{t},{w}")) == approx(JOULES)


def test_a_running_total_that_is_called_power_is_read_as_the_refusal_says(folder):
    text = table("time (s),Cumulative Power", lambda t, w: f"{t},{counted(t)}")
    assert "--counter 2:UNIT" in folder.refusal(text)
    assert folder.joules(text, counter="2:J") == approx(JOULES)
