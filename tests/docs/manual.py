"""The Markdown files at the top and under docs/, taken apart as a Markdown renderer would."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.rigs.needs import ROOT

README = ROOT / "README.md"
PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])
CLAIMED = set()


@dataclass(frozen=True)
class Example:
    page: Path
    line: int
    language: str
    text: str
    file_name: str | None = None
    """From a paragraph before it that is only "`name`:"."""

    def __str__(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def examples(*languages, pages=PAGES):
    """With no language named, all of them."""
    found = []
    for page in pages:
        for at, token in enumerate(tokens(page)):
            if token.type in ("fence", "code_block") and (not languages or token.info in languages):
                named = re.fullmatch(r"`(\S+\.\w+)`:", tokens(page)[at - 2].content)
                found.append(Example(page, token.map[0] + 1, token.info, token.content, named and named[1]))
    return found


def claims(language, start, pages=PAGES):
    """Runs a test on each example that begins with a pattern, and notes that those examples are checked."""
    found = [each for each in examples(language, pages=pages) if re.match(start, each.text)]
    assert found, f"no {language} example begins with {start}"
    CLAIMED.update(found)
    return pytest.mark.parametrize("example", found, ids=str)


def inline(page, *kinds):
    return [child for token in tokens(page) for child in token.children or () if child.type in kinds]


def page_name(page):
    return str(page.relative_to(ROOT))
