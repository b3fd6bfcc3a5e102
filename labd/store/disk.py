"""What an SQLite store needs of its disk: that it is this host's own, and some room once it is full."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import psutil

from labd.host.files import allocate
from labd.model.errors import InputError

_NETWORKED = {
    *("nfs", "nfs4", "cifs", "smb3", "afs", "ceph", "lustre", "gpfs", "beegfs", "vboxsf"),
    *("fuse.sshfs", "fuse.glusterfs", "fuse.ceph-fuse", "fuse.rclone"),
    *("smbfs", "afpfs", "webdav"),
}
_LEAST_RESERVE, _MOST_RESERVE = 2**19, 2**24


def _network_file_system(path: Path) -> str | None:
    if path.drive.startswith("\\\\") and not path.drive.endswith(":"):
        return "a Windows share"
    with suppress(OSError):
        mounts = [each for each in psutil.disk_partitions(all=True) if path.is_relative_to(each.mountpoint)]
        # Of two on one folder, as with an automounter, the later hides the earlier.
        nearest = max(reversed(mounts), key=lambda each: len(each.mountpoint), default=None)
        if nearest and nearest.fstype in _NETWORKED:
            return nearest.fstype
    return None


def check_local(path: Path) -> None:
    """SQLite's processes share its log through memory, which two hosts cannot."""
    if kind := _network_file_system(path):
        move = f" To keep its runs, move {path.name}* there while no labd is running." if path.exists() else ""
        raise InputError(
            f"{path} is on a network file system ({kind}), where an SQLite store can be corrupted. Set LABD_DB or "
            f"--db to PostgreSQL, or to a file on this host's own disk, such as sqlite:////var/tmp/labd.db.{move}"
        )


class DiskReserve:
    """Sets disk space aside while there is some, since SQLite must write in order to read or to delete."""

    def __init__(self, store: Path) -> None:
        self._store = store
        self._file = Path(f"{store}-locks", "reserve")

    @property
    def free_bytes(self) -> int:
        """Besides the reserve."""
        return shutil.disk_usage(self._store.parent).free

    def top_up(self) -> None:
        """To as much as the store's log may have yet to move into the store."""
        with suppress(OSError):
            size = _size(self._store) + _size(Path(f"{self._store}-wal"))
            wanted = min(max(1 << size.bit_length(), _LEAST_RESERVE), _MOST_RESERVE)
            if _size(self._file) < wanted and self.free_bytes > 2 * wanted:
                allocate(self._file, wanted)

    def leave_free(self, wanted: int = _MOST_RESERVE) -> None:
        """Gives up as much as that takes."""
        with suppress(OSError):
            if (lacking := wanted - self.free_bytes) > 0:
                os.truncate(self._file, max(_size(self._file) - lacking, 0))


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
