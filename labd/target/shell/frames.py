"""Tells labd's own lines, and the kernel's and OP-TEE's, which land anywhere, from the device's output.

A frame is `MARK text MARK text` and a newline: a shell has no cheap checksum, so it says everything twice.
Bulk that is checked some other way is `MARK =text`.
"""

import re
from collections.abc import Callable

from labd.model.text import KERNEL_LINE

MAX_FRAME = 1 << 21
_START = b"\x1e"
_LONG = 500
"""A shell prints a longer frame in several writes, and another process's frame may come between them."""
_LONGEST_KERNEL_LINE = 8192
_MAYBE_KERNEL_LINE = re.compile(rb"<[0-7]?|(?:<[0-7]>)?(?:\[[] .0-9TC[]{0,40})?|[EIDFM](?:/(?:T[CA]?|LD?)?)?")
_WHOLE_KERNEL_LINE = re.compile(rb"(?:" + KERNEL_LINE.pattern + rb")[^\n]*\n?")


class Frames:
    """Takes frames out of a stream wherever they land, and log lines out of frames. Passes the rest on at once."""

    def __init__(
        self,
        token: str,
        on_output: Callable[[int, bytes], None],
        on_frame: Callable[[int, str], None],
        on_damage: Callable[[], None],
    ) -> None:
        self._mark = _START + f"{token} ".encode()
        self._on_output = on_output
        self._on_frame = on_frame
        self._on_damage = on_damage
        self._held = bytearray()
        """From a byte that may start a frame."""
        self._held_since = 0

    def feed(self, stamp: int, data: bytes) -> None:
        at = 0
        while at < len(data):
            if self._held.startswith(self._mark):
                at = self._take_frame(stamp, data, at)
            elif self._held:
                at = self._take_mark(stamp, data, at)
            else:
                at = self._take_output(stamp, data, at)

    def _take_output(self, stamp: int, data: bytes, at: int) -> int:
        end = data.find(_START, at)
        if end != at:
            self._on_output(stamp, data[at : end if end >= 0 else None])
        if end < 0:
            return len(data)
        self._held += self._mark if data.startswith(self._mark, end) else _START
        self._held_since = stamp
        return end + len(self._held)

    def _take_mark(self, stamp: int, data: bytes, at: int) -> int:
        """A byte at a time, which is seldom needed."""
        held = self._held + data[at : at + 1]
        agreed = next((n for n, (a, b) in enumerate(zip(held, self._mark, strict=False)) if a != b), len(held))
        rest = bytes(held[agreed:])
        is_kernel_line = KERNEL_LINE.match(rest) and len(rest) < _LONGEST_KERNEL_LINE and not rest.endswith(_START)
        if not is_kernel_line and not _MAYBE_KERNEL_LINE.fullmatch(rest):
            self._on_output(stamp, bytes(self._held))
            self._held.clear()
            return at
        self._held = held
        if rest.endswith(b"\n"):
            del self._held[agreed:]
            self._on_output(stamp, rest)
        return at + 1

    def _take_frame(self, stamp: int, data: bytes, at: int) -> int:
        end = data.find(b"\n", at)
        self._held += data[at : end if end >= 0 else None][: MAX_FRAME - len(self._held)]
        if end < 0:
            return len(data)
        line = bytes(self._held[len(self._mark) :])
        self._held.clear()
        text, mark, twin = line.partition(self._mark)
        if mark and twin in (text, text + b"\r"):
            self._on_frame(self._held_since, text.decode(errors="replace").removesuffix("\r"))
        elif len(parts := line.rsplit(self._mark, 2)) == 3 and parts[1] == parts[2] and len(parts[0]) >= _LONG:
            self._held += self._mark + parts[0]
            self._on_frame(stamp, parts[1].decode(errors="replace"))
        elif (kernel_line := KERNEL_LINE.search(line)) and self._mark not in line[kernel_line.start() :]:
            self._held += self._mark + line[: kernel_line.start()]
            self._on_output(stamp, line[kernel_line.start() :] + b"\n")
        elif line.startswith(b"=") and not mark:
            self._on_frame(self._held_since, line[1:].decode(errors="replace").removesuffix("\r"))
        else:
            self._on_damage()
        return end + 1


def without_kernel_lines(text: bytes) -> bytes:
    return _WHOLE_KERNEL_LINE.sub(b"", text)


class KernelLines:
    """Picks the kernel's and OP-TEE's lines out from among prompts and echo, and passes them on."""

    def __init__(self, on_line: Callable[[int, bytes], None]) -> None:
        self._on_line = on_line
        self._stamp = 0
        self._unfinished = b""

    def feed(self, stamp: int, data: bytes) -> None:
        lines, newline, rest = (self._unfinished + data).rpartition(b"\n")
        self._stamp, self._unfinished = stamp, rest[-_LONGEST_KERNEL_LINE:]
        for line in _WHOLE_KERNEL_LINE.findall(lines + newline):
            self._on_line(stamp, line)

    def flush(self) -> None:
        """Passes on the start of a line whose rest will go another way."""
        if match := _WHOLE_KERNEL_LINE.search(self._unfinished):
            self._on_line(self._stamp, match[0])
        self._unfinished = b""
