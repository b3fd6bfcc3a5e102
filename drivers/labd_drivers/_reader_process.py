"""Reads a fast serial port in a process of its own: the kernel holds only milliseconds, and labd may pause for longer.

Run as a script, it passes what its standard input brings to its standard output in batches.
"""

import os
import select
import struct
import subprocess
import sys
import time
from contextlib import suppress

_HEADER = struct.Struct("<qI")
_BATCH_NS = 50_000_000
PAUSE_S = 0.004
FULL_READ = 4000
_PIPE_BYTES = 2**20


class ReaderProcess:
    """Starts the process that reads a serial port, and collects what it has read."""

    def __init__(self, port: int, bytes_per_s: int, steady_clock: int) -> None:
        command = [sys.executable, "-I", "-S", __file__, str(bytes_per_s), str(steady_clock)]
        # In a session of its own, Ctrl-C does not end it before labd has its last samples.
        self._process = subprocess.Popen(
            command, stdin=port, stdout=subprocess.PIPE, bufsize=0, pipesize=_PIPE_BYTES, start_new_session=True, env={}
        )
        self._unread = bytearray()

    def read(self, timeout: float) -> list[tuple[int, bytes]]:
        """Batches, each with the steady time by which all of it was sent. Raises EOFError if the port is gone."""
        assert self._process.stdout
        if select.select([self._process.stdout], [], [], timeout)[0]:
            if not (data := self._process.stdout.read(_PIPE_BYTES)):
                raise EOFError
            self._unread += data
        batches = []
        while len(self._unread) >= _HEADER.size:
            sent, length = _HEADER.unpack_from(self._unread)
            if len(self._unread) < (end := _HEADER.size + length):
                break
            batches.append((sent, bytes(self._unread[_HEADER.size : end])))
            del self._unread[:end]
        return batches

    def close(self) -> None:
        with self._process:
            self._process.kill()


class Batcher:
    """Gathers reads into batches, and dates each."""

    def __init__(self, bytes_per_s: int) -> None:
        self._byte_ns = 1e9 / bytes_per_s
        self._batch, self._opened, self._began_by = bytearray(), 0, 0.0

    def add(self, data: bytes, now: int) -> tuple[int, bytes] | None:
        """Gives the batch before, if that is complete, with the time by which all of it was sent."""
        complete = None
        if self._batch and now - self._opened > _BATCH_NS:
            complete = round(self._began_by + len(self._batch) * self._byte_ns), bytes(self._batch)
            self._batch.clear()
        if not self._batch:
            self._opened, self._began_by = now, float(now)
        self._batch += data
        # The promptest read dates the batch.
        self._began_by = min(self._began_by, now - len(self._batch) * self._byte_ns)
        return complete


def _read_port(bytes_per_s: int, steady_clock: int) -> None:
    if sys.platform == "win32":
        raise OSError("a port cannot be handed to another process")
    batcher = Batcher(bytes_per_s)
    # Standard output reads as ready once labd has gone.
    while 1 not in (ready := select.select([0, 1], [], [], _BATCH_NS / 1e9)[0]):
        data = os.read(0, 2**16) if ready else b""
        now = time.clock_gettime_ns(steady_clock)
        if ready and not data:
            return
        if complete := batcher.add(data, now):
            sent, batch = complete
            sys.stdout.buffer.write(_HEADER.pack(sent, len(batch)) + batch)
            sys.stdout.buffer.flush()
        if len(data) < FULL_READ:
            time.sleep(PAUSE_S)


if __name__ == "__main__":
    with suppress(OSError):
        _read_port(*map(int, sys.argv[1:]))
    os._exit(0)
