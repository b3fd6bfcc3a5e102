import threading
from collections import defaultdict, deque

from labd.model.samples import Block

MOST_BYTES = 256 * 2**20
_IDLE_BYTES = 32 * 2**20
_BLOCK_BYTES = 500
"""What a block takes besides its samples."""
_PIECE_SAMPLES = 100_000


class Backlog:
    """Holds the samples that were read and are not yet saved, in a limited amount of memory."""

    def __init__(self) -> None:
        self.overflowed = False
        """Samples were left out for lack of room. Whoever relies on them clears this first, and checks it after."""
        self._blocks: deque[Block] = deque()
        self._added = self._released = 0
        self._room = _IDLE_BYTES
        self._lock = threading.Lock()

    def begin_run(self) -> None:
        """Samples of idle time have little room, and take none of a run's."""
        with self._lock:
            self._released, self._room, self.overflowed = self._added, MOST_BYTES, False

    def end_run(self) -> None:
        self._room = _IDLE_BYTES

    def add(self, block: Block) -> None:
        """Called from the instruments' threads."""
        size = _BLOCK_BYTES + block.times.nbytes + block.values.nbytes
        with self._lock:
            if self._added + size - self._released > self._room:
                self.overflowed = True
            else:
                self._blocks.append(block)
                self._added += size

    def take(self) -> tuple[list[Block], int]:
        """What came since the last call, each channel's in order. It counts until the number is given to `release`."""
        with self._lock:
            blocks, self._blocks, mark = self._blocks, deque(), self._added
        pieces: list[Block] = []
        unjoined: dict[str, list[Block]] = defaultdict(list)
        counts: dict[str, int] = defaultdict(int)
        # A piece at a time, or joining and packing a long backlog would take several times its memory.
        while blocks:
            block = blocks.popleft()
            unjoined[block.channel].append(block)
            counts[block.channel] += len(block.times)
            if counts[block.channel] >= _PIECE_SAMPLES:
                pieces.append(Block.joined(block.channel, unjoined.pop(block.channel)))
                del counts[block.channel]
        return pieces + [Block.joined(channel, rest) for channel, rest in unjoined.items()], mark

    def release(self, mark: int) -> None:
        """Also releases all that was taken before."""
        self._released = max(self._released, mark)
