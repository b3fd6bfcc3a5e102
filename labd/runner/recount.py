from collections import defaultdict

from labd.analysis.witnesses.damaged_counts import OpCount, damaged_counts
from labd.model.records import Attempt, PlannedTrial


class Recount:
    """Picks the trials to run again because a serial line seems to have damaged a count of operations.

    A count that comes out the same way twice is the benchmark's own, so no trial is picked twice.
    """

    def __init__(self) -> None:
        self._counts: dict[int, dict[int, list[OpCount]]] = defaultdict(dict)
        self._suspects: dict[int, PlannedTrial] = {}
        self._picked: set[int] = set()

    def note(self, trial: PlannedTrial, attempt: Attempt, *, may_be_damaged: bool) -> None:
        if trial.warmup:
            return
        spans = [span for span in attempt.spans if span.meter == attempt.spans[0].meter]
        self._counts[trial.cell][trial.number] = [
            OpCount(trial.number, span.name, span.ops, span.duration_s) for span in spans
        ]
        if may_be_damaged and trial.number not in self._picked:
            self._suspects[trial.number] = trial

    def pick(self) -> list[tuple[PlannedTrial, str]]:
        """Each with the cause."""
        picked = []
        for cell in {trial.cell for trial in self._suspects.values()}:
            for count, usual in damaged_counts(each for own in self._counts[cell].values() for each in own):
                if trial := self._suspects.pop(count.trial, None):
                    self._picked.add(count.trial)
                    seen = f"The span {count.span} gave ops={count.ops:.15g} where its cell's others give {usual:.15g}"
                    picked.append((trial, f"{seen}. The serial line may have damaged it: give the marker a checksum"))
        return picked
