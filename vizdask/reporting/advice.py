"""Right-sizing: the memory that each stage should ask for, from what its tasks have taken."""

import math
from typing import Any

from vizdask.clusters.hardware.barricade import workers_that_fit
from vizdask.config.units import GB, MB
from vizdask.planning.plan import Plan

_LEAST_BYTES = 512 * MB  # below this, a library's first use can double a task


def advise(plan: Plan) -> list[dict[str, Any]]:
    """An entry for each pool. It has a size once one of its tasks has been measured."""
    advice = []
    for pool in plan.pools:
        measured = plan.sizer.measured(pool.stage)
        entry: dict[str, Any] = {
            "stage": pool.stage,
            "partition": pool.partition.name,
            "is_auto": not plan.sizer.is_stated(pool),
            "asked_bytes": pool.task_bytes,
            "limit_bytes": pool.barricade.limit_bytes,
            "workers_before": pool.barricade.workers,
        }
        if measured:
            peak, needed, entry["is_partial"] = measured
            size = _rounded_up(max(needed, _LEAST_BYTES))
            workers = workers_that_fit(pool.partition.node, size)
            text = f"{size // GB}GB" if size % GB == 0 else f"{size // MB}MB"
            entry |= {"peak_bytes": peak, "memory": text, "memory_bytes": size, "workers": workers}
        advice.append(entry)
    return advice


def _rounded_up(size: int) -> int:
    """To a figure that people would write."""
    step = 128 * MB if size < 2 * GB else GB if size < 50 * GB else 5 * GB
    return math.ceil(size / step) * step
