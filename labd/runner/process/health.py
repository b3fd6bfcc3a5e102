"""How a served bench is doing, for the daemons to show."""

from labd.bench.connected import ConnectedBench
from labd.bench.guard import silence_s
from labd.bench.recorder import Recorder
from labd.model import clock
from labd.model.errors import LabdError
from labd.model.live import BenchReport, InstrumentHealth, InstrumentState, TimedReading, WatchedChannel
from labd.model.samples import UNITS


def report(bench: ConnectedBench, failure: LabdError | None, *, connected: bool) -> BenchReport:
    rig, explain = bench.rig, bench.definition.explain
    limits = {channel: limit for channel, (_, limit) in bench.guard.limits.items()}
    return BenchReport(
        state="failed" if failure else "idle" if connected else "connecting",
        error=explain(failure) if failure else None,
        meter=rig.meter,
        watched=[
            WatchedChannel(channel=each, label=rig.label(each), limit=limits.get(each.name)) for each in rig.channels
        ],
        instruments={
            recorder.name: InstrumentHealth(
                driver=rig.instruments[recorder.name].driver,
                state=_state(recorder),
                error=explain(recorder.failure) if recorder.failure else None,
            )
            for recorder in bench.recorders.values()
        },
        readings={
            rig.label(channel): TimedReading(
                value=channel.calibrated(newest[1]), unit=UNITS[channel.quantity], time=newest[0] / clock.SECOND
            )
            for recorder in bench.recorders.values()
            if not recorder.failure
            for channel in recorder.channels
            if (newest := recorder.newest.get(channel.name))
        },
    )


def _state(recorder: Recorder) -> InstrumentState:
    if not recorder.flowing:
        return "failed" if recorder.failure else "connecting"
    if not recorder.channels:
        return "ok"
    main = recorder.channels[0]
    age_s = (clock.now() - recorder.newest[main.name][0]) / clock.SECOND
    return "silent" if age_s > silence_s(main) else "ok"
