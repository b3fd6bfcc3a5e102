"""Knows which cells have had their warm-ups since the device last stood idle for long, or restarted."""

from collections import defaultdict
from collections.abc import Iterable

from labd.model.records import PlannedTrial


class Warmth:
    """A run that is resumed starts cold, as a new one does."""

    def __init__(self, planned: Iterable[PlannedTrial]) -> None:
        self._warmups: dict[int, list[PlannedTrial]] = defaultdict(list)
        for trial in planned:
            if trial.warmup:
                self._warmups[trial.cell].append(trial)
        self._had: set[int] = set()

    def note(self, trial: PlannedTrial) -> None:
        if trial.warmup:
            self._had.add(trial.number)

    def lose(self) -> None:
        self._had.clear()

    def owed_before(self, trial: PlannedTrial) -> list[PlannedTrial]:
        return [] if trial.warmup else [each for each in self._warmups[trial.cell] if each.number not in self._had]
