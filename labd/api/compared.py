"""What `labd.compare` gives."""

from functools import cached_property
from typing import Any

import pandas as pd

from labd.model import comparison
from labd.report.comparison_findings import comparison_findings, overall_verdict
from labd.report.export.summary import summary


class Comparison:
    """Holds what `labd compare` finds. A gate that fails raises nothing: test `passed`."""

    def __init__(self, found: comparison.Comparison) -> None:
        self._found = found
        self.verdict: str = overall_verdict(found)
        self.passed: bool = found.gate in (None, "passed")
        """Whether the command would exit with 0."""
        self.simulated: bool = found.simulated
        self.warnings: list[str] = found.warnings

    def __bool__(self) -> bool:
        """Or `assert labd.compare(...)` would pass a regression."""
        return self.passed

    def __repr__(self) -> str:
        return f"<Comparison of {self._found.metric}{' (simulated)' * self.simulated}: {self.verdict}>"

    def _repr_markdown_(self) -> str:
        return self.markdown()

    @cached_property
    def document(self) -> dict[str, Any]:
        """The JSON that `labd compare --json` prints."""
        return self._found.model_dump(mode="json")

    @cached_property
    def ratios(self) -> pd.DataFrame:
        """The document's `comparisons`, with columns such as `params.governor`, `other.mean` and `ratio`."""
        return pd.json_normalize(self.document["comparisons"]).assign(simulated=self.simulated)

    def markdown(self) -> str:
        """What `--markdown` writes."""
        return summary(comparison_findings(self._found))
