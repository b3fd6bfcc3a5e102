"""Logs in the shapes of known programs, whose right results come with them."""

import json

from pytest import approx

from labd.logs.energy import EnergyQuestion, measure
from labd.logs.log import LogOptions
from labd.logs.reader import open_log
from labd.model.errors import InputError
from tests.rigs.needs import outside_data


def options_of(args):
    typed = {flag.removeprefix("--"): value for flag, value in zip(args[::2], args[1::2], strict=True)}
    return LogOptions(**typed | ({"where": dict([typed["where"].split("=")])} if "where" in typed else {}))


def test_each_sample_gives_its_time_and_energy_with_no_flag():
    found, expected = {}, {}
    for case in json.loads(outside_data("logs/expected.json").read_text()):
        name = " ".join([case["file"], *case["args"]])
        figures = approx((case["duration_s"], case["energy_j"]), rel=case["tolerance_percent"] / 100)
        try:
            span = measure(open_log(outside_data(f"logs/{case['file']}"), options_of(case["args"])), EnergyQuestion())
            found[name], expected[name] = ((span.duration_s, span.gross_energy_j), span.flags), (figures, [])
        except InputError as error:
            assert case.get("may_refuse"), error
            assert "has no unit" in str(error)
    assert found == expected
