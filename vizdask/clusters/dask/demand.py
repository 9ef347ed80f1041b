"""What the tasks on a scheduler ask of the fleet, going by their resources."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from distributed import Scheduler
from distributed.scheduler import TaskState

from vizdask.clusters.hardware.memory import Estimate, Need
from vizdask.clusters.hardware.partition import Partition
from vizdask.clusters.hardware.pools import Pool, StageDemand, larger_pool, size_pool
from vizdask.clusters.scaling.jobs import Job, WorkerDemand
from vizdask.clusters.scaling.scaler import Demand
from vizdask.config.units import GB
from vizdask.config.validation import StageName

_UNKNOWN_WORK = Need("any work", Estimate(process_bytes=GB))
Asked = tuple[tuple[str, float], ...]  # a task's resources


def stage_pool(partition: Partition, stage: StageName, memory: int | None = None) -> Pool | None:
    return size_pool(partition, StageDemand(stage, memory is not None, memory, [_UNKNOWN_WORK]))


def pool_for(usual: Pool, asked: Mapping[str, float]) -> Pool | None:
    """The usual pool, else its partition's heavy stage, else one that is sized for the task."""
    partition, size = usual.partition, round(asked.get("MEM", 0) * GB)
    pools = usual, stage_pool(partition, "heavy"), larger_pool(partition, size, growth=1)
    return next((pool for pool in pools if pool and pool.carries(asked)), None)


class SchedulerDemand:
    def __init__(
        self, scheduler: Scheduler, pools: Sequence[Pool], warn: Callable[[str], None]
    ) -> None:
        """`pools` are for the tasks that ask for no more than those carry."""
        self._scheduler, self._pools, self._warn = scheduler, pools, warn
        self._options = functools.cache(self._find_options)
        self._unplaced: set[TaskState] = set()  # no worker has carried their resources

    def wants(self, jobs: Sequence[Job]) -> list[WorkerDemand]:
        """The largest tasks first. Also marks the jobs that work or hold results."""
        self._mark(jobs)
        waiting = Counter({(): 0} | Counter(map(_asked, self._waiting())))
        # More tasks may come at any moment, so every idle job lingers.
        unfinished = len(self._scheduler.tasks) + sum(job.size for job in jobs)
        return [
            WorkerDemand(Demand(options, ready, ready, unfinished), resources=dict(asked))
            for asked, ready in sorted(waiting.items(), key=lambda w: -dict(w[0]).get("MEM", 0))
            if (options := self._options(asked))
        ]

    def _waiting(self) -> Iterable[TaskState]:
        """No new job helps a task that names its workers."""
        scheduler = self._scheduler
        # A job that makes way for a task may take its inputs along. Unless the task still counted,
        # they would be computed on the same kind of job again, which would make way again.
        set_back = {task for task in self._unplaced if task.state == "waiting"}
        self._unplaced = set_back | {t for t in scheduler.unrunnable if t.resource_restrictions}
        tasks = [*scheduler.queued, *scheduler.unrunnable, *set_back]
        for worker in scheduler.workers.values():
            # Dask gives out tasks with resources at once. One of each worker's is running.
            tasks += sorted(worker.processing - worker.long_running, key=_priority)[1:]
        return (task for task in tasks if not task.worker_restrictions or task.loose_restrictions)

    def _find_options(self, asked: Asked) -> tuple[Pool, ...]:
        options = tuple(filter(None, (pool_for(pool, dict(asked)) for pool in self._pools)))
        if not options:
            names = ", ".join(pool.partition.name for pool in self._pools)
            self._warn(f"Tasks with resources={dict(asked)} wait: no node of {names} has as much.")
        return options

    def _mark(self, jobs: Sequence[Job]) -> None:
        """Results hold a job, unless they are small enough to move to the job with most.

        Actors cannot move.
        """
        workers, jobs = self._scheduler.workers, [job for job in jobs if job.is_open]
        stored = {job: sum(workers[address].nbytes for address in job.workers) for job in jobs}
        room = min(pool.barricade.limit_bytes for pool in self._pools) / 2
        keepers = jobs if sum(stored.values()) > room else sorted(jobs, key=stored.__getitem__)[-1:]
        for job in jobs:
            job.busy = {address for address in job.workers if workers[address].processing}
            job.holds_results = any(
                workers[a].has_what if job in keepers else workers[a].actors for a in job.workers
            )


def _asked(task: TaskState) -> Asked:
    return tuple(sorted((task.resource_restrictions or {}).items()))


def _priority(task: TaskState) -> tuple[float, ...]:
    return task.priority or ()
