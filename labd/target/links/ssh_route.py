"""The way to an SSH server, as ~/.ssh/config completes it: its address, the jump hosts before it, and their keys."""

from collections.abc import Sequence
from pathlib import Path
from shlex import join, quote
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


class HostKeys(asyncssh.SSHClient):
    """Knows which host keys are trusted, and what to tell the user about one that is not."""

    def __init__(self, hops: Sequence[Hop], file: Path | None, key: Path | None) -> None:
        """For the last of the `hops`. `file` and `key` are the lab file's."""
        *self._before, self._hop = hops
        self._target = target = self._hop.target
        self._lab_file, self._key = file, key
        self._host = target.host_key_alias or target.host
        self._files = _files(self._hop, file)
        self._offered = ""
        try:
            self.trusted = asyncssh.read_known_hosts([str(path) for path in self._files if path.exists()])
        except (OSError, ValueError) as error:
            raise MisconfiguredError(f"ssh: {self._files[0]} cannot be used ({error}). Check known_hosts.") from None

    @property
    def knows_host(self) -> bool:
        return self._is_in(self.trusted)

    def _is_in(self, known: asyncssh.SSHKnownHosts) -> bool:
        return any(known.match(self._host, "", None if self._target.port == 22 else self._target.port))

    def validate_host_public_key(self, host: str, addr: str, port: int, key: asyncssh.SSHKey) -> bool:
        """Asked only about a key that is not trusted."""
        self._offered = f" ({key.get_fingerprint()})"
        return False

    def refusal(self) -> str:
        hop, port, path = self._hop, self._target.port, self._files[0]
        if self._before or self._target.proxy_command or self._target.host_key_alias:
            trust = join([*self._ssh([*self._before, hop], "-o", "StrictHostKeyChecking=accept-new"), "true"])
        else:
            trust = f"ssh-keyscan -p {port} {quote(self._host)} >> {quote(str(path))}"
        if not path.parent.exists():
            trust = f"mkdir -p {quote(str(path.parent))} && {trust}"
        subject = f"the host key of {hop.place}{self._offered}"
        owner = "the jump host" if hop.is_jump else "the device"
        if not self.knows_host:
            return f"{subject} is unknown. If it is {owner}'s, trust it with: {trust}"
        entry = self._host if port == 22 else f"[{self._host}]:{port}"
        stale = [
            str(each) for each in self._files if each.exists() and self._is_in(asyncssh.read_known_hosts(str(each)))
        ]
        forget = "".join(f"ssh-keygen -f {quote(each)} -R {quote(entry)} && " for each in stale)
        return f"{subject} has changed. If {owner} was set up anew, trust it with: {forget}{trust}"

    def _ssh(self, hops: Sequence[Hop], *options: str) -> list[str]:
        """The command that reaches the last. Options do not pass through ProxyJump, so each hop gets its own."""
        *before, hop = hops
        target = hop.target
        files = " ".join(f'"{path}"' if " " in str(path) else str(path) for path in _files(hop, self._lab_file))
        words = ["ssh", *options, "-o", f"UserKnownHostsFile={files}", *(["-i", str(self._key)] if self._key else [])]
        if before:
            proxy = join(self._ssh(before, "-W", f"[{target.host}]:{target.port}"))
            words += ["-o", f"ProxyCommand={proxy.replace('%', '%%')}"]
        return [*words, "-p", str(target.port), "-l", target.username, hop.typed.host]


def _files(hop: Hop, lab_file: Path | None) -> list[Path]:
    """The first is where new keys go. The user's own serve for a jump host too, which is often not the lab's."""
    if lab_file and not hop.is_jump:
        return [lab_file]

    def listed(option: str) -> list[str]:
        names = hop.target.config.get(option)
        return [name for name in names if name != "/dev/null"] if isinstance(names, list) else []

    # A configuration that turns checking off gets the usual file.
    own = listed("UserKnownHostsFile") or ["~/.ssh/known_hosts"]
    shared = listed("GlobalKnownHostsFile") or ["/etc/ssh/ssh_known_hosts"]
    return ([lab_file] if lab_file else []) + [Path(name).expanduser() for name in own + shared]
