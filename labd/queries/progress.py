"""What is going on now: how far a run has come, and the state of each served bench."""

from statistics import median

from labd.model import clock
from labd.model.live import BenchState, InstrumentHealth, LatestReading, LiveChannel, Progress, Reservation
from labd.model.pools import label_of
from labd.model.records import WAITING_FOR, RunRecord, ServedBench
from labd.model.samples import UNITS
from labd.model.text import count
from labd.spec.definition import BUILT_IN
from labd.store import benches, events, loans, pools, queue, reservations, runs, samples, trials
from labd.store.database import Transaction

_TRIALS_TIMED = 30


def progress(tx: Transaction, run: RunRecord) -> Progress:
    """Costs the same in the last trial as in the first."""
    state = Progress(**vars(run), waiting_for=_waiting_for(tx, run) if run.status == "queued" else None)
    if recent := trials.recent(tx, run.id, _TRIALS_TIMED):
        number, began, ended = recent[0]
        (trial,) = trials.planned(tx, run.id, number)
        state.trial, state.params, state.warmup = number, trial.params, trial.warmup
        state.reference = trial.reference
        if durations := [end - start for _, start, end in recent[1:] if end]:
            each = median(durations)
            remaining = each * (run.trial_count - number) + (0 if ended else max(each - (clock.now() - began), 0))
            state.remaining_s = remaining / clock.SECOND
        event = events.latest(tx, run.id) if ended and run.status == "running" else None
        if event and event.kind in ("fault", "attention") and event.time > began:
            state.waiting_for = f"the bench, after a fault: {event.message.removesuffix('.')}"
    if run.status == "running" and (event := events.latest(tx, run.id)) and event.kind == "wait":
        has_gone_on = recent and recent[0][1] > event.time
        state.waiting_for = state.waiting_for if has_gone_on else event.message.removeprefix(WAITING_FOR).rstrip(".")
    rig = runs.rig(tx, run.id)
    for name, channel in (rig.meters | rig.thermometers).items() if rig else ():
        if (reading := samples.latest(tx, run.id, channel.name)) is not None:
            state.readings[name] = LatestReading(value=channel.calibrated(reading), unit=UNITS[channel.quantity])
    return state


def _waiting_for(tx: Transaction, run: RunRecord) -> str | None:
    if (label := label_of(run.bench)) is not None:
        free = f"a free bench with the label {label}{_pool_troubles(tx, run.id, label)}"
        return ", and for ".join([free, *loans.awaited(tx, run.id, run.bench)])
    if held := reservations.current(tx).get(run.bench):
        return f"{run.bench}, which is {held}"
    bench = benches.served(tx).get(run.bench)
    if bench and (error := bench.report.cannot_serve):
        return f"{run.bench}, which cannot be served: {_as_clause(error, run.bench)}"
    if not bench or not bench.online:
        return f"{run.bench}, which is offline"
    ahead = queue.ahead_of(tx, run.id, run.bench, run.priority)
    awaited = [f"{count(ahead, 'run')} ahead of it"] if ahead else []
    if error := bench.report.error:
        awaited.append(f"{run.bench}, which is not ready: {_as_clause(error, run.bench)}")
    return ", and for ".join([*awaited, *loans.awaited(tx, run.id, run.bench)]) or None


def _pool_troubles(tx: Transaction, run_id: int, label: str) -> str:
    served, reserved = benches.served(tx), reservations.current(tx)
    troubles = []
    for name in pools.offered_benches(tx, run_id):
        bench = served.get(name)
        if name in reserved:
            troubles.append(f"{name} is {reserved[name]}")
        elif bench and not bench.online:
            troubles.append(f"{name} is offline")
        elif bench and bench.report.error:
            troubles.append(f"{name} is not ready: {_as_clause(bench.report.error, name)}")
        elif bench and label not in bench.report.labels:
            troubles.append(f"{name} has lost the label")
    return f" ({'; '.join(troubles)})" if troubles else ""


def _as_clause(error: str, bench: str) -> str:
    return " ".join(line.removeprefix(f"{bench}:").strip() for line in error.splitlines()).removesuffix(".")


def describe_benches(tx: Transaction) -> list[BenchState]:
    running = {run.bench: run for run in runs.search(tx, status="running")}
    waiting, reserved = queue.lengths(tx), reservations.current(tx)
    states = [
        _describe(
            bench, progress(tx, running[name]) if name in running else None, waiting.get(name, 0), reserved.get(name)
        )
        for name, bench in benches.served(tx).items()
    ]
    lent, by_id = loans.lent(tx), {run.id: run for run in running.values()}
    for state in states:
        if borrower := by_id.get(lent.get(state.name, 0)):
            state.state, state.lent_to, state.error = "lent", progress(tx, borrower), None
            state.channels, state.instruments, state.readings = [], {}, {}
    return states


def _describe(bench: ServedBench, run: Progress | None, queued: int, reserved: Reservation | None) -> BenchState:
    report = bench.report
    offline = {
        name: InstrumentHealth(driver=each.driver, state="offline", error=None)
        for name, each in report.instruments.items()
    }
    return BenchState(
        name=bench.name,
        host=bench.host,
        local=bench.local,
        simulated=bench.name in BUILT_IN,
        state="offline" if not bench.online else "running" if run else report.state,
        labels=report.labels,
        reserved=reserved,
        error=report.error,
        cannot_serve=report.cannot_serve,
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
