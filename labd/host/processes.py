"""Starting, stopping and ending processes, as each operating system does it."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TypedDict


class _Apart(TypedDict):
    start_new_session: bool
    creationflags: int


if sys.platform == "win32":
    _OWN_GROUP, HANG_UP = subprocess.CREATE_NEW_PROCESS_GROUP, signal.SIGBREAK
else:
    _OWN_GROUP, HANG_UP = 0, signal.SIGHUP

APART = _Apart(start_new_session=True, creationflags=_OWN_GROUP)
"""The arguments of Popen for a child that Ctrl-C does not reach, so that labd can end things in order."""


def call_on_signals(stop: Callable[[], None], *numbers: int) -> None:
    """`stop` is called in the running event loop."""
    import asyncio

    loop = asyncio.get_running_loop()

    def from_handler(*_: object) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(stop)

    for number in numbers:
        if sys.platform == "win32":
            signal.signal(number, from_handler)
        else:
            loop.add_signal_handler(number, stop)


def kill_family(pid: int) -> None:
    """Kills a child that was started `APART`, and all that it has started."""
    if sys.platform == "win32":
        import psutil

        with suppress(psutil.Error):
            for process in [(root := psutil.Process(pid)), *root.children(recursive=True)]:
                with suppress(psutil.Error):
                    process.kill()
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def give_way() -> None:
    """Lets all other processes go before this one."""
    if sys.platform == "win32":
        import psutil

        psutil.Process().nice(psutil.IDLE_PRIORITY_CLASS)
    else:
        os.nice(19)
