"""What opening and closing a span costs the program that calls `labd.record`."""

import tempfile
import time

import numpy as np

import labd
from benchmarks.figures import Goals, seconds

SPANS = 20_000


def main() -> None:
    with Goals() as goals, tempfile.TemporaryDirectory() as folder:
        taken = []
        with labd.record("virtual", db=f"sqlite:///{folder}/labd.db") as bench:
            for _ in range(SPANS):
                began = time.perf_counter()
                with bench.span("empty", ops=10, params={"phy": "2M"}):
                    pass
                taken.append(time.perf_counter() - began)
                time.sleep(1e-4)
            print(f"  the wait for the first figure: {seconds(lambda: bench.spans[0].duration_s):.1f} s")
        goals.check(f"all {SPANS:,} spans are stored", len(bench.run.spans) == SPANS)
        goals.under("opening and closing a span, on average", 1000 * np.mean(taken), 1, "ms")
        goals.under("and at the 99th percentile", 1000 * np.percentile(taken, 99), 1, "ms")


if __name__ == "__main__":
    main()
