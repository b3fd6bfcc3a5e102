"""Plans a later sitting of a run, and refuses one that does not fit it."""

import hashlib
import random
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from labd.analysis.statistics.summary import with_own_interval
from labd.intake.request import RunRequest
from labd.model.errors import Conflict, InputError
from labd.model.records import Extension, NewSitting, PlannedTrial, UploadedFile
from labd.model.spans import Summary
from labd.queries.sittings import withdrawal_advice
from labd.queries.stored_run import StoredRun
from labd.spec.campaign import MOST_TRIALS
from labd.spec.messages import one_line
from labd.spec.spelling import suggest
from labd.store import runs, trials

REFERENCE_TRIALS = 3
_CLEAR = 0.2  # the widest interval, as a share of the mean, of a figure that can show a move

FindUpload = Callable[[str], UploadedFile | None]
"""Gives an upload as the user has it now, or None if they do not have it."""


class ExtensionRequest:
    """Holds a validated extension of a run, and makes a sitting of it that is ready to store."""

    def __init__(self, stored: StoredRun, values: Mapping[str, Sequence[str]], repeat: int) -> None:
        """Raises InputError. Values that the run has already are passed over."""
        self.stored, self._repeat, run = stored, repeat, stored.run
        with stored.db.reading() as tx:
            runs.check_has_experiment(tx, run.id)
        if run.status != "done":
            mend = "Wait for it to end."
            if run.ended:
                mend = f'Finish it first with "labd resume {run.id}".{withdrawal_advice(stored.document)}'
            raise Conflict(f"run {run.id} is {run.status}, and only a run that is done can be extended. {mend}")
        if not 0 <= repeat <= MOST_TRIALS:
            raise InputError(f"--repeat: {repeat} is out of range. Give from 1 to {MOST_TRIALS:,}.")
        matrix = stored.experiment.matrix
        if (unknown := next((name for name in values if name not in matrix), None)) is not None:
            mend = suggest(unknown, matrix) if matrix else "It has no matrix."
            cause = f'run {run.id} has no parameter "{unknown}". {mend} A new parameter needs a new run.'
            raise InputError(one_line(f"--set {unknown}: {cause}"))
        if empty := next((name for name, row in values.items() if "" in row), None):
            raise InputError(one_line(f"--set {empty}: a value is empty. Write it like {empty}=A,B."))
        new = {name: [each for each in row if each not in matrix[name]] for name, row in values.items()}
        self.added = {name: row for name, row in new.items() if row}
        if not (self.added or repeat):
            cause = f"run {run.id} has these values already" if values else f"there is nothing to add to run {run.id}"
            raise InputError(f"{cause}. Give new values with --set NAME=A,B, or more repetitions with --repeat N.")
        overrides = stored.source.overrides | {name: _joined([*matrix[name]], row) for name, row in self.added.items()}
        request = RunRequest.read(replace(stored.source, overrides=overrides), run.bench)
        self.request = replace(request, bench_place=f"run {run.id}")

    def new_sitting(self, bench_vars: Mapping[str, str], find_upload: FindUpload) -> NewSitting:
        with self.stored.db.reading() as tx:
            earlier = trials.planned(tx, self.stored.run.id)
        cells = {_key(each): each for each in self.request.trials(bench_vars, 0)}
        number = earlier[-1].sitting + 1
        added = self._in_order(earlier, cells)
        reference = replace(cells[self._reference_cell(earlier)], warmup=False, reference=True)
        # At the start, in the middle and at the end, so that they see the bench as the sitting's own trials do.
        places = [round(len(added) * at / (REFERENCE_TRIALS - 1)) for at in range(REFERENCE_TRIALS)]
        for repetition, place in reversed([*enumerate(places, 1)]):
            added.insert(place, replace(reference, repetition=repetition))
        planned = [replace(each, number=at, sitting=number) for at, each in enumerate(added, earlier[-1].number + 1)]
        return NewSitting(
            Extension(number, self.added, self._repeat),
            self.request.source.overrides,
            {trial.number: cells[_key(trial)].cell for trial in earlier},
            planned,
            self._new_uploads(earlier, planned, find_upload),
        )

    def _in_order(
        self, earlier: Sequence[PlannedTrial], cells: Mapping[tuple[str, ...], PlannedTrial]
    ) -> list[PlannedTrial]:
        """An old cell needs no new warm-up: the runner repeats those that it has."""
        experiment = self.request.experiment
        had = {_key(trial): trial.repetition for trial in earlier if not (trial.warmup or trial.reference)}
        if not self._repeat and cells.keys() <= had.keys():
            raise InputError(f"{experiment.place('exclude')}: exclude: it drops every new cell. Add other values.")
        fewest, rounds = min(had.values()), {}
        for key in cells:
            first = had.get(key, 0) + 1
            repetitions = range(first, had.get(key, fewest) + self._repeat + 1)
            rounds[key] = range(1, 1 if key in had else experiment.warmup + 1), repetitions
        if len(earlier) + REFERENCE_TRIALS + sum(len(each) for own in rounds.values() for each in own) > MOST_TRIALS:
            raise InputError(f"run {self.stored.run.id} would pass the limit of {MOST_TRIALS:,} trials. Add fewer.")
        # An old cell's few trials are spread among a new one's many.
        placed = [
            (-1.0 if is_warmup else at / len(own), replace(cells[key], repetition=repetition, warmup=is_warmup))
            for key, (warmups, counted) in rounds.items()
            for is_warmup, own in ((True, warmups), (False, counted))
            for at, repetition in enumerate(own)
        ]
        if experiment.order == "shuffled":
            draw = random.Random(self.stored.run.seed + len(earlier)).random
            placed.sort(key=lambda each: (each[0], draw()))
        return [trial for _, trial in placed]

    def _reference_cell(self, earlier: Sequence[PlannedTrial]) -> tuple[str, ...]:
        """Of the cells that count in the first sitting, the first whose figure is clear of nothing."""
        run = self.stored.document
        clear = {tuple(each.params.values()) for each in run.summary if each.meter == run.meter and _is_clear(each)}
        first = (trial for trial in earlier if trial.sitting == 1 and not trial.warmup)
        return _key(min(first, key=lambda trial: (not trial.counts, _key(trial) not in clear, trial.cell)))

    def _new_uploads(
        self, earlier: Sequence[PlannedTrial], planned: Sequence[PlannedTrial], find_upload: FindUpload
    ) -> list[UploadedFile]:
        run = self.stored.document
        digests = {file.path: file.sha256 for file in run.files if file.trial is None}
        had = {_key(trial): trial.uploads for trial in earlier}
        problems = [
            f"the bench's variables now choose {', '.join(trial.uploads)}, and chose {', '.join(had[key])} before. "
            "Put them back, or start a new run."
            for trial in planned
            if had.get(key := _key(trial), trial.uploads) != trial.uploads
        ]
        files = []
        for path in dict.fromkeys([*digests, *(path for trial in planned for path in trial.uploads)]):
            now = find_upload(path)
            if path not in digests and now:
                files.append(now)
            elif path not in digests:
                problems.append(
                    f'the new cells need "{path}", which is not there. Name the experiment\'s folder with --folder, '
                    "or send it in a request's files."
                )
            elif now and hashlib.sha256(now.content).hexdigest() != digests[path]:
                problems.append(
                    f'"{path}" has changed since run {run.id} used it, so new trials would not measure the same thing. '
                    'Put it back ("labd export" has a copy), or start a new run.'
                )
        if problems:
            place = self.request.experiment.place("upload")
            raise Conflict("\n".join(one_line(f"{place}: upload: {each}") for each in dict.fromkeys(problems)))
        return files


def _key(trial: PlannedTrial) -> tuple[str, ...]:
    return tuple(trial.params.values())


def _joined(old: list[str], new: list[str]) -> list[str]:
    """A row of numbers that was typed in rising order keeps to it."""
    with suppress(ValueError):
        if old == sorted(old, key=float):
            return sorted([*old, *new], key=float)
    return [*old, *new]


def _is_clear(entry: Summary) -> bool:
    figure = with_own_interval(entry, "net_energy_j" if entry.net_energy_j.n else "duration_s")
    return (figure.ci95 or 0.0) < _CLEAR * abs(figure.mean or 0.0)
