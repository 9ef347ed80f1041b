"""This machine as a batch system, whose jobs hold one worker each."""

import asyncio
import itertools
import logging
import tempfile
from typing import Any

from distributed import Nanny, Scheduler, Worker
from distributed.core import Status

from vizdask.clusters.backend import ConnectionInfo, JobOrder, JobStatus
from vizdask.clusters.dask.settings import worker_environment


class LocalJobs:
    def __init__(self, scheduler: Scheduler, connection: ConnectionInfo) -> None:
        self._scheduler, self._connection = scheduler, connection
        self._workers: dict[str, tuple[int, Worker | Nanny]] = {}
        self._scratch = tempfile.TemporaryDirectory(prefix="vizdask-")

    async def submit(self, order: JobOrder) -> str:
        taken = {index for index, _ in self._workers.values()}
        index = next(index for index in itertools.count() if index not in taken)
        options: dict[str, Any] = {
            "name": f"{order.name}-{index}",
            "nthreads": 1,
            "resources": order.pool.resources,
            "memory_limit": order.pool.barricade.share_bytes,
            "host": "127.0.0.1",
            "protocol": "tls",
            "security": self._scheduler.security,
            "dashboard_address": "127.0.0.1:0",
            "local_directory": self._scratch.name,
        }
        worker: Worker | Nanny
        if self._connection.is_campaign:  # it only watches a child, so it can live in this process
            worker = Worker(self._connection.address, **options)
        else:
            environment = worker_environment(order.pool, is_campaign=False)
            worker = Nanny(
                self._connection.address, env=environment, silence_logs=logging.WARNING, **options
            )
        self._workers[order.name] = index, worker
        await worker
        return order.name

    async def release(self, name: str) -> None:
        await self._workers.pop(name)[1].close()

    async def poll(self) -> dict[str, JobStatus]:
        return {
            name: JobStatus("running" if worker.status != Status.closed else "failed")
            for name, (_, worker) in self._workers.items()
        }

    async def close(self) -> None:
        await asyncio.gather(*(self.release(name) for name in list(self._workers)))
        self._scratch.cleanup()
