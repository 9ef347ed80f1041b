"""A plan, for the terminal."""

import time
from typing import Any

from rich.console import Console

from vizdask.config.units import GB, counted, format_duration, format_memory
from vizdask.reporting.terminal.console import new_table

_MOST_RENDERS_LISTED = 60
_MOST_GPUS_LISTED = 8
_COLUMNS = (("workers", "node"), ("cores", "worker"), ("threads", "worker"))


def show_plan(plan: dict[str, Any], console: Console) -> None:
    for line in plan["cases"]:
        console.print(line)
    console.print(f"Output {plan['output']}\n")
    waiting = [render for render in plan["renders"] if render["why"]]
    if waiting:
        table = new_table("View", "Variable", "Stage", "To do", "Why")
        for render in waiting[:_MOST_RENDERS_LISTED]:
            names = render["view"], render["variable"], render["stage"]
            table.add_row(*names, _work(render), ", ".join(render["why"]))
        console.print(table)
        if len(waiting) > _MOST_RENDERS_LISTED:
            console.print(f"… and {len(waiting) - _MOST_RENDERS_LISTED:,} more: see --json.")
    console.print(workload(plan))
    if plan["tasks"]["to_run"]:
        console.print(_estimate(plan["estimate"], plan["output"]))
    if extracts := plan["extracts"]:
        stored, new, free = (extracts[f"{key}_bytes"] for key in ("stored", "new", "free"))
        size = f"{'will take about' if new else 'take'} {format_memory(stored + new)}"
        console.print(f"The extracts {size}, and {format_memory(free)} are free.")
    console.print()

    table = new_table(
        "Partition", "Stage", "Workers/node", "Cores", "Threads", "Memory", "GPU of each"
    )
    for pool in plan["pools"]:
        numbers = (pool[f"{key}_per_{unit}"] for key, unit in _COLUMNS)
        memory = format_memory(pool["memory_gb"] * GB)
        table.add_row(pool["partition"], pool["stage"], *map(str, numbers), memory, _gpus(pool))
    console.print(table)
    for pool in plan["pools"]:
        console.print(f"{pool['partition']} {pool['stage']}: {pool['arithmetic']}.")
        for note in pool["notes"]:
            console.print(note)
    for note in plan["notes"]:
        console.print(f"Note: {note}", style="yellow")
    for warning in plan["warnings"]:
        console.print(f"Warning: {warning}", style="yellow")
    for pool in plan["pools"]:
        if pool["job_script"]:
            heading = f"{pool['partition']} {pool['stage']}, for a whole node"
            console.print(
                f"\nJob script of {heading} (up to {counted(pool['max_nodes'], 'node')}):",
                style="bold",
            )
            console.print(pool["job_script"].rstrip())


def workload(plan: dict[str, Any]) -> str:
    frames, tasks = plan["frames"], plan["tasks"]["to_run"]
    if plan["following"]:
        return str(plan["following"])
    if not tasks:
        return "Nothing to do: every output is up to date."
    if not frames["total"]:
        return f"{counted(tasks, 'task')} to run."
    total = counted(frames["total"], "frame")
    return f"{frames['to_render']:,} of {total} to render, in {counted(tasks, 'task')}."


def _work(render: dict[str, Any]) -> str:
    if render["to_render"]:
        return f"{render['to_render']} of {counted(render['frames'], 'frame')}"
    if figures := render.get("figures"):
        return "plot and table" if any(name.endswith(".png") for name in figures) else "table"
    return "movie" if render["frames"] else "command"


def _estimate(estimate: dict[str, Any] | None, output: str) -> str:
    if not estimate:
        return "There is no estimate of time and core-hours: no earlier run has done such work."
    basis, unknown, hours = estimate["from"], estimate["unknown_tasks"], estimate["core_hours"]
    when = time.strftime("%Y-%m-%d", time.localtime(basis["started"]))
    return (
        f"Estimate: {'at least' if unknown else 'about'} {format_duration(estimate['seconds'])} "
        f"and {f'{hours:,.0f}' if hours >= 10 else f'{hours:.2g}'} core-hours, without time in the "
        f"queue. That is at the pace of the run of {when} on {' and '.join(basis['partitions'])}"
        + (f" in {basis['output']}, if the meshes are alike." if basis["output"] != output else ".")
        + (f" It leaves out {counted(unknown, 'task')} of a new kind." if unknown else "")
    )


def _gpus(pool: dict[str, Any]) -> str:
    if not pool["gpus"]:
        return "none"
    listed = ",".join(map(str, pool["gpu_of_worker"][:_MOST_GPUS_LISTED]))
    return listed + (",…" if pool["workers_per_node"] > _MOST_GPUS_LISTED else "")
