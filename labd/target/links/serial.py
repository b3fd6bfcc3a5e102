"""The serial link. pyserial is imported only when the link is used."""

from typing import Annotated, Any

from pydantic import Field, SecretStr

from labd.spec.links import Abilities, Text
from labd.spec.problems import validate
from labd.target.link import Link, LinkSettings, Terminal
from labd.target.liveness import Liveness


class SerialSettings(LinkSettings):
    """Reaches the device over its serial console. Beside another link, it is only listened to."""

    early_keys = ("shell",)
    safe_keys = ("baud", "shell")
    unmasked_keys = ("password",)
    is_console = True

    port: Text
    """The port's path, or a pyserial URL such as `socket://host:2000`."""
    baud: Annotated[int, Field(ge=1, le=100_000_000)] = 115200
    """The speed of the line."""
    user: Text | None = None
    """The account to give at a login prompt."""
    password: SecretStr | None = None
    """The account's password."""
    shell: bool = True
    """Whether the console offers a shell. It is `false` for firmware."""

    def resources(self, bench: str) -> list[str]:
        return [self.port]

    def line_speed(self) -> int:
        return self.baud

    @classmethod
    def abilities(cls, typed: Any) -> Abilities:
        alone = isinstance(typed, dict) and validate(cls, {"port": "any", "shell": typed.get("shell")}, [])
        return Abilities(shell=bool(alone and alone.shell))


class SerialLink(Link):
    """Reaches a device through a serial port, or anything else that pyserial has a URL for."""

    Settings = SerialSettings

    async def open_terminal(self, mark: str) -> Terminal:
        from labd.target.links.serial_port import open_port

        return await open_port(self.settings, mark)

    async def reach_shell(self, terminal: Terminal, liveness: Liveness, booting: bool) -> None:
        from labd.target.links.serial_login import SerialLogin

        await SerialLogin(terminal, self.settings, liveness).reach_shell(booting)
