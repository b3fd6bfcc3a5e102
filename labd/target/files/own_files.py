import hashlib
import json
from contextlib import suppress
from pathlib import Path

import platformdirs

from labd.model.errors import MisconfiguredError
from labd.model.records import UploadedFile


def scratch_folder(bench: str) -> Path:
    """For a local device whose run came with no folder of its own. Uploads must not land among the daemon's files."""
    return _scratch_root() / bench


class OwnFiles:
    """Keeps uploads from destroying the user's files, among which a local device with no `workdir` works."""

    def __init__(self) -> None:
        self._placed: dict[Path, UploadedFile] = {}
        self._changed: set[Path] = set()
        self._moved: set[Path] = set()
        self._copies: set[Path] = set()
        """Those that were not the user's to begin with."""

    def make_way(self, path: Path, file: UploadedFile) -> Path | None:
        """Gives the place that a file was moved to, if it had changed since its last upload.

        Raises MisconfiguredError if the place was the user's to begin with, and holds something else.
        """
        if path.is_relative_to(_scratch_root()):
            return None
        try:
            return self._make_way(path, file)
        except OSError as error:
            raise MisconfiguredError(
                f"upload: {error.filename}: {error.strerror}. Give the device a workdir."
            ) from None

    def give_back(self) -> None:
        """Changes that came again and again were the workload's, and the next run must not start from them.

        One that did not come again was the user's own, such as a new build, and is not to be undone.
        """
        for path, file in self._placed.items():
            with suppress(OSError):
                present = _content(path)
                if present != file.content and path in self._changed | self._copies:
                    if present is not None:
                        path.replace(_aside(path))
                    path.touch(0o777 if file.executable else 0o666)
                    path.write_bytes(file.content)
                elif path in self._moved - self._copies:
                    _aside(path).replace(path)

    def _make_way(self, path: Path, file: UploadedFile) -> Path | None:
        ledger, present, aside = path.with_name(".labd-uploads"), _content(path), None
        uploaded = ledger.read_bytes().splitlines() if ledger.exists() else []
        is_copy = present is not None and _entry(path, present) in uploaded
        if path in self._placed and present != self._placed[path].content:
            self._changed.add(path)
            if present is not None:
                aside = path.replace(_aside(path))
                self._moved.add(path)
        elif present not in (None, file.content) and not is_copy:
            raise MisconfiguredError(
                f"upload: {path} differs from the run's file of that name, and would be overwritten. "
                "Move it aside, or give the device a workdir."
            )
        if path not in self._placed and (present is None or is_copy):
            self._copies.add(path)
        if path in self._copies and (entry := _entry(path, file.content)) not in uploaded:
            with ledger.open("ab") as lines:
                lines.write(entry + b"\n")
        self._placed[path] = file
        return aside


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _aside(path: Path) -> Path:
    return path.with_name(f"{path.name}.labd-changed")


def _entry(path: Path, content: bytes) -> bytes:
    return json.dumps([path.name, hashlib.sha256(content).hexdigest()]).encode()


def _scratch_root() -> Path:
    return platformdirs.user_cache_path("labd") / "work"
