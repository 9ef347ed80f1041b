"""Which whole jobs to submit and to release: a pure function of a snapshot.

Dask's own `adapt()` cannot drive pools whose jobs hold several workers, or tell pools apart.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from vizdask.clusters.hardware.pools import Pool
from vizdask.config.units import counted

# An idle job is kept this long for tasks that are about to become ready. Queueing again costs more.
LINGER_S = 30.0
_MAKES_WAY = "it makes way for waiting tasks of another size"


@dataclass(frozen=True)
class Demand:
    """Tasks that the same workers can take."""

    options: tuple[Pool, ...]  # where to submit for them, in order of preference
    ready: int
    width: int  # how many could soon run at once; it sizes new jobs
    unfinished: int  # running, ready, or waiting for other tasks
    avoid: str = ""  # a node that will not do
    is_patient: bool = False  # a job that stands by may yet get through them alone


@dataclass(frozen=True)
class JobView:
    name: str
    pool: Pool
    workers: int
    busy: int
    serves: frozenset[int]  # the demands whose tasks it may take
    pended_s: float | None  # None once it runs
    idle_s: float  # since it last had, or was counted on for, a task
    leaving: bool = False  # released, but still holding its node
    holds_results: bool = False
    is_standby: bool = False


@dataclass(frozen=True)
class Bounds:
    """How many jobs there may be, on all partitions together."""

    least: int = 0
    most: float = math.inf
    pools: tuple[Pool, ...] = ()  # whole jobs of these make up the least
    linger_s: float = LINGER_S
    standby: tuple[Pool, ...] = ()  # a job of one worker is needed, before any other


UNBOUNDED = Bounds()


@dataclass(frozen=True)
class Submit:
    pool: Pool
    workers: int
    reason: str
    avoid: str
    is_standby: bool = False


@dataclass
class Decision:
    submit: list[Submit] = field(default_factory=list)
    release: dict[str, str] = field(default_factory=dict)  # job: reason
    drain: set[str] = field(default_factory=set)  # above the ceiling: give these no more tasks
    needed: set[str] = field(default_factory=set)


def node_part(pool: Pool) -> Fraction:
    """How much of the ceiling a job takes. However small, a batch job may land on a node alone."""
    return Fraction(1, pool.barricade.workers) if pool.partition.is_local else Fraction(1)


def whole_job(pool: Pool) -> int:
    """In workers."""
    return 1 if pool.partition.is_local else pool.barricade.workers


def decide(
    demands: Sequence[Demand],
    jobs: Sequence[JobView],
    ceilings: Mapping[str, int],
    paused: frozenset[str] = frozenset(),
    bounds: Bounds = UNBOUNDED,
) -> Decision:
    """`ceilings` are in nodes, by partition. Nothing is submitted to a `paused` partition."""
    decision = Decision()
    room = {name: Fraction(ceiling) for name, ceiling in ceilings.items()}
    if standby := _place_for_standby(bounds.standby, jobs, room, paused):
        room[standby.partition.name] -= 1
    kept = _within_ceilings(jobs, room, decision)
    if standby and room[standby.partition.name] >= 0:
        decision.submit.append(Submit(standby, 1, "it stands by for the solver's steps", "", True))
    while len(kept) > bounds.most:
        decision.release[kept.pop().name] = "the cluster was scaled down"
    claims = _claim_workers(demands, kept, standby is not None, decision.needed)
    _submit_for_unmet(claims, kept, room, paused, bounds, decision)
    wanted = {p.partition.name for c in claims if c.unmet > 0 for p in c.demand.options} - paused
    _release_unneeded(claims, kept, wanted, bounds, decision)
    if not wanted:
        _make_up(len(kept), room, paused, bounds, decision)
    elif not decision.release and not any(job.leaving for job in jobs):
        _release_one_held(claims, kept, wanted, decision)
    return decision


def _place_for_standby(
    pools: Sequence[Pool],
    jobs: Sequence[JobView],
    room: Mapping[str, Fraction],
    closed: frozenset[str],
) -> Pool | None:
    """Other jobs make way for it."""
    taken = Counter(job.pool.partition.name for job in jobs if job.is_standby)
    return _first_with_room(pools, {name: room[name] - taken[name] for name in room}, closed)


def _is_stuck(job: JobView) -> bool:
    return job.pended_s is not None and job.pended_s > job.pool.partition.profile.patience


def _within_ceilings(
    jobs: Sequence[JobView], room: dict[str, Fraction], decision: Decision
) -> list[JobView]:
    """Takes each job out of `room`, and returns those that may stay, the most useful first."""
    kept = []
    held: dict[str, Fraction] = defaultdict(Fraction)
    for job in sorted(
        jobs,
        key=lambda j: (
            not j.is_standby,
            j.pended_s is not None,
            -j.busy,
            not j.holds_results,
            -(j.pended_s or 0),
        ),
    ):
        name, part = job.pool.partition.name, node_part(job.pool)
        held[name] += part
        if job.leaving:
            continue
        if room[name] >= part:
            room[name] -= part
            held[name] -= part
            kept.append(job)
        elif job.busy:
            decision.drain.add(job.name)
        else:
            decision.release[job.name] = "it is above the ceiling"
    for name, part in held.items():
        room[name] -= part
    return kept


class _Claim:
    """One demand's part in a decision."""

    def __init__(self, index: int, demand: Demand, jobs: Sequence[JobView]) -> None:
        self.demand = demand
        self.jobs = sorted((job for job in jobs if index in job.serves), key=_is_stuck)
        self.job_count = len(self.jobs)
        self.workers = sum(job.workers for job in self.jobs if not _is_stuck(job))
        self.unmet = demand.ready
        if demand.ready and all(pool.partition.is_local for pool in demand.options):
            # Local workers cost nothing while they wait, so they start ahead of their tasks.
            self.unmet = max(demand.ready, demand.width - sum(job.busy for job in self.jobs))
        self.on_stuck_jobs = 0

    def take(self, free: dict[str, int], needed: set[str]) -> None:
        """Stuck jobs keep their places in the queue while tasks wait: the first to start wins."""
        waiting, stuck = self.unmet, Counter[str]()
        for job in self.jobs:
            partition = job.pool.partition.name
            if _is_stuck(job):
                taken = min(free[job.name], waiting - stuck[partition])
                stuck[partition] += taken
            else:
                taken = min(free[job.name], self.unmet)
                self.unmet -= taken
                waiting -= taken if job.pended_s is None else 0
            if taken:
                free[job.name] -= taken
                needed.add(job.name)
        self.on_stuck_jobs = stuck.total()

    def expected(self, needed: set[str]) -> list[str]:
        """The other jobs that could have a task once those that are waited for have ended."""
        left = self.demand.unfinished - sum(j.workers for j in self.jobs if j.name in needed)
        names = []
        for job in self.jobs:
            if left > 0 and job.name not in needed:
                names.append(job.name)
                left -= job.workers
        return names


def _claim_workers(
    demands: Sequence[Demand], kept: Sequence[JobView], adds_standby: bool, needed: set[str]
) -> list[_Claim]:
    """Gives the free workers to the demands, and adds the jobs that have work to `needed`."""
    claims = [_Claim(index, demand, kept) for index, demand in enumerate(demands)]
    free = {job.name: job.workers - job.busy for job in kept}
    for claim in claims:
        claim.take(free, needed)
        if claim.demand.is_patient and (adds_standby or any(job.is_standby for job in claim.jobs)):
            claim.unmet = 0
    needed.update(job.name for job in kept if job.busy)
    return claims


def _submit_for_unmet(
    claims: Sequence[_Claim],
    kept: Sequence[JobView],
    room: dict[str, Fraction],
    paused: frozenset[str],
    bounds: Bounds,
    decision: Decision,
) -> None:
    """A partition whose jobs have pended too long gets more only for what no other one can take."""
    stuck = {job.pool.partition.name for job in kept if _is_stuck(job)}
    spare = bounds.most - len(kept)
    _submit(claims, room, paused | stuck, spare, bounds, decision)
    for claim in claims:
        claim.unmet -= claim.on_stuck_jobs
    _submit(claims, room, paused, spare, bounds, decision)


def _submit(
    claims: Sequence[_Claim],
    room: dict[str, Fraction],
    closed: frozenset[str],
    spare: float,
    bounds: Bounds,
    decision: Decision,
) -> None:
    def place(claim: _Claim) -> Pool | None:
        is_wanted = claim.unmet > 0 and len(decision.submit) < spare
        return _first_with_room(claim.demand.options, room, closed) if is_wanted else None

    # Demands take turns, so that both stages run at once and fewer nodes have to change over.
    while turns := [(claim, pool) for claim in claims if (pool := place(claim))]:
        claim, pool = min(turns, key=lambda turn: turn[0].job_count)
        wanted = max(claim.unmet, claim.demand.width - claim.workers)
        workers = whole_job(pool) if bounds.least else min(whole_job(pool), wanted)
        reason = f"{counted(claim.unmet, f'{pool.stage} task')} without a worker"
        if pool is not claim.demand.options[0]:
            reason += f", and {claim.demand.options[0].partition.name} is full or slow to start"
        decision.submit.append(Submit(pool, workers, reason, claim.demand.avoid))
        room[pool.partition.name] -= node_part(pool)
        claim.unmet -= workers
        claim.workers += workers
        claim.job_count += 1


def _release_unneeded(
    claims: Sequence[_Claim],
    kept: Sequence[JobView],
    wanted: set[str],
    bounds: Bounds,
    decision: Decision,
) -> None:
    """`wanted` are the partitions on which tasks wait for room."""
    expected = {name for claim in claims for name in claim.expected(decision.needed)}
    standing = [j for j in kept if j.pool in bounds.pools and j.workers == whole_job(j.pool)]
    held = {job.name for job in (*standing[: bounds.least], *(j for j in kept if j.holds_results))}
    for job in kept:
        if job.name in decision.needed or job.name in held or job.is_standby:
            continue
        if job.name not in expected:
            decision.release[job.name] = "no task is left for it"
        elif job.pool.partition.name in wanted:
            decision.release[job.name] = _MAKES_WAY
        elif job.idle_s > bounds.linger_s:
            decision.release[job.name] = f"it was idle for {bounds.linger_s:.0f} s"


def _release_one_held(
    claims: Sequence[_Claim], kept: Sequence[JobView], wanted: set[str], decision: Decision
) -> None:
    """A job that is held makes way too, one at a time. Results go only if nothing else helps."""
    has_none = any(claim.unmet > 0 and not claim.job_count for claim in claims)
    for job in reversed(kept):
        is_idle = job.name not in decision.needed and job.pool.partition.name in wanted
        if is_idle and not job.is_standby and (has_none or not job.holds_results):
            decision.release[job.name] = _MAKES_WAY
            return


def _make_up(
    kept: int, room: dict[str, Fraction], closed: frozenset[str], bounds: Bounds, decision: Decision
) -> None:
    while kept + len(decision.submit) < bounds.least:
        if not (pool := _first_with_room(bounds.pools, room, closed)):
            return
        reason = f"the cluster keeps {counted(bounds.least, 'job')}"
        decision.submit.append(Submit(pool, whole_job(pool), reason, ""))
        room[pool.partition.name] -= node_part(pool)


def _first_with_room(
    pools: Sequence[Pool], room: Mapping[str, Fraction], closed: frozenset[str]
) -> Pool | None:
    usable = (pool for pool in pools if pool.partition.name not in closed)
    return next((pool for pool in usable if room[pool.partition.name] >= node_part(pool)), None)
