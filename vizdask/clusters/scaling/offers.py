"""Which jobs offer their resources to Dask's scheduler, and what tasks ask of it.

Dask gives a task to any worker that carries enough. So a job that should fall idle, to be released
or to make way for another stage, gives up its resources for as long as tasks could land on it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from vizdask.clusters.scaling.jobs import Job, WorkerDemand


@dataclass
class Opening:
    """Room for the tasks of one demand."""

    jobs: list[Job] = field(default_factory=list)  # that they are meant for
    slots: int = 0  # how many more of them Dask may be given
    gpu_slots: int = 0  # how many of those find a worker with a GPU
    memory: float = 0.0  # what each asks for: the least MEM of those jobs
    workers: list[str] | None = None  # only where resources cannot keep them off an unfit job


def make_offers(
    wants: Sequence[WorkerDemand], on_the_way: Sequence[int], jobs: Sequence[Job], now: float
) -> tuple[list[Opening], set[Job]]:
    """Returns an opening for each demand, and the jobs that offer their resources.

    `on_the_way` counts those of each demand's ready tasks that Dask has and has not yet placed.
    """
    # The fullest jobs first, so that the others fall idle and can be released.
    jobs = sorted((job for job in jobs if job.is_open and job.workers), key=lambda j: -len(j.busy))
    free = {job: len(job.workers.keys() - job.busy - job.starting) for job in jobs}
    openings = [
        _opening(want, sent, free, now) for want, sent in zip(wants, on_the_way, strict=True)
    ]
    meant = {job for opening in openings for job in opening.jobs}
    asked = [{"MEM": opening.memory} for opening in openings if opening.jobs]
    offering = meant | {job for job in jobs if not any(map(job.pool.carries, asked))}
    for want, opening in zip(wants, openings, strict=True):
        reached = (job for job in offering if job.pool.carries({"MEM": opening.memory}))
        if opening.slots and not all(job.fits(want, now) for job in reached):
            opening.workers = [address for job in opening.jobs for address in job.workers]
    return openings, offering


def given_up(resources: Mapping[str, float]) -> dict[str, float]:
    return dict.fromkeys(resources, 0)


def _opening(want: WorkerDemand, sent: int, free: dict[Job, int], now: float) -> Opening:
    """Takes its workers out of `free`."""
    opening, waiting = Opening(slots=-sent, gpu_slots=-sent), want.demand.ready
    for job in free if waiting else ():
        if (waiting or job.busy) and job.serves(want, now):
            taken = min(free[job], waiting)
            free[job], waiting = free[job] - taken, waiting - taken
            opening.jobs.append(job)
            opening.slots += taken
            opening.gpu_slots += taken * ("GPU" in job.pool.resources)
    opening.slots = max(opening.slots, 0)
    opening.memory = min((job.pool.resources["MEM"] for job in opening.jobs), default=0)
    return opening
