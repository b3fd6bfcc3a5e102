"""Made-up trains of short operations, with their true energy, as a meter that averages over 100 ms reads them."""

from typing import NamedTuple

import numpy as np

from labd.analysis.cell_stage import analyze
from labd.analysis.record import TrialRecord
from labd.analysis.statistics.summary import summarize_cell
from labd.analysis.stretch import gather
from labd.model.clock import nanoseconds
from labd.model.document import InstrumentFacts
from labd.model.markers import Marker
from labd.model.records import BenchSnapshot, PlannedTrial, Timeline
from labd.model.samples import Block, Channel

IDLE_W, NOISE_W, STEP_W, INTERVAL_S, REST_S = 2.0, 0.02, 0.01, 0.1, 8.0
FLAT = np.ones(1)


class Operation(NamedTuple):
    name: str
    seconds: float
    watts: float
    shape: np.ndarray = FLAT
    """Its power over its time, with a mean of 1."""
    scatter: float = 0.0
    """Its duration is spread evenly by this share, both ways."""


class Train(NamedTuple):
    names: list[str]
    starts: np.ndarray
    stops: np.ndarray
    joules: np.ndarray
    times: np.ndarray
    watts: np.ndarray

    def mean_j(self, name):
        return self.joules[np.array(self.names) == name].mean()

    def log(self):
        rows = zip(self.times, self.watts, strict=True)
        return "time (s),power (W)\n" + "".join(f"{time:.1f},{watts:.3f}\n" for time, watts in rows)

    def marks(self):
        for name, start, stop in zip(self.names, self.starts, self.stops, strict=True):
            yield from ((start, "start", name), (stop, "stop", name))

    def points(self):
        """The same as one span, with a point where each operation begins."""
        inside = ((start, "point", name) for name, start in zip(self.names, self.starts, strict=True))
        return [(self.starts[0], "start", "loop"), *inside, (self.stops[-1], "stop", "loop")]

    def trace(self, request):
        return gather(request, [Block("wall.power", np.rint(self.times * 1e9).astype(np.int64), self.watts)])

    def on_a_bench(self, marks=None, kind="mean"):
        """Gives the summary's rows by name, for one trial with this train."""
        markers = [Marker(nanoseconds(time), what, name) for time, what, name in marks or self.marks()]
        channel = Channel("wall.power", "power", kind, INTERVAL_S, resolution=STEP_W)
        rig = BenchSnapshot(None, {}, {"wall": InstrumentFacts(driver="simulated")}, [channel], "wall")
        first, last, end = markers[0].time, markers[-1].time, nanoseconds(self.times[-1])
        timeline = Timeline(0, (nanoseconds(0.5), nanoseconds(REST_S - 1)), first, last, end, {channel.name: end})
        record = TrialRecord(PlannedTrial(1, 0, {}, {}, [], 1, False), rig, timeline, markers, self, 0)
        return {row.name: row for row in summarize_cell(analyze([record]))}


def train(operations, rng, *, order="random", length_s=20.0, gap=(0.0, 0.0), gap_w=0.0, lag_s=0.0, late_s=0.0, width=1):
    """`gap` bounds the time between operations. Markers are `late_s` late on average. A `width` of 0 reads instants."""
    count = round(length_s / (np.mean([each.seconds for each in operations]) + np.mean(gap)))
    picks = rng.integers(len(operations), size=count) if order == "random" else np.arange(count) % len(operations)
    seconds, watts, scatter = (np.array([getattr(each, key) for each in operations])[picks] for key in _FIGURES)
    seconds = seconds * (1 + scatter * rng.uniform(-1, 1, count))
    gaps = rng.uniform(*gap, count)
    starts = REST_S + rng.random() + np.append(0, np.cumsum(seconds + gaps)[:-1])
    before = np.append(0, np.cumsum(seconds * watts + gaps * gap_w)[:-1])

    def used_j(times):
        at = np.maximum(starts.searchsorted(times, "right") - 1, 0)
        since = np.maximum(times - starts[at], 0)
        done = np.zeros(len(times))
        for kind, each in enumerate(operations):
            curve = np.linspace(0, 1, len(each.shape) + 1), np.append(0, each.shape.cumsum()) / each.shape.sum()
            done = np.where(picks[at] == kind, np.interp(since / seconds[at], *curve), done)
        in_gap = np.clip(since - seconds[at], 0, gaps[at]) * (at < count - 1)
        return before[at] + done * seconds[at] * watts[at] + in_gap * gap_w

    times, span_s = np.arange(0, starts[-1] + REST_S / 2, INTERVAL_S), width * INTERVAL_S or 1e-6
    read = (
        IDLE_W + (used_j(times - lag_s) - used_j(times - lag_s - span_s)) / span_s + rng.normal(0, NOISE_W, len(times))
    )
    # With no gap, a stop and the next start are printed together.
    late = rng.exponential(late_s, count + 1) if late_s else np.zeros(count + 1)
    stop_late = rng.exponential(late_s, count) if late_s and gap[1] else late[1:]
    marks = np.maximum.accumulate(np.column_stack((starts + late[:-1], starts + seconds + stop_late)).ravel())
    names = [operations[kind].name for kind in picks]
    return Train(names, marks[::2], marks[1::2], seconds * watts, times, np.round(read / STEP_W) * STEP_W)


_FIGURES = ("seconds", "watts", "scatter")
