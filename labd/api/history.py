"""`labd.history`, and what it gives."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from labd.api.runs.histories import ask_history
from labd.model import history as model
from labd.model.errors import InputError
from labd.report.export.summary import summary
from labd.report.history import history_findings


class History:
    """Holds what `labd history` finds. A gate that fails raises nothing: test `passed`."""

    def __init__(self, found: model.History) -> None:
        self._found, self._findings = found, history_findings(found)
        self.verdict: str = self._findings.verdict
        self.passed: bool = found.gate in (None, "passed")
        """Whether the command would exit with 0."""
        self.simulated: bool = found.simulated
        self.warnings: list[str] = found.warnings

    def __bool__(self) -> bool:
        """Or `assert labd.history(...)` would pass a regression."""
        return self.passed

    def __repr__(self) -> str:
        return f"<History of {self._found.metric}{' (simulated)' * self.simulated}: {self.verdict}>"

    def _repr_markdown_(self) -> str:
        return self.markdown()

    @cached_property
    def document(self) -> dict[str, Any]:
        """The JSON that `labd history --json` prints."""
        return self._found.model_dump(mode="json")

    @cached_property
    def points(self) -> pd.DataFrame:
        return self._frame("points", [*model.HistoryPoint.model_fields])

    @cached_property
    def changes(self) -> pd.DataFrame:
        return self._frame("changes", [*model.HistoryChange.model_fields])

    def markdown(self) -> str:
        """What `--markdown` writes."""
        return summary(self._findings)

    def plot(self, file: str | os.PathLike[str]) -> None:
        """Writes what `--plot` does."""
        from labd.report.figures.history import history_figure

        if (kind := Path(file).suffix.lower().removeprefix(".")) not in ("svg", "pdf", "png"):
            raise InputError(f"{file}: a figure's file ends in .svg, .pdf or .png.")
        Path(file).write_bytes(history_figure(self._found, kind))

    def _frame(self, key: str, columns: list[str]) -> pd.DataFrame:
        return pd.DataFrame(self.document[key], columns=columns).assign(simulated=self.simulated)


def history(
    name: str,
    *,
    by: str | None = None,
    metric: str | None = None,
    cell: Mapping[str, object] | None = None,
    span: str | None = None,
    bench: str | None = None,
    tags: Mapping[str, object] | None = None,
    since: str | int | None = None,
    until: str | int | None = None,
    last: int | None = None,
    fail_above: str | None = None,
    fail_below: str | None = None,
    db: str | None = None,
    url: str | None = None,
) -> History:
    """As `labd history` does. A limit is written as it is typed there, such as `"5%"`."""
    params, tagged = ({key: str(value) for key, value in (given or {}).items()} for given in (cell, tags))
    first, final = (None if value is None else str(value) for value in (since, until))
    asked = model.HistoryQuestion(
        name, by, metric, params, span, bench, tagged, first, final, last, fail_above, fail_below
    )
    url = url or (None if db else os.environ.get("LABD_URL"))
    return History(ask_history(asked, db or os.environ.get("LABD_DB"), url))
