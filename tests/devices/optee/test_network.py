"""The experiments of iperfTZ, shrunk. QEMU's times are no board's, so only what pacing guarantees is asserted."""

from itertools import product

import pytest

from tests.rigs import needs

QUICK = ("--with", "baseline=none", "--set=pause_ms=0")
IN_THE_GUEST = {"server": "127.0.0.1", "sink_on": "device", "sink": needs.ROOT / "build/optee/teebench/bin/teesink"}


def cells(results, *names):
    return {tuple(span["params"][name] for name in names): span for span in results["spans"]}


def means(span):
    return {name: value["mean"] for name, value in span["values"].items()}


def test_a_set_number_of_bytes_arrives_no_faster_than_its_rate(guest):
    results = guest("iperftz/network.yaml", "ssh", *QUICK, **IN_THE_GUEST, mbits=2, bytes=150_000, milliseconds=0)
    spans = cells(results, "world", "protocol")
    assert spans.keys() == set(product(("tee", "ree"), ("tcp", "udp")))
    for (_, protocol), span in spans.items():
        values = means(span)
        assert values["sent"] == 150_000
        # 1.2 Mbit at 2 Mbit/s, less one step of the application's clock.
        assert span["duration_s"] >= 0.599
        assert 0 < values["throughput"] <= 1.2 / 0.599
        assert 0 < values["in_calls"] <= span["duration_s"] + 0.001
        if protocol == "tcp":
            assert values["received"] == 150_000
            assert values["calls"] >= 2
            assert values["round_trip"] > 0
            assert 536 <= values["segment"] <= 65_495
        else:
            assert values["calls"] == 103
            assert values["lost"] == pytest.approx(100 - values["received"] / 1500, abs=1e-6)


def test_a_run_at_full_speed_ends_at_its_time_and_a_missing_server_is_named(guest):
    shrunk = {"mbits": 0, "milliseconds": 500, "protocol": "tcp", "world": "tee", "server": "127.0.0.1,127.0.0.2"}
    service = 'services={sink: {upload: [$sink], run: ./teesink "$port" 127.0.0.1, ready: listening, wait: 10s}}'
    results = guest("iperftz/network.yaml", "ssh", *QUICK, "--with", service, status=1, **IN_THE_GUEST | shrunk)
    [span] = results["spans"]
    assert span["duration_s"] >= 0.499
    assert means(span)["received"] == means(span)["sent"] > 0
    [error] = [trial["error"] for trial in results["trials"] if trial["error"]]
    assert "no teesink at 127.0.0.2 port 5210" in error


def test_the_store_does_each_workload_under_each_kind_of_memory(guest):
    results = guest("iperftz/shared-memory.yaml", "serial", *QUICK, rate=100, count=10)
    puts = {"put": 10, "get": 0, "del": 0, "mix20": 2, "mix50": 5}
    spans = cells(results, "memory", "workload")
    assert spans.keys() == set(product(("whole", "partial", "temporary", "ree"), puts))
    for (_, workload), span in spans.items():
        assert span["ops"] == span["values"]["latency"]["n"] == 10
        assert means(span)["puts"] == puts[workload]
        assert 0 < means(span)["throughput"] <= 100
        assert 0 < 10 * means(span)["latency"] / 1e6 <= span["duration_s"]
