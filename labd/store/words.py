"""Finding a word in a column, whatever its letter case."""

import re
from unicodedata import normalize

from sqlalchemy import ColumnElement


def holds_word(text: ColumnElement[str], word: str) -> ColumnElement[bool]:
    """SQLite knows the cases of ASCII only, as does PostgreSQL in some locales. So other words are spelled out."""
    if word.isascii():
        return text.icontains(word, autoescape=True)
    return text.regexp_match("".join(map(_any_spelling, normalize("NFC", word))))


def _any_spelling(letter: str) -> str:
    upper = letter.upper()
    # A Greek sigma has another small form at the end of a word.
    cases = {letter, upper, letter.lower(), upper.lower(), f"A{upper}".lower()[1:]}
    # In a file's name from macOS, an accent is a character of its own.
    spellings = cases | {normalize("NFD", each) for each in cases}
    return f"(?:{'|'.join(map(re.escape, sorted(spellings)))})"
