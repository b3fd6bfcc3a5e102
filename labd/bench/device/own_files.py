"""A local device with no `workdir` works among the user's files, which an upload must not destroy."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

import platformdirs

from labd.model.errors import MisconfiguredError


def scratch_folder(bench: str) -> Path:
    """For a local device whose run came with no folder of its own. Uploads must not land among the daemon's files."""
    return _scratch_root() / bench


class OwnFiles:
    """For as long as the device is open."""

    def __init__(self) -> None:
        self._placed: dict[Path, bytes] = {}
        self._set_aside: set[Path] = set()

    def make_way(self, path: Path, content: bytes) -> Path | None:
        """Gives the place that a file was moved to, if it had changed since its last upload.

        Raises MisconfiguredError if the place was the user's to begin with, and holds something else.
        """
        if path.is_relative_to(_scratch_root()):
            return None
        ledger, entry, aside = path.with_name(".labd-uploads"), _entry(path, content), None
        try:
            uploaded = ledger.read_bytes().splitlines() if ledger.exists() else []
            present = _entry(path, path.read_bytes()) if path.is_file() else None
            if present not in (None, entry, *uploaded):
                if self._placed.get(path, present) == present:
                    raise MisconfiguredError(
                        f"upload: {path} differs from the run's file of that name, and would be overwritten. "
                        "Move it aside, or give the device a workdir."
                    )
                aside = path.replace(_aside(path))
                self._set_aside.add(path)
            # What the user had there in the first place stays the user's.
            if entry != present and entry not in uploaded and entry != self._placed.get(path):
                with ledger.open("ab") as file:
                    file.write(entry + b"\n")
        except OSError as error:
            raise MisconfiguredError(
                f"upload: {error.filename}: {error.strerror}. Give the device a workdir."
            ) from None
        self._placed[path] = entry
        return aside

    def give_back(self) -> None:
        """A change that did not come again was the user's own, such as a new build, and is not to be undone."""
        for path in self._set_aside:
            with suppress(OSError):
                if _entry(path, path.read_bytes()) == self._placed[path]:
                    _aside(path).replace(path)


def _aside(path: Path) -> Path:
    return path.with_name(f"{path.name}.labd-changed")


def _entry(path: Path, content: bytes) -> bytes:
    return json.dumps([path.name, hashlib.sha256(content).hexdigest()]).encode()


def _scratch_root() -> Path:
    return platformdirs.user_cache_path("labd") / "work"
