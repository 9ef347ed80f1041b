"""Locks among the workers of one node.

They are names in the abstract socket namespace: they touch no file system, and the kernel
frees them when their holder dies. Nothing listens on them.
"""

import errno
import itertools
import os
import socket
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from vizdask._util.files import fingerprint
from vizdask.clusters.gpus.pinning import Pin

_RETRY_S = 0.02
_FIRST_DISPLAY = 1000


def context_start(pin: Pin) -> AbstractContextManager[None]:
    """Drivers hang when many processes open one GPU at the same moment."""
    return _one_of(f"start-{_identity(pin)}", 1) if pin.gpu else nullcontext()


def only_one(name: str) -> AbstractContextManager[None]:
    return _one_of(name, 1)


def gpu_slot(pin: Pin, slots: int | None) -> AbstractContextManager[None]:
    return _one_of(f"slot-{_identity(pin)}", slots) if pin.gpu and slots else nullcontext()


@contextmanager
def display_number() -> Iterator[int]:
    """A number for an X server that no other worker of ours holds on this node."""
    # Other users' workers cannot see our locks, so each user counts from a place of their own.
    numbers = itertools.count(_FIRST_DISPLAY + os.getuid() % 50 * 400)
    with socket.socket(socket.AF_UNIX) as holder:
        yield next(number for number in numbers if _claim(holder, f"display-{number}"))


def _identity(pin: Pin) -> str:
    if pin.gpu and pin.gpu.uuid:
        return fingerprint(pin.gpu.uuid)
    # Each job may count its GPUs from 0.
    return fingerprint(os.environ.get("VIZDASK_JOB_ID"), pin.gpu)


@contextmanager
def _one_of(name: str, count: int) -> Iterator[None]:
    with socket.socket(socket.AF_UNIX) as holder:
        while not any(_claim(holder, f"{name}-{slot}") for slot in range(count)):
            time.sleep(_RETRY_S)
        yield


def _claim(holder: socket.socket, name: str) -> bool:
    try:
        holder.bind(f"\0vizdask-{os.getuid()}-{name}")
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        return False
    return True
