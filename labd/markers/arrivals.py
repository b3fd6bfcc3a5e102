from collections.abc import Iterator
from dataclasses import dataclass

from labd.markers.lines import byte_time_ns
from labd.model import clock
from labd.model.records import Holdup

_PAUSE = clock.nanoseconds(0.02)  # a USB adapter hands its bytes over every 16 ms
_HARMLESS = clock.nanoseconds(0.04)
_SLOWEST_FULL_LINE = 1.5  # times the time that its baud rate allows
_LARGEST_QUEUE = 65536  # bytes
_BETWEEN_BURSTS = clock.nanoseconds(0.06)  # a busy host may pause for less in the middle of one
_BLOCK = 1024  # a C library writes to a pipe in multiples of this
_PYTHONS_BLOCK = range(8192 - 256, 8192)  # it stops before the text that would not fit
_LONG_LINE = 256
_AT_ONCE = clock.nanoseconds(0.002)


@dataclass
class _Burst:
    """Bytes that arrived with no pause between them."""

    previous_end: int
    began: int
    end: int
    size: int = 0
    has_marker: bool = False
    ends_with_marker: bool = False
    shares_a_write: bool = False
    """Its first bytes held a marker and later output together, as when a later line's flush lets a marker go."""


class Arrivals:
    """Tells from the way that a console's bytes arrived during one command whether its markers had to wait."""

    def __init__(self, began: int, baud: int | None) -> None:
        self._byte_ns = byte_time_ns(baud)
        self._bursts = [_Burst(began, began, began)]
        self._full_since, self._spare = began, 0.0
        self._queued: list[Holdup] = []

    def note(self, time: int, data: bytes, *, has_marker: bool) -> None:
        burst, carrying = self._bursts[-1], len(data) * self._byte_ns
        previous, spare = burst.end, time - burst.end - _SLOWEST_FULL_LINE * carrying
        # A marker is stamped as its line began.
        first_stamp = time - round(carrying + _LONG_LINE * self._byte_ns)
        if spare > _BETWEEN_BURSTS:
            self._bursts.append(burst := _Burst(previous, max(first_stamp, previous + 1), time))
        # A terminal puts a carriage return before each newline.
        burst.end, burst.size = time, burst.size + len(data) - data.count(b"\r")
        burst.has_marker |= has_marker
        if data.strip():
            burst.ends_with_marker = has_marker and b"@labd" in data.rstrip().rpartition(b"\n")[2]
        # A serial adapter gathers bytes by itself.
        if time - burst.began <= _AT_ONCE and not self._byte_ns:
            burst.shares_a_write = burst.has_marker and not burst.ends_with_marker

        self._spare = max(self._spare + spare, 0.0)
        if self._spare > _PAUSE or not self._byte_ns:
            self._full_since, self._spare = max(previous, time - round(carrying)), 0.0
        since = max(self._full_since, time - round(_LARGEST_QUEUE * self._byte_ns))
        if has_marker and time - since > _HARMLESS:
            self._queued.append(Holdup("full-line", since, max(since, first_stamp), time))

    def holdups(self) -> Iterator[Holdup]:
        yield from self._queued
        follows_block = False
        for burst in self._bursts:
            is_block = burst is not self._bursts[-1] and _is_block(burst)
            # A program's last block is as short as it happens to be.
            if burst.has_marker and (is_block or follows_block):
                yield Holdup("buffer", burst.previous_end, burst.began, burst.end)
            elif burst.shares_a_write:
                yield Holdup("late-flush", burst.previous_end, burst.began, burst.began + _AT_ONCE)
            follows_block = is_block


def _is_block(burst: _Burst) -> bool:
    """Whether a full buffer let it go, and not the program."""
    is_full = burst.size % _BLOCK == 0 or burst.size in _PYTHONS_BLOCK
    return is_full and 0 < burst.size <= _LARGEST_QUEUE and not burst.ends_with_marker
