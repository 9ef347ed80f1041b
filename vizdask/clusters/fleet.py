"""All of a run's jobs: carries out the scaler's decisions and follows what becomes of them."""

import asyncio
import itertools
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from distributed import Client, Scheduler, SchedulerPlugin

from vizdask.clusters.backend import Backend, BatchError, JobOrder, JobStatus, Wiring
from vizdask.clusters.backends import open_backend
from vizdask.clusters.health import MOST_STRIKES, Health
from vizdask.clusters.jobs import Job, Want
from vizdask.clusters.pinning import WorkerName
from vizdask.clusters.plugin import Duty, PinPlugin
from vizdask.clusters.router import router_path
from vizdask.clusters.scaler import JobView, Submit, decide
from vizdask.events import EventLog
from vizdask.files import tail
from vizdask.hardware.partition import Partition

POLL_S = 5.0
_POLL_SOON_S = 1.0  # after a job has lost its workers or been released
_DECIDE_S = 0.5
_EXIT_PATIENCE_S = 45  # a node that stays in COMPLETING must not block the ceiling
_CONNECT_WARNING_S = 45
_CONNECT_PATIENCE_S = 300  # a cold Python on a parallel file system can take minutes


class Fleet(SchedulerPlugin):
    name = "vizdask-fleet"

    def __init__(
        self, scheduler: Scheduler, client: Client, wiring: Wiring, duty: Duty, events: EventLog
    ) -> None:
        self.jobs: dict[str, Job] = {}
        self.ceilings: dict[str, int] = {}
        self.health: dict[str, Health] = {}
        self.on_change: Callable[[], None] = lambda: None
        self.on_worker_lost: Callable[[str], None] = lambda address: None
        self.on_job_lost: Callable[[Job], None] = lambda job: None
        self._scheduler, self._client, self._wiring = scheduler, client, wiring
        self._duty, self._events = duty, events
        self._backends: dict[str, Backend] = {}
        self._pinned_pools: set[str] = set()
        self._numbers = itertools.count(1)
        self._next_poll, self._poll_failures = 0.0, 0
        self._wake, self._tending = asyncio.Event(), True
        scheduler.add_plugin(self)

    def allow(self, partition: Partition, max_nodes: int | None) -> None:
        self.ceilings[partition.name] = partition.ceiling(max_nodes)
        self.health.setdefault(partition.name, Health(partition))
        self.nudge()

    def nudge(self) -> None:
        self._wake.set()

    async def tend(self, wants: Callable[[], Sequence[Want]]) -> None:
        """Runs until `stop_tending`. Cancelling it could lose the id of a job being submitted."""
        while self._tending:
            self._wake.clear()
            if self.jobs and time.monotonic() >= self._next_poll:
                await self._poll()
            await self._scale(wants())
            with suppress(TimeoutError):
                async with asyncio.timeout(_DECIDE_S):
                    await self._wake.wait()
            await asyncio.sleep(len(self.jobs) * 0.001)  # a large fleet decides less often

    def stop_tending(self) -> None:
        self._tending = False
        self.nudge()

    async def dismiss(self) -> None:
        for job in self.jobs.values():
            job.released_at = time.monotonic()
        for backend in self._backends.values():
            try:
                await backend.close()
            except BatchError as error:
                message = f"Some jobs may be left ({error}). Run 'vizdask cancel'."
                self._events.emit("warning", message=message)
        for job in list(self.jobs.values()):
            self._forget(job, "released")

    def strike(self, job: Job, weight: int = 1) -> None:
        """Counts a failure against the job's node."""
        node = job.node
        if self.health[job.pool.partition.name].strike(node, weight):
            self._events.emit("warning", message=f"Node {node} keeps failing, and is excluded.")
            for other in self.jobs.values():
                other.avoided |= other.node == node

    def add_worker(self, scheduler: Scheduler, worker: str) -> None:
        name = WorkerName.parse(scheduler.workers[worker].name)
        if name and (job := self.jobs.get(name.job)):
            if not job.has_connected:
                self._poll_soon()  # to learn its node and its end
            job.workers[worker] = name.index
            job.has_connected, job.empty_since = True, None
            self.health[job.pool.partition.name].connected()
            self._mark_started(job)
            self.on_change()

    def remove_worker(self, scheduler: Scheduler, worker: str, **_: Any) -> None:
        for job in self.jobs.values():
            if worker in job.workers:
                del job.workers[worker]
                self._poll_soon()
        self.on_worker_lost(worker)

    async def _scale(self, wants: Sequence[Want]) -> None:
        now = time.monotonic()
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
            )
            for job in self.jobs.values()
        ]
        paused = frozenset(n for n, h in self.health.items() if h.given_up or h.paused_until > now)
        decision = decide([want.demand for want in wants], views, self.ceilings, paused)
        for job in self.jobs.values():
            job.draining = job.name in decision.drain
            job.needed_at = now if job.name in decision.needed else job.needed_at
            # Before any await, so that no task is handed to a job that is about to go.
            job.released_at = now if job.name in decision.release else job.released_at
        for name, reason in decision.release.items():
            await self._release(self.jobs[name], reason)
        for submit in decision.submit:
            if self._tending and self.health[submit.pool.partition.name].paused_until <= now:
                await self._submit(submit, max(want.seconds for want in wants))
        self.on_change()

    async def _submit(self, submit: Submit, least_seconds: float) -> None:
        pool, partition = submit.pool, submit.pool.partition
        health, now = self.health[partition.name], time.monotonic()
        if pool.name not in self._pinned_pools:
            await self._client.register_plugin(PinPlugin(pool, self._duty, self._wiring.routers))
            self._pinned_pools.add(pool.name)
        job = Job(f"{pool.name}-job{next(self._numbers)}", pool, submit.workers, now, now)
        excluded = health.excluded | (
            {submit.avoid} if health.has_other_than(submit.avoid) else set()
        )
        order = JobOrder(job.name, pool, job.size, least_seconds, excluded)
        if not self.jobs:
            self._next_poll = now + _POLL_SOON_S
        self.jobs[job.name] = job
        try:
            job.id = await self._backend(partition).submit(order)
        except BatchError as error:
            del self.jobs[job.name]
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
        if job.workers and not self._duty.guarded:  # their results move to other workers first
            await self._scheduler.retire_workers(list(job.workers))
        await self._backend(job.pool.partition).release(job.name)
        self._poll_soon()
        if job.pool.partition.is_local or job.started_at is None:
            self._forget(job, "released")

    async def _poll(self) -> None:
        try:
            queues = {kind: await backend.poll() for kind, backend in list(self._backends.items())}
        except BatchError as error:
            self._poll_failures += 1
            self._next_poll = time.monotonic() + POLL_S * min(self._poll_failures, 12)
            self._events.emit("warning", message=f"The queue cannot be read; trying on: {error}")
            return
        self._next_poll, self._poll_failures = time.monotonic() + POLL_S, 0
        for job in list(self.jobs.values()):
            status = queues[job.pool.partition.kind].get(job.id)
            await self._follow(job, status or JobStatus("failed", "gone from the queue"))

    async def _follow(self, job: Job, status: JobStatus) -> None:
        now, before, job.status = time.monotonic(), job.status, status
        job.node = status.node or job.node
        if job.released_at is not None:
            if status.state in ("running", "ending") and now - job.released_at < _EXIT_PATIENCE_S:
                self._poll_soon()
            else:
                self._forget(job, "released")
                self.on_job_lost(job)  # it may have run out of time before it was released
        elif status.state == "pending":
            if status.words != before.words:
                self._events.emit("job_pending", job=job.name, reason=status.words)
        elif status.state in ("running", "ending"):
            self._mark_started(job)
            if status.node != before.node:
                self._events.emit("job_placed", job=job.name, node=status.node)
            if status.seconds_left is not None:
                job.ends_at = now + status.seconds_left
            job.empty_since = None if job.workers else job.empty_since or now
            patience = _EXIT_PATIENCE_S if job.is_leaving else _CONNECT_PATIENCE_S
            if job.is_leaving:
                self._poll_soon()
            empty_s = now - (job.empty_since or now)
            if empty_s > patience:
                job.status = JobStatus("failed", "it has no worker", status.node)
                await self._lose(job, hung=True)
            elif _CONNECT_WARNING_S < empty_s < _CONNECT_WARNING_S + 2 * POLL_S:
                message = f"Job {job.id} runs, but no worker has connected yet. {self._log_of(job)}"
                self._events.emit("warning", message=message)
        else:
            await self._lose(job)

    async def _lose(self, job: Job, hung: bool = False) -> None:
        partition, status = job.pool.partition, job.status
        await self._backend(partition).release(job.name)
        self._forget(job, status.words)
        for address in job.workers.keys() & set(
            self._scheduler.workers
        ):  # a lost node says no goodbye
            await self._scheduler.remove_worker(address, stimulus_id=f"lost-{job.name}")
        if status.state == "failed":
            self.strike(job, MOST_STRIKES - 1 if job.has_connected else MOST_STRIKES)
        if status.state != "taken" and not job.has_connected:
            report = f"Job {job.id}: {status.words}. {self._log_of(job)}"
            has_workers = any(
                j.workers for j in self.jobs.values() if j.pool.partition is partition
            )
            self.health[partition.name].false_start(report, hung, has_workers, time.monotonic())
        self.on_job_lost(job)

    def _log_of(self, job: Job) -> str:
        log = self._wiring.job_log(job.id)
        return (
            f"Its log from {job.node} is {log}:\n{tail(log)}" if log.exists() else "It has no log."
        )

    def _mark_started(self, job: Job) -> None:
        if job.started_at is None:
            job.started_at = time.monotonic()
            self._events.emit("job_started", job=job.name)

    def _forget(self, job: Job, how: str) -> None:
        del self.jobs[job.name]
        with suppress(OSError):
            router_path(self._wiring.routers, job.id).unlink()
        self._events.emit(
            "job_ended", job=job.name, how=how, node=job.node, **job.status.held_facts()
        )
        self.nudge()

    def _poll_soon(self) -> None:
        self._next_poll = min(self._next_poll, time.monotonic() + _POLL_SOON_S)

    def _backend(self, partition: Partition) -> Backend:
        if partition.kind not in self._backends:
            self._backends[partition.kind] = open_backend(
                partition.kind, self._scheduler, self._wiring
            )
        return self._backends[partition.kind]
