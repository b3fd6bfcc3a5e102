"""The one way from a comparison's options to its result, for the command, the API and Python."""

import csv
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from labd.analysis.statistics.comparison import Question, compare
from labd.model.comparison import Comparison, Correction
from labd.model.document import RunDocument
from labd.model.errors import InputError
from labd.model.quantities import percentage
from labd.report.comparison import with_verdicts


@dataclass(frozen=True)
class ComparisonChoice:
    """A `ComparisonChoice` holds what the options of `labd compare` ask for."""

    by: str | None
    metric: str | None
    question: Question

    @classmethod
    def typed(
        cls,
        *,
        by: str | None,
        values: str | Iterable[object] | None,
        metric: str | None,
        fail_above: str | None,
        fail_below: str | None,
        reference: str | None,
        all_pairs: bool,
        equivalent: str | None,
        no_correction: bool,
    ) -> "ComparisonChoice":
        """Raises InputError, before any run is read."""
        rise, fall = _fraction("--fail-above", fail_above), _fraction("--fail-below", fail_below)
        margin = _fraction("--equivalent", equivalent)
        if fall is not None and fall >= 1:
            raise InputError("--fail-below: give the fall that is allowed, under 100 %, such as 5%.")
        if margin is not None and not 0 < margin < 1:
            raise InputError("--equivalent: give a margin between 0 and 100 %, such as 2%.")
        correction: Correction = "none" if no_correction else "holm"
        return cls(by, metric, Question(reference, all_pairs, rise, margin, correction, fall, _listed(values)))

    def compare(self, runs: Mapping[str, RunDocument]) -> Comparison:
        """The runs are keyed by label."""
        return with_verdicts(compare(runs, self.by, self.metric, self.question))


def _listed(values: str | Iterable[object] | None) -> tuple[str, ...] | None:
    """Text is read as a line of CSV, so that a value may hold a comma."""
    try:
        listed = next(csv.reader([values], strict=True)) if isinstance(values, str) else values
    except csv.Error:
        raise InputError('--values: put commas between them, and quote as in CSV: a,"b,c".') from None
    return None if listed is None else tuple(map(str, listed))


def _fraction(flag: str, typed: str | None) -> float | None:
    try:
        return None if typed is None else percentage(typed)
    except ValueError as error:
        raise InputError(f"{flag}: {error}") from None
