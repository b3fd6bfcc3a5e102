"""The way to an SSH server, as ~/.ssh/config completes it: its address, and the jump hosts before it."""

from typing import Any, NamedTuple
from urllib.parse import urlsplit

import asyncssh

from labd.model.errors import MisconfiguredError
from labd.target.links.ssh import SshSettings


class Hop(NamedTuple):
    """A `Hop` is one SSH server on the way to the device, or the device itself."""

    typed: SshSettings
    target: asyncssh.SSHClientConnectionOptions
    is_jump: bool

    @property
    def place(self) -> str:
        return f"{'the jump host ' * self.is_jump}{self.target.host}:{self.target.port}"


def resolve(settings: SshSettings) -> asyncssh.SSHClientConnectionOptions:
    """The host, port and user, as ~/.ssh/config completes them."""
    try:
        # Unlike connect(), this reads no configuration unless asked for the default one.
        return asyncssh.SSHClientConnectionOptions(**address(settings), config=(), client_keys=None)
    except (OSError, ValueError) as error:
        raise MisconfiguredError(f"ssh: ~/.ssh/config cannot be used ({error}). Correct it.") from None


def address(settings: SshSettings) -> dict[str, Any]:
    return {"host": settings.host, "port": settings.port or (), "username": settings.user or ()}


def route(settings: SshSettings) -> list[Hop]:
    """The device is last. As in OpenSSH, only the first of a list of jump hosts has its own ProxyJump heeded."""
    hops = [Hop(settings, resolve(settings), is_jump=False)]
    while isinstance(listed := hops[0].target.tunnel, str):
        jumps = [_jump(typed) for typed in listed.split(",")]
        # `Host *` may give a jump host itself as its own.
        if any(jumps[0].place == hop.place for hop in hops):
            break
        hops = jumps + hops
    return hops


def _jump(typed: str) -> Hop:
    try:
        parts = urlsplit(f"//{typed.removeprefix('ssh://')}")
        user, _, rest = parts.netloc.rpartition("@")
        # An alias keeps its capitals.
        host = parts.hostname if rest.startswith("[") else rest.partition(":")[0]
        settings = SshSettings(host=host or "", port=parts.port, user=user or None)
    except ValueError:
        raise MisconfiguredError(f'ssh: "{typed}" is no jump host. Write ProxyJump as USER@HOST:PORT.') from None
    return Hop(settings, resolve(settings), is_jump=True)
