"""Giving ready tasks to Dask's scheduler, which places them by their resources and priority.

It gets as many as there are free workers. It has no queue for tasks with resources, so any more
would be bound to busy workers, and would hold jobs that could otherwise be released.
"""

import asyncio
import pickle
import re
import secrets
import time
from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace

from distributed.core import Status

from vizdask.clusters.dask.internals import offer_resources
from vizdask.clusters.dask.session import Session
from vizdask.clusters.scaling.jobs import TIME_MARGIN, WorkerDemand
from vizdask.clusters.scaling.offers import Opening, given_up, make_offers
from vizdask.clusters.scaling.scaler import Demand
from vizdask.clusters.worker.slot import TaskRequest, TaskResult
from vizdask.execution.outcomes import FREE_SPACE, Attempt, Outcomes
from vizdask.execution.submissions import Submission, Submissions
from vizdask.execution.task_queue import TaskQueue
from vizdask.planning.plan import Plan
from vizdask.planning.sizing import ResourceClass
from vizdask.planning.task import Task
from vizdask.store.event_log import EventLog
from vizdask.tasks.command import Command

_DEFAULT_TIMEOUT_S = 1800  # for one step of our own work; a command has none
_MOST_PREFIXES = 300  # Dask keeps figures for each name that it has seen, for good
_DASK_STATES = {"unfinished": "waiting", "done": "released", "failed": "erred"}


class Dispatcher:
    def __init__(self, plan: Plan, session: Session, events: EventLog) -> None:
        self.ended: asyncio.Future[str | None] = asyncio.Future()  # with why, if before its time
        self._plan, self._events = plan, events
        self._scheduler, self._fleet = session.scheduler_info.scheduler, session.fleet
        readers = min(partition.profile.readers for partition in plan.sizer.partitions)
        self.queue = TaskQueue(self._seconds, readers)
        self.patient_until: dict[bool, float] = defaultdict(float)  # by whether they are urgent
        self._submissions = Submissions(session, self._started, self._concluded, self._crash)
        self._attempts: dict[Submission, Attempt] = {}
        self._prefixes: dict[str, str] = {}  # by label
        self._outcomes = Outcomes(plan, self.queue, self._fleet.tracker, events, self.stop)
        self._fleet.tracker.on_change = self.hand_out
        self._fleet.tracker.on_job_lost = self._outcomes.job_lost

    def add(self, plan: Plan, tasks: Sequence[Task], urgent: Container[str] = ()) -> None:
        """`tasks` are of the plan's."""
        self._outcomes.expect(plan, tasks)
        self.queue.add(tasks, urgent)
        self._fleet.nudge()
        self.hand_out()

    def close(self) -> None:
        """It ends with the tasks that it has."""
        self.queue.is_open = False
        self.hand_out()

    def stop(self, reason: str | None) -> None:
        if not self.ended.done():
            self.ended.set_result(reason)

    def abandon(self) -> None:
        self._submissions.abandon()

    def wants(self) -> list[WorkerDemand]:
        sent = self._take_stock()
        return [self._want(resources, sent[resources]) for resources in self.queue.classes()]

    def task_counts(self) -> dict[str, Counter[str]]:
        """The whole campaign, in the names and states of Dask's pages."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for (label, state), count in self.queue.tally.items():
            counts[self._prefix(label)][_DASK_STATES[state]] += count
        for attempt in self._attempts.values():
            counts[self._prefix(attempt.task.kind.label)].update(waiting=-1, processing=1)
        return counts

    def hand_out(self) -> None:
        if failure := self._events.failure:
            self.stop(f"The event log cannot be written ({failure.strerror}). {FREE_SPACE}")
        if self.queue.is_finished:
            self.stop(None)
        for resources in self.queue.classes():
            pools = self._plan.sizer.options(resources)
            reasons = [self._fleet.health[pool.partition.name].given_up or "" for pool in pools]
            if reasons and all(reasons):
                self.stop("\n".join(reasons))
        if not self.ended.done():
            for resources, opening in self._make_offers():
                self._fill(resources, opening)

    def _take_stock(self) -> Counter[ResourceClass]:
        """Marks the workers that can take no task. Returns the tasks that Dask has yet to place."""
        placed = {each: self._submissions.worker_of(each) for each in self._submissions}
        taken, known = set(placed.values()), self._scheduler.workers
        for job in self._fleet.jobs.values():
            job.busy = job.workers.keys() & taken
            job.starting = {
                a for a in job.workers if a not in known or known[a].status != Status.running
            }
        return Counter(self.queue.class_of(each.task) for each, at in placed.items() if not at)

    def _make_offers(self) -> list[tuple[ResourceClass, Opening]]:
        """The largest tasks come first, so that smaller ones do not take their workers."""
        sent, classes, jobs = self._take_stock(), self.queue.classes(), self._fleet.jobs.values()
        wants = [self._want(resources, sent[resources]) for resources in classes]
        on_the_way = [sent[resources] for resources in classes]
        openings, offering = make_offers(wants, on_the_way, list(jobs), time.monotonic())
        for job in jobs:
            carried = job.pool.resources if job in offering else given_up(job.pool.resources)
            for address in job.workers.keys() & self._scheduler.workers.keys():
                offer_resources(self._scheduler, address, carried)
        return sorted(zip(classes, openings, strict=True), key=lambda pair: -pair[1].memory)

    def _want(self, resources: ResourceClass, sent: int) -> WorkerDemand:
        head, options = self.queue.peek(resources), self._plan.sizer.options(resources)
        seconds = self._seconds(head) if head else 0.0
        lasting = tuple(p for p in options if p.partition.longest_job_s > seconds * TIME_MARGIN)
        ready, width, unfinished = self.queue.counts(resources)
        if self.queue.is_open:  # any idle job may soon get a task
            unfinished += sum(job.size for job in self._fleet.jobs.values())
        is_patient = time.monotonic() < self.patient_until[resources.is_urgent]
        counts = ready + sent, width, unfinished
        demand = Demand(lasting or options, *counts, resources.avoid, is_patient)
        return WorkerDemand(demand, resources.beyond_bytes, seconds, is_urgent=resources.is_urgent)

    def _seconds(self, task: Task) -> float:
        return self._plan.history[task.kind.family].seconds

    def _fill(self, resources: ResourceClass, opening: Opening) -> None:
        while opening.slots and self.queue.peek(resources):
            task = self.queue.take(resources)
            limit = min(job.pool.barricade.limit_bytes for job in opening.jobs)
            larger = ResourceClass("heavy", self._outcomes.known_bytes(task))
            if why := self._outcomes.too_long.get(task.id):
                self._outcomes.fail(task, why)
                self._fleet.nudge()
            elif larger.beyond_bytes >= limit and self._plan.sizer.options(larger):
                self.queue.put_back(task, larger)  # its like have not fitted
                self._fleet.nudge()
            else:
                self._submit(task, opening)
                opening.slots, opening.gpu_slots = opening.slots - 1, opening.gpu_slots - 1

    def _submit(self, task: Task, opening: Opening) -> None:
        token, label = secrets.token_hex(6), re.sub(r"\W", "_", task.kind.label)
        default_timeout = None if isinstance(task.work, Command) else _DEFAULT_TIMEOUT_S
        request = TaskRequest(
            task.work.ENTRY,
            pickle.dumps(task.work),
            self._plan.output.logs / f"{label[:60]}-{token}.log",
            self._plan.source.campaign.timeout or default_timeout,
            task.kind.uses_gpu,
            self._outcomes.is_last_resort(task),
        )
        # Where no GPU is free, it is better drawn on a CPU than left waiting.
        gpu = {"GPU": 1} if task.kind.uses_gpu and opening.gpu_slots > 0 else {}
        key, asked = (self._prefix(task.kind.label), token), {"MEM": opening.memory, **gpu}
        self._submissions.add(key, task, request, asked, self._seconds(task), opening.workers)

    def _prefix(self, label: str) -> str:
        if label not in self._prefixes and len(self._prefixes) < _MOST_PREFIXES:
            self._prefixes[label] = re.sub(r"\W", "_", label)
        return self._prefixes.get(label, "others")

    def _started(self, submission: Submission) -> None:
        task, worker = submission.task, submission.worker or ""
        # A job that was released as the task began is gone, and so will the task be.
        if job := next((job for job in self._fleet.jobs.values() if worker in job.workers), None):
            is_private = job.pool.partition.profile.has_private_logs
            request = replace(submission.request, is_log_private=is_private)
            attempt = self._attempts[submission] = Attempt(task, job, request, job.workers[worker])
            job.has_worked = True
            self._events.emit("task_started", **task.facts(), job=job.name, index=attempt.index)

    def _concluded(self, submission: Submission, result: TaskResult | None) -> None:
        if result and (attempt := self._attempts.pop(submission, None)):
            self._outcomes.settle(attempt, result)
        else:
            self.queue.put_back(submission.task)
        self._fleet.nudge()
        self.hand_out()

    def _crash(self, error: Exception) -> None:
        if not self.ended.done():
            self.ended.set_exception(error)
