"""A simulated batch queue, driven by the real scaler."""

import heapq
import itertools
import random
import time
from dataclasses import dataclass, field

from vizdask.clusters.hardware.partition import resolve
from vizdask.clusters.hardware.pools import StageDemand, size_pool
from vizdask.clusters.scaling.scaler import Demand, JobView, decide
from vizdask.config.profiles.profile import find_profile


def shipped_pools(*names):
    """By stage, in order of preference."""
    partitions = [resolve(find_profile(name), None) for name in names]
    return {s: tuple(size_pool(p, StageDemand(s)) for p in partitions) for s in ("heavy", "base")}


@dataclass
class Job:
    pool: object
    size: int
    submitted: float
    starts: float
    needed: float
    ends: list = field(default_factory=list)  # of its running tasks
    worked: bool = False


@dataclass
class Outcome:
    done: int = 0
    jobs: list = field(default_factory=list)
    most_nodes: dict = field(default_factory=dict)
    decision_seconds: list = field(default_factory=list)
    reversals: int = 0  # submissions to a pool that had released a job, with none out of patience


def simulate(tasks, ceilings, delay, seed=0, tick=20):
    """`tasks` are counts by stage, and `delay(partition, random)` is how long a job pends."""
    dice, pools, outcome = random.Random(seed), shipped_pools(*ceilings), Outcome()
    waiting, jobs, names, spent = {"heavy": 0, "base": 0} | tasks, {}, itertools.count(), set()
    for now in itertools.count(0, tick):
        for job in jobs.values():
            while job.ends and job.ends[0] <= now:
                heapq.heappop(job.ends)
                outcome.done += 1
        for job in sorted(jobs.values(), key=lambda job: -len(job.ends)):
            while job.starts <= now and len(job.ends) < job.size and waiting[job.pool.stage]:
                heapq.heappush(job.ends, now + dice.uniform(30, 300))
                waiting[job.pool.stage] -= 1
                job.worked = True
        if not jobs and not any(waiting.values()):
            return outcome
        left = {
            s: waiting[s] + sum(len(j.ends) for j in jobs.values() if j.pool.stage == s)
            for s in pools
        }
        demands = [Demand(pools[s], waiting[s], left[s], left[s]) for s in pools]
        views = [
            JobView(
                name,
                job.pool,
                job.size,
                len(job.ends),
                frozenset([list(pools).index(job.pool.stage)]),
                None if job.starts <= now else now - job.submitted,
                now - job.needed,
            )
            for name, job in jobs.items()
        ]
        started = time.perf_counter()
        decision = decide(demands, views, ceilings)
        outcome.decision_seconds.append(time.perf_counter() - started)
        for name in decision.needed:
            jobs[name].needed = now
        for name in decision.release:
            job = jobs.pop(name)
            assert not job.ends, "a busy job was released"
            spent.add(job.pool.name)
        overdue = any((v.pended_s or 0) > v.pool.partition.profile.patience for v in views)
        for submit in decision.submit:
            starts = now + delay(submit.pool.partition.name, dice)
            outcome.jobs.append(Job(submit.pool, submit.workers, now, starts, now))
            outcome.reversals += submit.pool.name in spent and not overdue
            jobs[str(next(names))] = outcome.jobs[-1]
        for name in ceilings:
            held = sum(job.pool.partition.name == name for job in jobs.values())
            outcome.most_nodes[name] = max(outcome.most_nodes.get(name, 0), held)
    raise AssertionError
