"""The keys by which a user names a figure of the summary, for a table's column or a plot's axis."""

from collections.abc import Iterable, Sequence

from labd.analysis.statistics import summary
from labd.model.errors import InputError
from labd.model.figures import FIGURES, METRIC, PRINTED, unit_with_ops
from labd.model.spans import Statistics, Summary
from labd.report.numbers import column_unit, takes_prefix
from labd.spec.spelling import nearest, suggest

_OF_ALL_CALLS = {"calls": "calls", "total_duration_s": "total time", "total_net_energy_j": "total energy"}


def statistics_of(entry: Summary, key: str) -> Statistics | None:
    if key in FIGURES or key.startswith((PRINTED, METRIC)):
        return summary.statistics_of(entry, key)
    return getattr(entry, key) if key in _OF_ALL_CALLS else None


def figure_keys(entries: Sequence[Summary]) -> list[str]:
    """The user's own come first, since a refusal lists only so many."""
    metrics = [METRIC + name for entry in entries for name in entry.metrics]
    values = [PRINTED + name for entry in entries for name in entry.values]
    return list(dict.fromkeys([*metrics, *values, *FIGURES, *_OF_ALL_CALLS]))


def units_of(entries: Iterable[Summary], key: str) -> list[str | None]:
    """Gives at least one. A printed value may have another unit in another cell."""
    found = [own for entry in entries if (own := statistics_of(entry, key))]
    known = [own for own in found if own.mean is not None] or found[:1]
    return list(dict.fromkeys(own.unit for own in known)) or [None]


def title_of(key: str, ops_unit: str | None = None) -> str:
    if figure := FIGURES.get(key):
        return f"{figure.words}/{ops_unit or 'op'}" if figure.per == "ops" else figure.column or figure.words
    return _OF_ALL_CALLS.get(key) or key.partition(".")[2] or key


def shown_unit(
    key: str, base: str | None, ops_unit: str | None, sizes: Iterable[float | None], asked: str | None
) -> tuple[str | None, float]:
    """The unit that suits the `sizes`, such as mJ/MB, and what a figure is multiplied by to be in it."""
    full = unit_with_ops(key, ops_unit) if key in FIGURES else base
    if not (base and full and takes_prefix(base)):
        return full, 1.0
    unit, scale = column_unit(sizes, base, asked)
    return unit + full.removeprefix(base), scale


def check_key(flag: str, key: str, known: Sequence[str], what: str = "figure") -> None:
    if key not in known:
        # "ratio" is too unlike "metrics.ratio" to be taken for a misspelling of it.
        by_title = {title_of(each): each for each in reversed(known)}
        near = by_title.get(key) or nearest(key, known) or by_title.get(nearest(key, by_title) or "")
        raise InputError(f'{flag}: there is no {what} "{key}". {suggest(near or key, known)}')
