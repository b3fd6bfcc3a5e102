"""Adds trials to the cells that are not yet as precise as `repeat` asks."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from labd.analysis.statistics import relative_half_width
from labd.model.records import Attempt, PlannedTrial
from labd.results.summary import by_name_and_meter, headline_metric, of_trial
from labd.spec.campaign import Precision


class Repetitions:
    def __init__(self, precision: Precision, meter: str | None, seed: int | None) -> None:
        """With no `seed`, cells keep their order."""
        self._precision = precision
        self._meter = meter
        self._seed = seed
        self._latest: dict[int, PlannedTrial] = {}
        self._figures: dict[int, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        self._hopeless: set[int] = set()

    def note(self, trial: PlannedTrial, attempt: Attempt) -> None:
        if trial.warmup:
            return
        self._latest[trial.cell] = trial
        own = [span for span in attempt.spans if span.meter == self._meter]
        for (name, _), (spans,) in by_name_and_meter(own).items():
            if (figure := of_trial(spans, headline_metric(spans[0]))) is not None:
                self._figures[trial.cell][name].append(figure)
        if attempt.status != "done":
            self._hopeless.add(trial.cell)

    def next_round(self, first_number: int) -> Sequence[PlannedTrial]:
        """One more trial for each such cell, so that those which go on stay interleaved."""
        wanting = [trial for trial, _ in self.imprecise() if trial.repetition < self._precision.max]
        wanting.sort(key=lambda trial: trial.cell)
        if self._seed is not None:
            draw = random.Random(self._seed + first_number).random
            wanting.sort(key=lambda _: draw())
        return [
            replace(trial, number=number, repetition=trial.repetition + 1)
            for number, trial in enumerate(wanting, first_number)
        ]

    def imprecise(self) -> Iterator[tuple[PlannedTrial, float]]:
        """Each one's latest trial, and its widest interval as a fraction of the mean."""
        for cell, trial in self._latest.items():
            widest = max(map(relative_half_width, self._figures[cell].values()), default=0.0)
            if widest > self._precision.precision and cell not in self._hopeless:
                yield trial, widest
