import pytest

from labd.report.numbers import prefixed_unit, with_interval


@pytest.mark.parametrize(
    ("mean", "half_width", "text"),
    [
        (28.7543, 0.0912, "28.754 ± 0.091"),
        (28.7543, 0.0999, "28.75 ± 0.10"),
        (1234.56, 123.4, "1235 ± 123"),
        (-0.0004, 0.31, "0.00 ± 0.31"),
        (2.0, 1e-12, "2.000000 ± 0.000001"),
        (0.123456, None, "0.1235"),
        (None, None, "–"),
    ],
)
def test_a_mean_has_the_digits_that_its_interval_supports(mean, half_width, text):
    assert with_interval(mean, half_width) == text


def test_a_column_takes_the_prefix_of_its_largest_figure():
    assert prefixed_unit([3.59e-4, None, -2e-5], "J") == ("µJ", pytest.approx(1e6))
    assert prefixed_unit([5400.0], "s") == ("s", 1)
    assert prefixed_unit([None, 0.0], "W") == ("W", 1)


def test_trials_that_all_gave_one_number_show_no_interval():
    assert with_interval(3.05, 1.4e-15) == "3.050"
