"""Batch systems. A new one is a module with a `BatchSystem`, and a line in `BATCH_SYSTEMS`."""

import functools
import pkgutil
from collections.abc import Mapping, Sequence
from typing import Any

from vizdask.clusters.batch.system import BatchSystem, Held
from vizdask.config.profiles.choice import BATCH_SYSTEMS


@functools.cache
def system_named(name: str) -> BatchSystem:
    system: BatchSystem = pkgutil.resolve_name(BATCH_SYSTEMS[name])()
    return system


def held_times(run_name: str, jobs: Sequence[Mapping[str, Any]]) -> Held:
    """By job name, for jobs as the event log describes them."""
    held: Held = {}
    for kind in BATCH_SYSTEMS:
        if names := {job["id"]: job["job"] for job in jobs if job.get("kind") == kind}:
            found = system_named(kind).held_times(run_name, list(names))
            held |= {names[job_id]: times for job_id, times in found.items() if job_id in names}
    return held
