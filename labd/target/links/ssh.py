"""The SSH link. asyncssh is slow to import, so the files that need it wait until the link is used."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, SecretStr

from labd.spec.links import Text
from labd.target.files.transfer import Ask
from labd.target.link import Link, LinkSettings, Terminal

if TYPE_CHECKING:
    from asyncssh import SSHClientConnection

_PIECE = 2**19
"""Of an upload. A probe waits behind it, so it has to cross a slow network within the device's patience."""


class SshSettings(LinkSettings):
    """Reaches the device over SSH. What is left out comes from `~/.ssh/config`."""

    safe_keys = ("port",)
    unmasked_keys = ("key", "known_hosts", "passphrase", "password")

    host: Text
    """The server's name or address, or an alias from `~/.ssh/config`."""
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    """The server's port."""
    user: Text | None = None
    """The account to log in to."""
    key: Text | None = None
    """The file of the private key, relative to the lab file. Without it, the agent and the usual keys are tried."""
    passphrase: SecretStr | None = None
    """The passphrase of the private key."""
    password: SecretStr | None = None
    """The account's password, which is tried after the keys."""
    known_hosts: Text | None = None
    """The file of trusted host keys, relative to the lab file."""

    def resources(self, bench: str) -> list[str]:
        from labd.target.links.ssh_route import resolve

        target = resolve(self)
        return [f"{target.host.lower()}:{target.port}"]


class SshLink(Link):
    """Reaches a device through its SSH server."""

    Settings = SshSettings
    _hops: Sequence["SSHClientConnection"] = ()
    """The connection to each jump host, and last the one to the device."""

    async def open(self) -> None:
        from labd.target.links.ssh_connection import connect

        self._hops = await connect(self.settings, self.lab_folder)

    async def open_terminal(self, mark: str) -> Terminal:
        from labd.target.links.ssh_connection import open_terminal

        terminal = await open_terminal(self._hops[-1], mark)
        # A server sends a terminal's output at once, but not what it forwards. A ProxyCommand has no socket.
        terminal.may_be_relayed = len(self._hops) > 1 or self._hops[0].get_extra_info("socket") is None
        return terminal

    async def send(self, content: bytes, path: str, ask: Ask) -> None:
        """Needs no SFTP server."""
        from labd.target.links.ssh_connection import send_piece

        for at in range(0, len(content) or 1, _PIECE):
            await send_piece(self._hops[-1], content[at : at + _PIECE], ">>" if at else ">", path)
            self.on_answer()

    def abort(self) -> None:
        for connection in reversed(self._hops):
            connection.abort()

    async def close(self) -> None:
        if self._hops:
            self._hops[-1].close()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._hops[-1].wait_closed(), 0.3)
            self.abort()
