"""The tasks that Dask's scheduler has: where it has put them, and when they start and end."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from dask.typing import Key
from distributed import Future, SchedulerPlugin

from vizdask.clusters.dask.session import Session
from vizdask.clusters.worker.plugin import STARTS, AttemptFailedError, run_task
from vizdask.clusters.worker.slot import TaskRequest, TaskResult
from vizdask.planning.task import Task

_NOWHERE = "no worker"


@dataclass(eq=False)
class Submission:
    task: Task
    request: TaskRequest
    future: Future[TaskResult]
    worker: str | None = None  # once it has started
    started_at: float = 0.0


class Submissions(SchedulerPlugin):
    """Each starts at most once. Dask would run it again whenever it lost it or its result."""

    name = "vizdask-submissions"

    def __init__(
        self,
        session: Session,
        on_start: Callable[[Submission], None],
        on_end: Callable[[Submission, TaskResult | None], None],
        on_error: Callable[[Exception], None],
    ) -> None:
        """`on_end` gets no result for a task that has not started."""
        self._client, self._scheduler = session.client, session.scheduler_info.scheduler
        self._on_start, self._on_end, self._on_error = on_start, on_end, on_error
        self._open: dict[Key, Submission] = {}
        self._watchers: dict[Submission, asyncio.Task[None]] = {}
        self._scheduler.add_plugin(self)

    def __iter__(self) -> Iterator[Submission]:
        return iter(self._open.values())

    def add(
        self,
        key: Key,
        task: Task,
        request: TaskRequest,
        resources: Mapping[str, float],
        priority: float,
        workers: list[str] | None,
    ) -> None:
        future = self._client.submit(
            run_task, request, key=key, resources=resources, priority=priority, workers=workers
        )
        submission = self._open[key] = Submission(task, request, future)
        self._watchers[submission] = asyncio.create_task(self._watch(submission))

    def worker_of(self, submission: Submission) -> str | None:
        """Where it runs or waits. Until it starts, Dask may move it to a worker that is free."""
        known = self._scheduler.tasks.get(submission.future.key)
        placed = known.processing_on if known else None
        return submission.worker or (placed.address if placed else None)

    def abandon(self) -> None:
        for submission in list(self):
            self._drop(submission)

    def log_event(self, topic: str, msg: Any) -> None:
        if topic == STARTS and (submission := self._open.get(msg["key"])):
            submission.worker, submission.started_at = msg["worker"], time.monotonic()
            self._call(self._on_start, submission)

    def transition(self, key: Key, start: str, finish: str, *_: Any, **__: Any) -> None:
        submission = self._open.get(key)
        if submission and (submission.worker or finish == "no-worker"):
            self._scheduler.set_restrictions({key: _NOWHERE})
            if not submission.worker:  # the worker that it was meant for has gone
                asyncio.get_running_loop().call_soon(self._end, submission, None)

    def remove_worker(self, scheduler: Any, worker: str, **_: Any) -> None:
        for submission in [each for each in self if each.worker == worker]:
            seconds = time.monotonic() - submission.started_at
            self._end(submission, TaskResult("stopped", "its worker was lost", seconds=seconds))

    async def _watch(self, submission: Submission) -> None:
        try:
            result = await submission.future
        except AttemptFailedError as error:
            result = error.result
        except Exception as error:
            lost = submission.future.status != "error" or type(error).__name__ == "KilledWorker"
            result = TaskResult("stopped" if lost else "crash", f"its worker failed: {error!r}")
        self._end(submission, result if submission.worker else None)

    def _end(self, submission: Submission, result: TaskResult | None) -> None:
        if submission in self._watchers:
            self._drop(submission)
            self._call(self._on_end, submission, result)

    def _drop(self, submission: Submission) -> None:
        del self._open[submission.future.key]
        self._watchers.pop(submission).cancel()
        submission.future.release()

    def _call(self, listener: Callable[..., None], *arguments: Any) -> None:
        """Dask would only log an error of ours, and the run would hang."""
        try:
            listener(*arguments)
        except Exception as error:
            self._on_error(error)
