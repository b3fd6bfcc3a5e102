"""Guesses at what a misspelt name was meant to be."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

_MOST_COMPARED = 1000
_MOST_LISTED = 20


def nearest(typed: str, known: Iterable[str], likeness: float = 0.65) -> str | None:
    folded = {name[:100].casefold(): name for name in islice(known, _MOST_COMPARED)}
    near = get_close_matches(typed[:100].casefold(), folded, n=1, cutoff=likeness)
    return folded[near[0]] if near else None


def suggest(typed: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest of `known`, or else lists them."""
    names = list(islice(known, _MOST_COMPARED))
    if near := nearest(typed, names):
        return f'Did you mean "{near}"?'
    if not names:
        return "There are none."
    more = ", …" if len(names) > _MOST_LISTED else "."
    return f"Use one of: {', '.join(names[:_MOST_LISTED])}{more}"
