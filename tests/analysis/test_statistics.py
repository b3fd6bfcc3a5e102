import pytest

from labd.analysis.statistics.repetitions import summarize


def figures(values):
    return summarize(values, None).model_dump(exclude={"n", "unit"})


def test_the_interval_is_students():
    # The variance is 12.5, and tables give t = 2.776 for 4 degrees of freedom.
    expected = {"mean": 4, "ci95": 2.776 * (12.5 / 5) ** 0.5, "stdev": 12.5**0.5, "median": 3, "min": 1, "max": 10}
    assert figures([10, 1, 3, 2, 4]) == pytest.approx(expected, rel=2e-4)


def test_one_value_has_no_spread():
    assert figures([-2]) == {"mean": -2, "ci95": None, "stdev": None, "median": -2, "min": -2, "max": -2}


def test_no_values_tell_nothing():
    assert set(figures([]).values()) == {None}
