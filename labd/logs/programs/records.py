"""For binary logs that hold a record of fixed size for each sample."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from labd.logs.log_format import Rows
from labd.model.samples import Floats

AT_ONCE = 2**17
"""Samples. So few stay in the processor's cache."""
Records = NDArray[Any]


def record_rows(
    file: IO[bytes],
    record: np.dtype[Any],
    rate_hz: float,
    values: Callable[[Records], Floats],
    amperes: Callable[[Records], Floats] | None = None,
    samples: range = range(2**62),
) -> Iterator[Rows]:
    """Reads these samples from where the file stands, or as many as it has. A row's line is its sample's number."""
    done = samples.start
    sizes = (min(AT_ONCE, samples.stop - first) * record.itemsize for first in samples[::AT_ONCE])
    # Unpacking a block takes as long as all the work on it, so the next one is read meanwhile.
    with ThreadPoolExecutor(1) as reader:
        following = reader.submit(file.read, next(sizes, 0))
        while data := following.result():
            following = reader.submit(file.read, next(sizes, 0))
            whole, rest = divmod(len(data), record.itemsize)
            records, lines = np.frombuffer(data, record, whole), np.arange(done + 1, done + whole + 1)
            times, done = np.arange(done, done + whole, dtype=np.float64) / rate_hz, done + whole
            with np.errstate(invalid="ignore", over="ignore"):
                own, beside = values(records), amperes(records) if amperes else None
            yield Rows(times, own, lines, done + 1 if rest else None, amperes=beside)
