"""Intervals on loads cut from real traces, through `labd import`. No rule was tuned on these seeds."""

import numpy as np
import pytest

from benchmarks.real_shapes import BASELINE_S, METERS, Labd, measure, real_shapes, record, report
from tests.logs.importing import Importer
from tests.rigs.user import LABD


@pytest.mark.timeout(1200)
def test_every_row_passes():
    assert report(measure(real_shapes(), Labd(LABD).analyse, [201, 202, 203]))


@pytest.mark.parametrize(("kind", "averages"), [meter[:2] for meter in METERS])
def test_equal_energies_of_different_shape_are_rarely_called_different(tmp_path, kind, averages):
    """Each cell has as many operations as joules, so all have the same energy per operation."""
    recording = record(real_shapes(), averages, 160, np.random.default_rng(204))
    log = "time (s),power (W)\n" + "".join(f"{second},{watts:.6g}\n" for second, watts in enumerate(recording.watts))
    windows = "start,stop,ops,pair,shape\n"
    for cell, start, stop, _ in recording.spans:
        pair, shape = divmod(int(cell.removeprefix("cell")), 2)
        windows += f"{start:.6f},{stop:.6f},{recording.cells[cell][2]:.6f},{pair},{shape}\n"
    importer = Importer(tmp_path)
    importer.run(log, f"--idle=0:{BASELINE_S}", f"--kind={kind}", windows=windows)
    called = [entry["different"] for entry in importer.json("compare", 1, "--by=shape")["comparisons"]]
    print(f"called different: {100 * np.mean(called):.1f} % of {len(called)}")
    assert len(called) == 240
    assert np.mean(called) <= 0.08
