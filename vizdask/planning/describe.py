"""A plan as plain data, for `plan --json`, the displays and the run's record."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from vizdask.clusters.backend import JobOrder
from vizdask.clusters.hardware.pools import Pool
from vizdask.config.units import GB
from vizdask.planning.plan import Plan
from vizdask.tasks.specs import Command
from vizdask.tasks.work import Frame, Painting


def describe_plan(plan: Plan) -> dict[str, Any]:
    renders: dict[tuple[str, str], dict[str, Any]] = {}
    to_run = Counter(task.output for task in plan.remaining.tasks)
    for task in plan.tasks:
        if task.output and isinstance(task.work, Painting | Command):
            view, variable = task.output
            blank: dict[str, Any] = {
                "view": view,
                "variable": variable,
                "stage": task.stage,
                "frames": 0,
            }
            why = sorted(plan.remaining.reasons.get(task.output, ()))
            blank |= {"to_render": 0, "why": why, "tasks": to_run[task.output]}
            render = renders.setdefault(task.output, blank)
            if isinstance(task.work, Painting):
                label = plan.source.campaign.variables[variable].label
                render.update(label=label, formats=list(task.work.formats), fps=task.work.fps)
                _extend(render.setdefault("positions", []), task.work.frames)
                render["frames"] += len(task.work.frames)
                render["to_render"] += plan.remaining.frames[task.id]
    return {
        "campaign": str(plan.source.document.path.absolute()),
        "output": str(plan.output.root),
        "cases": plan.cases,
        "pools": [_describe_pool(pool, plan) for pool in plan.pools],
        "frames": {"total": plan.total_frames, "to_render": plan.remaining.frames.total()},
        "tasks": {"total": len(plan.tasks), "to_run": len(plan.remaining.tasks)},
        "renders": list(renders.values()),
        "notes": plan.notes + ([] if plan.source.is_preview else plan.clearance.notes()),
        "warnings": plan.warnings,
    }


def _extend(spans: list[list[int]], frames: Iterable[Frame]) -> None:
    """The frames' numbers, as spans from first to last. Skipped steps leave gaps."""
    for frame in frames:
        if spans and spans[-1][1] == frame.position - 1:
            spans[-1][1] = frame.position
        else:
            spans.append([frame.position, frame.position])


def _describe_pool(pool: Pool, plan: Plan) -> dict[str, Any]:
    barricade = pool.barricade
    gpus = barricade.request(barricade.workers).gpus
    return {
        "partition": pool.partition.name,
        "stage": pool.stage,
        "workers_per_node": barricade.workers,
        "cores_per_worker": barricade.cpus_per_worker,
        "threads_per_worker": barricade.threads,
        "memory_gb": pool.resources["MEM"],
        "share_gb": round(barricade.share_bytes / GB, 3),
        "gpus": gpus,
        "gpu_of_worker": [index % gpus if gpus else None for index in range(barricade.workers)],
        "resources": pool.resources,
        "max_nodes": pool.partition.ceiling(plan.options.max_nodes),
        "arithmetic": barricade.arithmetic(pool.task_bytes),
        "notes": list(pool.notes),
        "job_script": None if pool.partition.is_local else _job_script(pool, plan),
    }


def _job_script(pool: Pool, plan: Plan) -> str:
    from vizdask.clusters.batch.script import job_script  # dask-jobqueue is slow to import

    connection = plan.connection("vizdask-RUN", f"tls://{plan.host}:PORT")
    return job_script(JobOrder(f"{pool.name}-job1", pool, pool.barricade.workers), connection)
