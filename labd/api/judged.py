"""What the results of `labd.compare` and `labd.history` have in common."""

from functools import cached_property
from typing import Any, Generic, TypeVar

from labd.model.comparison import Comparison
from labd.model.history import History
from labd.report.export.summary import summary
from labd.report.findings import Findings

_Found = TypeVar("_Found", Comparison, History)


class Judged(Generic[_Found]):
    """Holds what a command with a gate finds. A gate that fails raises nothing: test `passed`."""

    def __init__(self, found: _Found, findings: Findings) -> None:
        self._found: _Found = found
        self._findings = findings
        self.verdict: str = findings.verdict
        self.passed: bool = found.gate in (None, "passed")
        """Whether the command would exit with 0."""
        self.simulated: bool = found.simulated
        self.warnings: list[str] = found.warnings

    def __bool__(self) -> bool:
        """Or `assert labd.compare(...)` would pass a regression."""
        return self.passed

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._found.metric}{' (simulated)' * self.simulated}: {self.verdict}>"

    def _repr_markdown_(self) -> str:
        return self.markdown()

    @cached_property
    def document(self) -> dict[str, Any]:
        """The JSON that the command prints with `--json`."""
        return self._found.model_dump(mode="json")

    def markdown(self) -> str:
        """What `--markdown` writes."""
        return summary(self._findings)
