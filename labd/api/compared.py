"""What `labd.compare` gives."""

from functools import cached_property

import pandas as pd

from labd.api.judged import Judged
from labd.model import comparison
from labd.report.comparison_findings import comparison_findings


class Comparison(Judged[comparison.Comparison]):
    """Holds what `labd compare` finds."""

    def __init__(self, found: comparison.Comparison) -> None:
        super().__init__(found, comparison_findings(found))

    @cached_property
    def ratios(self) -> pd.DataFrame:
        """The document's `comparisons`, with columns such as `params.governor`, `other.mean` and `ratio`."""
        return pd.json_normalize(self.document["comparisons"]).assign(simulated=self.simulated)
