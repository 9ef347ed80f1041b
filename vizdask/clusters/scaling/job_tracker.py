"""The jobs that a run has, and what becomes of them: it follows the queue and the workers."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from distributed import Scheduler, SchedulerPlugin

from vizdask._util.files import is_there, tail
from vizdask.clusters.backend import (
    Backend,
    BatchError,
    ConnectionInfo,
    JobOrder,
    JobState,
    JobStatus,
)
from vizdask.clusters.backends import open_backend
from vizdask.clusters.gpus.pinning import WorkerName
from vizdask.clusters.gpus.router import router_path
from vizdask.clusters.hardware.partition import Partition
from vizdask.clusters.scaling.health import MOST_STRIKES, Health
from vizdask.clusters.scaling.jobs import Job
from vizdask.clusters.worker.plugin import WARNINGS
from vizdask.config.units import counted, listed
from vizdask.store.event_log import EventLog

_POLL_S = 5.0
_POLL_SOON_S = 1.0  # after a job has lost its workers or been released
_EXIT_PATIENCE_S = 45  # a node that stays in COMPLETING must not block the ceiling
_CONNECT_WARNING_S = 45
_CONNECT_PATIENCE_S = 300  # a cold Python on a parallel file system can take minutes


class JobTracker(SchedulerPlugin):
    name = "vizdask-job-tracker"

    def __init__(self, scheduler: Scheduler, connection: ConnectionInfo, events: EventLog) -> None:
        self.jobs: dict[str, Job] = {}
        self.health: dict[str, Health] = {}
        self.needs_decision = asyncio.Event()
        self.on_change: Callable[[], None] = lambda: None
        self.on_job_lost: Callable[[Job], None] = lambda job: None
        self.on_mishap: Callable[[Job, str], None] = lambda job, what: None
        self._scheduler, self._connection, self._events = scheduler, connection, events
        self._backends: dict[str, Backend] = {}
        self._next_poll, self._poll_failures = 0.0, 0
        self._core_seconds = 0.0  # of jobs that have ended
        scheduler.add_plugin(self)

    async def enlist(self, job: Job, order: JobOrder) -> None:
        """Raises `BatchError`. The job is listed first, since its workers may beat the reply."""
        if not self.jobs:
            self._next_poll = time.monotonic() + _POLL_SOON_S
        self.jobs[job.name] = job
        try:
            job.id = await self._backend(job.pool.partition).submit(order)
        except BatchError:
            del self.jobs[job.name]
            raise

    async def release(self, job: Job) -> None:
        await self._backend(job.pool.partition).release(job.name)
        self._poll_soon()
        if job.pool.partition.is_local or job.started_at is None:
            self._forget(job, "released")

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

    def core_hours(self, at: float) -> float:
        """What the run will have used by then, if its jobs stay as they are."""
        return (self._core_seconds + sum(job.core_seconds(at) for job in self.jobs.values())) / 3600

    def strike(self, job: Job, weight: int = 1) -> None:
        """Counts a failure against the job's node."""
        node = job.node
        if self.health[job.pool.partition.name].strike(node, weight):
            self._events.emit("warning", message=f"Node {node} keeps failing, and is excluded.")
            for other in self.jobs.values():
                other.avoided |= other.node == node

    def add_worker(self, scheduler: Scheduler, worker: str) -> None:
        # Workers serve no pages, yet Dask would link to them.
        scheduler.workers[worker].services.pop("dashboard", None)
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
                if job.released_at is None:
                    self.on_mishap(job, "has lost a worker")
                self._poll_soon()

    def log_event(self, topic: str, msg: Any) -> None:
        if topic in self._scheduler.workers:  # such as that it now takes tasks
            asyncio.get_running_loop().call_soon(self.on_change)
        if topic == WARNINGS:  # every worker may say the same
            self._events.warn_once(msg)

    async def poll_if_due(self) -> None:
        if not self.jobs or time.monotonic() < self._next_poll:
            return
        try:
            queues = {kind: await backend.poll() for kind, backend in list(self._backends.items())}
        except BatchError as error:
            self._poll_failures += 1
            self._next_poll = time.monotonic() + _POLL_S * min(self._poll_failures, 12)
            self._events.emit("warning", message=f"The queue cannot be read; trying on: {error}")
            return
        self._next_poll, self._poll_failures = time.monotonic() + _POLL_S, 0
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
                state: JobState = "taken" if status.is_frozen else "failed"
                words = status.words if status.is_frozen else "it has no worker"
                job.status = JobStatus(state, words, status.node)
                await self._lose(job, hung=True)
            elif _CONNECT_WARNING_S < empty_s < _CONNECT_WARNING_S + 2 * _POLL_S:
                message = f"Job {job.id} runs, but no worker has connected yet. {self._log_of(job)}"
                self._events.emit("warning", message=message)
        else:
            await self._lose(job)

    async def _lose(self, job: Job, hung: bool = False) -> None:
        partition, status = job.pool.partition, job.status
        await self._backend(partition).release(job.name)
        self._forget(job, status.words)
        self.on_mishap(job, f"has ended ({status.words or status.state})")
        # A lost node says no goodbye.
        for address in job.workers.keys() & set(self._scheduler.workers):
            await self._scheduler.remove_worker(address, stimulus_id=f"lost-{job.name}")
        if status.state == "failed":
            self.strike(job, MOST_STRIKES - 1 if job.has_connected else MOST_STRIKES)
        if not job.has_connected:
            self._note_false_start(job, hung)
        self.on_job_lost(job)

    def _note_false_start(self, job: Job, hung: bool) -> None:
        partition, status, now = job.pool.partition, job.status, time.monotonic()
        health, others = self.health[partition.name], self._jobs_on(partition)
        has_workers, was_open = any(other.workers for other in others), not health.given_up
        if status.state == "barred":
            health.barred(status.words, bool(others), now)
            # Jobs like it are barred in their turn, and the last one gives the partition up.
            if any(o.has_connected or (o.pool, o.size) != (job.pool, job.size) for o in others):
                workers = counted(job.size, f"{job.pool.stage} worker")
                self._events.warn_once(
                    f"A job of {workers} on {partition.name} was cancelled: {status.words}"
                )
        elif status.state == "taken":
            health.taken(status.words, job.submitted_at, has_workers, now)
        else:
            report = f"Job {job.id}: {status.words}. {self._log_of(job)}"
            health.false_start(report, hung, has_workers, now)
        left = [name for name, each in self.health.items() if not each.given_up]
        if was_open and health.given_up and left:
            message = f"The run goes on with {listed(left)} alone. {health.given_up}"
            self._events.emit("warning", message=message)

    def _jobs_on(self, partition: Partition) -> list[Job]:
        return [job for job in self.jobs.values() if job.pool.partition is partition]

    def _log_of(self, job: Job) -> str:
        if is_there(log := self._connection.job_log(job.id)):
            return f"Its log from {job.node} is {log}:\n{tail(log)}"
        return "It has no log."

    def _mark_started(self, job: Job) -> None:
        if job.started_at is None:
            job.started_at = time.monotonic()
            self._events.emit("job_started", job=job.name)

    def _forget(self, job: Job, how: str) -> None:
        del self.jobs[job.name]
        self._core_seconds += job.core_seconds(time.monotonic())
        if not self._jobs_on(job.pool.partition):
            self.health[job.pool.partition.name].emptied()
        with suppress(OSError):
            router_path(self._connection.routers, job.id).unlink()
        facts = {"barred": job.status.state == "barred", **job.status.held_facts()}
        self._events.emit("job_ended", job=job.name, how=how, node=job.node, **facts)
        self.needs_decision.set()

    def _poll_soon(self) -> None:
        self._next_poll = min(self._next_poll, time.monotonic() + _POLL_SOON_S)

    def _backend(self, partition: Partition) -> Backend:
        if partition.kind not in self._backends:
            self._backends[partition.kind] = open_backend(
                partition.kind, self._scheduler, self._connection
            )
        return self._backends[partition.kind]
