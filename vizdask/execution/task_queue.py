"""Which tasks wait, are ready, run or have ended."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from vizdask.planning.sizing import ResourceClass
from vizdask.planning.task import Task


class TaskQueue:
    def __init__(
        self, tasks: Sequence[Task], seconds: Callable[[Task], float], readers: int
    ) -> None:
        """`seconds` is how long a task is known to take, or 0. At most `readers` read a case."""
        self._readers, self._reading = readers, set[str]()  # ready or running
        self._held_back: list[int] = []
        self._tasks, self._seconds = tasks, seconds
        self._numbers = {task.id: number for number, task in enumerate(tasks)}
        self._blockers = {task.id: len({*task.after, *task.waits}) for task in tasks}
        self._followers: dict[str, list[Task]] = defaultdict(list)
        # Of unfinished tasks only.
        self._classes = {task.id: ResourceClass(task.kind.stage) for task in tasks}
        self._phases: dict[ResourceClass, Counter[str]] = defaultdict(Counter)
        self._ready: dict[ResourceClass, list[tuple[float, int]]] = defaultdict(list)
        # By label and by "unfinished", "done" or "failed".
        self.tally = Counter((task.kind.label, "unfinished") for task in tasks)
        for task in tasks:
            self._phases[ResourceClass(task.kind.stage)][task.kind.phase] += 1
            for other in {*task.after, *task.waits}:
                self._followers[other].append(task)
            if not self._blockers[task.id]:
                self._admit(task)

    @property
    def held_back(self) -> int:
        """Tasks that wait only for their turn to read."""
        return len(self._held_back)

    @property
    def is_finished(self) -> bool:
        return not self._classes

    def classes(self) -> list[ResourceClass]:
        """Those with unfinished tasks, the largest first."""
        classes = (resources for resources, phases in self._phases.items() if phases.total())
        return sorted(
            classes, key=lambda resources: (-resources.beyond_bytes, resources.stage != "heavy")
        )

    def counts(self, resources: ResourceClass) -> tuple[int, int, int]:
        """Ready tasks, the most of one phase, and all that are unfinished."""
        phases = self._phases[resources]
        return len(self._ready[resources]), max(phases.values()), phases.total()

    def class_of(self, task: Task) -> ResourceClass:
        return self._classes[task.id]

    def peek(self, resources: ResourceClass) -> Task | None:
        return self._tasks[self._ready[resources][0][1]] if self._ready[resources] else None

    def take(self, resources: ResourceClass) -> Task:
        return self._tasks[heapq.heappop(self._ready[resources])[1]]

    def put_back(self, task: Task, resources: ResourceClass | None = None) -> None:
        if resources:
            self._phases[self._classes[task.id]][task.kind.phase] -= 1
            self._phases[resources][task.kind.phase] += 1
            self._classes[task.id] = resources
        # Known long tasks go first, since one that starts last holds up the end of the run.
        entry = (-self._seconds(task), self._numbers[task.id])
        heapq.heappush(self._ready[self._classes[task.id]], entry)

    def end(self, task: Task, succeeded: bool) -> list[Task]:
        """Returns the tasks that can no longer run, which have ended too."""
        ended = [task]
        self._phases[self._classes.pop(task.id)][task.kind.phase] -= 1
        self._reading.discard(task.id)
        if self._held_back and len(self._reading) < self._readers:
            self._admit(self._tasks[heapq.heappop(self._held_back)])
        for earlier in ended:
            for follower in self._followers.pop(earlier.id, ()):
                if follower.id not in self._classes:
                    continue
                self._blockers[follower.id] -= 1
                if not succeeded and earlier.id in follower.after:
                    self._phases[self._classes.pop(follower.id)][follower.kind.phase] -= 1
                    ended.append(follower)
                elif not self._blockers[follower.id]:
                    self._admit(follower)
        self.tally.subtract((each.kind.label, "unfinished") for each in ended)
        self.tally.update((each.kind.label, "done" if succeeded else "failed") for each in ended)
        return ended[1:]

    def _admit(self, task: Task) -> None:
        if task.work.READS_CASE and len(self._reading) >= self._readers:
            heapq.heappush(self._held_back, self._numbers[task.id])
            return
        self._reading.update([task.id] if task.work.READS_CASE else [])
        self.put_back(task)
