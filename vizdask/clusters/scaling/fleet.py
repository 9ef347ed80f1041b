"""Growing and shrinking a run's jobs, as the scaler decides."""

import asyncio
import itertools
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from distributed import Scheduler

from vizdask.clusters.backend import BatchError, ConnectionInfo, JobOrder
from vizdask.clusters.dask.internals import register_for_newcomers
from vizdask.clusters.dask.retiring import retire
from vizdask.clusters.hardware.partition import Partition
from vizdask.clusters.hardware.pools import Pool
from vizdask.clusters.scaling.health import Health
from vizdask.clusters.scaling.job_tracker import JobTracker
from vizdask.clusters.scaling.jobs import Job, WorkerDemand
from vizdask.clusters.scaling.scaler import UNBOUNDED, JobView, Submit, decide
from vizdask.clusters.scaling.standby import Standby, review
from vizdask.clusters.worker.nanny_guard import NannyGuard
from vizdask.clusters.worker.plugin import PinPlugin, WorkerConfig
from vizdask.store.event_log import EventLog

_DECIDE_S = 0.5


class Fleet:
    def __init__(
        self,
        scheduler: Scheduler,
        connection: ConnectionInfo,
        worker_config: WorkerConfig,
        events: EventLog,
    ) -> None:
        self.tracker = JobTracker(scheduler, connection, events)
        self.jobs, self.health = self.tracker.jobs, self.tracker.health
        self.ceilings: dict[str, int] = {}
        self.bounds = UNBOUNDED
        self.standby: Standby | None = None
        self._scheduler, self._connection = scheduler, connection
        self._worker_config, self._events = worker_config, events
        self._pinned_pools: set[str] = set()
        self._numbers = itertools.count(1)
        self._wake, self._tending = self.tracker.needs_decision, True

    def allow(self, partition: Partition, max_nodes: int | None) -> None:
        self.ceilings[partition.name] = partition.ceiling(max_nodes)
        self.health.setdefault(partition.name, Health(partition))
        self.nudge()

    def nudge(self) -> None:
        self._wake.set()

    async def tend(self, wants: Callable[[], Sequence[WorkerDemand]]) -> None:
        """Runs until `stop_tending`. Cancelling it could lose the id of a job being submitted."""
        while self._tending:
            self._wake.clear()
            await self.tracker.poll_if_due()
            await self._scale(wants())
            with suppress(TimeoutError):
                async with asyncio.timeout(_DECIDE_S):
                    await self._wake.wait()
            await asyncio.sleep(len(self.jobs) * 0.001)  # a large fleet decides less often

    def stop_tending(self) -> None:
        self._tending = False
        self.nudge()

    async def _scale(self, wants: Sequence[WorkerDemand]) -> None:
        now = time.monotonic()
        bounds = replace(self.bounds, standby=self._review_standby(now))
        views = [
            JobView(
                job.name,
                job.pool,
                job.size,
                len(job.busy),
                frozenset(i for i, want in enumerate(wants) if job.serves(want, now)),
                now - job.submitted_at if job.started_at is None else None,
                now - job.needed_at,
                job.is_leaving,
                job.holds_results,
                job.is_standby and not job.retired,
            )
            for job in self.jobs.values()
        ]
        paused = frozenset(n for n, h in self.health.items() if h.given_up or h.paused_until > now)
        demands = [want.demand for want in wants]
        decision = decide(demands, views, self.ceilings, paused, bounds)
        for job in self.jobs.values():
            job.draining = job.name in decision.drain
            job.needed_at = now if job.name in decision.needed else job.needed_at
            job.released_at = now if job.name in decision.release else job.released_at
        self.tracker.on_change()  # before any await, so that no task lands on a job that is to go
        for name, reason in decision.release.items():
            await self._release(self.jobs[name], self.jobs[name].retired or reason)
        for submit in decision.submit:
            if self._tending and self.health[submit.pool.partition.name].paused_until <= now:
                await self._submit(submit, max((want.seconds for want in wants), default=0))

    def _review_standby(self, now: float) -> tuple[Pool, ...]:
        """Returns where to submit another job to stand by, if one is needed."""
        retired, is_needed = review(self.standby, list(self.jobs.values()), now)
        for job in self.jobs.values():
            job.retired = job.retired or retired.get(job, "")
            job.spare_s = self.standby.spare_s if self.standby else 0.0
        return self.standby.want.demand.options if self.standby and is_needed else ()

    async def _submit(self, submit: Submit, least_seconds: float) -> None:
        pool, partition = submit.pool, submit.pool.partition
        health, now = self.health[partition.name], time.monotonic()
        if pool.name not in self._pinned_pools:
            pins, guard = PinPlugin(pool, self._worker_config, self._connection), NannyGuard(pool)
            register_for_newcomers(self._scheduler, pins.name, pins)
            if not self._connection.is_campaign:
                register_for_newcomers(self._scheduler, guard.name, guard)
            self._pinned_pools.add(pool.name)
        job = Job(f"{pool.name}-job{next(self._numbers)}", pool, submit.workers, now, now)
        job.is_standby = submit.is_standby
        excluded = health.excluded | (
            {submit.avoid} if health.has_other_than(submit.avoid) else set()
        )
        order = JobOrder(job.name, pool, job.size, least_seconds, excluded)
        try:
            await self.tracker.enlist(job, order)
        except BatchError as error:
            has_jobs = any(other.pool.partition is partition for other in self.jobs.values())
            health.refused(str(error), error.busy, has_jobs, time.monotonic())
            self._events.emit("job_refused", partition=partition.name, words=str(error))
            return
        health.accepted()
        request = pool.barricade.request(job.size)
        self._events.emit("job_submitted", reason=submit.reason, **job.facts())
        if partition.may_be_crowded(request.cpus):
            self._events.emit(
                "warning",
                message=f"Slurm tracks no memory on {partition.name}, so others' jobs can use up "
                "that of a node we share. 'directives: [--exclusive=user]' in the profile "
                "prevents it.",
            )

    async def _release(self, job: Job, reason: str) -> None:
        job.released_at = time.monotonic()
        self._events.emit("job_released", job=job.name, reason=reason)
        if not self._connection.is_campaign:
            await retire(self._scheduler, job.workers)
        await self.tracker.release(job)
