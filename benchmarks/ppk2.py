"""What emulated PPK2s at 100,000 samples a second cost the host: one beside ppk2-api, and ten at once."""

import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.figures import Goals, interleave, ratio, show
from benchmarks.peers import peer_python
from labd.model.samples import Block
from labd.store import samples
from labd.store.database import Database
from labd.virtual.emulators.ppk2 import Ppk2Emulator
from labd_drivers._ppk2_protocol import Ppk2Calibration
from labd_drivers.ppk2 import STEP, Decoder, Ppk2
from tests.rigs.user import User, eventually

ROUNDS, RATE, DECODED_S, MANY, MANY_S = 5, 100_000, 8, 10, 60
BATCH_BYTES, BATCHES_A_CHUNK = 20_000, 8


class Bursts:
    """A radio's duty cycle: the range changes 200 times a second, so the filter always has work."""

    def power(self, at):
        return 0.05 if at // 5_000_000 % 2 else 0.002


class Replaying(Ppk2Emulator):
    """Sends the same 0.4 s again and again, so that ten of them leave the host to labd."""

    def __init__(self):
        super().__init__(Bursts())
        self.powered, self.millivolts = True, 3300
        self.loop = super()._words(0, 1600)

    def _words(self, first, end):
        size = len(self.loop) // 1600
        return b"".join(self.loop[slot % 1600 * size : (slot % 1600 + 1) * size] for slot in range(first, end))


def decode_and_store_s(data: bytes, metadata: Ppk2Calibration, folder: Path) -> float:
    db = Database.at(Path(tempfile.mkdtemp(dir=folder)) / "labd.db")
    decoder = Decoder(metadata, Ppk2.Settings(port="/dev/null", voltage="3.3 V", spans={"D0": "work"}))
    began, blocks, stored = time.process_time(), [], 0
    for at in range(0, len(data), BATCH_BYTES):
        blocks += decoder.feed(10**18 + (at + BATCH_BYTES) // 4 * STEP, data[at : at + BATCH_BYTES])
        if len(blocks) >= BATCHES_A_CHUNK:
            with db.writing() as tx:
                samples.add(tx, "bench", None, [chunk := Block.joined("ppk.power", blocks)])
            blocks, stored = [], stored + len(chunk.times)
    # The first second only sets the clock, and is not stored.
    return (time.process_time() - began) * RATE / stored


def beside_ppk2_api(goals: Goals, folder: Path) -> None:
    with Replaying() as meter:
        data, metadata = meter.loop * round(DECODED_S / 0.4), Ppk2Calibration(meter._metadata())
        (folder / "words").write_bytes(data)
        peer = [peer_python(), Path(__file__).with_name("peer_ppk2.py"), meter.port, folder / "words"]
        taken = interleave(
            ROUNDS,
            {
                "labd, from bytes to the store": lambda: decode_and_store_s(data, metadata, folder),
                "ppk2-api, decoding alone": lambda: float(subprocess.check_output(peer)) / DECODED_S,
            },
        )
    show("CPU time for a second of samples", taken, "ms", 1000)
    goals.at_least("labd's rate over ppk2-api's", ratio(*reversed(taken.values())), 5)


def record(folder: Path, count: int, seconds: int) -> tuple[list[dict], list[float], list[float]]:
    """The spans of one `labd run`, and for each second of the span its processes' share of a core and their MB."""
    user = User(Path(tempfile.mkdtemp(dir=folder)))
    with ExitStack() as stack:
        ports = [stack.enter_context(Replaying()).port for _ in range(count)]
        meters = {f"ppk{at}": {"driver": "ppk2", "port": port, "voltage": "3.3 V"} for at, port in enumerate(ports)}
        user.write_lab(instruments=meters)
        user.write_experiment(run=f"touch began; sleep {seconds}; rm began", baseline="2s")
        process = user.start("run", "experiment.yaml")
        eventually((user.folder / "began").exists)
        family = [top := psutil.Process(process.pid), *top.children(recursive=True)]
        readings = []
        with suppress(psutil.NoSuchProcess):
            while (user.folder / "began").exists():
                used = sum(sum(each.cpu_times()[:2]) for each in family)
                readings.append((time.monotonic(), used, sum(each.memory_info().rss for each in family) / 1e6))
                time.sleep(1)
        assert process.wait() == 0, process.communicate()
    times, used, megabytes = np.array(readings).T
    return user.json("show", "last")["spans"], list(np.diff(used) / np.diff(times)), list(megabytes)


def one(goals: Goals, folder: Path) -> None:
    _, shares, _ = record(folder, 1, 20)
    show("One PPK2 through `labd run`, all of its processes", {"each second": shares}, "% of a core", 100)
    goals.under("the mean", 100 * np.mean(shares), 15, "% of a core")


def many(goals: Goals, folder: Path) -> None:
    spans, shares, megabytes = record(folder, MANY, MANY_S)
    show(f"{MANY} of them for {MANY_S} s", {"each second": shares}, "% of a core", 100)
    early, late = megabytes[5 : MANY_S // 2], megabytes[MANY_S // 2 :]
    show("Their resident memory", {"first half": early, "second half": late}, "MB")
    whole = [
        span for span in spans if "gap" not in span["flags"] and span["samples"] > 0.999 * RATE * span["duration_s"]
    ]
    goals.check(f"{len(whole)} of {MANY} lost no sample", len(whole) == MANY)
    goals.under("the growth of memory", 100 * (ratio(late, early) - 1), 2, "%")


def main() -> None:
    with Goals() as goals, tempfile.TemporaryDirectory() as folder:
        for part in (beside_ppk2_api, one, many):
            part(goals, Path(folder))


if __name__ == "__main__":
    main()
