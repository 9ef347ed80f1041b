"""Binding a job's workers to cores."""

import os
from collections.abc import Sequence
from contextlib import suppress

from vizdask.clusters.hardware.barricade import Barricade
from vizdask.clusters.hardware.gpus import Gpu
from vizdask.clusters.hardware.placement import place_workers, read_cores


def cpus_of(index: int, barricade: Barricade, gpus: Sequence[Gpu]) -> frozenset[int] | None:
    """Each worker of a job works out the same division. None leaves it unbound."""
    workers = int(os.environ.get("VIZDASK_JOB_WORKERS", 0))
    allowed = os.sched_getaffinity(0)
    # Where the batch system confines no job, a part of a node has no cores of its own, and two
    # jobs would choose the same ones.
    is_ours = len(allowed) < (os.cpu_count() or 0) or barricade.request(workers).cpus >= len(
        allowed
    )
    cores = read_cores(allowed)
    if not is_ours or not index < workers <= len(cores):
        return None
    near = [gpus[worker % len(gpus)].near if gpus else frozenset() for worker in range(workers)]
    return place_workers(cores, near)[index]


def bind_this_process(cpus: frozenset[int]) -> None:
    for thread in os.listdir("/proc/self/task"):  # noqa: PTH208
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread), cpus)
