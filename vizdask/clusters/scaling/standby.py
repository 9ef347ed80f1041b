"""The one small job that waits for a solver's next step, and when it is renewed."""

from collections.abc import Sequence
from dataclasses import dataclass

from vizdask.clusters.scaling.jobs import Job, WorkerDemand

# The part of its time after which a job's successor is asked for. An unused walltime costs nothing,
# and the queue may be long. But where the two cannot overlap, each renewal leaves a gap.
_RENEWED_AT, _RENEWED_WITH_GAP_AT = 0.5, 0.85


@dataclass(frozen=True)
class Standby:
    want: WorkerDemand  # the tasks that it must be able to take
    spare_s: float  # the longest other task that it takes
    may_overlap: bool  # with its successor


def review(standby: Standby | None, jobs: Sequence[Job], now: float) -> tuple[dict[Job, str], bool]:
    """Returns the standing jobs that are to go, with why; and whether another is needed."""
    standing = [job for job in jobs if job.is_standby and job.is_open]
    if not standby:
        return dict.fromkeys(standing, "the solver has fallen silent"), False
    part = _RENEWED_AT if standby.may_overlap else _RENEWED_WITH_GAP_AT
    fit = [job for job in standing if job.fits(standby.want, now)]
    fresh = [job for job in fit if job.part_used(now) < part]
    retired = {job: "a larger one must stand by" for job in standing if job not in fit}
    if not standby.may_overlap or any(job.workers for job in fresh):
        retired |= {job: "it is renewed before its walltime" for job in fit if job not in fresh}
    return retired, not fresh
