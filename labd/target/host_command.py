"""A command that a lab file names for this host."""

import asyncio
import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from labd.host.environment import child_environment
from labd.model.errors import BenchError
from labd.target.shell import wire
from labd.target.shell.hidden_failures import exposing_failures


async def run_on_host(key: str, command: str, variables: Mapping[str, str], folder: Path, timeout: float) -> None:
    steps, command = exposing_failures(command, {})
    # A file, since a debug server that it leaves behind would hold a pipe open.
    with tempfile.TemporaryFile() as output:
        process = await asyncio.create_subprocess_shell(
            "; ".join([*steps, command]),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=folder,
            env={**child_environment(), **variables},
            start_new_session=True,
        )
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), timeout)
        finally:
            if (status := process.returncode) is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
        if status != 0:
            output.seek(max(output.seek(0, os.SEEK_END) - 1200, 0))
            ending = "".join(f"\n  | {line}" for line in wire.readable(output.read()).splitlines()[-8:])
            cause = f"took over {timeout:g} s" if status is None else f"failed with exit status {status}"
            raise BenchError(f"{key}: the command {cause}. Try it by hand in {folder.absolute()}.{ending}")
