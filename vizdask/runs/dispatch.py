"""Handing each task to a free worker, and acting on how it ends.

Dask's own queueing is not used: it loses the order of tasks with resources, blames tasks for lost
workers, and runs finished ones again when their worker leaves.
"""

import asyncio
import pickle
import re
import secrets
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from distributed import Future

from vizdask.clusters.jobs import TIME_MARGIN, Job, Want
from vizdask.clusters.plugin import run_order
from vizdask.clusters.scaler import Demand
from vizdask.clusters.seat import Ending, Order, Verdict
from vizdask.clusters.session import Session
from vizdask.engines.specs import Command, Join
from vizdask.events import EventLog
from vizdask.files import tail
from vizdask.runs.board import Board
from vizdask.runs.history import Usage
from vizdask.runs.plan import Plan
from vizdask.runs.retries import is_last_resort, remedy
from vizdask.runs.sizing import Lane
from vizdask.runs.tasks import Task
from vizdask.units import format_clock, format_duration

_DEFAULT_TIMEOUT_S = 1800  # for one step of our own work; a command has none
_MOST_LABELS = 300  # Dask keeps figures for each name that it has seen, for good
_FREE_SPACE = "Free some space and run again."


@dataclass(frozen=True)
class _Attempt:
    task: Task
    job: Job
    order: Order
    future: Future[Verdict]
    started_at: float
    index: int  # of its worker


class Dispatcher:
    def __init__(self, plan: Plan, session: Session, events: EventLog) -> None:
        self.ended: asyncio.Future[str | None] = asyncio.Future()  # with why, if before its time
        self._plan, self._events = plan, events
        self._client, self._fleet = session.client, session.fleet
        readers = min(partition.profile.readers for partition in plan.sizer.partitions)
        self.board = Board(plan.remaining.tasks, self._seconds, readers)
        self._running: dict[str, _Attempt] = {}  # by worker
        self._watchers: set[asyncio.Task[None]] = set()
        self._endings: dict[str, Counter[Ending]] = defaultdict(Counter)
        self._outgrown: dict[str, int] = {}  # by family
        self._cut_short: dict[str, list[tuple[Task, float]]] = defaultdict(list)  # by job
        self._labels: set[str] = set()
        self._suspects: dict[str, Job] = {}  # by task: where it first went wrong
        self._too_long: dict[str, str] = {}  # by task
        self._fleet.on_change = self.hand_out
        self._fleet.on_worker_lost = self._worker_lost
        self._fleet.on_job_lost = self._job_lost

    def stop(self, reason: str | None) -> None:
        if not self.ended.done():
            self.ended.set_result(reason)

    def abandon(self) -> None:
        for attempt in self._running.values():
            attempt.future.release()
        for watcher in self._watchers:
            watcher.cancel()
        self._running.clear()

    def wants(self) -> list[Want]:
        return [self._want(lane) for lane in self.board.lanes()]

    def hand_out(self) -> None:
        if failure := self._events.failure:
            self.stop(f"The event log cannot be written ({failure.strerror}). {_FREE_SPACE}")
        if self.board.is_finished:
            self.stop(None)
        now = time.monotonic()
        for lane in self.board.lanes():
            health = [
                self._fleet.health[pool.partition.name] for pool in self._plan.sizer.options(lane)
            ]
            if health and all(partition.given_up for partition in health):
                self.stop("\n".join(partition.given_up or "" for partition in health))
            # The fullest jobs first, so that the others fall idle and can be released.
            for job in sorted(self._fleet.jobs.values(), key=lambda job: -len(job.busy)):
                while not self.ended.done() and job.is_open and job.workers.keys() - job.busy:
                    if not self.board.peek(lane) or not job.serves(self._want(lane), now):
                        break
                    self._offer(self.board.take(lane), job)

    def _want(self, lane: Lane) -> Want:
        head, options = self.board.peek(lane), self._plan.sizer.options(lane)
        seconds = self._seconds(head) if head else 0.0
        lasting = tuple(p for p in options if p.partition.longest_job_s > seconds * TIME_MARGIN)
        demand = Demand(lasting or options, *self.board.counts(lane), lane.avoid)
        return Want(demand, lane.beyond_bytes, seconds)

    def _seconds(self, task: Task) -> float:
        return self._plan.history[task.family].seconds

    def _offer(self, task: Task, job: Job) -> None:
        limit = job.pool.barricade.limit_bytes
        known = max(self._outgrown.get(task.family, 0), self._plan.history[task.family].peak_bytes)
        if task.id in self._too_long:
            self._fail(task, self._too_long[task.id])
        elif known >= limit and self._plan.sizer.options(Lane("heavy", known)):
            self.board.put_back(task, Lane("heavy", known))  # its like have not fitted
            self._fleet.nudge()
        else:
            self._start(task, job, min(job.workers.keys() - job.busy))

    def _start(self, task: Task, job: Job, worker: str) -> None:
        token, label = secrets.token_hex(6), re.sub(r"\W", "_", task.label)
        if len(self._labels) < _MOST_LABELS:
            self._labels.add(label)
        default_timeout = None if isinstance(task.work, Command) else _DEFAULT_TIMEOUT_S
        order = Order(
            task.work.ENTRY,
            pickle.dumps(task.work),
            self._plan.output.logs / f"{label[:60]}-{token}.log",
            self._plan.source.campaign.timeout or default_timeout,
            task.uses_gpu,
            is_last_resort(self._endings.get(task.id, Counter())),
        )
        resources = {n: a for n, a in job.pool.resources.items() if n != "GPU" or task.uses_gpu}
        future = self._client.submit(
            run_order,
            order,
            job.pool.name,
            key=(label if label in self._labels else "others", token),
            workers=[worker],
            resources=resources,
        )
        attempt = _Attempt(task, job, order, future, time.monotonic(), job.workers[worker])
        self._running[worker] = attempt
        job.busy.add(worker)
        job.has_worked = True
        self._events.emit("task_started", **_facts(task), job=job.name, index=attempt.index)
        watcher = asyncio.create_task(self._watch(worker, attempt))
        self._watchers.add(watcher)
        watcher.add_done_callback(self._watched)

    async def _watch(self, worker: str, attempt: _Attempt) -> None:
        try:
            verdict = await attempt.future
        except Exception as error:
            lost = attempt.future.status != "error" or type(error).__name__ == "KilledWorker"
            verdict = Verdict("stopped" if lost else "crash", f"its worker failed: {error!r}")
        if self._running.get(worker) is attempt:
            self._conclude(worker, verdict)

    def _watched(self, watcher: asyncio.Task[None]) -> None:
        self._watchers.discard(watcher)
        if not watcher.cancelled() and (error := watcher.exception()) and not self.ended.done():
            self.ended.set_exception(error)

    def _worker_lost(self, worker: str) -> None:
        if attempt := self._running.get(worker):
            seconds = time.monotonic() - attempt.started_at
            self._conclude(worker, Verdict("stopped", "its worker was lost", seconds=seconds))

    def _job_lost(self, job: Job) -> None:
        """Why a job ended is known only some time after its tasks were handed out again."""
        for task, seconds in self._cut_short.pop(job.name, ()):
            if job.status.state == "memory":
                limit = job.pool.barricade.limit_bytes
                self._outgrown[task.family] = max(self._outgrown.get(task.family, 0), limit)
            elif job.status.state == "timeout":
                self._plan.history.note(task.family, Usage(seconds=seconds))
                longest = max(partition.longest_job_s for partition in self._plan.sizer.partitions)
                if seconds > 0.9 * longest:
                    self._too_long[task.id] = (
                        f"it ran for {format_duration(seconds)} and needs more than the walltime "
                        f"of {format_clock(longest)}. Raise 'walltime' in the profile."
                    )

    def _conclude(self, worker: str, verdict: Verdict) -> None:
        attempt = self._running.pop(worker)
        task, job = attempt.task, attempt.job
        attempt.future.release()
        job.busy.discard(worker)
        job.node = job.node or verdict.facts.get("node", "")  # sooner than the queue tells
        seat = {"job": job.name, "index": attempt.index}
        facts = {**seat, "seconds": round(verdict.seconds, 3), **verdict.facts}
        for warning in facts.pop("warnings", ()):
            self._events.emit("warning", message=f"{job.node or 'this machine'}: {warning}")
        self._events.emit(
            "attempt_ended",
            **_facts(task),
            **facts,
            ending=verdict.ending,
            peak_bytes=verdict.peak_bytes,
        )
        if verdict.ending == "done":
            self._succeed(attempt, verdict)
        else:
            self._recover(attempt, verdict)
        self._fleet.nudge()
        self.hand_out()

    def _succeed(self, attempt: _Attempt, verdict: Verdict) -> None:
        task, job = attempt.task, attempt.job
        if not verdict.facts.get("already_done"):
            usage = Usage(verdict.peak_bytes or 0, job.pool.barricade.threads, verdict.seconds)
            self._plan.history.note(task.family, usage)
            self._plan.sizer.learn(task)
        self._fleet.health[job.pool.partition.name].worked(job.node)
        if (suspect := self._suspects.pop(task.id, job)).node != job.node:
            self._fleet.strike(suspect)  # so it was not the task's fault
        self._endings.pop(task.id, None)
        self._events.emit("task_done", **_facts(task), frames=self._plan.remaining.frames[task.id])
        self.board.end(task, succeeded=True)

    def _recover(self, attempt: _Attempt, verdict: Verdict) -> None:
        task, job, message = attempt.task, attempt.job, verdict.message
        endings = self._endings[task.id]
        endings[verdict.ending] += 1
        if verdict.ending == "stopped":
            self._cut_short[job.name].append((task, verdict.seconds))
        lane, in_doubt = self.board.lane_of(task), False
        if verdict.ending in ("fault", "crash", "timeout"):
            self._suspects.setdefault(task.id, job)
            in_doubt = self._is_in_doubt(job) and not lane.avoid
        action = remedy(verdict.ending, endings, in_doubt)
        if in_doubt:
            lane = lane._replace(avoid=job.node)
        if action == "enlarge":
            lane = Lane("heavy", job.pool.barricade.limit_bytes)
            self._outgrown[task.family] = max(self._outgrown.get(task.family, 0), lane.beyond_bytes)
            if not self._plan.sizer.options(lane):
                action = "fail"
                hedge = "If it lacked memory, add" if verdict.ending == "killed" else "Add"
                message += f", and it had a whole node. {hedge} a partition with more memory."
        if action == "stop":
            self.stop(f"The disk is full ({message}). {_FREE_SPACE}")
        elif action == "fail":
            log, printed = attempt.order.log, tail(attempt.order.log)
            with suppress(OSError), log.open("a", encoding="utf-8", errors="replace") as file:
                file.write(f"\n{task.id} failed on {job.node or 'this machine'}: {message}\n")
            self._fail(task, message + (f"\nIts log is {log}:\n{printed}" if printed else ""), log)
        else:
            self._events.emit(
                "task_retried", **_facts(task), why=message, larger=action == "enlarge"
            )
            self.board.put_back(task, lane)

    def _is_in_doubt(self, job: Job) -> bool:
        """Whether nothing has yet succeeded on its node, and we are to have another to try."""
        health = self._fleet.health[job.pool.partition.name]
        others = any(
            other.is_open and other.node != job.node for other in self._fleet.jobs.values()
        )
        return others and job.node not in health.proven and health.has_other_than(job.node)

    def _fail(self, task: Task, message: str, log: Path | None = None) -> None:
        dropped = [task, *self.board.end(task, succeeded=False)]
        if any(isinstance(t.work, Join) and t.work.target.exists() for t in dropped):
            message += "\nThe movie that is there is from an earlier run."
        outputs = sorted({"/".join(other.output) for other in dropped if other.output})
        frames = sum(self._plan.remaining.frames[other.id] for other in dropped)
        self._events.emit(
            "task_failed",
            **_facts(task),
            why=message,
            log=log and str(log),
            outputs=outputs,
            tasks=len(dropped),
            frames=frames,
        )


def _facts(task: Task) -> dict[str, str]:
    name = "/".join(task.output) if task.output else task.label
    return {"task": task.id, "name": name, "phase": task.phase}
