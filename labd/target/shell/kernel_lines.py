"""The kernel's and OP-TEE's lines, which land anywhere in what a serial console prints."""

import re
from collections.abc import Callable

from labd.model.text import KERNEL_LINE

_WHOLE = re.compile(rb"(?:" + KERNEL_LINE.pattern + rb")[^\n]*\n?")
_LONGEST = 8192


def without_kernel_lines(text: bytes) -> bytes:
    return _WHOLE.sub(b"", text)


class KernelLines:
    """Picks the kernel's and OP-TEE's lines out from among prompts and echo, and passes them on."""

    def __init__(self, on_line: Callable[[int, bytes], None]) -> None:
        self._on_line = on_line
        self._stamp = 0
        self._unfinished = b""

    def feed(self, stamp: int, data: bytes) -> None:
        lines, newline, rest = (self._unfinished + data).rpartition(b"\n")
        self._stamp, self._unfinished = stamp, rest[-_LONGEST:]
        for line in _WHOLE.findall(lines + newline):
            self._on_line(stamp, line)

    def flush(self) -> None:
        """Passes on the start of a line whose rest will go another way."""
        if match := _WHOLE.search(self._unfinished):
            self._on_line(self._stamp, match[0])
        self._unfinished = b""
