"""The task process. It serves one request after another, so imports and kernels stay warm."""

import ctypes
import errno
import faulthandler
import os
import pickle
import pkgutil
import resource
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from vizdask.clusters.worker.processes import own_peak_bytes, reset_own_peak
from vizdask.clusters.worker.slot import (
    Context,
    Ending,
    ProgramFailedError,
    Progress,
    TaskRequest,
    TaskResult,
    WorkerSlot,
)
from vizdask.errors import VizdaskError

_PR_SET_CHILD_SUBREAPER = 36
# M_TRIM_THRESHOLD and M_MMAP_THRESHOLD. Fresh pages for each frame would cost as much as its paint.
_REUSE_FRAMES = {-1: 48 * 2**20, -3: 16 * 2**20}
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
_SIGNALS: dict[int, Ending] = {
    signal.SIGKILL: "killed",
    signal.SIGTERM: "stopped",
    **dict.fromkeys((signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL), "crash"),
}


def judge_exit(who: str, status: int) -> tuple[Ending, str]:
    """A shell reports its child's death by signal n as status 128 + n."""
    number = -status if status < 0 else status - 128
    if status < 0 or number in _SIGNALS:
        name = signal.strsignal(number)
        return _SIGNALS.get(number, "crash"), f"{who} was ended by signal {number} ({name})"
    return "fault", f"{who} exited with status {status}"


def judge_os_error(error: OSError) -> tuple[Ending, str]:
    ending: Ending = "disk" if error.errno in _DISK_FULL else "fault"
    return ending, f"{error.filename or 'a file'}: {error.strerror}"


def serve(channel: Connection) -> None:
    libc, sending = ctypes.CDLL(None), threading.Lock()
    libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # orphans stay in our tree, and are counted
    if hasattr(libc, "mallopt"):
        for option, size in _REUSE_FRAMES.items():
            libc.mallopt(option, size)

    def tell(progress: Progress) -> None:
        with sending:  # `send` would set up a pickler for each note
            channel.send_bytes(pickle.dumps(progress))

    while True:
        request, slot = channel.recv()
        os.environ.update(slot.environment(), OPENBLAS_NUM_THREADS="1")
        reset_own_peak()
        result = _carry_out(request, slot, tell)
        sys.stdout.flush()
        if hasattr(libc, "malloc_trim"):
            libc.malloc_trim(0)
        with sending:
            channel.send(result)


def _carry_out(
    request: TaskRequest, slot: WorkerSlot, tell: Callable[[Progress], None]
) -> TaskResult:
    facts: dict[str, Any] = {}
    context = Context(
        slot, lambda note: tell(Progress(note, facts.get("frames", 0))), request.last_resort, facts
    )
    ending: Ending = "done"
    message = ""
    try:
        _log_to(request)
        pkgutil.resolve_name(request.entry)(pickle.loads(request.work), context)
    except VizdaskError as error:
        ending, message = "error", str(error)
    except ProgramFailedError as error:
        ending, message = judge_exit(error.program, error.status)
    except MemoryError:
        ending, message = "memory", "the node refused it more memory"
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            ending, message = judge_os_error(error)
        else:
            ending, message = "error", f"internal error, please report it: {error!r}"
            with suppress(OSError):
                traceback.print_exc()
    held, context.facts["resident_bytes"] = own_peak_bytes()
    return TaskResult(ending, message, context.facts, held)


def _log_to(request: TaskRequest) -> None:
    with request.open_log() as log:
        for descriptor in (1, 2):
            os.dup2(log.fileno(), descriptor)


def main(channel: int, lifeline: int) -> None:
    os.setsid()
    os.set_inheritable(channel, False)
    # The worker holds the lifeline's other end. When it dies, this ends our whole group,
    # even while native code holds the GIL.
    subprocess.Popen(["/bin/sh", "-c", "trap '' TERM; read _; kill -9 0"], stdin=lifeline)
    os.close(lifeline)
    faulthandler.enable()
    # A core file of a task this size would fill the disk.
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    serve(Connection(channel))
