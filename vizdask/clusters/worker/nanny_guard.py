"""The memory guard of `vizdask.cluster()`.

Its tasks run in the Dask workers themselves, since shuffles, actors and `get_worker` need that. So
each worker's nanny watches it, from outside its GIL, and replaces it when it outgrows its share.
"""

import asyncio
import os
import pickle
import signal
from contextlib import suppress
from pathlib import Path
from typing import Any

from dask.typing import Key
from distributed import Nanny, NannyPlugin, Scheduler, Worker, WorkerPlugin

from vizdask.clusters.dask.internals import fail_task
from vizdask.clusters.gpus.pinning import WorkerName
from vizdask.clusters.hardware.barricade import WORKER_BYTES
from vizdask.clusters.hardware.pools import Pool
from vizdask.clusters.worker import processes
from vizdask.clusters.worker.memory_watch import MemoryWatch
from vizdask.clusters.worker.slot import TaskResult

_RUNNING_FILE = "vizdask-running"  # in the worker's folder
_START_S = 0.1


class RunningTask(WorkerPlugin):
    """Keeps the running task's key in a file, since a worker that is being stopped cannot tell."""

    name = "vizdask-running-task"

    def setup(self, worker: Worker) -> None:
        self._file = Path(worker.local_directory, _RUNNING_FILE).open("wb", buffering=0)  # noqa: SIM115
        self._keys: list[Key] = []  # several, if some have seceded
        self._write()

    def teardown(self, worker: Worker) -> None:
        self._file.close()

    def transition(self, key: Key, start: str, finish: str, **_: Any) -> None:
        if finish == "executing":
            self._keys.append(key)
            self._write()
        elif key in self._keys and finish not in ("long-running", "cancelled", "resumed"):
            self._keys = [other for other in self._keys if other != key]
            self._write()

    def _write(self) -> None:
        os.pwrite(self._file.fileno(), pickle.dumps(self._keys[-1] if self._keys else None), 0)


class NannyGuard(NannyPlugin):
    """Each pool registers one. Nannies ignore those of other pools."""

    def __init__(self, pool: Pool) -> None:
        self.name = f"vizdask-guard-{pool.name}"
        self._pool_name, self._limit_bytes = pool.name, pool.barricade.limit_bytes
        self._watching: asyncio.Task[None] | None = None

    def setup(self, nanny: Nanny) -> None:
        if (name := WorkerName.parse(nanny.name)) and name.pool == self._pool_name:
            self._watching = asyncio.create_task(self._watch(nanny))

    def teardown(self, nanny: Nanny) -> None:
        if self._watching:
            self._watching.cancel()

    async def _watch(self, nanny: Nanny) -> None:
        while True:
            await asyncio.sleep(_START_S)
            if not (pid := nanny.pid) or not nanny.worker_dir:
                continue
            watch = MemoryWatch(pid, self._limit_bytes, WORKER_BYTES // 2)
            while nanny.pid == pid:
                if result := watch.look():
                    await _stop(nanny, pid, result)
                    break
                await asyncio.sleep(watch.pause_s)


async def _stop(nanny: Nanny, pid: int, result: TaskResult) -> None:
    """Frozen first, so that it grows no further while the scheduler learns whose fault it was."""
    processes.signal_tree(pid, signal.SIGSTOP)
    try:
        with suppress(OSError):
            key = pickle.loads(Path(nanny.worker_dir, _RUNNING_FILE).read_bytes())
            if key is not None and result.ending == "memory":
                await nanny.scheduler.vizdask_outgrown(
                    key=key, worker=nanny.worker_address, why=result.message
                )
    finally:
        processes.signal_tree(pid, signal.SIGKILL)


def listen_to_nannies(scheduler: Scheduler) -> None:
    async def outgrown(key: Key, worker: str, why: str) -> None:
        if not (state := scheduler.workers.get(worker)):
            return
        message = (
            f"Task {key!r} was stopped on {state.name}: {why}. Submit it with "
            f"resources={{'MEM': n}}, where n is its need in GB, to get a larger worker."
        )
        fail_task(scheduler, key, worker, MemoryError(message))
        # As an expected loss, which Dask holds against none of the worker's other tasks.
        await scheduler.remove_worker(
            worker, stimulus_id=f"outgrown-{key}", expected=True, close=False
        )

    scheduler.handlers["vizdask_outgrown"] = outgrown
