from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from labd.analysis.charge import check_has_current
from labd.bench.connected import ConnectedBench
from labd.bench.opening import may_pass
from labd.intake.same_meter import check_opened
from labd.model.errors import BenchError, LabdError, TrialError
from labd.model.records import BenchSnapshot, RunStatus
from labd.model.text import cell_name, count
from labd.runner.attempt.attempts import Attempts
from labd.runner.attempt.cooldown import watched_channels
from labd.runner.emergency import guarded
from labd.runner.figures import RunFigures
from labd.runner.journal import Journal
from labd.runner.recording import Recording
from labd.runner.recovery import Recovery
from labd.runner.repetitions import Repetitions
from labd.runner.tasks import uninterrupted
from labd.runner.trial import Trials
from labd.spec.experiment import parse_experiment
from labd.spec.plan import check_fit, check_ops, cpu_cells
from labd.spec.supply import check_supply
from labd.store import runs, trials
from labd.store.database import Database


class BenchAway(BenchError):
    """The run could not begin, for a cause that may pass."""

    def __init__(self, message: str, machines: list[str]) -> None:
        super().__init__(message)
        self.machines = machines


class AskedToStop(Exception):
    """The run is to end before its trials have."""

    def __init__(self, status: RunStatus, cause: str | None = None) -> None:
        self.status, self.cause = status, cause


async def open_for_a_run(bench: ConnectedBench, opening: Coroutine[Any, Any, None]) -> None:
    bench.guard.forget_breach()
    try:
        await guarded(opening, bench, has_workloads=False)
    except BenchError as error:
        raise BenchAway(str(error), bench.machines.wanted) if may_pass(error) else error from None


class RunExecution:
    """Carries out a run's trials one after another, and commits each as it ends."""

    def __init__(self, db: Database, recording: Recording, journal: Journal, folder: Path) -> None:
        self._db = db
        self._recording = recording
        self._writer, self._bench = recording.writer, recording.bench
        self._journal = journal
        self._run = run = journal.run
        self._folder = folder
        with db.reading() as tx:
            source, self._earlier_rig = runs.source(tx, run.id), runs.rig(tx, run.id)
            self._trials = trials.planned(tx, run.id)
            self._latest = {attempt.trial: attempt for attempt in trials.attempts_of(tx, run)}
        self._experiment = parse_experiment(source.experiment, source.file_name, source.overrides)
        self._keep_ops_variable(self._bench.definition.settings.vars)
        self._figures = RunFigures(db, self._writer, journal)

    async def perform(self) -> None:
        """Raises unless every trial is done. However it ends, the device's settings are put back."""
        bench, experiment = self._bench, self._experiment
        await bench.close_device()
        try:
            known = bench.definition
            bench.machines.want(check_fit(experiment, known.abilities, known.settings.vars, known.machine_names))
            check_supply(experiment, known.settings.instruments)
            self._journal.label_simulated(each.definition for each in (bench, *bench.machines.benches.values()))
            bench.own_limits = experiment.limits
            await self._figures.take_up()
            await open_for_a_run(bench, bench.machines.lock_with(bench))
            await open_for_a_run(bench, bench.open(self._folder))
            if self._earlier_rig and self._trials[-1].sitting > 1:
                check_opened(self._run, self._earlier_rig, bench.rig)
            attempts = Attempts(self._db, self._recording, self._journal, experiment, self._figures)
            check_has_current(experiment, bench.rig)
            if experiment.cooldown:
                watched_channels(experiment.cooldown, bench.rig)
            if self._earlier_rig and _has_changed(bench, self._earlier_rig):
                self._journal.warn("The bench, or its entry in the lab file, changed before the run was resumed.")
            await guarded(self._all_trials(attempts), bench)
        finally:
            bench.own_limits = {}
            await uninterrupted(self._finish())

    def _keep_ops_variable(self, bench_vars: dict[str, str]) -> None:
        """Results are worked out again with no lab file, so the trials keep a bench's variable that is their `ops`."""
        if (name := self._experiment.ops) in bench_vars:
            check_ops(self._experiment, bench_vars)
            kept = {str(name): bench_vars[str(name)]}
            self._trials = [replace(trial, variables=kept | trial.variables) for trial in self._trials]
            self._writer.put(trials.save_variables, self._run.id, list(self._trials))

    async def _finish(self) -> None:
        try:
            await self._restore()
        finally:
            await self._figures.save()

    async def _restore(self) -> None:
        try:
            await self._bench.supply_voltage.restore()
        except BenchError as error:
            self._journal.warn(f"The supply is not back at the lab file's voltage until it is next opened. {error}")
        await self._bench.machines.release()
        try:
            if self._bench.has_device:
                await self._bench.cpu.restore()
        except LabdError as error:
            self._journal.warn(f"The CPU's settings were not restored; the next run will try again. {error}")

    async def _try_cpu_settings(self) -> None:
        # A link that is lost now is recovered before the first trial.
        with suppress(BenchError):
            await self._bench.cpu.try_each(cpu_cells(self._experiment, self._bench.definition.settings.vars))

    async def _all_trials(self, attempts: Attempts) -> None:
        recovery, retries = Recovery(self._bench, self._folder, self._journal), self._experiment.retries
        performer = Trials(
            attempts, recovery, self._recording, self._journal, self._figures, retries, self._trials, self._latest
        )
        await self._try_cpu_settings()
        precision, is_shuffled = self._experiment.precision, self._experiment.order == "shuffled"
        seed = self._run.seed if is_shuffled else None
        repetitions = precision and Repetitions(precision, attempts.rig.meter, seed)
        # The list grows while it is walked.
        for trial in self._trials:
            attempt = await performer.perform(trial)
            if repetitions:
                repetitions.note(trial, attempt)
            if trial is self._trials[-1]:
                await performer.repeat_miscounted()
                if more := repetitions and repetitions.next_round(await self._figures.settled(), trial.number + 1):
                    self._trials += more
                    self._writer.put(runs.add_trials, self._run.id, more)
        for trial, reached, shared in repetitions.imprecise(await self._figures.settled()) if repetitions else ():
            seen = f"{cell_name(trial.params) or 'The run'} reached ±{100 * reached:.2g} % in {trial.repetition} trials"
            mend = "raise repeat.max, or lengthen the span"
            if precision and shared > precision.precision:
                mend = f"its trials share a doubt of {100 * shared:.2g} %, so lengthen the span, or use a finer meter"
            self._journal.warn(f"{seen}, short of its precision: {mend}.")
        if performer.failed:
            raise TrialError(f"{performer.failed:,} of {count(len(self._trials), 'trial')} failed")


def _has_changed(bench: ConnectedBench, earlier: BenchSnapshot) -> bool:
    fingerprint = bench.definition.fingerprint
    is_edited = bool(fingerprint and earlier.digest and not fingerprint.matches(earlier.digest))
    return is_edited or _measuring(earlier) != _measuring(bench.machines.added_to(bench.rig))


def _measuring(rig: BenchSnapshot) -> object:
    """What follows a trial's `supply_voltage` is left out."""
    return rig.device, [replace(each, supply_v=None, full_scale=None) for each in rig.channels if not each.in_band]
