"""A plan as plain data, for `plan --json`, the displays and the run's record."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from vizdask._util.files import free_bytes
from vizdask.clusters.backend import JobOrder
from vizdask.clusters.hardware.pools import Pool
from vizdask.config.units import GB
from vizdask.errors import NoStepError
from vizdask.planning.forecast import forecast
from vizdask.planning.plan import Plan
from vizdask.planning.reruns.outputs import Output
from vizdask.planning.task import Task
from vizdask.planning.timelines import Timelines, timelines
from vizdask.tasks.movies.chunks import Frame


def describe_plan(plan: Plan) -> dict[str, Any]:
    renders, times = _describe_outputs(plan, plan.tasks)
    finished = sum(_task_count(output) for output in plan.outputs) - sum(
        task.kind.phase in ("draw", "join", "table", "command") for task in plan.tasks
    )
    return {
        "name": plan.source.name,
        "campaign": str(plan.source.document.path.absolute()),
        "output": str(plan.output.root),
        "cases": plan.cases,
        "pools": [_describe_pool(pool, plan) for pool in plan.pools],
        "frames": _frame_totals(renders),
        "tasks": {"total": finished + len(plan.tasks), "to_run": len(plan.tasks)},
        "estimate": forecast(plan),
        "extracts": _describe_extracts(plan) if plan.cases else None,
        "extracted": _extracted(plan),
        "following": _following(plan),
        "renders": renders,
        "timelines": times,
        "notes": plan.notes
        + [f"The run will wait for this: {error}" for error in plan.graph.awaited if plan.inputs]
        + ([] if plan.source.is_preview else plan.clearance.notes()),
        "warnings": plan.warnings,
    }


def describe_more(before: dict[str, Any], plan: Plan, tasks: Sequence[Task]) -> dict[str, Any]:
    """What changes in a run's plan when it takes on these tasks of a later one.

    `before` is what this returned last, or empty. Counts of work are of the whole run, but
    the timelines are only those of this plan's frames.
    """
    renders = {(each["view"], each["variable"]): each for each in before.get("renders", ())}
    planned, times = _describe_outputs(plan, tasks)
    for new in planned:
        if old := renders.get(key := (new["view"], new["variable"])):
            new |= {count: old[count] + new[count] for count in ("tasks", "to_render")}
        if old and plan.graph.is_continued and "positions" in new:
            new["positions"] = spans = _continued(old["positions"], new["positions"])
            new["frames"] = sum(last - first + 1 for first, last in spans)
        renders[key] = new
    count = before.get("tasks", {}).get("to_run", 0) + len(tasks)
    return ({} if plan.graph.is_continued else {"cases": plan.cases}) | {
        "frames": _frame_totals(renders.values()),
        "tasks": {"total": count, "to_run": count},
        "extracted": _extracted(plan),
        "following": _following(plan),
        "renders": list(renders.values()),
        "timelines": times,
    }


def _frame_totals(renders: Collection[dict[str, Any]]) -> dict[str, int]:
    return {
        "total": sum(render["frames"] for render in renders),
        "to_render": sum(render["to_render"] for render in renders),
    }


def _continued(old: list[list[int]], new: list[list[int]]) -> list[list[int]]:
    (start, end), *later = new
    spans = [[first, min(last, start - 1)] for first, last in old if first < start]
    if spans and spans[-1][1] == start - 1:
        start = spans.pop()[0]
    return [*spans, [start, end], *later]


def _extracted(plan: Plan) -> list[float]:
    return sorted(plan.graph.times - {time for task in plan.tasks for time in task.reads.values()})


def _following(plan: Plan) -> str | None:
    """How it stands with the solver, in words. None unless more steps are awaited."""
    if not plan.graph.is_provisional:
        return None
    if not plan.inputs:
        if isinstance(next(iter(plan.graph.awaited), None), NoStepError):
            return "Waiting for the solver to write the first step to draw."
        why = str(next(iter(plan.graph.awaited), "")).partition(" Choose from:")[0]
        return f"Waiting for the solver. {why}".strip()
    newest = min((inputs.steps[-1] for inputs in plan.inputs), key=lambda step: step.time)
    ends = [plan.source.campaign.times.end, *(watch.end_time for watch in plan.watches.values())]
    end = min((end for end in ends[:2] if end is not None), default=None)
    until = "with no known end" if end is None else f"until {newest.stamp(f'{end:g}')}"
    if not any(inputs.case.is_solved for inputs in plan.inputs):
        return f"Waiting for the solver's first step, to follow it {until}."
    return f"Following the solver {until}. It has reached {newest.stamp(newest.name)}."


def _describe_outputs(plan: Plan, tasks: Sequence[Task]) -> tuple[list[dict[str, Any]], Timelines]:
    by_output = defaultdict(list)
    for task in tasks:
        by_output[task.output].append(task)
    times, followed = timelines(plan.outputs, plan.inputs)
    return [
        _describe_output(output, by_output[output.key], plan)
        | ({"timeline": followed[output]} if output in followed else {})
        for output in plan.outputs
    ], times


def _describe_extracts(plan: Plan) -> dict[str, int]:
    return {
        "stored_bytes": plan.manifest.size,
        "new_bytes": plan.graph.extract_bytes,
        "free_bytes": int(float(f"{free_bytes(plan.output.root):.2g}")),  # it changes all the time
    }


def _task_count(output: Output) -> int:
    """Of those that write its files."""
    others = (output.command, output.figures, "mp4" in output.formats)
    return len(output.chunks) + sum(map(bool, others))


def _describe_output(output: Output, tasks: list[Task], plan: Plan) -> dict[str, Any]:
    described = {
        "view": output.view,
        "variable": output.variable,
        "stage": output.stage,
        "frames": sum(len(files.frames) for files in output.chunks),
        "to_render": sum(task.frames for task in tasks),
        "why": sorted(output.reasons),
        "tasks": len(tasks),
    }
    variable = plan.source.campaign.variables.get(output.variable)
    if output.figures or output.chunks:
        described["label"] = variable.label if variable else None
    if output.figures:
        described["figures"] = [str(f.relative_to(plan.output.root)) for f in output.figures]
    if not output.chunks:
        return described
    return described | {
        "formats": list(output.chunks[0].formats),
        "fps": output.chunks[0].movie.fps,
        "positions": _spans(files.frames for files in output.chunks),
    }


def _spans(chunks: Iterable[Sequence[Frame]]) -> list[list[int]]:
    """The frames' numbers, as spans from first to last. Skipped steps leave gaps."""
    spans: list[list[int]] = []
    for frames in chunks:
        first, last = frames[0].position, frames[-1].position
        has_gaps = last - first >= len(frames)
        for low, high in [(f.position,) * 2 for f in frames] if has_gaps else [(first, last)]:
            if spans and spans[-1][1] == low - 1:
                spans[-1][1] = high
            else:
                spans.append([low, high])
    return spans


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

    connection = plan.connection(plan.source.run_name("RUN"), f"tls://{plan.host}:PORT")
    return job_script(JobOrder(f"{pool.name}-job1", pool, pool.barricade.workers), connection)
