"""Keeping pace with a solver: how often to look, which job stands by, and when to warn."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

from vizdask.clusters.dask.demand import stage_pool
from vizdask.clusters.scaling.fleet import Fleet
from vizdask.clusters.scaling.jobs import WorkerDemand
from vizdask.clusters.scaling.scaler import LINGER_S, Demand
from vizdask.clusters.scaling.standby import Standby
from vizdask.config.units import format_duration
from vizdask.execution.dispatch import Dispatcher
from vizdask.planning.following.watch import silence_allowed_s
from vizdask.planning.plan import Plan
from vizdask.planning.sizing import ResourceClass
from vizdask.planning.task import Task
from vizdask.store.event_log import EventLog

_QUICKEST_LOOK_S, _SLOWEST_LOOK_S = 0.1, 0.5
_LOOK_REST = 5  # times its own duration, to spare a slow file system
_LONGEST_PATIENCE_S = 60.0
_SLOW_ROUNDS = 2  # in a row


class Pace:
    def __init__(self, plan: Plan, dispatcher: Dispatcher, fleet: Fleet, events: EventLog) -> None:
        self.pause_s = _QUICKEST_LOOK_S
        self._sizer, self._watches = plan.sizer, plan.watches.values()
        self._every = plan.source.campaign.times.every
        self._dispatcher, self._fleet, self._events = dispatcher, fleet, events
        self._round: tuple[float, int] | None = None  # of extraction: when it began, and its steps
        self._slow_rounds = 0
        self._stand_by()

    @property
    def _interval(self) -> float | None:
        return min(filter(None, (watch.interval for watch in self._watches)), default=None)

    def looked(self, seconds: float, is_extracting: bool) -> None:
        usual = min(max((self._interval or 0) / 50, _QUICKEST_LOOK_S), _SLOWEST_LOOK_S)
        self.pause_s = max(usual, min(_LOOK_REST * seconds, _SLOWEST_LOOK_S), seconds)
        if self._round and not is_extracting:
            (began, steps), self._round = self._round, None
            self._judge((time.monotonic() - began - self.pause_s) / steps)
        self._stand_by()

    def planned(self, plan: Plan, urgent: Sequence[Task], draws: bool) -> None:
        """Another job is worth asking for only if the standing one cannot keep up."""
        now, patience = time.monotonic(), min((self._interval or 0) / 2, _LONGEST_PATIENCE_S)
        for is_urgent in [True] * bool(urgent) + [False] * draws:
            self._dispatcher.patient_until[is_urgent] = now + max(patience, 2 * _SLOWEST_LOOK_S)
        times = {time for task in urgent if task.writes for time in task.reads.values()}
        self._round = (now, len(times)) if times and plan.graph.is_continued else None

    def stop(self) -> None:
        self._fleet.standby = None
        self._dispatcher.patient_until.clear()
        for job in self._fleet.jobs.values():
            job.is_standby = False

    def _judge(self, seconds: float) -> None:
        """`seconds` for each step. If that passes the solver's, each round has more steps."""
        allowed = (self._interval or math.inf) * self._every
        self._slow_rounds = self._slow_rounds + 1 if seconds > 1.1 * allowed else 0
        if self._slow_rounds == _SLOW_ROUNDS:
            self._events.warn_once(
                f"Extraction takes {format_duration(seconds)} a step, and the solver "
                f"{format_duration(allowed)}, so a purge may overtake it. Raise --max-nodes, the "
                "profile's 'readers' or the solver's purgeWrite, or draw fewer steps with 'every'.",
                topic="slow",
            )

    def _stand_by(self) -> None:
        now, fleet = time.monotonic(), self._fleet
        is_alive = any(now - w.active_at < silence_allowed_s(w.interval) for w in self._watches)
        queues = not all(p.is_local or p.allocated for p in self._sizer.partitions)
        # Without a queue to wait in, the workers that there are stay warm, and make way as needed.
        linger_s = math.inf if is_alive and not queues else LINGER_S
        fleet.bounds = replace(fleet.bounds, linger_s=linger_s)
        fleet.standby = self._standby() if is_alive and queues else None

    def _standby(self) -> Standby:
        has_room = sum(self._fleet.ceilings.values()) > 1
        classes = [c for c in self._dispatcher.queue.classes() if c.is_urgent]
        if not has_room:  # no other job can run beside it
            classes += map(ResourceClass, self._sizer.stages)
            self._events.warn_once(
                "With room for one node, the job that stands by must end before its successor is "
                "submitted. Steps may be purged in that gap. To close it, allow a second node "
                "with --max-nodes or --partition.",
                topic="gaps",
            )
        largest = max(
            (each._replace(avoid="") for each in classes if self._sizer.options(each)),
            key=lambda each: (each.beyond_bytes, each.stage == "heavy"),
            default=ResourceClass(next(iter(self._sizer.stages), "base")),
        )
        unsized = (stage_pool(partition, "base") for partition in self._sizer.partitions)
        pools = self._sizer.options(largest) or tuple(filter(None, unsized))
        demand = Demand(tuple(pool for pool in pools if not pool.partition.is_local), 0, 0, 0)
        spare_s = (self._interval or math.inf) if has_room else math.inf
        return Standby(WorkerDemand(demand, largest.beyond_bytes), spare_s, has_room)
