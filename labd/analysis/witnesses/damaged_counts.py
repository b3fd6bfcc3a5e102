"""Finds the counts of operations that a noisy line seems to have damaged. The cell's other spans are the witnesses."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from labd.model.grouping import grouped

# A count that has lost a digit is at most 0.53 of what it was, as 190 becomes 90.
_LOST_DIGIT = 0.6
_MATTERS = 0.005


@dataclass(frozen=True)
class OpCount:
    """Holds the count of operations that one span's stop marker gave."""

    trial: int
    span: str
    ops: float
    duration_s: float


def damaged_counts(cell: Iterable[OpCount]) -> Iterator[tuple[OpCount, float]]:
    """Yields each count that seems damaged, with the count that is usual for its span."""
    for counts in grouped(cell, lambda count: count.span).values():
        yield from _among_equal_counts(counts) or _among_varying_counts(counts)


def _among_equal_counts(counts: Sequence[OpCount]) -> list[tuple[OpCount, float]]:
    usual, times = Counter(count.ops for count in counts).most_common(1)[0]
    if times < 2 or times < 0.6 * len(counts):
        return []
    odd = (count for count in counts if abs(count.ops / usual - 1) > _MATTERS)
    return [(count, usual) for count in odd if _is_one_slip_from(_digits(count.ops), _digits(usual))]


def _among_varying_counts(counts: Sequence[OpCount]) -> list[tuple[OpCount, float]]:
    """Finds the counts that stand apart below the rest, both in size and in rate."""
    by_rate = sorted(counts, key=_rate)
    usual = by_rate[len(by_rate) // 2]
    for at in range(len(by_rate) // 2, 0, -1):
        if _rate(by_rate[at - 1]) < _LOST_DIGIT * _rate(by_rate[at]):
            return [(each, usual.ops) for each in by_rate[:at] if each.ops < _LOST_DIGIT * usual.ops]
    return []


def _is_one_slip_from(seen: str, sent: str) -> bool:
    """Tells whether dropping or changing one character of `sent` gives `seen`."""
    if len(seen) == len(sent):
        return sum(a != b for a, b in zip(seen, sent, strict=True)) == 1
    return any(sent[:at] + sent[at + 1 :] == seen for at in range(len(sent)))


def _digits(ops: float) -> str:
    return f"{ops:.15g}"


def _rate(count: OpCount) -> float:
    return count.ops / max(count.duration_s, 1e-9)
