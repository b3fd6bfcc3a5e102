"""What a run would do, and whether its bench answers."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from labd.api.experiments.inputs import bench_in, find_bench, find_lab, read_upload
from labd.intake.request import RunRequest
from labd.model.document import BenchAnswers, CheckedPlan, ListedTrial
from labd.model.errors import BenchError, LabdError
from labd.model.live import LatestReading
from labd.model.pools import label_of
from labd.model.records import BenchSnapshot
from labd.model.samples import UNITS
from labd.runner.tasks import uninterrupted
from labd.spec.lab import NO_LAB, BenchEntry, load_lab
from labd.spec.plan import cpu_cells
from labd.spec.services import ON_THE_DEVICE

if TYPE_CHECKING:
    from labd.bench.connected import ConnectedBench


def check_request(request: RunRequest, folder: Path, lab: Path | None, *, connect: bool) -> list[CheckedPlan]:
    """Gives a plan for every bench of the lab file that may run it."""
    lab = find_lab(lab, folder)
    fitting = list(_on_each_bench(request, lab))  # All of them, before any is opened.
    return [_plan(one, entry, folder, lab, connect) for one, entry in fitting]


def _on_each_bench(request: RunRequest, path: Path | None) -> Iterator[tuple[RunRequest, BenchEntry | None]]:
    for one in request.each():
        if label_of(one.bench) is None:
            yield one, find_bench(one, path)
        else:
            lab = load_lab(path) if path else NO_LAB
            for member in map(one.on, one.labelled({name: entry.labels for name, entry in lab.benches.items()})):
                yield member, bench_in(lab, member)


def _plan(request: RunRequest, entry: BenchEntry | None, folder: Path, lab: Path | None, connect: bool) -> CheckedPlan:
    experiment = request.experiment
    trials = request.trials(entry.vars if entry else {}, experiment.seed or 0)
    files, problems = request.read_uploads(trials, lambda path: read_upload(folder, path))
    warnings = [*request.doubts, *problems]
    request.check_names(files)
    idle_s = experiment.baseline.duration_s or float(experiment.baseline.is_auto)
    # With no command, nothing ends a trial sooner.
    recorded_s = (not experiment.run and experiment.until and experiment.until.duration) or 0.0
    # The three sizes of a trial have a pause between them.
    idle_s += bool(experiment.ops_variable)
    precision = experiment.precision
    connected = asyncio.run(_try_bench(request, lab if entry else None, folder, warnings)) if connect else None
    return CheckedPlan(
        name=experiment.name,
        bench=request.bench,
        simulated=entry is None or entry.emulated,
        trials=[ListedTrial(**vars(trial)) for trial in sorted(trials, key=lambda trial: trial.cell)],
        most_trials=len(trials)
        + (len({trial.cell for trial in trials}) * (precision.max - precision.min) if precision else 0),
        least_duration_s=len(trials)
        * (idle_s * (entry is None or entry.has_instruments) + recorded_s + experiment.tail),
        warnings=warnings,
        connected=connected,
    )


def opened_rig(name: str, lab: Path | None, folder: Path) -> BenchSnapshot:
    """Opens a bench for a moment, to hear what its device and its instruments say of themselves."""

    async def ask() -> BenchSnapshot:
        async with _opened(name, lab, folder) as bench:
            return bench.rig

    # A notebook's own thread has an event loop already.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, ask()).result()


@asynccontextmanager
async def _opened(name: str, lab: Path | None, folder: Path) -> AsyncIterator["ConnectedBench"]:
    from labd.bench.connected import unopened_bench
    from labd.bench.lookup import define
    from labd.runner.emergency import guarded

    with define(name, lab, os.environ) as definition:
        try:
            async with unopened_bench(definition) as bench:
                await guarded(bench.open(folder.resolve()), bench, has_workloads=False)
                yield bench
        except BenchError as error:
            raise LabdError(definition.explain(error)) from None


async def _try_bench(request: RunRequest, lab: Path | None, folder: Path, warnings: list[str]) -> BenchAnswers:
    from labd.target.profilers.recording import try_profiler

    async with _opened(request.bench, lab, folder) as bench:
        try:
            await bench.cpu.try_each(cpu_cells(request.experiment, bench.definition.settings.vars))
        finally:
            await uninterrupted(bench.cpu.restore())
        if profiler := request.experiment.profiler:
            await try_profiler(bench.shell_on(ON_THE_DEVICE), profiler)
        warnings += bench.cpu.take_warnings()
        rig = bench.rig
        latest = {name: value for each in bench.recorders.values() for name, (_, value) in each.newest.copy().items()}
    readings = {
        label: LatestReading(value=channel.calibrated(latest[channel.name]), unit=UNITS[channel.quantity])
        for channel in rig.channels
        if (label := rig.label(channel)) in rig.instruments
    }
    return BenchAnswers(device=rig.device, instruments=rig.instruments, readings=readings)
