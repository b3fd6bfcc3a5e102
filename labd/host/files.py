"""Where the operating systems' files differ."""

import os
import re
import sys
from pathlib import Path

_PROGRAMS = b"#!", b"\x7fELF"


def is_program(path: Path, content: bytes) -> bool:
    """Whether a device may run it. Windows keeps no such permission, so there the content decides."""
    return content.startswith(_PROGRAMS) if sys.platform == "win32" else bool(path.stat().st_mode & 0o111)


def allowed_name(name: str) -> str:
    """Replaces what a file's name cannot hold on this host, apart from slashes."""
    return re.sub(r'[<>:"|?*]', "_", name) if sys.platform == "win32" else name


def allocate(path: Path, size: int) -> None:
    """Lengthens the file, so that it really takes that much of the disk."""
    with path.open("ab") as file:
        if sys.platform == "linux":
            os.posix_fallocate(file.fileno(), 0, size)
        else:
            file.write(bytes(max(size - file.tell(), 0)))
