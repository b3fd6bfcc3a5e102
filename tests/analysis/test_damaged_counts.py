import random

from labd.analysis.witnesses.damaged_counts import OpCount, damaged_counts


def picked(counts, durations=None):
    durations = durations or [1.0] * len(counts)
    cell = [OpCount(n, "a", *each) for n, each in enumerate(zip(counts, durations, strict=True))]
    return [count.trial for count, _ in damaged_counts(cell)]


def test_any_digit_that_is_lost_from_any_count_is_found():
    draw = random.Random(4)
    for _ in range(2000):
        usual, scatter = 10 ** draw.uniform(2.1, 9), draw.choice([0, 0.02])
        counts = [round(usual * (1 + draw.uniform(-scatter, scatter))) for _ in range(draw.randint(2, 12))]
        which = draw.randrange(len(counts))
        digits = list(str(counts[which]))
        del digits[draw.randrange(len(digits))]
        counts[which] = int("".join(digits))
        assert which in picked(counts), counts


def test_counts_that_grow_with_their_spans_are_sound():
    assert picked([10, 100, 1000, 10_000], [0.01, 0.1, 1, 10]) == []
    assert picked([998, 1003, 1011]) == []
