"""A run's jobs on Slurm: one `SLURMCluster` for each pool, all on the run's one scheduler."""

import asyncio
import warnings
from contextlib import suppress

from distributed import Scheduler

from vizdask.clusters.backend import BatchError, JobOrder, JobStatus, Wiring
from vizdask.clusters.slurm.commands import call
from vizdask.clusters.slurm.jobqueue import SLURMCluster
from vizdask.clusters.slurm.queue import cancel_run, read_queue
from vizdask.clusters.slurm.script import BarricadeJob, job_options


class SlurmJobs:
    def __init__(self, scheduler: Scheduler, wiring: Wiring) -> None:
        self._scheduler, self._wiring = scheduler, wiring
        self._clusters: dict[str, SLURMCluster] = {}
        self._jobs: dict[str, tuple[SLURMCluster, str]] = {}  # by name

    async def submit(self, order: JobOrder) -> str:
        options = job_options(order, self._wiring)
        self._wiring.job_log("").parent.mkdir(parents=True, exist_ok=True)
        if order.pool.name not in self._clusters:
            self._clusters[order.pool.name] = await self._open(order.pool.name, options)
        cluster = self._clusters[order.pool.name]
        # Each job has a spec of its own, since the last one may have fewer workers.
        group = [f"-{index}" for index in range(order.workers)] if order.workers > 1 else [""]
        cluster.worker_spec[order.name] = {"cls": BarricadeJob, "options": options, "group": group}
        try:
            await cluster
        except (BatchError, ValueError) as error:
            del cluster.worker_spec[order.name]
            cluster.workers.pop(order.name, None)
            raise error if isinstance(error, BatchError) else BatchError(str(error)) from None
        self._jobs[order.name] = cluster, cluster.workers[order.name].job_id
        return self._jobs[order.name][1]

    async def release(self, name: str) -> None:
        cluster, job_id = self._jobs.pop(name)
        await cluster.scale_down([name])
        with suppress(BatchError):  # the next poll finds the job as a stray, and tries again
            await asyncio.to_thread(call, "scancel", job_id)

    async def poll(self) -> dict[str, JobStatus]:
        queue = await asyncio.to_thread(read_queue, self._wiring.run_name)
        # An sbatch that timed out may have submitted its job all the same.
        known = {job_id for _, job_id in self._jobs.values()}
        strays = [
            i for i, s in queue.items() if i not in known and s.state in ("pending", "running")
        ]
        if strays:
            await asyncio.to_thread(call, "scancel", *strays)
        return queue

    async def close(self) -> None:
        try:
            if self._clusters:
                await asyncio.to_thread(cancel_run, self._wiring.run_name)
        finally:
            for cluster in self._clusters.values():
                await cluster.close()

    async def _open(self, name: str, options: dict[str, object]) -> SLURMCluster:
        # Each cluster subscribes to the scheduler under one name. The fleet follows the workers.
        warnings.filterwarnings(
            "ignore", "Scheduler already contains a plugin with name worker-status"
        )
        cluster = SLURMCluster(
            name=name,
            job_cls=BarricadeJob,
            scheduler_cls=lambda **_: self._scheduler,
            security=self._scheduler.security,
            silence_logs=False,
            asynchronous=True,
            **options,
        )
        cluster.shutdown_scheduler = False
        return await cluster
