"""`vizdask status`: a live or ended run, from its event log."""

import time
from contextlib import suppress
from typing import Any

from rich.console import Console

from vizdask.config.units import counted, format_duration, format_memory
from vizdask.reporting.run_state import RunState
from vizdask.reporting.snapshot import snapshot
from vizdask.reporting.terminal.console import new_table
from vizdask.store.event_log import read_run
from vizdask.store.paths import OutputFolder
from vizdask.store.run_lock import live_owner

_MOST_ROWS = 12
_ABSENT = "–"


def read_status(output: OutputFolder) -> dict[str, Any]:
    run_state = RunState()
    for event in read_run(output.events):
        run_state(event)
    status = snapshot(run_state, time.time(), live_owner(output) is not None)
    status |= {"dashboard": None, "tunnel": None, "output": str(output.root)}
    status["extracted"] = sorted(run_state.extracted)
    if status["state"] == "running" and run_state.dashboard:
        with suppress(OSError):  # only the run's owner can read it
            url = f"{run_state.dashboard['url']}?token={output.token.read_text()}"
            status |= {"dashboard": url, "tunnel": run_state.dashboard["tunnel"]}
    return status | {"report": str(output.report) if output.report.exists() else None}


def show_status(status: dict[str, Any], console: Console) -> None:
    _show_progress(status, console)
    unfinished = [render for render in status["renders"] if render["state"] != "done"]
    unfinished.sort(key=lambda render: render["state"] == "waiting")
    _show_table(
        console,
        ("View", "Variable", "State", "Frames"),
        [
            (
                r["view"],
                r["variable"],
                r["state"],
                f"{r['done']:,}/{r['frames']:,}" * bool(r["frames"]),
            )
            for r in unfinished
        ],
    )
    jobs = sorted((job for job in status["jobs"] if job["id"]), key=lambda j: j["state"] == "ended")
    columns = ("id", "partition", "stage", "workers", "state", "node", "reason")
    _show_table(
        console,
        ("Job", *map(str.title, columns[1:])),
        [[str(job[column] or "") for column in columns] for job in jobs],
    )
    _show_table(
        console,
        ("Node", "Worker", "GPU", "Memory", "Task"),
        [_worker(node, worker) for node in status["nodes"] for worker in node["workers"]],
    )
    _show_table(
        console,
        ("Node", "GPU", "Load", "Memory", "Heat", "Power", "Errors"),
        [_gpu(gpu) for gpu in status["gpus"] if "uuid" in gpu],
    )
    console.print()
    for decision in status["decisions"][-3:] if status["state"] == "running" else ():
        console.print(
            f"{time.strftime('%H:%M:%S', time.localtime(decision['time']))} {decision['text']}"
        )
    for warning in status["warnings"][-_MOST_ROWS:]:
        console.print(f"Warning: {warning}", style="yellow")
    for failure in status["failures"][:_MOST_ROWS]:
        names = ", ".join(failure["outputs"]) or failure["name"]
        console.print(f"Failed: {names}: {failure['why']}", style="red")
        if failure["log"] and failure["log"] not in failure["why"]:
            console.print(f"  Its log is {failure['log']}")
    if status["dashboard"]:
        console.print(f"Dashboard: {status['dashboard']}\nTunnel: {status['tunnel']}")
    elif status["report"] and status["state"] != "running":
        console.print(f"Report: {status['report']}")


def _show_progress(status: dict[str, Any], console: Console) -> None:
    frames = status["frames"]
    parts = [] if status["following"] else [f"{int(100 * status['fraction'])}%"]
    parts += (
        [f"{frames['done']:,} of {counted(frames['total'], 'frame')}"] if frames["total"] else []
    )
    parts.append(f"after {format_duration(status['seconds'])}")
    if status["seconds_left"] is not None:
        parts.append(f"about {format_duration(status['seconds_left'])} left")
    console.print(f"{status['state'].title()}: {', '.join(parts)}", style="bold")
    if status["following"]:
        console.print(status["following"])
    if status["stopped_because"]:
        console.print(status["stopped_because"], style="red")
    console.print("Tasks: " + ", ".join(f"{n:,} {state}" for state, n in status["tasks"].items()))
    for line in status["waiting"]:
        tasks = counted(line["tasks"], f"{line['stage']} task" if line["stage"] else "task")
        console.print(f"  {tasks} waiting: {line['why']}.")


def _worker(node: dict[str, Any], worker: dict[str, Any]) -> list[str]:
    used = _ABSENT if worker["memory_bytes"] is None else format_memory(worker["memory_bytes"])
    doing = ": ".join(filter(None, (worker["task"], worker["doing"])))
    return [
        node["name"],
        f"{worker['stage']} {worker['index']}",
        _ABSENT if worker["gpu"] is None else str(worker["gpu"]),
        f"{used} of {format_memory(worker['limit_bytes'])}",
        doing or ("idle" if worker["is_connected"] else "starting"),
    ]


def _gpu(gpu: dict[str, Any]) -> list[str]:
    def shown(key: str, unit: str) -> str:
        return f"{gpu[key]:.0f}{unit}" if key in gpu else _ABSENT

    memory = format_memory(gpu["memory_used"]) if "memory_used" in gpu else _ABSENT
    readings = [shown("load", "%"), memory, shown("celsius", " °C"), shown("watts", " W")]
    errors = gpu.get("error") or shown("ecc_errors", " ECC")
    return [gpu["node"] or "", f"{gpu['index']} {gpu['name']}", *readings, errors]


def _show_table(console: Console, columns: tuple[str, ...], rows: list[Any]) -> None:
    if rows:
        table = new_table(*columns)
        for row in rows[:_MOST_ROWS]:
            table.add_row(*row)
        console.print()
        console.print(table)
        if len(rows) > _MOST_ROWS:
            console.print(f"… and {len(rows) - _MOST_ROWS:,} more: see --json.")
