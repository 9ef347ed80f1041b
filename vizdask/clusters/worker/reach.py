"""A job's first step: can this node reach the scheduler? If not, say why and give the node back.

Dask's workers would try in silence for minutes.
"""

import socket
import sys
from urllib.parse import urlsplit

import psutil

_PATIENCE_S = 8


def interfaces() -> dict[str, str]:
    """This host's IPv4 addresses, by interface."""
    return {
        name: address.address
        for name, addresses in psutil.net_if_addrs().items()
        for address in reversed(addresses)
        if address.family == socket.AF_INET
    }


def describe_interfaces() -> str:
    listed = ", ".join(f"{name} ({address})" for name, address in interfaces().items())
    return f"{socket.gethostname()} has {listed}"


def problem(address: str, interface: str) -> str | None:
    if interface and interface not in interfaces():
        return f"There is no network interface '{interface}'"
    parts = urlsplit(address)
    try:
        socket.create_connection((parts.hostname, parts.port or 0), _PATIENCE_S).close()
    except OSError as error:
        return f"The scheduler at {address} cannot be reached ({error.strerror or error})"
    return None


if __name__ == "__main__" and (found := problem(*sys.argv[1:3])):
    sys.exit(
        f"{found}. {describe_interfaces()}. Choose the scheduler's interface with --interface, "
        "and the workers' with 'interface' in the profile."
    )
