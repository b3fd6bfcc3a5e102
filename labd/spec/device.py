"""A device as typed: what its profile and its links fill in, and whether its links fit together."""

from collections.abc import Iterator
from dataclasses import astuple
from functools import cache
from importlib.resources import files
from typing import Any

from labd.host.entry_points import installed
from labd.spec.bench import DeviceSettings
from labd.spec.document import Document
from labd.spec.links import Abilities, LinkSettings, link_key, links_in
from labd.spec.problems import FileProblem
from labd.spec.spelling import suggest


@cache
def _profiles() -> dict[str, dict[str, Any]]:
    found = {file.name: file for file in files("labd.devices").joinpath("profiles").iterdir()}
    return {
        name.removesuffix(".yaml"): Document(file.read_text("utf-8"), name).content
        for name, file in sorted(found.items())
        if name.endswith(".yaml")
    }


def completed(bench: Any) -> Any:
    """The bench as typed, with the defaults that its device's links and profile give."""
    if isinstance(bench, dict) and bench.get("device") is None and bench.get("instruments"):
        bench = bench | {"device": {}}
    if not isinstance(bench, dict) or not isinstance(device := bench.get("device"), dict):
        return bench
    links = installed("link")
    device = {key: value for key, value in device.items() if value is not None or key not in links}
    for link in links_in(device).values():
        device = _over(link.other_links(device), device)
    bench = bench | {"device": device}
    if isinstance(name := device.get("profile"), str) and (profile := _profiles().get(name)):
        used = {key: value for key, value in profile.get("device", {}).items() if key not in links or key in device}
        bench = _over(profile | {"device": used}, bench)
    return bench


def _names_spans(instruments: Any) -> bool:
    return isinstance(instruments, dict) and any(
        isinstance(each, dict) and each.get("spans") for each in instruments.values()
    )


def _over(defaults: Any, typed: Any) -> Any:
    if not (isinstance(defaults, dict) and isinstance(typed, dict)):
        return typed
    return defaults | {key: _over(defaults.get(key), value) for key, value in typed.items()}


def abilities(bench: dict[str, Any]) -> Abilities:
    """All that its links, its commands or its switch can do."""
    device = bench["device"]
    own = Abilities(shell=False, console=False, flash="flash" in device, reset="reset" in device or "switch" in bench)
    each = [own, *(link.abilities(device[name]) for name, link in links_in(device).items())]
    return Abilities(*map(any, zip(*map(astuple, each), strict=True)))


def device_problems(bench: dict[str, Any]) -> Iterator[FileProblem]:
    """`bench` is completed."""
    device = bench.get("device")
    if isinstance(device, dict) and all(key in DeviceSettings.model_fields or link_key((key,)) for key in device):
        if isinstance(name := device.get("profile"), str) and name not in _profiles():
            text = f'there is no profile "{name}". {suggest(name, _profiles())}'
            yield FileProblem(("device", "profile"), text, named=True)
        yield from (problem.under("device") for problem in _link_problems(bench))


def _link_problems(bench: dict[str, Any]) -> Iterator[FileProblem]:
    device, able = bench["device"], abilities(bench)
    links = links_in(device)
    # Any other key is of no use without a link, so the link was forgotten.
    only_records = bench.get("instruments") and device.keys() <= {"flash", "reset"}
    if not (links or only_records or _names_spans(bench.get("instruments"))):
        mend = (
            'Give it "ssh", "serial", "adb", "qemu" or "local: true". '
            "A bench that only records has instruments and no device."
        )
        yield FileProblem((), f"the device has no link. {mend}")
    elif clash := next(link_clashes(device), None):
        yield clash
    else:
        problems = [problem for link in links.values() for problem in link.problems(device, able)]
        yield from problems
        for key in ("flash", "reset"):
            if able.shell and key in device and all(problem.keys != (key,) for problem in problems):
                yield FileProblem((key,), 'only firmware takes it. Give serial "shell: false", or remove it.')


def _job(link: type[LinkSettings]) -> tuple[bool, ...]:
    return link.is_console, link.holds_board, link.is_this_host


def link_clashes(device: object) -> Iterator[FileProblem]:
    """A device has at most one link for commands, one console and one that holds the board. This host has no other."""
    links = sorted(links_in(device).items(), key=lambda each: not each[1].holds_board)
    for name, link in links:
        for other_name, other in (each for each in links if each[0] != name):
            if link.is_this_host:
                yield FileProblem((name,), f'a local device cannot also have "{other_name}". Remove one.')
            elif _job(link) == _job(other):
                yield FileProblem((name,), f'it does the same job as "{other_name}". Remove one.')
