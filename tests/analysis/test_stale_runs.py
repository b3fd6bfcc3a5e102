"""Several trials on a plug that is read ten times a second, and shows the mean of its last whole period."""

from types import SimpleNamespace

import numpy as np
import pytest

from labd.analysis.cell_stage import analyze
from labd.analysis.record import TrialRecord
from labd.analysis.stretch import gather
from labd.model.clock import nanoseconds
from labd.model.document import InstrumentFacts
from labd.model.markers import Marker
from labd.model.records import BenchSnapshot, PlannedTrial, Timeline
from labd.model.samples import Block, Channel

IDLE_W, LOAD_W, REST_S, PAUSE_S = 0.78, 2.46, 10.0, 0.55


def timing(command_s):
    """Gives when five trials that share their rests begin, and when the plug is read."""
    starts = REST_S + 1 + (command_s + REST_S + 2 * PAUSE_S) * np.arange(5)
    return starts, np.arange(0.05, starts[-1] + command_s + REST_S + 2, 0.1)


def spans_of(span_s, refresh_s, phase_s, kind):
    starts, times = timing(span_s)

    def loaded_s(until):
        return np.clip(until[:, None] - starts, 0, span_s).sum(axis=1)

    refreshed = (times - phase_s) // refresh_s * refresh_s + phase_s
    return analyzed((loaded_s(refreshed) - loaded_s(refreshed - refresh_s)) / refresh_s, kind, span_s, [span_s] * 5)


def analyzed(share, kind, command_s, spans_s):
    """`share` is each reading's share of the load. Each span begins with its command."""
    starts, times = timing(command_s)
    channel = Channel("wall.power", "power", kind, 0.1)
    block = Block(channel.name, np.rint(times * 1e9).astype(np.int64), np.round(IDLE_W + LOAD_W * share, 4))
    rig = BenchSnapshot(None, {}, {"wall": InstrumentFacts(driver="simulated")}, [channel], "wall")
    samples = SimpleNamespace(trace=lambda request: gather(request, [block]))

    def record(number, start, span_s):
        began, ended, pause, rest = map(nanoseconds, (start, start + command_s, PAUSE_S, REST_S))
        before, after = (began - pause - rest, began - pause), (ended + pause, ended + pause + rest)
        timeline = Timeline(before[1], before, began, ended, after[1], {channel.name: after[1]}, rest_after=after)
        markers = [Marker(began, "start", "work"), Marker(nanoseconds(start + span_s), "stop", "work")]
        return TrialRecord(PlannedTrial(number, 0, {}, {}, [], number, False), rig, timeline, markers, samples, 0)

    return analyze(map(record, range(1, 6), starts, spans_s))


@pytest.mark.parametrize("kind", ["mean", "instant"])
@pytest.mark.parametrize(("span_s", "refresh_s"), [(3, 7), (3, 5), (5, 30), (12, 7), (30, 5), (20, 10)])
def test_wherever_the_refreshes_fall_a_trial_has_no_figure_or_one_whose_interval_holds(span_s, refresh_s, kind):
    for phase_s in np.linspace(0, refresh_s, 14, endpoint=False):
        for span in spans_of(span_s, refresh_s, phase_s, kind):
            if span.net_energy_j is None:
                assert "stale" in span.flags, phase_s
            else:
                assert abs(span.net_energy_j - LOAD_W * span_s) <= span.uncertainty_j, (phase_s, span.flags)


@pytest.mark.parametrize(("span_s", "refresh_s"), [(3, 7), (3, 2), (20, 10)])
def test_a_plug_that_does_not_say_how_it_averages_is_never_wrong_in_silence(span_s, refresh_s):
    """It is given seconds to answer a marker, so a refresh in that time may pass for an answer in every trial."""
    for phase_s in np.linspace(0, refresh_s, 14, endpoint=False):
        for span in spans_of(span_s, refresh_s, phase_s, "unknown"):
            assert span.flags or abs(span.net_energy_j - LOAD_W * span_s) <= span.uncertainty_j, phase_s


@pytest.mark.parametrize("kind", ["instant", "unknown"])
@pytest.mark.parametrize("wait_s", [4, 6, 8])
def test_one_trial_that_begins_by_waiting_does_not_make_a_live_meter_stale_in_the_others(wait_s, kind):
    """Each trial works for 4 s and then cleans up for 6 s, outside its span."""
    waits_s = np.array([0, wait_s, 0, 0, 0])
    starts, times = timing(wait_s + 10)
    since = times[:, None] - starts - waits_s
    share = ((since >= 0) & (since < 4)).sum(axis=1) + 0.4 * ((since >= 4) & (since < 10)).sum(axis=1)
    first, _, *later = analyzed(share, kind, wait_s + 10, waits_s + 4)
    for span in first, *later:
        assert (span.net_energy_j, span.flags) == (pytest.approx(4 * LOAD_W, rel=0.01), [])
