"""What a device's links take for their own: ports and addresses on this host, and processes on the device."""

import hashlib
import socket

from labd.spec.bench import DeviceSettings


def resources(settings: DeviceSettings, bench_name: str) -> list[str]:
    """What no other bench on this host may use at the same time."""
    if settings.qemu:
        return [f"the QEMU of {bench_name}"]
    found = [f"the local bench {bench_name}"] if settings.local else []
    if settings.ssh:
        from labd.target.links.ssh_route import resolve

        target = resolve(settings.ssh)
        found.append(f"{target.host.lower()}:{target.port}")
    if settings.serial:
        found.append(settings.serial.port)
    return found


def link_mark(settings: DeviceSettings, user: str) -> str:
    """The same for every labd on this host that commands over this link, of which the lock admits one at a time."""
    return hashlib.sha256(f"{socket.gethostname()} {resources(settings, '')[0]}{user}".encode()).hexdigest()[:16]
