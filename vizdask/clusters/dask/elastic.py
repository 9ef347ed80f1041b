"""`vizdask.cluster()`: the same pools and scaling, for any Dask program."""

import asyncio
import atexit
import logging
import os
import secrets
from collections.abc import Generator, Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any

from distributed.core import Status, rpc
from distributed.deploy.cluster import Cluster

from vizdask.clusters.backend import ConnectionInfo
from vizdask.clusters.dask.network import scheduler_host
from vizdask.clusters.dask.session import open_session
from vizdask.clusters.hardware.memory import Estimate, Need
from vizdask.clusters.hardware.pools import Pool, StageDemand, size_pool
from vizdask.clusters.scaling.jobs import Job, WorkerDemand
from vizdask.clusters.scaling.scaler import Demand
from vizdask.clusters.sites import check_runnable, find_partitions
from vizdask.clusters.worker.plugin import WorkerConfig
from vizdask.config.redaction import Redactor
from vizdask.config.units import GB, parse_memory
from vizdask.config.validation import STAGES
from vizdask.errors import InputError, VizdaskError, suggest
from vizdask.store.event_log import Event, EventLog

_UNKNOWN_WORK = Need("any work", Estimate(process_bytes=GB))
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
    try:
        size = None if memory is None else parse_memory(str(memory))
    except ValueError as error:
        raise InputError(f"memory: {error}") from None
    partitions = find_partitions(partition, profiles)
    check_runnable(partitions)
    demand = StageDemand(stage, size is not None, size, [_UNKNOWN_WORK])
    pools = tuple(filter(None, (size_pool(each, demand) for each in partitions)))
    if not pools:
        names = ", ".join(each.name for each in partitions)
        raise InputError(f"A {stage} task fits no node of {names}. Give a smaller memory.")
    # The home folder is the one place that every node can be expected to read.
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    name = f"vizdask-{secrets.token_hex(4)}"
    connection = ConnectionInfo(name, "", cache / "vizdask" / name, interface, guarded=False)
    return ElasticCluster(pools, max_nodes, scheduler_host(interface, partitions), connection)


class ElasticCluster(Cluster):
    """It follows the scheduler's tasks by itself, so it has no use for `scale` or `adapt`."""

    _supports_scaling = False

    def __init__(
        self, pools: tuple[Pool, ...], max_nodes: int | None, host: str, connection: ConnectionInfo
    ) -> None:
        self._pools, self._max_nodes, self._host, self._connection = (
            pools,
            max_nodes,
            host,
            connection,
        )
        self._stack = AsyncExitStack()
        self._failed = False
        self._redactor = Redactor(pool.partition.source.document.text for pool in pools)
        self._reported: set[str] = set()  # the jobs of whose mishaps the user knows
        super().__init__(name=connection.run_name)
        self._loop_runner.start()
        self.sync(self._start)
        atexit.register(self.close)

    def __await__(self) -> Generator[Any, None, "ElasticCluster"]:
        return asyncio.sleep(0, self).__await__()

    @property
    def dashboard_link(self) -> str:
        return f"{self._scheduler_info.dashboard}?token={self._scheduler_info.token}"

    def close(self, timeout: float | None = None) -> None:
        atexit.unregister(self.close)
        super().close(timeout)
        self._loop_runner.stop()

    async def _start(self) -> None:
        events = EventLog(None, lambda event: _log(self._redactor(event)))
        opening = open_session(self._host, self._connection, WorkerConfig(guarded=False), events)
        session = await self._stack.enter_async_context(opening)
        self.scheduler, self._fleet, self._scheduler_info = (
            session.scheduler_info.scheduler,
            session.fleet,
            session.scheduler_info,
        )
        self._fleet.tracker.on_mishap = self._report
        self.security = self.scheduler.security
        arguments = self.security.get_connection_args("client")
        self.scheduler_comm = rpc(self.scheduler.address, connection_args=arguments)
        await super()._start()
        for pool in self._pools:
            self._fleet.allow(pool.partition, self._max_nodes)
        self._tending = asyncio.create_task(self._tend())

    async def _close(self) -> None:
        if self.status != Status.running:
            return
        await super()._close()
        self._fleet.stop_tending()
        async with self._stack:
            await self._tending
        self._tidy()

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
            expected = isinstance(error, VizdaskError)
            _logger.error(
                "The cluster closes. %s\nIts logs are in %s",
                self._redactor.message(str(error)),
                self._connection.dask_log.parent,
                exc_info=not expected,
            )
            self._closing = asyncio.create_task(self._close())

    def _wants(self) -> list[WorkerDemand]:
        reasons = [health.given_up or "" for health in self._fleet.health.values()]
        if all(reasons):
            raise VizdaskError("\n".join(reasons))
        scheduler = self.scheduler
        ready = len(scheduler.queued) + sum(map(self._could_run, scheduler.unrunnable))
        ready += sum(max(len(worker.processing) - 1, 0) for worker in scheduler.workers.values())
        self._mark_busy_workers()
        # More tasks may come at any moment, so every idle job lingers.
        unfinished = len(scheduler.tasks) + sum(job.size for job in self._fleet.jobs.values())
        return [WorkerDemand(Demand(self._pools, ready, ready, unfinished))]

    def _could_run(self, task: Any) -> bool:
        """No number of jobs helps a task that asks for more than a worker carries."""
        asked = (task.resource_restrictions or {}).items()
        return not task.worker_restrictions and any(
            all(pool.resources.get(name, 0) >= amount for name, amount in asked)
            for pool in self._pools
        )

    def _mark_busy_workers(self) -> None:
        """Results hold a worker too, unless they are small enough to move to the job with most."""
        workers, jobs = self.scheduler.workers, [j for j in self._fleet.jobs.values() if j.is_open]
        stored = {job: sum(workers[address].nbytes for address in job.workers) for job in jobs}
        room = min(pool.barricade.limit_bytes for pool in self._pools) / 2
        keepers = (
            jobs if sum(stored.values()) > room else sorted(jobs, key=lambda j: stored[j])[-1:]
        )
        for job in jobs:
            job.busy = {
                address
                for address in job.workers
                if workers[address].processing or (job in keepers and workers[address].has_what)
            }


def _log(event: Event) -> None:
    if event["event"] == "warning":
        _logger.warning(event["message"])
    else:
        _logger.info("%s", event)
