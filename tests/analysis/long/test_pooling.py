"""How often the intervals of pooled operations hold. The method was not tuned on this seed."""

import numpy as np
import pytest

from benchmarks.real_shapes import cut_load, real_shapes
from tests.analysis.trains import FLAT, Operation, train


@pytest.mark.timeout(900)
def test_a_thousand_trains_of_real_shapes_with_unstated_lags():
    rng, shapes, cases = np.random.default_rng(301), real_shapes(), []
    for case in range(1000):
        operations = []
        for name, seconds in (("short", 0.005), ("long", 0.012)):
            shape = cut_load(shapes[rng.integers(len(shapes))], rng) if case % 5 else FLAT
            scatter = rng.choice([0.0, 0.02, 0.3])
            operations.append(Operation(name, seconds, rng.uniform(1, 4), shape / shape.mean(), scatter))
        timing = [{}, {"late_s": 0.0004}, {"gap": (0, 0.004)}][case % 3]
        work = train(operations, rng, lag_s=rng.choice([0, rng.uniform(0, 0.4)]), **timing)
        for name, row in work.on_a_bench().items():
            truth = work.mean_j(name)
            cases.append((abs(row.energy_per_op_j.mean / truth - 1), row.energy_per_op_j.ci95 / truth))
    errors, widths = 100 * np.array(cases).T
    held, worst, width = np.mean(errors <= widths), np.percentile(errors, 95), np.median(widths)
    print(
        f"{100 * held:.1f} % hold; error {worst:.2f} % (95th percentile), {errors.max():.2f} % (most); ± {width:.2f} %"
    )
    assert 0.92 <= held <= 0.995
    assert width <= 1.5 * worst < 4.5
