"""What a run has cost, from its record. What was not measured is None."""

from collections import defaultdict
from statistics import fmean
from typing import Any

from vizdask.clusters.hardware.activity import ACTIVITIES

_JOULES_PER_KWH = 3.6e6


def held_span(job: dict[str, Any], record: dict[str, Any]) -> tuple[float, float] | None:
    """By the batch system's clock if it told us, else by ours. None if the job never started."""
    if "held_until" in job:
        return job["held_from"], job["held_until"]
    if "started" not in job:
        return None
    return job.get("held_from", job["started"]), job.get("ended", record["last_seen"])


def cost(record: dict[str, Any]) -> dict[str, Any]:
    """Hours as the batch system counts them: a job's time, times its nodes, CPUs or GPUs."""
    busy: dict[str, float] = defaultdict(float)
    for attempt in record["attempts"]:
        busy[attempt["job"]] += attempt["seconds"]
    hours: dict[str, dict[str, float]] = {}
    is_exact = True
    for job in record["jobs"]:
        if not (span := held_span(job, record)):
            continue
        is_exact &= "held_until" in job or (
            "ended" in job and job["kind"] in ("local", "allocation")
        )
        held = span[1] - span[0]
        idle = max(held - busy[job["job"]] / job["workers"], 0)
        # Local workers share one machine and its GPUs.
        part = 1 if job["id"] else 1 / job["workers_per_node"]
        gpus = job["gpus"] if job["id"] else part * job["node_gpus"]
        for name, amount in (("node", part), ("core", job["cpus"]), ("gpu", gpus)):
            if amount:
                line = hours.setdefault(name, {"held": 0.0, "idle": 0.0})
                line["held"] += amount * held / 3600
                line["idle"] += amount * idle / 3600
    return {
        **{f"{name}_hours": hours.get(name) for name in ("node", "core", "gpu")},
        "gpu_kwh": _energy(record["gpu_energy"]),
        "is_exact": is_exact,
    }


def idle_seconds(record: dict[str, Any]) -> float:
    """How long a worker had no task, on average, its start included."""
    spans = [(job["workers"], span) for job in record["jobs"] if (span := held_span(job, record))]
    held = sum(workers * (until - since) for workers, (since, until) in spans)
    idle = held - sum(attempt["seconds"] for attempt in record["attempts"])
    return float(max(idle, 0) / max(sum(workers for workers, _ in spans), 1))


def gpu_use(job: str, record: dict[str, Any]) -> dict[str, float | None]:
    """The energy of one job's GPUs, and their mean activity, from 0 to 1."""
    spans = [by_job[job] for by_job in record["gpu_energy"].values() if job in by_job]
    means = [by_job[job] for by_job in record["gpu_activity"].values() if job in by_job]
    use = {"kwh": sum(last - first for first, last in spans) / _JOULES_PER_KWH or None}
    for name in ACTIVITIES:
        known = [(each[name], each["counted_s"]) for each in means if name in each]
        use[name] = fmean(*zip(*known, strict=True)) if known else None
    return use


def _energy(readings: dict[str, dict[str, list[float]]]) -> float | None:
    """Each GPU's counter rose over the spans of our jobs. Where those overlap, it counts once."""
    total = 0.0
    for by_job in readings.values():
        reached = 0.0
        for first, last in sorted(by_job.values()):
            total += max(last - max(first, reached), 0)
            reached = max(reached, last)
    return total / _JOULES_PER_KWH if total else None
