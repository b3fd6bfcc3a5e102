"""A device as typed: what its profile and QEMU fill in, and whether its links fit together."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from labd.spec.bench import DeviceSettings, Serial
from labd.spec.document import Document
from labd.spec.problems import FileProblem, validate
from labd.spec.spelling import suggest

QEMU = "qemu"
"""Stands for the port and the host, until the machine is made."""
_LINKS = ("ssh", "serial")


@dataclass(frozen=True)
class Abilities:
    """What is known of a device before its bench is opened."""

    shell: bool = True
    console: bool = True
    flash: bool = False
    reset: bool = False


@cache
def _profiles() -> dict[str, dict[str, Any]]:
    found = {file.name: file for file in files("labd.devices").joinpath("profiles").iterdir()}
    return {
        name.removesuffix(".yaml"): Document(file.read_text(), name).content
        for name, file in sorted(found.items())
        if name.endswith(".yaml")
    }


def completed(bench: Any) -> Any:
    """The bench as typed, with the defaults of its device's profile and the links of a QEMU."""
    if isinstance(bench, dict) and bench.get("device") is None and _names_spans(bench.get("instruments")):
        bench = bench | {"device": {}}
    if not isinstance(bench, dict) or not isinstance(device := bench.get("device"), dict):
        return bench
    if QEMU in device:
        links = {"serial": {"port": QEMU}} | ({"ssh": {"host": QEMU}} if "ssh" in device else {})
        bench = _over({"device": links}, bench)
    if isinstance(name := device.get("profile"), str) and (profile := _profiles().get(name)):
        defaults = profile.get("device", {})
        used = {key: value for key, value in defaults.items() if key not in _LINKS or key in bench["device"]}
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


def is_local(device: dict[str, Any]) -> bool:
    alone = validate(DeviceSettings, {"local": device.get("local")}, [])
    return bool(alone and alone.local)


def abilities(bench: dict[str, Any]) -> Abilities:
    device = bench["device"]
    serial = device.get("serial")
    alone = isinstance(serial, dict) and validate(Serial, {"port": QEMU, "shell": serial.get("shell")}, [])
    return Abilities(
        shell=is_local(device) or "ssh" in device or bool(alone and alone.shell),
        console=serial is not None,
        flash="flash" in device or "$file" in str(device.get(QEMU)),
        reset="reset" in device or QEMU in device or "switch" in bench,
    )


def device_problems(bench: dict[str, Any]) -> Iterator[FileProblem]:
    """`bench` is completed."""
    device = bench.get("device")
    if isinstance(device, dict) and device.keys() <= DeviceSettings.model_fields.keys():
        yield from (problem.under("device") for problem in (*_profile_problems(device), *_link_problems(bench)))


def _profile_problems(device: dict[str, Any]) -> Iterator[FileProblem]:
    if isinstance(name := device.get("profile"), str) and name not in _profiles():
        yield FileProblem(("profile",), f'there is no profile "{name}". {suggest(name, _profiles())}', named=True)


def _link_problems(bench: dict[str, Any]) -> Iterator[FileProblem]:
    device = bench["device"]
    links = [link for link in (QEMU, *_LINKS) if device.get(link) is not None]
    if not validate(DeviceSettings, {"local": device.get("local")}, []):
        return
    if is_local(device) and links:
        yield FileProblem(("local",), f'a local device cannot also have "{links[0]}". Remove one.')
    elif not is_local(device) and not links and not _names_spans(bench.get("instruments")):
        yield FileProblem(
            (), 'the device has no link. Give it "ssh", "serial", "qemu" or "local: true", or a meter with "spans".'
        )
    elif QEMU in device:
        yield from _qemu_problems(device, abilities(bench))
    elif abilities(bench).shell:
        for key in device.keys() & {"flash", "reset"}:
            yield FileProblem((key,), 'only firmware takes it. Give serial "shell: false", or remove it.')


def _qemu_problems(device: dict[str, Any], able: Abilities) -> Iterator[FileProblem]:
    for key in device.keys() & {"flash", "reset"}:
        yield FileProblem((key,), "labd restarts QEMU itself, with the upload as $file in its command. Remove it.")
    for link, key in (("serial", "port"), ("ssh", "host"), ("ssh", "port")):
        if isinstance(device.get(link), dict) and device[link].get(key, QEMU) != QEMU:
            yield FileProblem((link, key), "labd chooses it for QEMU. Remove it.")
    if "ssh" in device and "$ssh_port" not in str(device[QEMU]):
        yield FileProblem((QEMU,), "SSH needs a way in. Add hostfwd=tcp:127.0.0.1:$ssh_port-:22 to its -netdev.")
    if able.shell and "$file" in str(device[QEMU]):
        yield FileProblem((QEMU,), '$file is the upload of firmware. Give the device "serial: {shell: false}".')
