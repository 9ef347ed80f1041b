"""Handing each task to a free worker.

Dask's own queueing is not used: it loses the order of tasks with resources, blames tasks for lost
workers, and runs finished ones again when their worker leaves.
"""

import asyncio
import pickle
import re
import secrets
import time

from vizdask.clusters.dask.session import Session
from vizdask.clusters.scaling.jobs import TIME_MARGIN, Job, WorkerDemand
from vizdask.clusters.scaling.scaler import Demand
from vizdask.clusters.worker.plugin import run_task
from vizdask.clusters.worker.slot import TaskRequest, TaskResult
from vizdask.execution.outcomes import FREE_SPACE, Attempt, Outcomes
from vizdask.execution.task_queue import TaskQueue
from vizdask.planning.plan import Plan
from vizdask.planning.sizing import ResourceClass
from vizdask.planning.task import Task
from vizdask.store.event_log import EventLog
from vizdask.tasks.command import Command

_DEFAULT_TIMEOUT_S = 1800  # for one step of our own work; a command has none
_MOST_LABELS = 300  # Dask keeps figures for each name that it has seen, for good


class Dispatcher:
    def __init__(self, plan: Plan, session: Session, events: EventLog) -> None:
        self.ended: asyncio.Future[str | None] = asyncio.Future()  # with why, if before its time
        self._plan, self._events = plan, events
        self._client, self._fleet = session.client, session.fleet
        readers = min(partition.profile.readers for partition in plan.sizer.partitions)
        self.queue = TaskQueue(plan.tasks, self._seconds, readers)
        self._running: dict[str, Attempt] = {}  # by worker
        self._watchers: set[asyncio.Task[None]] = set()
        self._labels: set[str] = set()
        self._outcomes = Outcomes(plan, self.queue, self._fleet.tracker, events, self.stop)
        self._fleet.tracker.on_change = self.hand_out
        self._fleet.tracker.on_worker_lost = self._worker_lost
        self._fleet.tracker.on_job_lost = self._outcomes.job_lost

    def stop(self, reason: str | None) -> None:
        if not self.ended.done():
            self.ended.set_result(reason)

    def abandon(self) -> None:
        for attempt in self._running.values():
            attempt.future.release()
        for watcher in self._watchers:
            watcher.cancel()
        self._running.clear()

    def wants(self) -> list[WorkerDemand]:
        return [self._want(resources) for resources in self.queue.classes()]

    def hand_out(self) -> None:
        if failure := self._events.failure:
            self.stop(f"The event log cannot be written ({failure.strerror}). {FREE_SPACE}")
        if self.queue.is_finished:
            self.stop(None)
        now = time.monotonic()
        for resources in self.queue.classes():
            health = [
                self._fleet.health[pool.partition.name]
                for pool in self._plan.sizer.options(resources)
            ]
            if health and all(partition.given_up for partition in health):
                self.stop("\n".join(partition.given_up or "" for partition in health))
            # The fullest jobs first, so that the others fall idle and can be released.
            for job in sorted(self._fleet.jobs.values(), key=lambda job: -len(job.busy)):
                while not self.ended.done() and job.is_open and job.workers.keys() - job.busy:
                    if not self.queue.peek(resources) or not job.serves(self._want(resources), now):
                        break
                    self._offer(self.queue.take(resources), job)

    def _want(self, resources: ResourceClass) -> WorkerDemand:
        head, options = self.queue.peek(resources), self._plan.sizer.options(resources)
        seconds = self._seconds(head) if head else 0.0
        lasting = tuple(p for p in options if p.partition.longest_job_s > seconds * TIME_MARGIN)
        demand = Demand(lasting or options, *self.queue.counts(resources), resources.avoid)
        return WorkerDemand(demand, resources.beyond_bytes, seconds)

    def _seconds(self, task: Task) -> float:
        return self._plan.history[task.kind.family].seconds

    def _offer(self, task: Task, job: Job) -> None:
        limit = job.pool.barricade.limit_bytes
        known = self._outcomes.known_bytes(task)
        if why := self._outcomes.too_long.get(task.id):
            self._outcomes.fail(task, why)
        elif known >= limit and self._plan.sizer.options(ResourceClass("heavy", known)):
            self.queue.put_back(task, ResourceClass("heavy", known))  # its like have not fitted
            self._fleet.nudge()
        else:
            self._start(task, job, min(job.workers.keys() - job.busy))

    def _start(self, task: Task, job: Job, worker: str) -> None:
        token, label = secrets.token_hex(6), re.sub(r"\W", "_", task.kind.label)
        if len(self._labels) < _MOST_LABELS:
            self._labels.add(label)
        default_timeout = None if isinstance(task.work, Command) else _DEFAULT_TIMEOUT_S
        request = TaskRequest(
            task.work.ENTRY,
            pickle.dumps(task.work),
            self._plan.output.logs / f"{label[:60]}-{token}.log",
            self._plan.source.campaign.timeout or default_timeout,
            task.kind.uses_gpu,
            self._outcomes.is_last_resort(task),
            is_log_private=job.pool.partition.profile.has_private_logs,
        )
        resources = {
            n: a for n, a in job.pool.resources.items() if n != "GPU" or task.kind.uses_gpu
        }
        future = self._client.submit(
            run_task,
            request,
            job.pool.name,
            key=(label if label in self._labels else "others", token),
            workers=[worker],
            resources=resources,
        )
        attempt = Attempt(task, job, request, future, time.monotonic(), job.workers[worker])
        self._running[worker] = attempt
        job.busy.add(worker)
        job.has_worked = True
        self._events.emit("task_started", **task.facts(), job=job.name, index=attempt.index)
        watcher = asyncio.create_task(self._watch(worker, attempt))
        self._watchers.add(watcher)
        watcher.add_done_callback(self._watched)

    async def _watch(self, worker: str, attempt: Attempt) -> None:
        try:
            result = await attempt.future
        except Exception as error:
            lost = attempt.future.status != "error" or type(error).__name__ == "KilledWorker"
            result = TaskResult("stopped" if lost else "crash", f"its worker failed: {error!r}")
        if self._running.get(worker) is attempt:
            self._conclude(worker, result)

    def _watched(self, watcher: asyncio.Task[None]) -> None:
        self._watchers.discard(watcher)
        if not watcher.cancelled() and (error := watcher.exception()) and not self.ended.done():
            self.ended.set_exception(error)

    def _worker_lost(self, worker: str) -> None:
        if attempt := self._running.get(worker):
            seconds = time.monotonic() - attempt.started_at
            self._conclude(worker, TaskResult("stopped", "its worker was lost", seconds=seconds))

    def _conclude(self, worker: str, result: TaskResult) -> None:
        attempt = self._running.pop(worker)
        attempt.future.release()
        attempt.job.busy.discard(worker)
        self._outcomes.settle(attempt, result)
        self._fleet.nudge()
        self.hand_out()
