"""A driver that reads 2 W, and on request gives minutes of a fast meter's samples at once."""

import time
from pathlib import Path

import numpy as np

from labd.model import clock
from labd.model.instrument import Description, InstrumentSettings
from labd.model.samples import Block, Channel

BATCH = 5_000
"""As a PPK2 gives, 20 times a second."""


class Flood:
    class Settings(InstrumentSettings):
        request: str
        """A file with a number of seconds. It is removed once they have been taken."""

    def __init__(self, settings, device):
        self._request, self._batches = Path(settings.request), None

    def open(self):
        return Description([Channel("power", "power", "instant", 0.05), Channel("fast", "current", "mean", 1e-5)])

    def read(self):
        if self._batches == 0:
            self._batches = None
            self._request.unlink()
        if self._batches is None and self._request.exists():
            self._batches = 20 * int(self._request.read_text())
        blocks = [Block.of("power", clock.now(), 2.0)]
        if not self._batches:
            time.sleep(0.05)
            return [*blocks, Block.of("fast", clock.now(), 0.0)]
        self._batches -= 1
        return [*blocks, Block.of("fast", np.full(BATCH, clock.now()), np.ones(BATCH))]

    def close(self):
        pass
