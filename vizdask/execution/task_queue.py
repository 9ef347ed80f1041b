"""Which tasks wait, are ready, run or have ended."""

import heapq
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Sequence

from vizdask.planning.sizing import ResourceClass
from vizdask.planning.task import Task

_Entry = tuple[float, int, str]  # its rank, its number and its id


class TaskQueue:
    """It forgets tasks as they end."""

    def __init__(self, seconds: Callable[[Task], float], readers: int) -> None:
        """`seconds` is how long a task is known to take, or 0. At most `readers` read a case."""
        self.is_open = True  # more tasks may be added
        self.tally = Counter[tuple[str, str]]()  # by label and by "unfinished", "done" or "failed"
        self._seconds, self._counter = seconds, itertools.count()
        self._readers, self._reading = readers, set[str]()  # ready or running
        self._held_back: list[_Entry] = []
        self._tasks: dict[str, Task] = {}
        self._numbers: dict[str, int] = {}
        self._blockers: dict[str, int] = {}
        self._followers: dict[str, list[Task]] = defaultdict(list)
        self._classes: dict[str, ResourceClass] = {}
        self._phases: dict[ResourceClass, Counter[str]] = defaultdict(Counter)
        self._ready: dict[ResourceClass, list[_Entry]] = defaultdict(list)

    def __contains__(self, task_id: str) -> bool:
        return task_id in self._tasks

    def add(self, tasks: Sequence[Task], urgent: Container[str] = ()) -> None:
        """They may wait for each other, but not for earlier ones."""
        self.tally.update((task.kind.label, "unfinished") for task in tasks)
        for task in tasks:
            resources = ResourceClass(task.kind.stage, is_urgent=task.id in urgent)
            self._tasks[task.id], self._numbers[task.id] = task, next(self._counter)
            self._classes[task.id] = resources
            self._phases[resources][task.kind.phase] += 1
            self._blockers[task.id] = len(others := {*task.after, *task.waits})
            for other in others:
                self._followers[other].append(task)
        for task in sorted(tasks, key=lambda task: _oldest(task) if task.id in urgent else 0):
            if not self._blockers[task.id]:
                self._admit(task)

    @property
    def held_back(self) -> int:
        """Tasks that wait only for their turn to read."""
        return len(self._held_back)

    @property
    def is_finished(self) -> bool:
        return not (self.is_open or self._tasks)

    @property
    def ended_count(self) -> int:
        return self.tally.total() - len(self._tasks)

    def unfinished(self) -> Iterable[Task]:
        return self._tasks.values()

    def classes(self) -> list[ResourceClass]:
        """Those that have or may get tasks: the urgent first, and then the largest."""
        classes = (each for each, phases in self._phases.items() if self.is_open or phases.total())
        return sorted(classes, key=lambda c: (not c.is_urgent, -c.beyond_bytes, c.stage != "heavy"))

    def counts(self, resources: ResourceClass) -> tuple[int, int, int]:
        """Ready tasks, the most of one phase, and all that are unfinished."""
        phases = self._phases[resources]
        return len(self._ready[resources]), max(phases.values()), phases.total()

    def class_of(self, task: Task) -> ResourceClass:
        return self._classes[task.id]

    def peek(self, resources: ResourceClass) -> Task | None:
        return self._tasks[self._ready[resources][0][2]] if self._ready[resources] else None

    def take(self, resources: ResourceClass) -> Task:
        return self._tasks[heapq.heappop(self._ready[resources])[2]]

    def put_back(self, task: Task, resources: ResourceClass | None = None) -> None:
        if resources:
            resources = resources._replace(is_urgent=self._classes[task.id].is_urgent)
            self._phases[self._classes[task.id]][task.kind.phase] -= 1
            self._phases[resources][task.kind.phase] += 1
            self._classes[task.id] = resources
        # Known long tasks go first, since one that starts last holds up the end of the run.
        entry = self._entry(task, -self._seconds(task))
        heapq.heappush(self._ready[self._classes[task.id]], entry)

    def end(self, task: Task, succeeded: bool) -> list[Task]:
        """Returns the tasks that can no longer run, which have ended too."""
        ended = [task]
        self._forget(task)
        self._reading.discard(task.id)
        if self._held_back and len(self._reading) < self._readers:
            self._admit(self._tasks[heapq.heappop(self._held_back)[2]])
        for earlier in ended:
            for follower in self._followers.pop(earlier.id, ()):
                if self._tasks.get(follower.id) is not follower:
                    continue
                self._blockers[follower.id] -= 1
                if not succeeded and earlier.id in follower.after:
                    self._forget(follower)
                    ended.append(follower)
                elif not self._blockers[follower.id]:
                    self._admit(follower)
        self.tally.subtract((each.kind.label, "unfinished") for each in ended)
        self.tally.update((each.kind.label, "done" if succeeded else "failed") for each in ended)
        return ended[1:]

    def _forget(self, task: Task) -> None:
        self._phases[self._classes.pop(task.id)][task.kind.phase] -= 1
        del self._tasks[task.id], self._numbers[task.id], self._blockers[task.id]

    def _entry(self, task: Task, rank: float) -> _Entry:
        """Of urgent tasks, those go first whose steps are the next to be purged."""
        rank = _oldest(task) if self._classes[task.id].is_urgent else rank
        return rank, self._numbers[task.id], task.id

    def _admit(self, task: Task) -> None:
        if task.work.READS_CASE and len(self._reading) >= self._readers:
            heapq.heappush(self._held_back, self._entry(task, 0))
            return
        self._reading.update([task.id] if task.work.READS_CASE else [])
        self.put_back(task)


def _oldest(task: Task) -> float:
    return min(task.reads.values(), default=-math.inf)
