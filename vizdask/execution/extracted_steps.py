"""Committing what tasks have extracted, and telling when a step is no longer needed."""

from collections import Counter

from vizdask.planning.plan import Plan
from vizdask.planning.task import Task
from vizdask.store.integrity import commit_file


class ExtractedSteps:
    def __init__(self, plan: Plan) -> None:
        self._manifest, self._times = plan.manifest, plan.graph.times
        self._readers = Counter(time for task in plan.tasks for time in task.reads.values())

    def task_done(self, task: Task) -> list[float]:
        """Returns the times for which the campaign now needs its cases no longer."""
        lacking = set[str]()
        for batch, group in task.writes:
            commit_file(self._manifest, batch, group)
            lacking.update(batch.files[group].lacks if group in batch.files else task.reads)
        if task.writes:  # others may end while the next plan is being made
            self._manifest.flush()
        read = [time for step, time in task.reads.items() if step not in lacking]
        self._readers.subtract(read)
        return [time for time in read if not self._readers[time] and time in self._times]
