"""A run's tables in Markdown and LaTeX."""

import re
from collections.abc import Iterator

from labd.model.document import RunDocument
from labd.model.text import printable
from labd.report.table import Table, notes
from labd.report.titles import run_state, run_title, titled_tables

_MARKDOWN = re.compile(r"[\\`*_{}\[\]<>|#$&~]")
_LATEX = str.maketrans(
    {each: rf"\{each}" for each in "_%$&#{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}"}
    # At the start of a row these would be read as arguments of the \\ before it.
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
    | {"±": r"$\pm$", "µ": r"$\mu$", "μ": r"$\mu$", "°": r"$^\circ$", "−": "$-$", "–": r"\textendash{}"}
    | {"·": r"$\cdot$", "²": "$^2$", "³": "$^3$"}
)
_LIGATURE = re.compile(r"([-',])(?=\1)")
# A float cannot break across pages.
_ROWS_IN_A_FLOAT = 40


def markdown(run: RunDocument, energy_unit: str | None) -> str:
    parts = [f"# {_markdown(run_title(run))}"]
    for title, table in titled_tables(run, energy_unit):
        rows = [
            [_markdown(column.title + (f" ({column.unit})" if column.unit else "")) for column in table.columns],
            ["--:" if column.numeric else ":--" for column in table.columns],
            *(map(_markdown, row) for row in table.rows),
        ]
        parts.append(f"## {_markdown(title)}" + (" (simulated)" if run.simulated else ""))
        parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    parts.append("\n".join(f"- {_markdown(note)}" for note in (run_state(run), *notes(run))))
    return "\n\n".join(parts) + "\n"


def latex(run: RunDocument, energy_unit: str | None) -> str:
    """For `\\input`. It needs no package."""
    lines: list[str] = []
    for title, table in titled_tables(run, energy_unit):
        lines += _floats(f"{run_title(run)}. {title}", table)
    lines += [rf"\noindent{{\footnotesize {_latex(note)}\par}}" for note in (run_state(run), *notes(run))]
    return "\n".join(lines) + "\n"


def _floats(caption: str, table: Table) -> Iterator[str]:
    rows = table.rows
    for first in range(0, len(rows), _ROWS_IN_A_FLOAT):
        yield r"\begin{table}[htbp]"
        yield r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"
        yield rf"\caption{{{_latex(caption)}{', continued' if first else ''}.}}"
        yield rf"\begin{{tabular}}{{{''.join('r' if column.numeric else 'l' for column in table.columns)}}}"
        yield r"\hline"
        yield " & ".join(_latex(column.title) for column in table.columns) + r" \\"
        yield " & ".join(_latex(f"({column.unit})" if column.unit else "") for column in table.columns) + r" \\"
        yield r"\hline"
        for row in rows[first : first + _ROWS_IN_A_FLOAT]:
            cells = zip(table.columns, row, strict=True)
            yield " & ".join(_latex(cell.replace("-", "−") if own.numeric else cell) for own, cell in cells) + r" \\"
        yield from (r"\hline", r"\end{tabular}", r"\end{table}", "")


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", _one_line(text))


def _latex(text: str) -> str:
    return _LIGATURE.sub(r"\1{}", _one_line(text).translate(_LATEX))


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())
