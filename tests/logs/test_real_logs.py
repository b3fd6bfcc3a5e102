"""Other people's logs, against an independent integral and against the figures that they published."""

import json

from pytest import approx

from labd.logs.energy import EnergyQuestion, measure
from labd.logs.log import LogOptions
from labd.logs.reader import open_log
from tests.rigs.needs import outside_data


def real_logs():
    for entry in json.loads(outside_data("traces/expected.json").read_text()):
        choices = LogOptions(voltage="3.3" if "ASSUME 3.3 V" in entry["power"].get("voltage", "") else None)
        yield entry, open_log(outside_data(f"traces/{entry['file']}"), choices)


def test_each_gives_its_energy():
    flagged = {}
    for entry, log in real_logs():
        span = measure(log, EnergyQuestion())
        assert span.gross_energy_j == approx(entry["energy_j"], rel=1e-3), entry["file"]
        assert (span.samples, span.duration_s) == (entry["samples"], approx(entry["duration_s"]))
        flagged |= {entry["file"]: span.flags} if span.flags else {}
    assert flagged == {"powerspycli-implausible.csv": ["gap", "implausible"], "ppk2-current-only.csv": ["gap"]}


def test_each_tight_published_figure_comes_out():
    keys = {"uJ": ("gross_energy_j", 1e6), "J": ("gross_energy_j", 1), "W": ("mean_power_w", 1)}
    checked = 0
    for entry, log in real_logs():
        for figure in entry.get("published", []):
            if entry["file"].startswith(("ptdaemon", "energyrunner", "joulescope", "shelly-riscv")):
                window = figure["window"]
                asked = EnergyQuestion()
                if window != "whole file":
                    asked = EnergyQuestion(window["start_s"], window["end_s"], ops=window.get("operations"))
                key, scale = keys.get(figure["unit"], ("energy_per_op_j", 1e3))
                assert measure(log, asked).figure(key) * scale == approx(figure["value"], rel=5e-3), entry["file"]
                checked += 1
    assert checked == 16
