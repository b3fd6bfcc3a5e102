"""The cells of a device that sleeps, each with the activity of its trials."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

from labd.analysis.statistics.summary import across_activities
from labd.model.activity import Activity, BurstKind
from labd.model.document import RunDocument
from labd.model.grouping import grouped
from labd.model.spans import Statistics, Summary
from labd.report.figures.canvas import FLAGGED
from labd.report.figures.cells import RUN, label_of

NEGLIGIBLE = 0.0005
"""A share of the charge that rounds to nothing."""


@dataclass(frozen=True, eq=False)
class Sleeper:
    """A `Sleeper` holds the activity of each trial in one cell of one run."""

    run: str
    label: str
    """Empty if it is the only cell."""
    trials: dict[int, Activity]
    rows: dict[str, Summary]
    """Its summaries on the headline meter, by the name of their spans."""

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(kind.name for own in self.trials.values() for kind in own.kinds))

    @property
    def flags(self) -> set[str]:
        return {flag for name in self.names for flag in self.rows[name].flags}

    def legend(self, if_alone: str) -> str:
        return (self.label or if_alone) + f" {FLAGGED}" * bool(self.flags)

    def kinds(self, name: str) -> list[BurstKind]:
        return [kind for own in self.trials.values() for kind in own.kinds if kind.name == name]

    def figure(self, key: str, name: str | None = None) -> Statistics:
        """Of one kind, or of the whole. It has no mean unless every trial gives the figure."""
        kinds = [next((kind for kind in own.kinds if kind.name == name), None) for own in self.trials.values()]
        return across_activities(list(self.trials.values()) if name is None else kinds, key)

    def shares(self) -> dict[str | None, float]:
        """Each kind's part of the average current, and sleep's under None. Empty if a trial drew no charge."""
        every = self.trials.values()
        if any(own.sleep_share_of_charge is None for own in every):
            return {}
        parts = [
            {None: own.sleep_share_of_charge} | {kind.name: kind.share_of_charge for kind in own.kinds} for own in every
        ]
        weights = [own.average_current_a or 0.0 for own in every]
        return {name: fmean([own.get(name) or 0.0 for own in parts], weights) for name in (None, *self.names)}


def sleepers(runs: Mapping[str, RunDocument]) -> list[Sleeper]:
    found: list[Sleeper] = []
    settings = {pair for run in runs.values() for trial in run.trials for pair in trial.params.items()}
    varying = {key for key, own in grouped(settings, lambda pair: pair[0]).items() if len(own) > 1}
    varying |= {RUN} if len(runs) > 1 else set()
    for label, run in runs.items():
        activities = run.activities
        counted = (trial for trial in run.trials if trial.trial in activities)
        trials = grouped(counted, lambda trial: frozenset(trial.params.items()))
        entries = (entry for entry in run.summary if entry.meter == run.meter)
        for cell, rows in grouped(entries, lambda entry: frozenset(entry.params.items())).items():
            if own := {each.trial: activities[each.trial] for each in trials[cell]}:
                place = {key: value for key, value in ({RUN: label} | rows[0].params).items() if key in varying}
                found.append(Sleeper(label, label_of(place), own, {row.name: row for row in rows}))
    return found
