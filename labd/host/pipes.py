"""Waits on a pipe."""

import sys
import time

if sys.platform == "win32":
    import _winapi
    import msvcrt

    _LOOK_EVERY_S = 0.01

    def await_input(pipe: int) -> None:
        """Returns once a read would not block. A read that waits would hang any thread that then loads a library."""
        try:
            while not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe))[0]:
                time.sleep(_LOOK_EVERY_S)
        except OSError:
            return

else:
    import select

    def await_input(pipe: int) -> None:
        """Returns once a read would not block."""
        select.select([pipe], [], [])
