"""A fast meter's samples in the store: writing them, zooming into an hour of them, and analysing it."""

import csv
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.figures import Goals, figure, interleave, ratio, seconds, show
from labd.intake.request import RunRequest
from labd.model.clock import SECOND
from labd.model.document import InstrumentFacts
from labd.model.markers import Marker
from labd.model.records import Attempt, AttemptKey, BenchSnapshot, ExperimentSource, Timeline
from labd.model.samples import Block, Channel
from labd.store import runs, samples, trials
from labd.store.database import Database
from tests.rigs.daemon import daemon
from tests.rigs.user import User

ROUNDS, STEP, CHUNK, IDLE_S, WRITTEN_S = 5, 10_000, 40_000, 10, 20
IDLE_W, WORK_W, NOISE_CODES, CODE_W = 0.002, 0.05, 5, 2.3e-5
POWER = Channel("ppk.power", "power", "mean", STEP / SECOND, own_clock=True)


def chunks(origin: int, length_s: int) -> Iterator[Block]:
    """Idle at both ends. The noise is in whole steps of a converter, as a meter's is."""
    noise = CODE_W * np.rint(np.random.default_rng(1).normal(0, NOISE_CODES, (25, CHUNK)))
    for at, first in enumerate(range(0, length_s * SECOND, CHUNK * STEP)):
        level = WORK_W if IDLE_S * SECOND <= first < (length_s - IDLE_S) * SECOND else IDLE_W
        yield Block(POWER.name, origin + first + STEP * np.arange(1, CHUNK + 1), level + noise[at % 25] - noise.mean())


def writing(goals: Goals, folder: Path) -> None:
    blocks, sizes = list(chunks(time.time_ns(), WRITTEN_S)), {}
    count = len(blocks) * CHUNK

    def to_store() -> float:
        path = Path(tempfile.mkdtemp(dir=folder)) / "labd.db"
        db, began = Database.at(path), time.perf_counter()
        for block in blocks:
            with db.writing() as tx:
                samples.add(tx, "bench", None, [block])
        taken = time.perf_counter() - began
        db.close()
        sizes["labd"] = sum(file.stat().st_size for file in path.parent.iterdir())
        return count / taken

    def to_csv() -> float:
        began = time.perf_counter()
        with (folder / "samples.csv").open("w", newline="") as file:
            for block in blocks:
                csv.writer(file).writerows(zip(block.times.tolist(), block.values.tolist(), strict=True))
        sizes["csv"] = (folder / "samples.csv").stat().st_size
        return count / (time.perf_counter() - began)

    taken = interleave(ROUNDS, {"labd, each chunk committed": to_store, "csv.writer, never synced": to_csv})
    show("Writing samples", taken, "million a second", 1e-6)
    print(f"  bytes a sample: labd {figure(sizes['labd'] / count)}, CSV {figure(sizes['csv'] / count)}")
    goals.at_least("labd's rate over csv.writer's", ratio(*taken.values()), 10)
    goals.at_least("the CSV's size over the store's", sizes["csv"] / sizes["labd"], 10)


def store_trial(path: Path, length_s: int) -> None:
    db = Database.at(path)
    experiment = json.dumps({"name": "hour", "run": "./work", "baseline": "5s"})
    new = RunRequest.read(ExperimentSource("experiment.yaml", experiment, {}), "virtual").new_run({}, {}, None)
    with db.writing() as tx:
        run_id = runs.create(tx, new)
        runs.start(tx, run_id)
        runs.save_rig(tx, run_id, BenchSnapshot(None, {}, {"ppk": InstrumentFacts(driver="ppk2")}, [POWER], "ppk"))
        origin = runs.get(tx, run_id).started_at
    for block in chunks(origin, length_s):
        with db.writing() as tx:
            samples.add(tx, new.bench, run_id, [block])
    start, stop, end = (origin + each * SECOND for each in (IDLE_S, length_s - IDLE_S, length_s))
    timeline = Timeline(origin, (origin + SECOND, start - SECOND), start, stop, end, {POWER.name: end})
    edges = [Marker(start, "start", "work", instrument="ppk"), Marker(stop, "stop", "work", instrument="ppk")]
    with db.writing() as tx:
        trials.begin_attempt(tx, key := AttemptKey(run_id, 1, 1), origin)
        trials.add_markers(tx, new.bench, key, edges)
        trials.end_attempt(tx, runs.get(tx, run_id), Attempt(1, 1, "done", None, origin, end, timeline, []))
        runs.end(tx, run_id, "done", None)
    db.close()


def zooming(goals: Goals, user: User, length_s: int) -> None:
    random = np.random.default_rng(2)
    with daemon(user, "--local", "--bench=virtual") as client:

        def zoom(width_s: float, points: int) -> float:
            stretch = {"from": (start := random.uniform(0, length_s - width_s)), "to": start + width_s}
            query = {"points": points, **stretch}
            return seconds(lambda: client.get("/api/runs/1/samples", params=query).raise_for_status())

        client.reaches("virtual", "idle")
        # 1,590 s is the widest stretch that is drawn from envelopes, and 4.9 s the widest that is unpacked.
        widths = [width for width in (length_s, 1590, 700, 60, 4.9, 0.01) if width <= length_s]
        asked = [(width, points) for width in widths for points in (2000, 20_000)]
        taken = interleave(ROUNDS, {f"{w:g} s in {p:,} points": lambda w=w, p=p: zoom(w, p) for w, p in asked})
    show("A zoom through the REST API, to the reply's last byte", taken, "ms", 1000)
    goals.under("the slowest median", 1000 * max(map(np.median, taken.values())), 200, "ms")


def analysing(goals: Goals, user: User, length_s: int) -> None:
    peaks: dict[int, float] = {}
    (user.folder / "tenth").mkdir()
    store_trial((other := User(user.folder / "tenth")).store, tenth_s := max(length_s // 10, 3 * IDLE_S))

    def analyze(user: User, length_s: int) -> float:
        began = time.perf_counter()
        with user.start("analyze", "last", "--json") as process:
            (span,) = json.load(process.stdout)["spans"]
            peaks[length_s] = max(peaks.get(length_s, 0), os.wait4(process.pid, 0)[2].ru_maxrss * 1024 / 1e6)
        assert abs(span["net_energy_j"] / ((WORK_W - IDLE_W) * (length_s - 2 * IDLE_S)) - 1) < 1e-4, span
        return time.perf_counter() - began

    def trapezoid() -> float:
        """In pieces of a minute, since the hour and numpy's copies of it would take 12 GB."""
        minute = Block.joined("", list(chunks(0, 60)))
        times = minute.times / SECOND
        return seconds(lambda: [np.trapezoid(minute.values, times) for _ in range(length_s // 60)])

    measures = {
        "labd analyze": lambda: analyze(user, length_s),
        "numpy.trapezoid, in memory": trapezoid,
        f"labd analyze of {tenth_s:,} s": lambda: analyze(other, tenth_s),
    }
    show("Analysing it", taken := interleave(3, measures), "s")
    whole, peer, tenth = taken.values()
    goals.under("labd's time over numpy's", ratio(whole, peer), 3)
    goals.under("its peak memory", peaks[length_s], 500, "MB")
    goals.under("the time over that of the shorter run", ratio(whole, tenth), length_s / tenth_s)
    goals.under("the memory over that of the shorter run", peaks[length_s] / peaks[tenth_s], length_s / tenth_s)


def main() -> None:
    """An argument gives another length than an hour, in minutes."""
    length_s = 60 * int(sys.argv[1]) if len(sys.argv) > 1 else 3600
    with Goals() as goals, tempfile.TemporaryDirectory() as folder:
        writing(goals, Path(folder))
        user = User(Path(folder))
        store_trial(user.store, length_s)
        print(f"{length_s:,} s at 100,000 samples a second take {figure(user.store.stat().st_size / 1e6)} MB")
        zooming(goals, user, length_s)
        analysing(goals, user, length_s)


if __name__ == "__main__":
    main()
