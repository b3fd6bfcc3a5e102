"""What labd knows of a link before it is opened."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, ClassVar, Self, get_args

from pydantic import Field, SecretStr, ValidatorFunctionWrapHandler, model_validator

from labd.host.entry_points import installed, load
from labd.model.errors import InputError
from labd.model.section import Section
from labd.spec.problems import FileProblem, FileProblems, Keys, unknown_key, validate
from labd.spec.spelling import nearest

Text = Annotated[str, Field(min_length=1)]


@dataclass(frozen=True)
class Abilities:
    """`Abilities` say what can be done with a device, as far as is known before its bench is opened."""

    shell: bool = True
    console: bool = True
    flash: bool = False
    reset: bool = False


class LinkSettings(Section):
    """Holds a link's keys in a lab file, and declares what the rest of labd needs to know of that link."""

    only_key: ClassVar[str] = ""
    """The file gives this key's value alone, as in `local: true`."""
    early_keys: ClassVar[tuple[str, ...]] = ()
    """They are needed before the environment is read, so they take no ${NAME}."""
    safe_keys: ClassVar[tuple[str, ...]] = ()
    """Their values may be stored and served. No others are."""
    unmasked_keys: ClassVar[tuple[str, ...]] = ()
    """A message may quote them, or else the link never prints them. So they are not masked in messages."""
    command_keys: ClassVar[tuple[str, ...]] = ()
    """They hold commands, of which only the words that may be logins are masked in messages."""
    is_console: ClassVar[bool] = False
    """It is one terminal, which the kernel prints on too, which may damage bytes, and which outlasts a reboot."""
    is_this_host: ClassVar[bool] = False
    holds_board: ClassVar[bool] = False
    """It carries no bytes itself, but holds the board, switches its power and leads the other links to it."""
    is_shared: ClassVar[bool] = False
    """Other people use the board that it holds, so labd holds it only for a run."""
    simulator: ClassVar[str | None] = None
    """What to call it, if the device is simulated."""
    default_workdir: ClassVar[str] = "/tmp/labd"

    def resources(self, bench: str) -> list[str]:
        """What no other bench on this host may use at the same time: paths, HOST:PORT or any other names."""
        return []

    def line_speed(self) -> int | None:
        """The baud rate of a console."""
        return None

    @classmethod
    def is_wanted(cls, typed: Any) -> bool:
        return typed is not None

    @classmethod
    def other_links(cls, device: Mapping[str, Any]) -> dict[str, Any]:
        """Defaults for the device's other links, which what is typed overrides."""
        return {}

    @classmethod
    def abilities(cls, typed: Any) -> Abilities:
        return Abilities(shell=not cls.holds_board, console=cls.is_console, reset=cls.holds_board)

    @classmethod
    def problems(cls, device: Mapping[str, Any], able: Abilities) -> Iterator[FileProblem]:
        """Where the device's other keys, as typed, do not fit this link."""
        yield from ()

    @classmethod
    def is_login(cls, key: str) -> bool:
        field = cls.model_fields.get(key)
        return field is not None and SecretStr in (field.annotation, *get_args(field.annotation))


@cache
def link_settings(name: str) -> type[LinkSettings]:
    """Raises InputError if its package is broken."""
    found = getattr(load("link", name), "Settings", None)
    if not (isinstance(found, type) and issubclass(found, LinkSettings)):
        raise InputError(f'the link "{name}" has no Settings that subclass LinkSettings. Tell its author.')
    return found


def links_in(device: object) -> dict[str, type[LinkSettings]]:
    """The links that a device or machine has, as typed, but for those that cannot be loaded."""
    found, names = {}, installed("link")
    for name, typed in device.items() if isinstance(device, dict) else ():
        with suppress(InputError):
            if name in names and link_settings(name).is_wanted(typed):
                found[name] = link_settings(name)
    return found


def link_key(keys: Keys) -> tuple[type[LinkSettings], str] | None:
    """The link, and its key, that a place in a bench or machine belongs to."""
    inner = keys[keys[:1] == ("device",) :]
    with suppress(InputError):
        if inner and inner[0] in installed("link"):
            link = link_settings(inner[0])
            return link, link.only_key or (str(inner[1]) if inner[1:] else "")
    return None


class LinkedSection(Section):
    """Takes the name of each installed link as a key, beside its own keys."""

    _links: dict[str, LinkSettings]

    @property
    def links(self) -> Mapping[str, LinkSettings]:
        return self._links

    def with_links(self, links: Mapping[str, LinkSettings | None]) -> Self:
        copy = self.model_copy()
        copy._links = {name: link for name, link in {**self._links, **links}.items() if link is not None}
        return copy

    @classmethod
    def takes(cls, link: type[LinkSettings]) -> bool:
        return True

    @classmethod
    def known_keys(cls) -> list[str]:
        links = links_in(dict.fromkeys(sorted(installed("link")), True))
        return [*(name for name, link in links.items() if cls.takes(link)), *cls.model_fields]

    @classmethod
    def unavailable_links(cls, typed: object) -> Iterator[FileProblem]:
        """Those whose package is broken, or seems to be missing. They matter only to a run that needs them."""
        if not isinstance(typed, dict):
            return
        names, has_link = installed("link"), bool(links_in(typed))
        for name in (key for key in typed if key not in cls.model_fields):
            if name in names:
                try:
                    link_settings(name)
                except InputError as error:
                    yield FileProblem((name,), str(error), named=True)
            elif not has_link and name.replace("-", "_").isidentifier() and not nearest(name, cls.known_keys()):
                text = unknown_key((name,), cls.known_keys()).text
                yield FileProblem((name,), f"{text} If it is a link, install its package.", named=True)

    @model_validator(mode="wrap")
    @classmethod
    def _read_links(cls, typed: object, read_own: ValidatorFunctionWrapHandler) -> Any:
        if not isinstance(typed, dict):
            return read_own(typed)
        own = {key: value for key, value in typed.items() if key in cls.model_fields}
        problems, names, links = list(cls.unavailable_links(typed)), installed("link"), {}
        passed = {*own, *(problem.keys[0] for problem in problems)}
        for name in (key for key in typed if key not in passed):
            if name not in names or not cls.takes(link := link_settings(name)):
                problems.append(unknown_key((name,), cls.known_keys()))
            elif link.is_wanted(typed[name]) and (settings := _read_link(link, name, typed[name], problems)):
                links[name] = settings
        if problems:
            validate(cls, own, problems)
            raise FileProblems(problems)
        section = read_own(own)
        section._links = links
        return section


def _read_link(link: type[LinkSettings], name: str, typed: object, problems: list[FileProblem]) -> LinkSettings | None:
    if link.only_key:
        found: list[FileProblem] = []
        settings = validate(link, {link.only_key: typed}, found)
        problems += [FileProblem((name,), each.text, each.of_value, each.named) for each in found]
        return settings
    return validate(link, typed, problems, name)
