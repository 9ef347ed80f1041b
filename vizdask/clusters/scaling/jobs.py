"""The fleet's record of one job."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from vizdask.clusters.backend import JobStatus
from vizdask.clusters.hardware.pools import Pool
from vizdask.clusters.scaling.scaler import Demand

# A task is not started unless this many times its known duration is left.
TIME_MARGIN = 1.2


@dataclass(frozen=True)
class WorkerDemand:
    """A demand, with what a job must offer to serve it."""

    demand: Demand
    beyond_bytes: int = 0
    seconds: float = 0.0  # of its next task, if known
    resources: Mapping[str, float] | None = None  # if given, any job that carries them will do
    is_urgent: bool = False  # any job that they fit will do


@dataclass(eq=False)
class Job:
    name: str
    pool: Pool
    size: int
    submitted_at: float
    needed_at: float
    id: str = ""
    node: str = ""
    status: JobStatus = field(default_factory=lambda: JobStatus("pending"))
    started_at: float | None = None
    ends_at: float = math.inf
    workers: dict[str, int] = field(default_factory=dict)  # each one's index, by address
    busy: set[str] = field(default_factory=set)
    starting: set[str] = field(default_factory=set)  # connected, but not yet taking tasks
    holds_results: bool = False
    has_connected: bool = False
    has_worked: bool = False
    empty_since: float | None = None  # running, but with no worker
    draining: bool = False
    avoided: bool = False  # its node has been excluded
    is_standby: bool = False  # it is kept for urgent tasks that are yet to come
    spare_s: float = math.inf  # the longest other task that it then takes
    retired: str = ""  # why it is to go once it is idle
    released_at: float | None = None

    @property
    def is_leaving(self) -> bool:
        return self.released_at is not None or self.status.state == "ending"

    @property
    def is_open(self) -> bool:
        """Whether it may be given tasks."""
        return not (self.draining or self.avoided or self.retired or self.is_leaving)

    def facts(self) -> dict[str, Any]:
        """For the event log."""
        pool, barricade = self.pool, self.pool.barricade
        return {
            "job": self.name,
            "id": None if pool.partition.is_local else self.id,
            "partition": pool.partition.name,
            "kind": pool.partition.kind,
            "stage": pool.stage,
            **vars(barricade.request(self.size)),
            "threads": barricade.threads,
            "task_bytes": pool.task_bytes,
            "share_bytes": barricade.share_bytes,
            "usable_bytes": barricade.node.usable_bytes,
            "workers_per_node": barricade.workers,
            "node_gpus": barricade.node.gpus,
        }

    def serves(self, want: WorkerDemand, now: float) -> bool:
        """Whether it is kept for those tasks. They may fit others, but would pack them badly."""
        if want.resources is not None:
            return self.pool.carries(want.resources) and not self.avoided
        if want.is_urgent or self.is_standby:
            return self.fits(want, now) and (want.is_urgent or want.seconds < self.spare_s)
        stages = (p.stage for p in want.demand.options if p.partition is self.pool.partition)
        return self.pool.stage in stages and self.fits(want, now)

    def fits(self, want: WorkerDemand, now: float) -> bool:
        limit = self.pool.barricade.limit_bytes
        fits = limit > want.beyond_bytes and any(
            pool.partition is self.pool.partition and pool.task_bytes <= limit
            for pool in want.demand.options
        )
        shunned = self.avoided or self.retired or (self.node and self.node == want.demand.avoid)
        return fits and not shunned and self.has_time_for(want.seconds, now)

    def core_seconds(self, now: float) -> float:
        held_s = 0.0 if self.started_at is None else now - self.started_at
        return held_s * self.pool.barricade.request(self.size).cpus

    def part_used(self, now: float) -> float:
        """Of the time that it may run."""
        if self.started_at is None:
            return 0.0
        lasts = min(self.ends_at - self.started_at, self.pool.partition.longest_job_s)
        return (now - self.started_at) / max(lasts, 1)

    def has_time_for(self, seconds: float, now: float) -> bool:
        # A fresh job is as good as any that could replace it.
        return not self.has_worked or now + seconds * TIME_MARGIN < self.ends_at
