"""`vizdask.cluster()`: the same pools, scaling and guard, for any Dask program."""

import asyncio
import atexit
import logging
import math
import os
import secrets
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dask.utils import parse_timedelta
from distributed import Scheduler
from distributed.utils import NoOpAwaitable

from vizdask.clusters.backend import ConnectionInfo
from vizdask.clusters.dask.demand import SchedulerDemand, stage_pool
from vizdask.clusters.dask.internals import HostedCluster
from vizdask.clusters.dask.network import scheduler_host
from vizdask.clusters.dask.session import open_session
from vizdask.clusters.hardware.pools import Pool
from vizdask.clusters.scaling.jobs import Job, WorkerDemand
from vizdask.clusters.scaling.scaler import LINGER_S, Bounds, node_part, whole_job
from vizdask.clusters.sites import check_runnable, find_partitions
from vizdask.clusters.worker.nanny_guard import RunningTask, listen_to_nannies
from vizdask.clusters.worker.plugin import WorkerConfig
from vizdask.config.redaction import Redactor
from vizdask.config.units import counted, parse_memory
from vizdask.config.validation import STAGES
from vizdask.errors import InputError, VizdaskError, suggest
from vizdask.store.event_log import Event, EventLog

_logger = logging.getLogger("vizdask")


def open_cluster(
    partition: str | Sequence[str] | None,
    stage: str,
    memory: str | None,
    profiles: Path | None,
    max_nodes: int | None,
    interface: str | None,
) -> "ElasticCluster":
    if stage not in STAGES:
        raise InputError(f"There is no stage '{stage}'. {suggest(stage, STAGES)}")
    size = None if memory is None else _bytes(memory)
    partitions = find_partitions(partition, profiles)
    check_runnable(partitions)
    pools = tuple(filter(None, (stage_pool(each, stage, size) for each in partitions)))
    if not pools:
        names = ", ".join(each.name for each in partitions)
        raise InputError(f"A {stage} task fits no node of {names}. Give a smaller memory.")
    # The home folder is the one place that every node can be expected to read.
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    name = f"vizdask-{secrets.token_hex(4)}"
    connection = ConnectionInfo(name, "", cache / "vizdask" / name, interface, is_campaign=False)
    return ElasticCluster(pools, max_nodes, scheduler_host(interface, partitions), connection)


@dataclass(frozen=True)
class Adaptive:
    """What `adapt` returns. Its bounds are in workers, as Dask's are."""

    minimum: int
    maximum: float
    stop: Callable[[], object]  # keeps as many jobs as there are


class ElasticCluster(HostedCluster):
    """It starts adaptive. Its jobs are as large as its tasks' resources ask."""

    def __init__(
        self, pools: tuple[Pool, ...], max_nodes: int | None, host: str, connection: ConnectionInfo
    ) -> None:
        self._pools, self._max_nodes = pools, max_nodes
        self._host, self._connection = host, connection
        self._stack = AsyncExitStack()
        self._failed = False
        self._redactor = Redactor(pool.partition.source.document.text for pool in pools)
        self._reported: set[str] = set()  # the jobs of whose mishaps the user knows
        super().__init__(connection.run_name)
        atexit.register(self.close)

    def scale(  # type: ignore[override]  # it takes dask-jobqueue's arguments
        self,
        n: int | None = None,
        jobs: int = 0,
        memory: str | None = None,
        cores: int | None = None,
    ) -> NoOpAwaitable:
        """Keeps as many whole jobs as hold `n` workers, or `jobs` of them, and stops adapting."""
        count = max(self._jobs_for(n, memory, cores), jobs if n is None else 0)
        self._bound(Bounds(count, count, self._pools))
        return NoOpAwaitable()

    def adapt(  # type: ignore[override]
        self,
        *,
        minimum: int = 0,
        maximum: float = math.inf,
        minimum_jobs: int | None = None,
        maximum_jobs: int | None = None,
        minimum_cores: int | None = None,
        maximum_cores: int | None = None,
        minimum_memory: str | None = None,
        maximum_memory: str | None = None,
        interval: str | float = "1s",
        wait_count: float = LINGER_S,
    ) -> Adaptive:
        """Follows the tasks, within bounds. A job goes after `wait_count` idle intervals."""
        least = self._jobs_for(minimum, minimum_memory, minimum_cores)
        least = least if minimum_jobs is None else minimum_jobs
        barricade = self._pools[0].barricade
        if maximum_cores is not None:
            maximum = min(maximum, maximum_cores // barricade.threads)
        if maximum_memory is not None:
            maximum = min(maximum, _bytes(maximum_memory) // barricade.share_bytes)
        most = maximum if maximum == math.inf else self._jobs_for(int(maximum))
        most = most if maximum_jobs is None else maximum_jobs
        self._bound(Bounds(least, most, self._pools, wait_count * parse_timedelta(interval)))
        size = whole_job(self._pools[0])
        return Adaptive(least * size, most * size, lambda: self.scale(jobs=len(self._open_jobs())))

    @property
    def jobs(self) -> list[str]:
        """The ids of the jobs that are pending or hold a node."""
        return [job.id for job in list(self._fleet.jobs.values())]

    @property
    def dashboard_link(self) -> str:
        return f"{self._scheduler_info.dashboard}?token={self._scheduler_info.auth.token}"

    def describe_scaling(self) -> str:
        bounds, jobs = self._fleet.bounds, self._open_jobs()
        mode = "Manual" if bounds.least == bounds.most else "Adaptive"
        connected, asked = sum(len(job.workers) for job in jobs), sum(job.size for job in jobs)
        return (
            f"Scaling mode: {mode}<br>Workers: {connected} / {asked}<br>"
            f"Jobs: {len(jobs)}, of which {sum(job.started_at is None for job in jobs)} pending"
        )

    def close(self, timeout: float | None = None) -> Any:
        atexit.unregister(self.close)
        return super().close(timeout)

    async def start_scheduler(self) -> Scheduler:
        events = EventLog(None, lambda event: _log(self._redactor(event)))
        opening = open_session(self._host, self._connection, WorkerConfig(), events)
        session = await self._stack.enter_async_context(opening)
        self._fleet, self._scheduler_info = session.fleet, session.scheduler_info
        scheduler = session.scheduler_info.scheduler
        listen_to_nannies(scheduler)
        await session.client.register_plugin(RunningTask())
        self._demand = SchedulerDemand(scheduler, self._pools, _logger.warning)
        self._fleet.tracker.on_mishap = self._report
        for pool in self._pools:
            self._fleet.allow(pool.partition, self._max_nodes)
        self._tending = asyncio.create_task(self._tend())
        return scheduler

    async def stop_scheduler(self) -> None:
        self._fleet.stop_tending()
        async with self._stack:
            await self._tending
        self._tidy()

    def _open_jobs(self) -> list[Job]:
        return [job for job in list(self._fleet.jobs.values()) if job.is_open]

    def _jobs_for(
        self, workers: int | None, memory: str | None = None, cores: int | None = None
    ) -> int:
        barricade = self._pools[0].barricade
        by_memory = _bytes(memory) / barricade.share_bytes if memory else 0
        wanted = max(workers or 0, by_memory, (cores or 0) / barricade.threads, key=abs)
        return math.floor(wanted) if wanted < 0 else math.ceil(wanted / whole_job(self._pools[0]))

    def _bound(self, bounds: Bounds) -> None:
        """A number that the program names overrides the profiles' `max_nodes`, not its own."""
        if not 0 <= bounds.least <= bounds.most:
            raise InputError(f"A cluster cannot have from {bounds.least} to {bounds.most} jobs.")
        named = bounds.least if bounds.most == math.inf else int(bounds.most)
        nodes = self._max_nodes
        if nodes is None and named > sum(p.partition.profile.max_nodes for p in self._pools):
            nodes = named
        room = sum(int(pool.partition.ceiling(nodes) / node_part(pool)) for pool in self._pools)
        if bounds.least > room:
            _logger.warning("The cluster has room for only %s.", counted(room, "job"))

        def apply() -> None:
            self._fleet.bounds = replace(bounds, least=min(bounds.least, room))
            for pool in self._pools:
                self._fleet.allow(pool.partition, nodes)

        assert self.loop
        self.loop.add_callback(apply)

    def _report(self, job: Job, what: str) -> None:
        self._failed = True
        if job.name not in self._reported:
            self._reported.add(job.name)
            log = self._connection.job_log(job.id)
            log = log if log.exists() else self._connection.dask_log
            _logger.warning("Job %s %s. See %s", job.id, what, log)

    def _tidy(self) -> None:
        """Jobs' logs always stay, since they hold what the tasks printed."""
        folder, log = self._connection.folder, self._connection.dask_log
        if not self._failed:
            log.unlink(missing_ok=True)
        for path in (*folder.glob("*"), folder):
            with suppress(OSError):
                path.rmdir()

    async def _tend(self) -> None:
        try:
            await self._fleet.tend(self._wants)
        except Exception as error:
            # Closing makes the program's futures fail, where they would otherwise wait for ever.
            self._failed = True
            _logger.error(
                "The cluster closes. %s\nIts logs are in %s",
                self._redactor.message(str(error)),
                self._connection.dask_log.parent,
                exc_info=not isinstance(error, VizdaskError),
            )
            self.close_soon()

    def _wants(self) -> list[WorkerDemand]:
        reasons = [health.given_up or "" for health in self._fleet.health.values()]
        if all(reasons):
            raise VizdaskError("\n".join(reasons))
        return self._demand.wants(list(self._fleet.jobs.values()))


def _bytes(memory: str) -> int:
    try:
        return parse_memory(str(memory))
    except ValueError as error:
        raise InputError(f"memory: {error}") from None


def _log(event: Event) -> None:
    if event["event"] == "warning":
        _logger.warning(event["message"])
    else:
        _logger.info("%s", event)
