"""One run at a time in an output folder, and messages to that run.

A file lock holds among the processes of one host. Shared file systems may not honour it across
hosts, so the owner also signs a file and keeps touching it.
"""

import fcntl
import os
import secrets
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from vizdask._util.files import read_json, refresh, write_json
from vizdask.errors import InputError, Place
from vizdask.store.paths import OutputFolder

FORMAT_VERSION = 1
_SILENT_S = 120  # after this long without a sign, a run on another host counts as dead


def own_signature() -> dict[str, Any]:
    return {
        "host": socket.gethostname(),
        "pid": os.getpid(),
        "born": psutil.Process().create_time(),
    }


def is_alive(signature: dict[str, Any], elsewhere: bool) -> bool:
    """`elsewhere` is the answer for a process on another host."""
    if signature["host"] != socket.gethostname():
        return elsewhere
    with suppress(OSError, psutil.Error):
        process = psutil.Process(signature["pid"])
        return abs(process.create_time() - signature["born"]) < 2 and process.status() != "zombie"
    return False


def signer(output: OutputFolder) -> dict[str, Any] | None:
    """The signature of the process that is running in this folder."""
    path = output.private / "owner.json"
    with suppress(OSError):
        owner = read_json(path)
        if owner and is_alive(owner, time.time() - path.stat().st_mtime < _SILENT_S):
            return {key: value for key, value in owner.items() if key != "version"}
    return None


def live_owner(output: OutputFolder) -> str | None:
    """The process that is running in this folder, in words."""
    owner = signer(output)
    return f"process {owner['pid']} on {owner['host']}" if owner else None


class RunLock:
    def __init__(self, output: OutputFolder) -> None:
        self._output = output

    def renew(self) -> None:
        with suppress(OSError):
            os.utime(self._output.private / "owner.json")

    def requests(self) -> Iterator[tuple[dict[str, Any], Path]]:
        """Each new request, and the file in which to answer it."""
        refresh(folder := self._output.private / "requests")
        for path in sorted(folder.glob("*.ask")):
            request = read_json(path)
            path.unlink(missing_ok=True)
            if request:
                yield request, path.with_suffix(".answer")


@contextmanager
def run_lock(output: OutputFolder) -> Iterator[RunLock]:
    path = output.private / "owner.json"
    try:
        output.private.mkdir(parents=True, exist_ok=True)
        lock = (output.private / "lock").open("a")
    except OSError as error:
        raise _unwritable(output, error) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            owner = live_owner(output)
        except BlockingIOError:
            owner = live_owner(output) or "another process"
        except OSError:  # this file system has no locks
            owner = live_owner(output)
        if owner:
            raise Place(output.root).error(
                f"{owner} is already running in this folder. Wait for it, stop it with "
                "'vizdask cancel', or choose another --output."
            )
        held = RunLock(output)
        list(held.requests())  # those were meant for an earlier run
        try:
            write_json(path, {"version": FORMAT_VERSION, **own_signature()})
        except OSError as error:
            raise _unwritable(output, error) from None
        try:
            yield held
        finally:
            path.unlink(missing_ok=True)


def ask(output: OutputFolder, request: dict[str, Any], patience_s: float = 90) -> str:
    """Sends a request to the live run, and returns its answer."""
    path = output.private / "requests" / f"{time.time_ns()}-{secrets.token_hex(4)}.ask"
    write_json(path, request)
    deadline = time.monotonic() + patience_s
    while True:
        alive = live_owner(output)
        if answer := read_json(path.with_suffix(".answer")):
            break
        if not alive or time.monotonic() > deadline:
            path.unlink(missing_ok=True)
            raise Place(output.root).error("the run has ended, or does not answer.")
        time.sleep(0.1)
    path.with_suffix(".answer").unlink()
    if not answer["ok"]:
        raise InputError(answer["message"])
    return str(answer["message"])


def _unwritable(output: OutputFolder, error: OSError) -> InputError:
    return Place(output.root).error(
        f"cannot be written: {error.strerror}. Choose another --output."
    )
