import secrets
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from labd.model.errors import InputError
from labd.model.records import ExperimentSource, NewRun, PlannedTrial, UploadedFile
from labd.model.run_references import RESERVED_TAGS
from labd.spec.definition import BUILT_IN
from labd.spec.document import Document
from labd.spec.experiment import Experiment, experiment_in
from labd.spec.experiment_doubts import doubts_about, refuse_unread_count, refuse_unused_settings
from labd.spec.plan import cells, check_ops, download_patterns, plan, upload_paths, value_files


@dataclass(frozen=True)
class RunRequest:
    """Holds a validated experiment and its bench, and makes a run of them that is ready to store."""

    source: ExperimentSource
    experiment: Experiment
    bench: str
    bench_place: str
    """Where the bench was named, for an error about it."""
    doubts: list[str]

    @classmethod
    def read(cls, source: ExperimentSource, bench: str | None, document: Document | None = None) -> "RunRequest":
        """`bench` overrides the experiment's. `document` is the source's text, if that has been read already."""
        experiment = experiment_in(document or Document(source.experiment, source.file_name), source.overrides)
        name = bench or experiment.bench
        if name is None:
            raise InputError(f'{source.file_name}: no bench is named. Add "bench: NAME", or give --bench.')
        return cls(
            source, experiment, name, "--bench" if bench else experiment.place("bench"), doubts_about(experiment)
        )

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


def check_tags(tags: dict[str, str]) -> None:
    for key, value in tags.items():
        if key in RESERVED_TAGS:
            raise InputError(f'tag: "{key}" is kept for finding runs by their own {key}. Choose another key.')
        if not (key + value).isprintable() or len(key) > 200 or len(value) > 1000 or len(tags) > 100:
            raise InputError(
                "tag: a run takes 100 tags of printable text, with keys up to 200 and values up to 1,000 long."
            )
