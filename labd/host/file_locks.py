"""Locks on open files. Each ends when its file is closed, or its process ends in any way."""

import errno
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

if sys.platform == "win32":
    import msvcrt
    import tempfile

    # Nobody else can read a byte that is locked, so this one lies far beyond the content.
    _FAR = 2**30

    def _lock_file(descriptor: int) -> None:
        os.lseek(descriptor, _FAR, os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        finally:
            os.lseek(descriptor, 0, os.SEEK_SET)

    def _lock_byte(descriptor: int, byte: int) -> None:
        _lock_file(descriptor)

    def shared_folder() -> Path:
        return Path(os.environ.get("PUBLIC") or tempfile.gettempdir(), "labd-locks")

    def open_for_everyone(path: Path) -> int:
        path.parent.mkdir(exist_ok=True)
        return os.open(path, os.O_RDWR | os.O_CREAT | os.O_BINARY)

else:
    import fcntl

    def _lock_file(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def _lock_byte(descriptor: int, byte: int) -> None:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)

    def shared_folder() -> Path:
        """Not TMPDIR, which differs between users; and no folder of our own, which its maker could empty or close."""
        usual = Path("/run/lock")
        return usual if usual.is_dir() and usual.stat().st_mode & 0o002 else Path("/tmp")

    def open_for_everyone(path: Path) -> int:
        # Linux refuses O_CREAT on another user's file in a shared folder, so making and opening are two steps.
        with suppress(FileExistsError):
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL)
            os.fchmod(descriptor, 0o666)
            return descriptor
        return os.open(path, os.O_RDWR | os.O_NOFOLLOW)


def try_lock(descriptor: int) -> bool:
    """False if the file is locked through another descriptor, even by this process."""
    return _succeeds(lambda: _lock_file(descriptor))


def try_lock_for_process(descriptor: int, byte: int) -> bool:
    """False if another process has locked that byte. A child never holds the lock."""
    return _succeeds(lambda: _lock_byte(descriptor, byte))


def _succeeds(locking: Callable[[], None]) -> bool:
    try:
        locking()
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EAGAIN):
            raise
        return False
    return True
