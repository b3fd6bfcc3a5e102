"""The labgrid link: its keys, and how a place's resources become the device's other links."""

import asyncio
import os
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, SecretStr

from labd.spec.links import Text
from labd.spec.spelling import suggest
from labd.target.link import BenchError, LinkSettings, MisconfiguredError, SharedBoardLink
from labd.target.links.labgrid.installation import labgrid_python
from labd.target.links.labgrid.keeper_process import KeeperProcess
from labd.target.links.ssh import SshSettings

_USUAL_PORT = 20408
_ASK_EVERY_S = 0.5
_OF_THE_PLACE = "labgrid"
"""Stands for the port and the host, until the place is taken."""


def _address(typed: str) -> str:
    found = re.fullmatch(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::([0-9]{1,5}))?", typed)
    if not found or not 0 < int(found[1] or _USUAL_PORT) < 65536:
        raise ValueError(f"expected HOST or HOST:PORT, such as farm.example.org:{_USUAL_PORT}.")
    return typed if found[1] else f"{typed}:{_USUAL_PORT}"


def _name_or_false(typed: object) -> object:
    if isinstance(typed, dict | list) or typed == "":
        raise ValueError("expected the name of one of the place's resources, or false.")
    return {"false": False, "true": None}.get(str(typed).lower(), typed)


_Resource = Annotated[Text | Literal[False] | None, BeforeValidator(_name_or_false)]


class LabgridSettings(LinkSettings):
    """Says that the device is a place in a labgrid farm. See docs/labgrid.md."""

    safe_keys = ("place", "console", "ssh", "power")
    unmasked_keys = ("coordinator", "python")
    holds_board = True
    is_shared = True

    place: Text
    """The place's whole name."""
    coordinator: Annotated[str, AfterValidator(_address)] | None = None
    """The coordinator's `HOST:PORT`. The default is `LG_COORDINATOR`, or else `127.0.0.1:20408`."""
    console: _Resource = None
    """The name of the serial port to use, if the place has several, or `false` for none."""
    ssh: _Resource = None
    """The name of the `NetworkService` to use, if the place has several, or `false` for none."""
    power: _Resource = None
    """The name of the power port to use, if the place has several, or `false` for none."""
    python: Text | None = None
    """The Python that labgrid is installed in. The default is the one that runs `labgrid-client`."""

    def address(self) -> str:
        try:
            return self.coordinator or _address(os.environ.get("LG_COORDINATOR") or "127.0.0.1")
        except ValueError as error:
            raise MisconfiguredError(f"labgrid: LG_COORDINATOR: {error}") from None

    def resources(self, bench: str) -> list[str]:
        return [f"the labgrid place {self.place} at {self.address()}"]

    @classmethod
    def other_links(cls, device: Mapping[str, Any]) -> dict[str, Any]:
        return {"serial": {"port": _OF_THE_PLACE}} | ({"ssh": {"host": _OF_THE_PLACE}} if "ssh" in device else {})


class LabgridLink(SharedBoardLink):
    """Takes a place in its turn, and switches its power with labgrid's own drivers."""

    Settings = LabgridSettings
    settings: LabgridSettings
    _keeper: KeeperProcess | None = None

    async def take(self, on_wait: Callable[[str], None]) -> None:
        place = self.settings.place
        python = labgrid_python(self.settings.python, self.lab_folder)
        self._keeper = KeeperProcess(python, self.settings.address(), place)
        while answer := await self._keeper.ask("take"):
            if "places" in answer:
                raise MisconfiguredError(f'labgrid: there is no place "{place}". {suggest(place, answer["places"])}')
            on_wait(f"the labgrid place {place}, {answer['waiting']}")
            await asyncio.sleep(_ASK_EVERY_S)

    async def is_on(self) -> bool | None:
        if self.settings.power is False:
            return None
        answer = await self._power("get")
        return answer["is_on"] if answer["has_switch"] else None

    async def set_power(self, on: bool) -> None:
        if self.settings.power is False or not (await self._power("on" if on else "off"))["has_switch"]:
            raise MisconfiguredError(
                f"labgrid: the place {self.settings.place} gives labd no power port. Add one, or name a switch."
            )

    async def acquire(self, links: Mapping[str, LinkSettings]) -> Mapping[str, LinkSettings | None]:
        assert self._keeper
        offered, changed = await self._keeper.ask("resources"), dict[str, LinkSettings | None]()
        serial, ssh = links["serial"], links.get("ssh")
        has_shell = vars(serial)["shell"]
        if vars(serial)["port"] == _OF_THE_PLACE:
            console = self._choose("console", "serial port", offered["consoles"], is_needed=not has_shell)
            changed["serial"] = console and _over(serial, self._serial_keys(console))
        lacks_commands = not any(link for name, link in {**links, **changed}.items() if name != self.name)
        has_other = any(name not in (self.name, "serial") for name in links)
        if vars(ssh)["host"] == _OF_THE_PLACE if ssh else has_shell and not has_other:
            needed = bool(ssh) or lacks_commands
            what = "NetworkService" if ssh or not needed else "serial port or NetworkService"
            if server := self._choose("ssh", what, offered["servers"], is_needed=needed):
                changed["ssh"] = _over(ssh or SshSettings(host=_OF_THE_PLACE), _ssh_keys(server))
        return changed

    def check(self) -> None:
        if self._keeper and self._keeper.failure:
            raise self._keeper.failure

    async def release(self) -> None:
        if self._keeper:
            await self._keeper.close()

    async def _power(self, action: str) -> dict[str, Any]:
        assert self._keeper
        answer = await self._keeper.ask("power", action=action, name=self.settings.power)
        if self.settings.power and not answer["has_switch"]:
            raise MisconfiguredError(
                f'labgrid: the place {self.settings.place} has no power port "{self.settings.power}". '
                f"See its resources with: labgrid-client -p {self.settings.place} show"
            )
        return answer

    def _choose(self, key: str, what: str, offered: dict[str, Any], *, is_needed: bool) -> Any:
        """The resource that `key` names, or else the only one."""
        name, place = getattr(self.settings, key), f"labgrid: the place {self.settings.place}"
        if name and name not in offered:
            raise MisconfiguredError(f'{place} has no {what} "{name}". {suggest(name, offered)}')
        if name is False or not offered:
            if is_needed:
                mend = f"Remove {key}: false." if offered else "Export one, or give the device its address."
                raise MisconfiguredError(f"{place} gives labd no {what}. {mend}")
            return None
        if not name and len(offered) > 1 and "default" not in offered:
            raise MisconfiguredError(f"{place} has more than one {what}. Set {key} to one of: {', '.join(offered)}.")
        return offered[name or ("default" if "default" in offered else next(iter(offered)))]

    def _serial_keys(self, console: dict[str, Any]) -> dict[str, Any]:
        if not (host := console["host"]):
            raise BenchError(f"labgrid: the serial port of {self.settings.place} is not available. Check its exporter.")
        address = f"{f'[{host}]' if ':' in host else host}:{console['port']}"
        # As labgrid opens it: ser2net does not confirm a change of the control lines.
        url = f"socket://{address}" if console["protocol"] == "raw" else f"rfc2217://{address}?ign_set_control"
        return {"port": url, "baud": console["speed"]}


def _ssh_keys(server: dict[str, Any]) -> dict[str, Any]:
    password = SecretStr(server["password"]) if server.get("password") else None
    return {"host": server["address"], "port": server.get("port"), "user": server["username"], "password": password}


def _over(typed: LinkSettings, offered: dict[str, Any]) -> LinkSettings:
    """What the lab file says comes first."""
    kept = {key for key in typed.model_fields_set if getattr(typed, key) != _OF_THE_PLACE}
    return typed.model_copy(update={key: value for key, value in offered.items() if key not in kept})
