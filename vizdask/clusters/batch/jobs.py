"""A run's jobs on a batch system: a dask-jobqueue cluster for each pool, all on one scheduler."""

import asyncio
import math
import os
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress

from distributed import Scheduler

from vizdask.clusters.backend import BatchError, ConnectionInfo, JobOrder, JobStatus
from vizdask.clusters.batch import ledger, system_named
from vizdask.clusters.batch.script import cluster_class, job_class, job_options
from vizdask.clusters.cleanup_watchdog import cleanup_watchdog
from vizdask.clusters.dask.internals import JobQueue

_DEADLINE_SLACK_S = 10  # a deadline is known only to about the time between two polls


class Deadlines:
    """Some systems drop a job without a word. One that goes when its time is up ran out of it."""

    def __init__(self) -> None:
        self._ends: dict[str, float] = {}

    def explain(self, queue: Mapping[str, JobStatus], now: float) -> dict[str, JobStatus]:
        for job_id, status in queue.items():
            if status.state == "running" and status.seconds_left is not None:
                # The time used may be reported late, so the earliest estimate is the best.
                end = now + status.seconds_left
                self._ends[job_id] = min(end, self._ends.get(job_id, math.inf))
        gone = {job_id: self._ends.pop(job_id) for job_id in self._ends.keys() - queue.keys()}
        expired = [job_id for job_id, end in gone.items() if now > end - _DEADLINE_SLACK_S]
        return {**queue, **dict.fromkeys(expired, JobStatus("timeout", "its walltime is over"))}


class BatchJobs:
    def __init__(self, kind: str, scheduler: Scheduler, connection: ConnectionInfo) -> None:
        self._system, self._scheduler, self._connection = system_named(kind), scheduler, connection
        self._clusters: dict[str, JobQueue] = {}
        self._jobs: dict[str, tuple[JobQueue, str]] = {}  # by name: its cluster and its id
        self._deadlines = Deadlines()
        self._entry = ledger.entry_of(connection.folder, connection.run_name, kind)
        self._entry.parent.mkdir(exist_ok=True)
        self._entry.touch()
        self._stack = ExitStack()
        cancel = self._system.cancel_run_command(connection.run_name)
        self._stack.enter_context(cleanup_watchdog(cancel, self._system.environment(os.environ)))

    async def submit(self, order: JobOrder) -> str:
        options = job_options(self._system, order, self._connection)
        if order.pool.name not in self._clusters:
            self._clusters[order.pool.name] = JobQueue(
                cluster_class(self._system),
                self._scheduler,
                name=order.pool.name,
                job_cls=job_class(self._system),
                **options,
            )
        cluster = self._clusters[order.pool.name]
        self._jobs[order.name] = cluster, await cluster.add(order.name, options)
        return self._jobs[order.name][1]

    async def release(self, name: str) -> None:
        cluster, job_id = self._jobs.pop(name)
        await cluster.remove(name)
        with suppress(BatchError):  # the next poll finds the job as a stray, and tries again
            await asyncio.to_thread(self._system.cancel, [job_id])

    async def poll(self) -> dict[str, JobStatus]:
        queue = await asyncio.to_thread(self._system.read_queue, self._connection.run_name)
        # A submission that timed out may have been taken all the same.
        known = {job_id for _, job_id in self._jobs.values()}
        strays = [
            i for i, s in queue.items() if i not in known and s.state in ("pending", "running")
        ]
        if strays:
            await asyncio.to_thread(self._system.cancel, strays)
        return self._deadlines.explain(queue, time.monotonic())

    async def close(self) -> None:
        with self._stack:
            try:
                await asyncio.to_thread(ledger.cancel_run, self._system, self._connection.run_name)
                self._entry.unlink(missing_ok=True)
            finally:
                for cluster in self._clusters.values():
                    await cluster.close()
