"""The names of one resource, however a lab file spells it."""

import os
import re
import socket
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

# HOST:PORT, perhaps inside a URL, and perhaps followed by a part of the unit, such as " outlet 3".
_ON_THE_NETWORK = re.compile(
    r"(?:\w+://(?:.*@)?)?\[?(?P<host>[^\s/@\[\]]+?)\]?:0*(?P<port>[0-9]+)(?:[/?]\S*)?(?P<part> .*)?"
)
_BLUETOOTH = re.compile(r"\w\w(:\w\w){5}")


def names_of(resource: str) -> set[str]:
    """Two resources are one if they share a name. It may wait for a name server."""
    if "://" not in resource and ("/" in resource.partition(":")[0] or Path(resource).exists()):
        return {os.path.realpath(resource)}
    if _BLUETOOTH.fullmatch(resource) or not (found := _ON_THE_NETWORK.fullmatch(resource)):
        return {resource}
    # The spelling counts too, since a board that is off may have no address yet.
    hosts = {found["host"].lower().rstrip("."), *_addresses(found["host"])}
    return {f"{host}:{found['port']}{found['part'] or ''}" for host in hosts}


def _addresses(host: str) -> set[str]:
    with suppress(OSError, ValueError):
        found = [ip_address(each[4][0]) for each in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
        return {str(getattr(address, "ipv4_mapped", None) or address) for address in found}
    return set()
