"""Values from JSON. The documents are made up, in the layouts that these programs write."""

import json

import pytest

from labd.markers.scanner import MarkerScanner
from labd.spec.experiment import parse_experiment

GOOGLE = """Running ./bench
[ 50%] warming up {
{
  "context": {"executable": "./a}[\\"", "load_avg": [0.5,0.25]},
  "benchmarks": [
@labd start work
    {
      "name": "copy/8",
      "iterations": 1000,
      "real_time": 2.5000000000000000e+01,
      "time_unit": "ns",
      "rate": -NaN
    },
***WARNING*** CPU scaling is enabled
@labd stop work
    {
      "name": "sort",
      "iterations": 10,
      "real_time": 3.0e+00,
      "time_unit": "ms",
      "rate": Infinity
    }
  ]
}
"""
STREAM = """{"event":"start","data":{"version":"iperf 3.17"}}
{"event":"interval","data":{"sum":{"bytes":10}}}
{"event":"interval","data":{"sum":{"bytes":30}}}
{"event":"end","data":{"sum_received":{"bytes":40,"seconds":2,"sender":true}}}"""
TIMES = [("v.copy/8", 25, "ns"), ("v.sort", 3, "ms")]


def scanned(path, output):
    scanner = MarkerScanner(parse_experiment(json.dumps({"run": "x", "values": {"v": {"path": path}}}), "e.yaml"))
    for at in range(0, len(output), 7):
        scanner.feed("ssh", at, output[at : at + 7].replace("\n", "\r\n").encode())
    scanner.conclude()
    return scanner


@pytest.mark.parametrize(
    ("path", "output", "expected"),
    [
        ("benchmarks[].[name, real_time, time_unit]", GOOGLE, TIMES),
        ("benchmarks[].{name: name, t: real_time, time_unit: time_unit}", GOOGLE, TIMES),
        ("benchmarks[:1]", GOOGLE, [("v.copy/8.iterations", 1000, None), ("v.copy/8.real_time", 25, "ns")]),
        ("benchmarks[].rate", GOOGLE, []),
        ("data.sum.bytes", STREAM, [("v", 10, None), ("v", 30, None)]),
        ("abs(data.sum_received.bytes)", STREAM, [("v", 40, None)]),
        ("data.sum_received", STREAM, [("v.bytes", 40, None), ("v.seconds", 2, None)]),
        ("results", 'got: {"results": [{"command": "xz -1", "mean": 0.5}]}', [("v.xz -1", 0.5, None)]),
    ],
)
def test_a_path_picks_figures_among_other_lines(path, output, expected):
    scanner = scanned(path, output)
    assert [(each.name, each.number, each.unit) for each in scanner.markers if each.kind == "value"] == expected
    assert not scanner.unmatched_paths()
    assert bool(scanner.warnings) == (path in ("benchmarks[].rate", "benchmarks[:1]"))


def test_a_path_that_picks_nothing_is_told_what_there_is():
    assert 'Did you mean "data.sum_received.bytes"' in scanned("end.sum_received.bytes", STREAM).unmatched_paths()["v"]
    assert "no JSON was printed" in scanned("a", "plain {words}").unmatched_paths()["v"]
