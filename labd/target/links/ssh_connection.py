import asyncio
import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

import asyncssh

from labd.model import clock
from labd.model.errors import BenchError, MisconfiguredError
from labd.target.links.ssh import SshSettings
from labd.target.links.ssh_route import Hop, HostKeys, address, route
from labd.target.terminal import PATIENCE_S, Terminal

_CONNECT_S = 15
_KEEPALIVE = b"keepalive@openssh.com"


class SshTerminal(Terminal, asyncssh.SSHClientSession[bytes]):
    """Carries the bytes of one terminal on an SSH connection."""

    _channel: asyncssh.SSHClientChannel[bytes]

    def __init__(self, connection: asyncssh.SSHClientConnection, mark: str) -> None:
        super().__init__("ssh", mark)
        self._connection = connection

    def connection_made(self, chan: asyncssh.SSHClientChannel[bytes]) -> None:
        self._channel = chan

    def data_received(self, data: bytes, datatype: asyncssh.DataType) -> None:
        self.receive(clock.now(), data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.lose(f"the link was lost ({exc or 'the device closed it'}). Check the device and the network.")

    def write(self, data: bytes) -> None:
        # A channel that is closing reports itself in connection_lost.
        with suppress(BrokenPipeError):
            self._channel.write(data)

    def probe(self) -> None:
        """The server answers a keepalive by itself, so the shell sleeps on."""
        self._connection.create_task(self._keep_alive())

    async def _keep_alive(self) -> None:
        # asyncssh's public keepalives do not tell when they are answered.
        await self._connection._make_global_request(_KEEPALIVE)
        # A connection that ends answers all that was asked of it.
        if not self.lost.done():
            self.on_bytes(b"")

    async def close(self) -> None:
        self._channel.close()


async def open_terminal(connection: asyncssh.SSHClientConnection, mark: str) -> SshTerminal:
    terminal = SshTerminal(connection, mark)
    try:
        async with asyncio.timeout(PATIENCE_S):
            await connection.create_session(
                lambda: terminal, terminal.command, request_pty="force", term_type="dumb", encoding=None
            )
    except TimeoutError:
        raise BenchError(f"ssh: no terminal was opened in {PATIENCE_S:g} s. See if the device hung.") from None
    except asyncssh.Error as error:
        raise BenchError(
            f"ssh: no terminal was opened ({error.reason}). See that the server allows one for this user and key."
        ) from None
    return terminal


async def send_piece(connection: asyncssh.SSHClientConnection, content: bytes, redirection: str, path: str) -> None:
    # The path goes in band, where the login shell's own quoting rules cannot touch it.
    command = f"exec sh -c 'IFS= read -r path && exec cat {redirection}\"$path\"'"
    try:
        result = await connection.run(
            command, input=os.fsencode(path) + b"\n" + content, encoding=None, request_pty=False
        )
    except (asyncssh.Error, OSError) as error:
        raise BenchError(f"ssh: the link was lost ({error}). Check the device and the network.") from None
    if result.returncode != 0:
        raise BenchError(" ".join(os.fsdecode(result.stderr or b"it was cut short").split()))


async def connect(settings: SshSettings, lab_folder: Path) -> list[asyncssh.SSHClientConnection]:
    """asyncssh would reach jump hosts by itself, but without the lab's keys, and blame the device for their faults."""
    hops, opened = route(settings), list[asyncssh.SSHClientConnection]()
    key, known_hosts = _path(settings.key, lab_folder), _path(settings.known_hosts, lab_folder)
    try:
        for count in range(1, len(hops) + 1):
            host_keys = HostKeys(hops[:count], known_hosts, key)
            opened.append(await _log_in(hops[count - 1], settings, key, host_keys, opened[-1] if opened else None))
    except BaseException:
        for jump in reversed(opened):
            jump.abort()
        raise
    return opened


async def _log_in(
    hop: Hop, settings: SshSettings, key: Path | None, host_keys: HostKeys, tunnel: asyncssh.SSHClientConnection | None
) -> asyncssh.SSHClientConnection:
    target, place = hop.target, hop.place
    passphrase = settings.passphrase.get_secret_value() if settings.passphrase else None
    # The password is the device's, and no other host's to see.
    password = settings.password.get_secret_value() if settings.password and not hop.is_jump else None
    keys = "ProxyJump in ~/.ssh/config" if hop.is_jump else "host and port"
    kind = BenchError
    try:
        return await asyncssh.connect(
            **address(hop.typed),
            **_credentials(hop, key, passphrase),
            tunnel=tunnel,
            # Of those allowed, GCM first: asyncssh takes several times as long over a short packet in ChaCha20.
            encryption_algs=sorted(map(bytes.decode, target.encryption_algs), key=lambda name: "-gcm" not in name),
            # Silence is judged by Liveness, which also hears the serial line.
            keepalive_interval=0,
            password=password,
            known_hosts=host_keys.trusted,
            client_factory=lambda: host_keys,
            connect_timeout=_CONNECT_S,
        )
    except asyncssh.HostKeyNotVerifiable:
        kind, problem = MisconfiguredError, host_keys.refusal()
    except asyncssh.PermissionDenied:
        mend = "its user and keys in ~/.ssh/config" if hop.is_jump else "user, and key or password"
        kind, problem = MisconfiguredError, f"{place} refused the login of {target.username}. Check {mend}."
    except asyncssh.ChannelOpenError as error:
        problem = f"{place} cannot be reached from the jump host ({error.reason}). Check {keys}, and that it is on."
    except TimeoutError:
        problem = f"{place} did not answer in {_CONNECT_S} s. Check {keys}, and that it is on."
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or error
        problem = f"{place} cannot be reached ({cause}). Check {keys}, and that it runs an SSH server."
        if error.filename:
            kind = MisconfiguredError
            problem = f"{error.filename} cannot be read ({error.strerror}). Check ~/.ssh/config."
    except (asyncssh.Error, ValueError) as error:
        problem = f"{place} gave no SSH session ({error}). Try: ssh -v -p {target.port} {shlex.quote(hop.typed.host)}"
        if isinstance(error, asyncssh.KeyExchangeFailed) and "host key" in error.reason and host_keys.knows_host:
            kind, problem = MisconfiguredError, host_keys.refusal()
        elif "Too many authentication failures" in str(error):
            kind = MisconfiguredError
            problem = f"{place} hung up after too many keys for {target.username}. Name the right one as key."
    raise kind(f"ssh: {problem}")


def _path(typed: str | None, lab_folder: Path) -> Path | None:
    return (lab_folder / Path(typed).expanduser()).absolute() if typed else None


def _credentials(hop: Hop, key: Path | None, passphrase: str | None) -> dict[str, Any]:
    if key is None:
        return {"passphrase": passphrase}
    try:
        keys = list(asyncssh.load_keypairs([key], passphrase))
    except OSError as error:
        raise MisconfiguredError(f"ssh: the key {key} cannot be read ({error.strerror}). Check key.") from None
    except ValueError as error:
        raise MisconfiguredError(
            f"ssh: the key {key} cannot be used ({error}). "
            "Name the private key and give its passphrase, or leave key out to use the agent."
        ) from None
    if not hop.is_jump:
        # Without the agent, whose other keys could use up the server's tries.
        return {"client_keys": keys, "agent_path": None}
    # The user's own too, since a jump host is often not the lab's.
    with suppress(OSError, ValueError):
        usual = asyncssh.SSHClientConnectionOptions(**address(hop.typed), config=(), passphrase=passphrase)
        keys += usual.client_keys or ()
    return {"client_keys": keys}
