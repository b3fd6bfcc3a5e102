"""An hour of a sleeping radio at 100,000 samples a second: its analysis, from the store and from a `.ppk2` file."""

import json
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.figures import Goals, figure, seconds
from benchmarks.within_goals import run_within
from labd.intake.request import RunRequest
from labd.model.clock import SECOND
from labd.model.document import InstrumentFacts
from labd.model.records import Attempt, AttemptKey, BenchSnapshot, ExperimentSource, Timeline
from labd.model.samples import Block, Channel
from labd.store import runs, samples, trials
from labd.store.database import Database
from tests.rigs.daemon import daemon
from tests.rigs.user import User

STEP, CHUNK, PERIOD, ADVERT = 10_000, 40_000, 10_000, 300
VOLTS, SLEEP_A, ADVERT_A, CODE_A = 3.0, 3e-6, 6e-3, 2e-7
POWER = Channel("ppk.power", "power", "mean", STEP / SECOND, own_clock=True, supply_v=VOLTS)
MOST_S, MOST_MB = 60, 500


def amperes(length_s: int) -> Iterator[np.ndarray]:
    """Ten adverts a second. The noise is in whole steps of a converter, as a meter's is."""
    noise = CODE_A * np.rint(np.random.default_rng(1).normal(0, 3, (25, CHUNK)))
    level = np.where((np.arange(CHUNK) - PERIOD // 2) % PERIOD < ADVERT, ADVERT_A, SLEEP_A)
    for at in range(length_s * SECOND // STEP // CHUNK):
        yield level + noise[at % 25]


def store_trial(path: Path, length_s: int) -> None:
    db = Database.at(path)
    experiment = json.dumps({"name": "hour", "until": f"{length_s}s", "bursts": "auto", "battery": "225 mAh"})
    new = RunRequest.read(ExperimentSource("experiment.yaml", experiment, {}), "sensor").new_run({}, {}, None)
    with db.writing() as tx:
        run_id = runs.create(tx, new)
        runs.start(tx, run_id)
        runs.save_rig(tx, run_id, BenchSnapshot(None, {}, {"ppk": InstrumentFacts(driver="ppk2")}, [POWER], "ppk"))
        origin = runs.get(tx, run_id).started_at
    for at, values in enumerate(amperes(length_s)):
        times = origin + STEP * (at * CHUNK + np.arange(CHUNK))
        with db.writing() as tx:
            samples.add(tx, new.bench, run_id, [Block(POWER.name, times, VOLTS * values)])
    end = origin + length_s * SECOND
    timeline = Timeline(origin, None, origin, end, end, {POWER.name: end}, cut_short=True)
    with db.writing() as tx:
        trials.begin_attempt(tx, AttemptKey(run_id, 1, 1), origin)
        trials.end_attempt(tx, runs.get(tx, run_id), Attempt(1, 1, "done", None, origin, end, timeline, []))
        runs.end(tx, run_id, "done", None)
    db.close()


def write_ppk2(path: Path, length_s: int) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        about = {"metadata": {"samplesPerSecond": SECOND // STEP, "startSystemTime": 0}, "formatVersion": 2}
        archive.writestr("metadata.json", json.dumps(about))
        with archive.open("session.raw", "w", force_zip64=True) as raw:
            frames = np.zeros(CHUNK, [("microamperes", "<f4"), ("pins", ">u2")])
            frames["pins"] = 0x5555
            for values in amperes(length_s):
                frames["microamperes"] = 1e6 * values
                raw.write(frames.tobytes())


def measured(goals: Goals, user: User, *arguments: str) -> dict:
    """Runs one command with `--json`, against the goals."""
    printed = run_within(goals, user, *arguments, "--json", most_s=MOST_S, most_mb=MOST_MB)
    return json.loads(printed.read_text())


def check(activity: dict, length_s: int) -> None:
    assert activity["bursts"] == 10 * length_s, activity
    assert abs(activity["charge_per_burst_coulomb"] / (ADVERT_A * ADVERT * STEP / SECOND) - 1) < 1e-3, activity


def main() -> None:
    """An argument gives another length than an hour, in minutes."""
    length_s = 60 * int(sys.argv[1]) if len(sys.argv) > 1 else 3600
    with Goals() as goals, tempfile.TemporaryDirectory() as folder:
        user = User(Path(folder))
        # A child's peak counts this process's memory too, so the large document is read last.
        write_ppk2(user.folder / "hour.ppk2", length_s)
        check(measured(goals, user, "energy", "hour.ppk2", "--bursts")["activity"], length_s)
        store_trial(user.store, length_s)
        check(measured(goals, user, "analyze", "last", "--save")["trials"][0]["activity"], length_s)
        taken_s = seconds(lambda: user.labd("report", "last", "-o", "hour.html"))
        print(f"Its report takes {figure(taken_s)} s and {figure((user.folder / 'hour.html').stat().st_size / 1e6)} MB")
        with daemon(user, "--local", "--bench=virtual") as client:
            client.reaches("virtual", "idle")
            taken_s = seconds(lambda: client.get("/api/runs/1/table").raise_for_status())
        print(f"Its table, from the API, takes {figure(taken_s)} s")


if __name__ == "__main__":
    main()
