"""Starting and ending the processes in which workers' tasks run.

This imports little, so that the command can start their parent before it loads anything else.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.reduction import send_handle

from vizdask.clusters.gpus.pinning import PIN_VARIABLES
from vizdask.clusters.worker import processes

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.001, 0.1


class ForkServer:
    """A process that imports what tasks need, once, and forks task processes from itself."""

    def __init__(self) -> None:
        self._link, theirs = Pipe()
        inherited = {k: v for k, v in os.environ.items() if k not in PIN_VARIABLES}
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "vizdask.clusters.worker.fork_server"],
                # Frames are spread over our own threads, so BLAS must not start more.
                env=inherited | {"OPENBLAS_NUM_THREADS": "1"},
                stdin=theirs.fileno(),
                start_new_session=True,
            )
        self._asking = threading.Lock()

    def preload(self, modules: Sequence[str]) -> None:
        """Has it import them while it waits."""
        with self._asking, suppress(OSError):  # the next fork finds out how it died
            self._link.send(("import", list(modules)))

    def fork(self, descriptors: Sequence[int], timeout_s: float | None) -> int:
        """Returns the new process's id. Raises `EOFError` or `ConnectionError` if it has died.

        If it hangs, as in an import from a dead file system, this ends it with a `TimeoutError`.
        """
        with self._asking:
            self._link.send(("fork", len(descriptors)))
            for descriptor in descriptors:
                send_handle(self._link, descriptor, self.process.pid)
            if not self._link.poll(timeout_s):
                self.close()
                raise TimeoutError
            return int(self._link.recv())

    def wait(self, pid: int) -> int:
        """A fork's exit status. Until it is asked for, no other process can get its id."""
        pause_s = _FIRST_PAUSE_S
        with suppress(EOFError, OSError):
            # One that is stuck in a driver outlives SIGKILL, and must not hold up other workers.
            while (status := self._reap(pid)) is None:
                time.sleep(pause_s)
                pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)
            return status
        return -signal.SIGKILL

    def _reap(self, pid: int) -> int | None:
        with self._asking:
            self._link.send(("reap", pid))
            status: int | None = self._link.recv()
            return status

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


class TaskProcess:
    def __init__(self, server: ForkServer, timeout_s: float | None) -> None:
        self.channel, theirs = Pipe()
        watched, lifeline = os.pipe()
        self._lifeline = open(lifeline, "wb")  # noqa: SIM115, PTH123
        with theirs, open(watched, "rb"):  # noqa: PTH123
            self.pid = server.fork([theirs.fileno(), watched], timeout_s)
        self._start_time = processes.start_time(self.pid)
        self._server, self._killing = server, threading.Lock()
        self._status: int | None = None

    def kill(self) -> int:
        """Safe from any thread, and more than once. Returns the exit status."""
        with self._killing:
            if self._status is None:
                # If its server has died, it may have been reaped, and its id given to another.
                if processes.start_time(self.pid) == self._start_time:
                    processes.kill_tree(self.pid)
                self._lifeline.close()
                self._status = self._server.wait(self.pid)
            return self._status


class _SharedServer:
    """One for all the workers of this process, for as long as any of them wants it.

    Dask pickles a plugin even for a worker in this process, so it cannot be handed down.
    """

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._server: ForkServer | None = None
        self._modules: list[str] = []

    @contextmanager
    def kept_warm(self, preload: Sequence[str]) -> Iterator[None]:
        with self._lock:
            server, new = self._running(), [name for name in preload if name not in self._modules]
            self._users += 1
            self._modules += new
        try:
            if new:
                server.preload(new)
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._server and not self._users:
                    self._server.close()
                    self._server, self._modules = None, []

    def running(self) -> ForkServer | None:
        """None once its last user has left, since nobody would close another."""
        with self._lock:
            return self._running() if self._users else None

    def _running(self) -> ForkServer:
        if not self._server or self._server.process.poll() is not None:
            self._server = ForkServer()
            self._server.preload(self._modules)
        return self._server


shared_server = _SharedServer()
