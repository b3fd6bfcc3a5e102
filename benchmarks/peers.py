"""The tools that labd is measured beside, in an environment of their own under build/."""

import fcntl
import subprocess
import venv
from pathlib import Path

PINS = Path(__file__).with_name("peers.lock")
HOME = Path(__file__).parents[1] / "build" / "peers"


def peer_python() -> Path:
    """An interpreter with labgrid, devlib and ppk2-api. It is made from PyPI once, and again when the pins change."""
    return pinned_python(PINS, HOME)


def pinned_python(lock: Path, home: Path) -> Path:
    python, installed = home / "bin" / "python", home / lock.name
    home.parent.mkdir(exist_ok=True)
    with lock.open() as pins:
        fcntl.flock(pins, fcntl.LOCK_EX)
        wanted = pins.read()
        if not installed.exists() or installed.read_text() != wanted:
            print(f"Installing {lock.name} into {home}", flush=True)
            venv.create(home, clear=True, symlinks=True, with_pip=True)
            subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-deps", "--requirement", lock], check=True)
            installed.write_text(wanted)
    return python
