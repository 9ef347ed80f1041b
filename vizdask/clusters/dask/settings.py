"""Dask's settings, for the driver's process and for workers in batch jobs."""

from typing import Any

from vizdask.clusters.hardware.pools import Pool

_ALWAYS: dict[str, Any] = {
    "distributed.worker.http.routes": [],  # they would be open to every user of the node
    "distributed.worker.memory.terminate": False,  # our guard counts child processes too
    # Set for another cluster, these would misdirect our jobs and break the dashboard's link.
    "distributed.scheduler.contact-address": None,
    "distributed.scheduler.dashboard.tls.cert": None,
}
# Work runs in a child that Dask cannot see, so its own memory rules and profiler have no use.
_CAMPAIGN: dict[str, Any] = {
    **{f"distributed.worker.memory.{rule}": False for rule in ("target", "spill", "pause")},
    "distributed.worker.profile.enabled": False,
    "distributed.diagnostics.nvml": False,  # it would read the job's first GPU for every worker
    # A user's or a site's timers would end a run that waits for the queue or for its solver.
    "distributed.scheduler.idle-timeout": None,
    "distributed.scheduler.no-workers-timeout": None,
    "distributed.worker.lifetime.duration": None,
}


def driver_settings(is_campaign: bool) -> dict[str, Any]:
    if not is_campaign:
        return _ALWAYS
    # Short logs keep the driver's memory flat.
    campaign = {
        "distributed.scheduler.active-memory-manager.start": False,
        "distributed.diagnostics.computations.nframes": 0,
        "distributed.admin.low-level-log-length": 200,
        "distributed.scheduler.dashboard.tasks.task-stream-length": 2000,
    }
    return {**_ALWAYS, **_CAMPAIGN, **campaign}


def worker_environment(pool: Pool, is_campaign: bool) -> dict[str, str]:
    settings = {**_ALWAYS, **(_CAMPAIGN if is_campaign else {})}
    # The nanny would otherwise set these to 1, before any library is loaded.
    threads = {
        f"{name}_NUM_THREADS": str(pool.barricade.threads) for name in ("OMP", "OPENBLAS", "MKL")
    }
    named = {
        "DASK_" + key.upper().replace(".", "__").replace("-", "_"): str(value)
        for key, value in settings.items()
    }
    return named if is_campaign else {**named, **threads}
