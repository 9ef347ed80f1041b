"""Cleaning up after a driver that is killed outright."""

import shlex
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager


@contextmanager
def cleanup_watchdog(command: Sequence[str], environment: Mapping[str, str]) -> Iterator[None]:
    """A small process that runs `command` if we die before the block ends."""
    with subprocess.Popen(
        ["/bin/sh", "-c", f"read _ || {shlex.join(command)}"],
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        try:
            yield
        finally:
            process.communicate(b"\n")
