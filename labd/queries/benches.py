"""The served benches, as the API shows them."""

from labd.model import clock
from labd.model.live import BenchState, InstrumentHealth, LiveChannel, Progress
from labd.model.records import ServedBench
from labd.model.samples import UNITS
from labd.queries.progress import progress
from labd.store import benches, queue, runs
from labd.store.database import Transaction


def describe_benches(tx: Transaction) -> list[BenchState]:
    running = {run.bench: run for run in runs.search(tx, status="running")}
    waiting = queue.lengths(tx)
    return [
        _describe(bench, progress(tx, running[name]) if name in running else None, waiting.get(name, 0))
        for name, bench in benches.served(tx).items()
    ]


def _describe(bench: ServedBench, run: Progress | None, queued: int) -> BenchState:
    report = bench.report
    offline = {
        name: InstrumentHealth(driver=each.driver, state="offline", error=None)
        for name, each in report.instruments.items()
    }
    return BenchState(
        name=bench.name,
        host=bench.host,
        local=bench.local,
        simulated=bench.name == "virtual",
        state="offline" if not bench.online else "running" if run else report.state,
        error=report.error,
        run=run,
        queued=queued,
        vars=bench.vars,
        meter=report.meter,
        channels=[
            LiveChannel(**vars(each.channel), label=each.label, limit=each.limit, unit=UNITS[each.channel.quantity])
            for each in report.watched
        ],
        instruments=report.instruments if bench.online else offline,
        readings=report.readings if bench.online else {},
        time=clock.now() / clock.SECOND,
    )
