"""The ways in which workers are started."""

from distributed import Scheduler

from vizdask.clusters.backend import Backend, ConnectionInfo
from vizdask.clusters.local import LocalJobs
from vizdask.config.profiles.choice import ALLOCATION, LOCAL


def open_backend(kind: str, scheduler: Scheduler, connection: ConnectionInfo) -> Backend:
    if kind == LOCAL:
        return LocalJobs(scheduler, connection)
    # dask-jobqueue is slow to import, and a local run needs none of it.
    from vizdask.clusters.batch.jobs import BatchJobs
    from vizdask.clusters.batch.slurm.steps import Steps

    return Steps(connection) if kind == ALLOCATION else BatchJobs(kind, scheduler, connection)
