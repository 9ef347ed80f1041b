"""Acting on how an attempt has ended: noting what it taught, and trying again, larger, or never."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vizdask._util.files import tail
from vizdask.clusters.scaling.job_tracker import JobTracker
from vizdask.clusters.scaling.jobs import Job
from vizdask.clusters.worker.slot import Ending, TaskRequest, TaskResult
from vizdask.config.units import format_clock, format_duration
from vizdask.execution.extracted_steps import ExtractedSteps
from vizdask.execution.retries import is_last_resort, remedy
from vizdask.execution.task_queue import TaskQueue
from vizdask.planning.history import Usage
from vizdask.planning.plan import Plan
from vizdask.planning.sizing import ResourceClass
from vizdask.planning.task import Task
from vizdask.store.event_log import EventLog
from vizdask.tasks.movies.join import Join

FREE_SPACE = "Free some space and run again."


@dataclass(frozen=True)
class Attempt:
    task: Task
    job: Job
    request: TaskRequest
    index: int  # of its worker


class Outcomes:
    def __init__(
        self,
        plan: Plan,
        queue: TaskQueue,
        tracker: JobTracker,
        events: EventLog,
        stop: Callable[[str], None],
    ) -> None:
        self.too_long: dict[str, str] = {}  # by task: why no job can finish it
        self._plan, self._queue, self._tracker = plan, queue, tracker
        self._events, self._stop = events, stop
        self._extracted: dict[str, ExtractedSteps] = {}  # by task: that of its plan
        self._endings: dict[str, Counter[Ending]] = defaultdict(Counter)
        self._outgrown: dict[str, int] = {}  # by family
        self._cut_short: dict[str, list[tuple[Task, float]]] = defaultdict(list)  # by job
        self._suspects: dict[str, Job] = {}  # by task: where it first went wrong

    def expect(self, plan: Plan, tasks: Iterable[Task]) -> None:
        self._extracted |= dict.fromkeys((task.id for task in tasks), ExtractedSteps(plan))

    def known_bytes(self, task: Task) -> int:
        """The most that its like have used, or have not fitted into."""
        return max(
            self._outgrown.get(task.kind.family, 0), self._plan.history[task.kind.family].peak_bytes
        )

    def is_last_resort(self, task: Task) -> bool:
        return is_last_resort(self._endings.get(task.id, Counter()))

    def settle(self, attempt: Attempt, result: TaskResult) -> None:
        task, job = attempt.task, attempt.job
        job.node = job.node or result.facts.get("node", "")  # sooner than the queue tells
        slot = {"job": job.name, "index": attempt.index}
        facts = {**slot, "seconds": round(result.seconds, 3), **result.facts}
        for warning in facts.pop("warnings", ()):
            self._events.emit("warning", message=f"{job.node or 'this machine'}: {warning}")
        self._events.emit(
            "attempt_ended",
            **task.facts(),
            **facts,
            units=task.units,
            ending=result.ending,
            peak_bytes=result.peak_bytes,
        )
        if result.ending == "done":
            self._succeed(attempt, result)
        else:
            self._recover(attempt, result)

    def job_lost(self, job: Job) -> None:
        """Why a job ended is known only some time after its tasks were handed out again."""
        for task, seconds in self._cut_short.pop(job.name, ()):
            if job.status.state == "memory":
                self._note_outgrown(task, job)
            elif job.status.state == "timeout":
                self._plan.history.note(task.kind.family, Usage(seconds=seconds))
                longest = max(partition.longest_job_s for partition in self._plan.sizer.partitions)
                if seconds > 0.9 * longest:
                    self.too_long[task.id] = (
                        f"it ran for {format_duration(seconds)} and needs more than the walltime "
                        f"of {format_clock(longest)}. Raise 'walltime' in the profile."
                    )

    def _succeed(self, attempt: Attempt, result: TaskResult) -> None:
        task, job = attempt.task, attempt.job
        if not result.facts.get("already_done"):
            usage = Usage(result.peak_bytes or 0, job.pool.barricade.threads, result.seconds)
            self._plan.history.note(task.kind.family, usage)
            self._plan.sizer.learn(task.kind)
        self._tracker.health[job.pool.partition.name].worked(job.node)
        if (suspect := self._suspects.pop(task.id, job)).node != job.node:
            self._tracker.strike(suspect)  # so it was not the task's fault
        self._endings.pop(task.id, None)
        try:
            if times := self._extracted.pop(task.id).task_done(task):
                self._events.emit("extracted", times=times)
        except OSError as error:
            self._stop(f"The store's manifest cannot be written ({error.strerror}). {FREE_SPACE}")
        self._events.emit("task_done", **task.facts(), frames=task.frames)
        self._queue.end(task, succeeded=True)

    def _recover(self, attempt: Attempt, result: TaskResult) -> None:
        task, job, message = attempt.task, attempt.job, result.message
        endings = self._endings[task.id]
        endings[result.ending] += 1
        if result.ending == "stopped":
            self._cut_short[job.name].append((task, result.seconds))
        resources, in_doubt = self._queue.class_of(task), False
        if result.ending in ("fault", "crash", "timeout"):
            self._suspects.setdefault(task.id, job)
            in_doubt = self._is_in_doubt(job) and not resources.avoid
        action = remedy(result.ending, endings, in_doubt)
        if in_doubt:
            resources = resources._replace(avoid=job.node)
        if action == "enlarge":
            resources = ResourceClass("heavy", job.pool.barricade.limit_bytes)
            self._note_outgrown(task, job)
            if not self._plan.sizer.options(resources):
                action = "fail"
                hedge = "If it lacked memory, add" if result.ending == "killed" else "Add"
                message += f", and it had a whole node. {hedge} a partition with more memory."
        if action == "stop":
            self._stop(f"The disk is full ({message}). {FREE_SPACE}")
        elif action == "fail":
            log, printed = attempt.request.log, tail(attempt.request.log)
            with suppress(OSError), attempt.request.open_log() as file:
                file.write(f"\n{task.id} failed on {job.node or 'this machine'}: {message}\n")
            self.fail(task, message + (f"\nIts log is {log}:\n{printed}" if printed else ""), log)
        else:
            self._events.emit(
                "task_retried", **task.facts(), why=message, larger=action == "enlarge"
            )
            self._queue.put_back(task, resources)

    def _note_outgrown(self, task: Task, job: Job) -> None:
        family = task.kind.family
        self._outgrown[family] = max(self._outgrown.get(family, 0), job.pool.barricade.limit_bytes)

    def _is_in_doubt(self, job: Job) -> bool:
        """Whether nothing has yet succeeded on its node, and we are to have another to try."""
        health = self._tracker.health[job.pool.partition.name]
        others = any(
            other.is_open and other.node != job.node for other in self._tracker.jobs.values()
        )
        return others and job.node not in health.proven and health.has_other_than(job.node)

    def fail(self, task: Task, message: str, log: Path | None = None) -> None:
        dropped = [task, *self._queue.end(task, succeeded=False)]
        for each in dropped:  # a later plan may have a task of the same name
            for known in (self._extracted, self._endings, self._suspects, self.too_long):
                known.pop(each.id, None)
        if any(isinstance(t.work, Join) and t.work.target.exists() for t in dropped):
            message += "\nThe movie that is there is from an earlier run."
        outputs = sorted({"/".join(other.output) for other in dropped if other.output})
        frames = sum(other.frames for other in dropped)
        self._events.emit(
            "task_failed",
            **task.facts(),
            why=message,
            log=log and str(log),
            outputs=outputs,
            tasks=len(dropped),
            frames=frames,
        )
