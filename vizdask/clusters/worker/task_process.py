"""Starting and ending the process in which a worker's tasks run.

It imports little, so that the command can start the first one before it loads anything else.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import Pipe

from vizdask.clusters.gpus.pinning import PIN_VARIABLES
from vizdask.clusters.worker import processes


class TaskProcess:
    def __init__(self) -> None:
        self.channel, theirs = Pipe()
        watched, self._lifeline = os.pipe()
        ends = (theirs.fileno(), watched)
        inherited = {k: v for k, v in os.environ.items() if k not in PIN_VARIABLES}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "vizdask.clusters.worker.child", *map(str, ends)],
            # Frames are spread over our own threads, so BLAS must not start more.
            env=inherited | {"OPENBLAS_NUM_THREADS": "1"},
            stdin=subprocess.DEVNULL,
            pass_fds=ends,
            start_new_session=True,
        )
        theirs.close()
        os.close(watched)
        self._killing = threading.Lock()

    def preload(self, modules: Sequence[str]) -> None:
        """Has it import them while it waits."""
        with suppress(OSError):  # its first order finds out how it died
            self.channel.send(list(modules))

    def kill(self) -> int:
        """Safe from any thread, and more than once. Returns the exit status."""
        with self._killing:
            if self.process.returncode is None:
                processes.kill_tree(self.process.pid)
                os.close(self._lifeline)
            return self.process.wait()


# Dask pickles a plugin even for a worker in this process, so a live one cannot be handed down.
_spares: list[TaskProcess] = []


@contextmanager
def head_start(preload: Sequence[str]) -> Iterator[None]:
    """Has a process warm up for the first local worker, while planning and Dask start."""
    spare = warm_process(preload)
    _spares.append(spare)
    try:
        yield
    finally:
        with suppress(ValueError):  # a worker has taken it, and ends it
            _spares.remove(spare)
            spare.kill()


def warm_process(preload: Sequence[str]) -> TaskProcess:
    try:
        process = _spares.pop()
    except IndexError:
        process = TaskProcess()
    process.preload(preload)
    return process
