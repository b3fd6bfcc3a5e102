"""Findings as Markdown, short enough for a comment on a pull request."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from labd.model.text import count, without_middle
from labd.report.export.markup import markdown_table, markdown_text
from labd.report.findings import Findings
from labd.report.table import SIMULATED, Table

MOST_BYTES = 60_000
"""GitHub takes a comment of up to 65,536 characters."""

_MOST_ROWS, _MOST_COLUMNS, _MOST_TABLES, _MOST_ITEMS = 20, 16, 4, 10
_LONGEST_CELL, _LONGEST_SENTENCE = 100, 500
# GitHub finds mentions, references, emoji and addresses after it has undone the escapes. A word joiner hides them.
_LIVE = re.compile(r"@|[#!%^](?=\w)|:(?=//|[\w+-]+:)|\bwww(?=\.)|\bGH(?=-\d)", re.IGNORECASE)
_LIST_MARK = re.compile(r"^(\d*)([-+.)])")


def summary(findings: Findings) -> str:
    """The verdict comes first. Whatever is left out for the sake of size is counted."""
    most = _MOST_ROWS
    while len((text := "\n\n".join(_parts(findings, most)) + "\n").encode()) > MOST_BYTES and most:
        most //= 2
    return text


def _parts(findings: Findings, most: int) -> Iterator[str]:
    outcomes = {check.outcome for check in findings.checks}
    mark = "❌" if findings.faults else "⚠️" if "skipped" in outcomes else "✅" if outcomes else "📊"
    yield f"### {mark} {_text(findings.verdict)}"
    yield f"**{_text(findings.title)}**"
    if findings.simulated:
        yield f"> {SIMULATED}"
    most_items = min(most, _MOST_ITEMS)
    yield from _items([check.message for check in findings.faults], most_items)
    # A table of budgets comes last, and matters more than a further meter's.
    tables = [*findings.tables[:-1][: _MOST_TABLES - 1], *findings.tables[-1:]] if most else []
    for table in tables:
        yield from _table(table, most)
    if left_out := len(findings.tables) - len(tables):
        yield f"Not shown: {count(left_out, 'more table')}."
    if findings.warnings:
        yield "**Warnings**"
        yield from _items(findings.warnings, most_items)
    if notes := [note for note in findings.notes if note != SIMULATED]:
        yield from ("<details><summary>Notes</summary>", *_items(notes, most_items), "</details>")


def _table(table: Table, most: int) -> Iterator[str]:
    if table.title:
        yield f"**{_text(table.title)}**"
    # The last columns hold the verdict and the flags.
    columns = [*table.columns[:-2][: _MOST_COLUMNS - 2], *table.columns[-2:]]
    shown = replace(table, columns=[replace(column, cells=column.cells[:most]) for column in columns])
    yield markdown_table(shown, lambda cell: _text(cell, _LONGEST_CELL))
    left_out = {"more row": len(table.rows) - len(shown.rows), "more column": len(table.columns) - len(columns)}
    if any(left_out.values()):
        yield f"Not shown: {' and '.join(count(number, noun) for noun, number in left_out.items() if number)}."


def _items(sentences: Sequence[str], most: int) -> Iterable[str]:
    lines = ["- " + _LIST_MARK.sub(r"\1\\\2", _text(each)) for each in sentences[:most]]
    if len(sentences) > most:
        lines.append(f"- And {len(sentences) - most:,} more.")
    return ["\n".join(lines)] if lines else []


def _text(text: str, longest: int = _LONGEST_SENTENCE) -> str:
    visible = "".join(each for each in " ".join(text.split()) if each.isprintable())
    return markdown_text(_LIVE.sub("\\g<0>\u2060", without_middle(visible, longest)))
