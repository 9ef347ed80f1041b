"""Following a case in this process: the real follower, whose tasks are done as it gives them."""

import asyncio
from collections import defaultdict
from types import SimpleNamespace

from tests.support.campaigns import do_tasks, write_campaign
from vizdask.clusters.scaling.scaler import UNBOUNDED
from vizdask.execution.following import Follower
from vizdask.execution.task_queue import TaskQueue
from vizdask.planning.plan import Options, make_plan
from vizdask.store.event_log import EventLog


class Followed:
    def __init__(self):
        self.queue, self.patient_until = TaskQueue(lambda task: 0, 1), defaultdict(float)
        self.plans, self.events = [], []

    def add(self, plan, tasks, urgent=()):
        do_tasks(plan, tasks)
        self.plans.append(plan)
        self._is_behind = any(t.kind.phase != "join" for t in plan.tasks if t not in tasks)

    def close(self):
        self.queue.is_open = False

    def stop(self, why):
        raise AssertionError(why)

    def has_reached(self, goal):
        if callable(goal):
            return goal(self)
        reached = [inputs.steps[-1].time for inputs in self.plans[-1].inputs]
        return goal in reached and not self._is_behind

    def said(self, kind):
        return [e.get("message") or e["why"] for e in self.events if e["event"] == kind]


def follow(folder, solver, idle_s=float("inf"), **keys):
    """`solver` is a generator that writes the case, and yields the time that it then waits for.

    Or it yields a function of the `Followed`, and waits until that is true.
    """
    followed, plan = Followed(), make_plan(Options(write_campaign(folder, **keys), follow=True))
    fleet = SimpleNamespace(bounds=UNBOUNDED, jobs={})
    plan.begin()

    async def solve():
        for goal in solver:
            while not (followed.plans and followed.has_reached(goal)):
                await asyncio.sleep(0.01)

    async def run():
        follower = Follower(plan, followed, fleet, EventLog(None, followed.events.append))
        await asyncio.gather(follower.run(idle_s), solve())

    asyncio.run(run())
    return followed
