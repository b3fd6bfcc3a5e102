"""The runs of one experiment on several benches as findings."""

from collections.abc import Sequence
from dataclasses import replace

from labd.model.comparison import Comparison
from labd.model.document import RunDocument
from labd.report.comparison_findings import comparison_findings
from labd.report.findings import Findings
from labd.report.run_findings import run_findings


def side_by_side_findings(runs: Sequence[RunDocument], comparison: Comparison | None, unit: str | None) -> Findings:
    """The comparison has no gate, so it adds its tables and no check."""
    each = [(run.bench, run_findings(run, unit)) for run in runs]
    parts = each + ([("Comparison", comparison_findings(comparison))] if comparison else [])
    return Findings(
        suite=runs[0].name,
        title=f"{runs[0].name} on {', '.join(f'{run.bench} (run {run.id})' for run in runs)}",
        verdict=" ".join(f"{name}: {found.verdict}" for name, found in parts),
        checks=[replace(check, name=f"{name}: {check.name}") for name, found in each for check in found.checks],
        tables=[
            replace(table, title=f"{name}: {table.title}" if table.title else name)
            for name, found in parts
            for table in found.tables
        ],
        warnings=[f"{name}: {warning}" for name, found in parts for warning in found.warnings],
        notes=[f"{name}: {note}" for name, found in parts for note in found.notes],
        simulated=any(run.simulated for run in runs),
    )
