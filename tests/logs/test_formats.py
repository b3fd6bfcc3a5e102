"""Logs made up in the manner of programs that have no format of their own, and of the binary formats."""

import sqlite3
import struct
from contextlib import closing

import numpy as np
import pytest
from pytest import approx

from tests.logs.made_up import JOULES, RAMP, UNIX, counted, date, table

NO_FLAGS = {
    "Joulescope, with its origin above": table(
        "#= start_time=2025-03-14T09:59:50\n#time,current,voltage,power,charge,energy",
        lambda t, w: f"{t},{w / 5:.5f},5,{w:.3f},{counted(t) / 5:.4f},{counted(t):.4f}",
    ),
    "Monsoon's program": table(
        "Time (s),Main Avg Power (mW),Main Avg Current (mA),Main Avg Voltage (V),Main Max Power (mW)",
        lambda t, w: f"{t},{w * 1000:.1f},{w * 250:.2f},4.0,{w * 1200:.1f}",
    ),
    "Monsoon, with channels that are not in use": table(
        "Time(ms),Main(mA),USB(mA),Aux(mA),Main Voltage(V),USB Voltage(V),",
        lambda t, w: f"{t * 1000},{w * 250:.2f},0,0,4.0,0,",
    ),
    "powerstat": table(
        "Running for 40.0 seconds (80 samples).\n\n  Time    User   Sys  Idle  Run Ctxt/s  Watts",
        lambda t, w: f"{date(t, '%H:%M:%S.%L')}   1.0   0.5  98.5  {1 + int(2 * t) % 2}   {500 + 7 * t:.0f}  {w:6.2f}",
    )
    + "-------- ----- ----- ----- ---- ------ ------\n Average   1.0   0.5  98.5  1.5  640.0   4.00\n"
    + "  StdDev   0.0   0.0   0.0  0.5   81.8   1.17\nSummary:\n"
    + "System:   4.00 Watts on average with standard deviation 1.17\n",
    "a script whose other readings take turns": table(
        "time_s, gpu [%], core ratio [x], cpu, power_w",
        lambda t, w: f"{t}, {int(2 * t) % 2 * 50}, {8 + int(2 * t) % 3}, {int(2 * t) % 2 * 9} %, {w}",
    ),
    "a script with a name of several words": table(
        "time_s, name, power_w", lambda t, w: f"{t}, Some Card 9999 Ti, {w:.2f} W"
    ),
    "powerspy.py": table(
        "# timestamp V A W V A", lambda t, w: f"{UNIX + t}\t230.1\t{w / 100:.3f}\t{w:.3f}\t325.0\t0.2"
    ),
    "POWER-Z KM001, with a title and a Korean ℃": table(
        "POWER-Z\ntime,Vbus(V),Ibus(A),Power(W),Vd+(V),Vd-(V),energy(Wh),temperature(℃)",
        lambda t, w: (
            f"00:00:{t:06.3f},5.0000,{w / 5:.4f},{w:.4f},0.6,0.6,{'' if t % 1 else round(counted(t) / 3600, 3)},"
        ),
    ).encode("cp949"),
    "POWER-Z KM003C": table(
        "\ufeffElapsedTime,Unix,VBUS,IBUS,DP,DM,CC1,CC2,TEMP,CHARGE,ENERGY,PWR\r\ninvalid data\r",
        lambda t, w: f"0:00:{t:06.3f},{UNIX + t:.0f},5,{w / 5:.4f},0,0,1.6,0,,0.001,{counted(t) / 3600:.5f},{w:.3f}\r",
    ),
    "fnirsi_logger.py": table(
        "\ntimestamp sample_in_packet voltage_V current_A dp_V dn_V temp_C_ema energy_Ws capacity_As",
        lambda t, w: f"{UNIX + t:.3f} {int(2 * t) % 4} 5.00000 {w / 5:.5f} 0.601 0.602 25.1 {counted(t):.6f} 0.1",
    ),
    "an INA219 sketch": table(
        "Starting...\nmillis,shuntVoltage_mV,busVoltage_V,current_mA",
        lambda t, w: f"{t * 1000:.0f},{w * 20:.2f},5.00,{w * 200:.2f}",
    ),
    "RAPL's counter": table(
        "timestamp_ns energy_uj", lambda t, w: f"{(UNIX + t) * 1e9:.0f} {7e9 + counted(t) * 1e6:.0f}"
    ),
    "a Shelly's status": table(
        "ts,apower,voltage,current,aenergy.total",
        lambda t, w: f"{UNIX + t},{w:.2f},231.2,0.051,{counted(t) / 3600:.3f}",
    ),
    "a value and its unit on each row": table("Time;Value;Unit", lambda t, w: f"{t};{w * 1000:.1f};mW"),
    "prefixes that change with the value": table(
        "t/s,reading", lambda t, w: f"{t},{w:.2f} W" if w > 3 else f"{t},{w * 1000:.0f} mW"
    ),
    "lined up with spaces": table(
        "Time                      Bus Voltage (V)   Power (W)",
        lambda t, w: f"{date(t, '%Y-%m-%d %H:%M:%S.%L')}   5.0   {w:12.3f}",
    ),
    "German": table(
        "Messung;Prüfling 1\nAbtastrate;2\nDatum;Uhrzeit;Leistung [W]",
        lambda t, w: date(t, "%d.%m.%Y;%H:%M:%S,%L;") + f"{w:.2f}".replace(".", ","),
    ),
    "pandas, with its index": table(",time,power_w", lambda t, w: f"{t * 2:.0f},{t},{w}"),
    "PTDaemon, with a second channel": table(
        None,
        lambda t, w: (
            f"Time,{date(t, '%m-%d-%Y %H:%M:%S.%L')},Watts,{w:f},Volts,230.0,Amps,0.1,PF,0.4,Mark,a,Ch1,Watts,1"
        ),
    ),
    "two bare columns": table(None, lambda t, w: f"{t} {w}"),
    "newest first": table("time_s,power_w", lambda t, w: f"{t},{w}", RAMP[::-1]),
}


@pytest.mark.parametrize("text", NO_FLAGS.values(), ids=NO_FLAGS)
def test_it_is_read_with_no_flags(folder, text):
    assert folder.joules(text) == approx(JOULES, rel=1e-6)


TWO_OUTLETS = table(
    "timestamp,output-id,voltage,current,active-power,power-factor\r",
    lambda t, w: f"{UNIX + t:.0f},0,230,0.4,60,0.6\r\n{UNIX + t:.0f},1,230,0.04,{w:.2f},0.5\r",
    RAMP[::2],
)
NEED_A_FLAG = {
    "LINDY's poller": (TWO_OUTLETS, "--where output-id=0", {"where": {"output-id": "1"}}),
    "a current with no unit and no voltage": (
        table("time_s,current", lambda t, w: f"{t},{w * 500:.1f}"),
        "--current 2:UNIT",
        {"current": "2:mA", "voltage": "2000 mV"},
    ),
    "a value that nothing names": (
        table('"Timestamp","Value"', lambda t, w: f"{t},{w}"),
        "--power COL",
        {"power": "2"},
    ),
    "no time": (table("Busy%\tWatts", lambda t, w: f"3.1\t{w:.2f}"), "--time INTERVAL", {"time": "500ms"}),
    "one column": (table("power_w", lambda t, w: f"{w:.2f}"), "--time INTERVAL", {"time": "0.5 s"}),
    "no header, and two readings": (table(None, lambda t, w: f"{t},{w:.2f},41.5"), "no header", {"power": "2:W"}),
    "one series after another": (
        table("sensor,time_s,power_w", lambda t, w: f"a,{t},9") + table(None, lambda t, w: f"b,{t},{w}"),
        "--where sensor=a",
        {"where": {"1": "b"}},
    ),
}


@pytest.mark.parametrize(("text", "words", "choices"), NEED_A_FLAG.values(), ids=NEED_A_FLAG)
def test_real_doubt_is_refused_with_the_flag_that_settles_it(folder, text, words, choices):
    assert words in folder.refusal(text)
    assert folder.joules(text, **choices) == approx(JOULES, rel=1e-6)


def test_otii_names_the_quantity_in_the_file_name_alone(folder):
    text = table('"Timestamp","Value"', lambda t, w: f"{t},{w}")
    assert folder.joules(text, name="Main power - Arc.csv") == approx(JOULES)
    assert folder.open(text, name="Main current - Arc.csv").channel.quantity == "current"
    assert folder.joules(text, name="Main current - Arc.csv", voltage="3.0") == approx(3 * JOULES)
    assert "--power COL" in folder.refusal(text, name="Main voltage - Arc.csv")


def test_home_assistant_logs_changes_so_each_value_is_held(folder):
    states = [(0, 10), (100, 50), (110, 10), (400, 12)]
    text = table("entity_id,state,last_changed", lambda t, w: f"sensor.plug_power,{w},{date(t, '%FT%T.%LZ')}", states)
    assert folder.joules(text) == approx(10 * 100 + 50 * 10 + 10 * 290)
    lost = text.replace("power,50,", "power,unavailable,")
    assert folder.joules(lost, flags=["gap"]) == approx(4000)


def test_energyrunner_holds_microjoules_per_sample(folder):
    trace = struct.pack("<Bf", 0xF1, 1000) + np.full(2001, 50, "<f4").tobytes()
    assert folder.joules(trace) == approx(0.1)
    assert folder.joules(trace + b"\1\2", flags=["cut-off"]) == approx(0.1)


def test_a_damaged_watts_up_record_keeps_its_second(folder):
    record = "#d,-,18,125,1203" + ",0" * 16 + ";\r\n"
    assert folder.joules(record * 11) == approx(125)
    assert folder.joules(record * 11, time="2s") == approx(250)
    assert folder.joules(record * 5 + record.replace("125,", "") + record * 5, flags=["gap"]) == approx(125)
    assert folder.joules(record * 11 + record[:10], flags=["cut-off"]) == approx(125)


def test_ptdaemon_writes_minus_one_for_no_reading(folder):
    text = NO_FLAGS["PTDaemon, with a second channel"].replace("Watts,4.000000", "Watts,-1.000000")
    assert folder.joules(text, flags=["gap"]) == approx(JOULES)


def test_power_z_database(folder, tmp_path):
    with closing(sqlite3.connect(tmp_path / "made.db")) as connection:
        connection.execute("CREATE TABLE other(a)")
        assert "not a whole POWER-Z export" in folder.refusal((tmp_path / "made.db").read_bytes())
        connection.execute("CREATE TABLE pd_chart(Time real, VBUS real, IBUS real)")
        connection.executemany("INSERT INTO pd_chart VALUES (?, 5, ?)", [(t + 7, w / 5) for t, w in RAMP])
        connection.commit()
    assert folder.joules((tmp_path / "made.db").read_bytes()) == approx(JOULES)
