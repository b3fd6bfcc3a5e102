import asyncio
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from labd.host.environment import plain_environment
from labd.host.stand_ins import with_stand_ins
from labd.spec.problems import validate
from labd.target.files.transfer import Ask
from labd.target.link import BenchError, LinkSettings, ProgramLink
from labd.target.terminal import ProgramTerminal


class LocalSettings(LinkSettings):
    """Says that the device is this host."""

    only_key = "local"
    early_keys = safe_keys = ("local",)
    is_this_host = True

    local: bool = False
    """The device is this host."""

    def resources(self, bench: str) -> list[str]:
        return [f"the local bench {bench}"]

    @classmethod
    def is_wanted(cls, typed: Any) -> bool:
        valid = validate(cls, {"local": typed}, [])
        return valid is None or valid.local


class LocalLink(ProgramLink):
    """Reaches this host's own shell."""

    Settings = LocalSettings

    def command(self, script: str) -> list[str]:
        return ["/bin/sh", "-c", script]

    def environment(self) -> Mapping[str, str]:
        return with_stand_ins(plain_environment())

    async def open_terminal(self, mark: str) -> ProgramTerminal:
        terminal = await super().open_terminal(mark)
        terminal.may_be_relayed = False
        terminal.if_ended = "the shell was killed. See that the command does not kill its parent."
        return terminal

    async def send(self, content: bytes, path: str, ask: Ask) -> None:
        try:
            await asyncio.to_thread(Path(path).write_bytes, content)
        except OSError as error:
            raise BenchError(error.strerror) from None
