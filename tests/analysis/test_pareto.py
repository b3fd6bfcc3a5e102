import numpy as np

from labd.analysis.statistics.pareto import pareto_front


def test_the_front_is_that_of_comparing_every_pair():
    random = np.random.default_rng(1)
    for size in list(range(25)) * 12:
        # Few distinct numbers, so that ties and equal points are common.
        points = [tuple(each) for each in random.integers(-3, 4, (size, 2)).tolist()]
        unbeaten = [
            at for at, a in enumerate(points) if not any(b != a and b[0] <= a[0] and b[1] <= a[1] for b in points)
        ]
        assert pareto_front(points) == sorted(unbeaten, key=points.__getitem__)
