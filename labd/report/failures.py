"""A run's failed trials, gathered by their cause."""

from collections import defaultdict

from labd.model.document import (
    RunDocument,
    TrialResult,
)
from labd.report.table import cell_name


def failures(run: RunDocument) -> list[tuple[str, str]]:
    """Which trials, as the first and how many more, and why. The run's own error is left out."""
    by_cause: dict[str, list[TrialResult]] = defaultdict(list)
    for trial in run.trials:
        if trial.error and trial.error != run.error:
            by_cause[trial.error].append(trial)
    return [(_named(*trials), cause) for cause, trials in by_cause.items()]


def _named(first: TrialResult, *others: TrialResult) -> str:
    where = f" ({cell_name(first.params)})" if first.params else ""
    also = f" and {len(others):,} more" if others else ""
    return f"{first.trial}{where}{also}"
