"""Where the scheduler listens. Choosing it contacts no other host."""

import socket
from collections.abc import Sequence
from contextlib import suppress

from vizdask.clusters.hardware.partition import Partition
from vizdask.clusters.worker.reach import describe_interfaces, interfaces
from vizdask.errors import InputError

LOOPBACK = "127.0.0.1"


def scheduler_host(interface: str | None, partitions: Sequence[Partition]) -> str:
    remote = [partition for partition in partitions if not partition.is_local]
    own = interfaces()
    # A profile names its nodes' interface, which the login node need not have.
    named = [p.profile.interface for p in remote if p.profile.interface in own]
    if name := interface or next(iter(named), None):
        if name not in own:
            raise InputError(f"There is no network interface '{name}': {describe_interfaces()}.")
        return own[name]
    if all(p.site and all(node.on_loopback for node in p.site.nodes) for p in remote):
        return LOOPBACK
    outward = [address for address in own.values() if not address.startswith("127.")]
    with suppress(OSError):
        if (address := socket.gethostbyname(socket.gethostname())) in outward:
            return address
    return next(iter(outward), LOOPBACK)
