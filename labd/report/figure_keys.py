"""The keys by which a user names a figure of the summary, for a table's column or a plot's axis."""

from collections.abc import Iterable, Sequence

from labd.analysis.statistics.summary import with_own_interval
from labd.model.errors import InputError
from labd.model.figures import FIGURES
from labd.model.spans import Statistics, Summary
from labd.spec.spelling import nearest, suggest

_OF_ALL_CALLS = {"calls": "calls", "total_duration_s": "total time", "total_net_energy_j": "total energy"}


def statistics_of(entry: Summary, key: str) -> Statistics | None:
    if key in FIGURES:
        return with_own_interval(entry, key)
    return getattr(entry, key) if key in _OF_ALL_CALLS else _named(entry).get(key)


def figure_keys(entries: Iterable[Summary]) -> list[str]:
    """The user's own come first, since a refusal lists only so many."""
    return [*dict.fromkeys(key for entry in entries for key in _named(entry)), *FIGURES, *_OF_ALL_CALLS]


def units_of(entries: Iterable[Summary], key: str) -> list[str | None]:
    """A printed value may have another unit in another cell."""
    return list(dict.fromkeys(own.unit for entry in entries if (own := statistics_of(entry, key))))


def title_of(key: str) -> str:
    if key in FIGURES:
        return FIGURES[key].column or FIGURES[key].words
    return _OF_ALL_CALLS.get(key) or key.partition(".")[2] or key


def check_key(flag: str, key: str, known: Sequence[str], what: str = "figure") -> None:
    if key not in known:
        # "ratio" is too unlike "metrics.ratio" to be taken for a misspelling of it.
        by_title = {title_of(each): each for each in reversed(known)}
        near = by_title.get(key) or nearest(key, known) or by_title.get(nearest(key, by_title) or "")
        raise InputError(f'{flag}: there is no {what} "{key}". {suggest(near or key, known)}')


def _named(entry: Summary) -> dict[str, Statistics]:
    groups = {"values": entry.values, "metrics": getattr(entry, "metrics", {})}
    return {f"{group}.{name}": own for group, named in groups.items() for name, own in named.items()}
