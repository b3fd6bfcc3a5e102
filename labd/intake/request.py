import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from labd.model.errors import InputError
from labd.model.pools import label_of
from labd.model.records import ExperimentSource, HostPlacement, NewRun, Offer, PlannedTrial, UploadedFile
from labd.model.run_references import RESERVED_TAGS
from labd.spec.bench_choice import distinct
from labd.spec.definition import BUILT_IN
from labd.spec.document import Document
from labd.spec.experiment import Experiment, experiment_in
from labd.spec.experiment_doubts import doubts_about, refuse_unread_count, refuse_unused_settings
from labd.spec.messages import one_line
from labd.spec.plan import cells, check_ops, download_patterns, plan, upload_paths, value_files
from labd.spec.spelling import suggest

AskedBenches = str | Sequence[str] | None
"""One bench or pool, several for a run on each, or None for the experiment's own."""


class Candidate(NamedTuple):
    """Describes a bench that may take a run of its pool."""

    vars: Mapping[str, str]
    placement: HostPlacement


@dataclass(frozen=True)
class RunRequest:
    """Holds a validated experiment and its bench, and makes a run of them that is ready to store."""

    source: ExperimentSource
    experiment: Experiment
    bench: str
    bench_place: str
    """Where the bench was named, for an error about it."""
    doubts: list[str]
    benches: tuple[str, ...] = ()
    """All of them, if it asks for a run on each of a list. `bench` is then the first."""

    @classmethod
    def read(cls, source: ExperimentSource, bench: AskedBenches, document: Document | None = None) -> "RunRequest":
        """`bench` overrides the experiment's. `document` is the source's text, if that has been read already."""
        experiment = experiment_in(document or Document(source.experiment, source.file_name), source.overrides)
        asked = bench or experiment.bench or experiment.benches
        if asked is None:
            raise InputError(f'{source.file_name}: no bench is named. Add "bench: NAME", or give --bench.')
        place = "--bench" if bench else experiment.place("bench" if experiment.bench else "benches")
        if isinstance(asked, str):
            return cls(source, experiment, asked, place, doubts_about(experiment))
        try:
            return cls(source, experiment, asked[0], place, doubts_about(experiment), distinct(asked))
        except ValueError as error:
            raise InputError(one_line(f"{place}: {error}")) from None

    def on(self, bench: str) -> "RunRequest":
        return replace(self, bench=bench, benches=())

    def each(self) -> list["RunRequest"]:
        """One for each run that it makes."""
        return [self.on(bench) for bench in self.benches] or [self]

    def trials(self, bench_vars: Mapping[str, str], seed: int) -> list[PlannedTrial]:
        experiment = self.experiment
        check_ops(experiment, bench_vars)
        cell_numbers = {tuple(params.values()): number for number, params in enumerate(cells(experiment))}
        planned = plan(experiment, seed)
        for trial in planned if experiment.download or experiment.values else ():
            value_files(experiment, {**bench_vars, **trial.variables})
            download_patterns(experiment, {**bench_vars, **trial.variables})
        return [
            PlannedTrial(
                number=trial.number,
                cell=cell_numbers[tuple(trial.params.values())],
                params=trial.params,
                variables=trial.variables,
                uploads=upload_paths(experiment, {**bench_vars, **trial.variables}),
                repetition=trial.repetition,
                warmup=trial.warmup,
            )
            for trial in planned
        ]

    def read_uploads(
        self, trials: list[PlannedTrial], read_file: Callable[[str], UploadedFile]
    ) -> tuple[list[UploadedFile], list[str]]:
        """With the problems. `read_file` raises InputError with the cause and the mend; the place is added here."""
        files, problems = [], []
        for path in dict.fromkeys(path for trial in trials for path in trial.uploads):
            try:
                files.append(read_file(path))
            except InputError as error:
                problems.append(f"{self.experiment.place('upload')}: upload: {error}")
        return files, problems

    def check_names(self, uploads: Iterable[UploadedFile]) -> None:
        typed = [self.source.experiment, *(value for row in self.source.overrides.values() for value in row)]
        contents = [file.content for file in uploads]
        texts = [text.encode(errors="replace") for text in typed] + contents
        refuse_unread_count(self.experiment, contents)
        refuse_unused_settings(self.experiment, self.source.overrides, texts)

    def new_run(
        self, bench_vars: Mapping[str, str], tags: dict[str, str], read_file: Callable[[str], UploadedFile]
    ) -> NewRun:
        check_tags(tags)
        seed = secrets.randbelow(2**31) if self.experiment.seed is None else self.experiment.seed
        trials = self.trials(bench_vars, seed)
        files, problems = self.read_uploads(trials, read_file)
        if problems:
            raise InputError("\n".join(problems))
        self.check_names(files)
        return NewRun(
            self.experiment.name,
            self.bench,
            self.bench in BUILT_IN,
            seed,
            tags,
            self.source,
            trials,
            files,
            self.doubts,
        )

    def new_pooled_run(
        self, candidates: Mapping[str, Candidate], tags: dict[str, str], read_file: Callable[[str], UploadedFile]
    ) -> NewRun:
        """It keeps the uploads of every candidate, since which one takes it is decided later."""
        new = self.new_run(next(iter(candidates.values())).vars, tags, read_file)
        offers = [Offer(name, each.placement, self.trials(each.vars, new.seed)) for name, each in candidates.items()]
        read = {file.path: file for file in new.files}
        trials = [trial for offer in offers for trial in offer.trials]
        files, problems = self.read_uploads(trials, lambda path: read.get(path) or read_file(path))
        if problems:
            raise InputError("\n".join(problems))
        return replace(new, files=files, offers=offers)

    def labelled(self, labels: Mapping[str, Sequence[str]]) -> list[str]:
        """Gives the benches of its pool, from the labels of each bench. Raises InputError if there is none."""
        label = label_of(self.bench) or ""
        if found := [name for name, own in labels.items() if label in own]:
            return found
        known = sorted({each for own in labels.values() for each in own})
        mend = suggest(label, known) if known else f'Add "labels: [{label}]" to a bench in the lab file.'
        raise InputError(
            one_line(f'{self.bench_place}: no bench that can take this run has the label "{label}". {mend}')
        )


def check_tags(tags: dict[str, str]) -> None:
    for key, value in tags.items():
        if key in RESERVED_TAGS:
            raise InputError(f'tag: "{key}" is kept for finding runs by their own {key}. Choose another key.')
        if not (key + value).isprintable() or len(key) > 200 or len(value) > 1000 or len(tags) > 100:
            raise InputError(
                "tag: a run takes 100 tags of printable text, with keys up to 200 and values up to 1,000 long."
            )
