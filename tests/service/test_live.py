"""What an idle or running bench shows: the live stream, its health, and /metrics."""

import asyncio
import time
from contextlib import ExitStack
from itertools import pairwise

import pytest
from prometheus_client.parser import text_string_to_metric_families
from pydantic import TypeAdapter

from labd.model.document import RunDocument
from labd.model.live import BenchState, Buckets, Progress
from labd.service import live, replies
from labd.store.database import Database
from labd.virtual.emulators.lm35 import Lm35Emulator
from labd.virtual.emulators.powerspy2 import PowerSpyEmulator
from labd.virtual.emulators.source import Steady
from tests.rigs.daemon import daemon
from tests.rigs.user import User, eventually
from tests.service.support import experiment

WATTS, CELSIUS = 2.5, 40.0


class Lab:
    def __init__(self, user, stack):
        self.name, self._stack, self._socket = user.bench, stack, user.folder / "chip"
        wall = stack.enter_context(PowerSpyEmulator(Steady(WATTS)))
        self.plug_in_thermometer()
        instruments = {
            "wall": {"driver": "powerspy2", "port": wall.port, "interval": "100ms"},
            "chip": {"driver": "lm35", "port": self._socket, "interval": "200ms"},
        }
        user.write_lab(instruments=instruments)
        self.served = stack.enter_context(daemon(user, "--local", "--bench", self.name))
        self.served.reaches(self.name, "idle")

    def plug_in_thermometer(self):
        self.thermometer = self._stack.enter_context(Lm35Emulator(Steady(celsius=CELSIUS), interval_s=0.2))
        self._socket.unlink(missing_ok=True)
        self._socket.symlink_to(self.thermometer.port)

    def metrics(self):
        return {
            (sample.name, *(value for key, value in sample.labels.items() if key != "bench")): sample.value
            for family in text_string_to_metric_families(self.served.get("/metrics").text)
            for sample in family.samples
            if sample.labels["bench"] == self.name
        }


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with ExitStack() as stack:
        yield Lab(User(tmp_path_factory.mktemp("lab")), stack)


def power(events, until):
    """Pairs of time and watts, up to the first that is later than `until`."""
    found = []
    for kind, data in events:
        if kind == "samples" and data["channel"] == "wall.power":
            found += zip(data["time_s"], data["mean"], strict=True)
            if found and found[-1][0] > until:
                return found
    raise AssertionError("the stream ended")


def test_an_idle_bench_streams_its_samples_and_a_late_viewer_gets_the_same(lab):
    path = f"/api/benches/{lab.name}/live"
    with lab.served.events(path) as events:
        kind, status = next(events)
        assert (kind, status["name"], status["state"], status["meter"]) == ("status", lab.name, "idle", "wall")
        early = power(events, time.time() + 1.5)
    with lab.served.events(path, history=900) as events:
        late = power(events, time.time() + 0.5)
    assert [watts for _, watts in late] == pytest.approx([WATTS] * len(late), rel=0.02)
    assert len(early) > 5
    assert all(earlier[0] < later[0] for earlier, later in pairwise(late))
    assert late[0][0] <= early[0][0] + 0.02
    assert max(later[0] - earlier[0] for earlier, later in pairwise(late) if earlier[0] >= early[0][0]) < 0.39
    assert lab.served.get("/api/benches/absent/live").status_code == 404


def test_a_run_streams_its_markers_and_every_reply_about_it_fits_the_schema(lab):
    served, command = lab.served, "echo '@labd start <b>'; sleep 1; echo '@labd value v 3 us'; echo '@labd stop <b>'"

    def two_markers(events):
        markers = (data for kind, data in events if kind == "marker")
        return next(markers), next(markers)

    with served.events("/api/live") as events:
        next(events)
        began, run_id = time.time(), served.submit(experiment(lab.name, command, baseline="0.5 W"))
        start, stop = two_markers(events)
    assert [(each["run_id"], each["kind"], each["name"]) for each in (start, stop)] == [
        (run_id, "start", "<b>"),
        (run_id, "stop", "<b>"),
    ]
    assert began < start["time_s"] < stop["time_s"] - 0.8 < time.time()
    (span,) = served.finished(run_id)["spans"]
    assert span["net_energy_j"] == pytest.approx((WATTS - 0.5) * (stop["time_s"] - start["time_s"]), rel=0.02)
    with served.events("/api/live", history=900) as events:
        assert two_markers(events) == (start, stop)
    assert lab.metrics()["labd_runs", "done"] == 1

    run = f"/api/runs/{run_id}"
    for path, shape in {
        run: RunDocument,
        f"{run}/progress": Progress,
        f"{run}/table": replies.Tables,
        f"{run}/samples": Buckets,
        "/api/benches": list[BenchState],
    }.items():
        TypeAdapter(shape).validate_json(served.get(path).content, strict=True)
    assert 1 <= len(served.json(f"{run}/samples", points=3)["mean"]) <= 3


def test_an_instrument_that_is_lost_while_idle_gives_no_reading_until_it_is_back(lab):
    assert lab.metrics()["labd_temperature_celsius", "chip"] == pytest.approx(CELSIUS, abs=0.2)
    lab.thermometer.vanish()
    assert "chip (lm35)" in lab.served.reaches(lab.name, "failed")["error"]
    metrics = lab.metrics()
    assert metrics["labd_power_watts", "wall"] == pytest.approx(WATTS, rel=0.02)
    assert (metrics["labd_instrument_up", "wall"], metrics["labd_instrument_up", "chip"]) == (1, 0)
    assert metrics["labd_bench_up",] == 0
    assert ("labd_temperature_celsius", "chip") not in metrics
    assert "chip" not in lab.served.bench(lab.name)["readings"]

    lab.plug_in_thermometer()
    assert lab.served.reaches(lab.name, "idle")["error"] is None
    assert eventually(lambda: lab.metrics().get(("labd_temperature_celsius", "chip"))) == pytest.approx(
        CELSIUS, abs=0.2
    )


def test_a_stalled_viewer_is_dropped_and_holds_up_no_other(user, monkeypatch):
    monkeypatch.setattr(live, "_POLL_S", 0)
    monkeypatch.setattr(live, "_POLLS_PER_STATUS", 1)

    async def backlog_of_the_stalled():
        hub = live.LiveHub(Database(user.env["LABD_DB"]))
        polling = asyncio.create_task(hub.keep_polling())
        stalled, reading = hub.watch(None, 0), hub.watch(None, 0)
        await anext(stalled)
        for _ in range(320):
            await anext(reading)
        polling.cancel()
        return await asyncio.wait_for(anext(stalled, "ended"), 30)

    assert asyncio.run(backlog_of_the_stalled()) == "ended"
