"""A run at one moment, as plain data: what `status --json` prints and the live page draws."""

from collections import Counter
from typing import Any

from vizdask.clusters.hardware.barricade import WORKER_BYTES
from vizdask.reporting.messages import without_colours
from vizdask.reporting.run_state import RenderProgress, RunState

_MOST_DECISIONS = 40
_MOST_PROBLEMS = 100
_JOB_FACTS = ("id", "partition", "stage", "state", "reason", "node", "workers", "cpus", "gpus")


def snapshot(run_state: RunState, now: float, is_live: bool) -> dict[str, Any]:
    """A run that is not live and has no end was killed."""
    plan, is_live = run_state.plan, is_live and not run_state.end
    running, in_flight = (run_state.running, run_state.frames_in_flight()) if is_live else ({}, {})
    waiting = plan["tasks"]["to_run"] - run_state.tasks_done - run_state.tasks_failed - len(running)
    at_work = Counter(task["name"] for task in running.values())
    renders = [
        _render(render, at_work[name], in_flight.get(name, 0))
        for name, render in run_state.renders.items()
    ]
    return {
        "state": "running"
        if is_live
        else run_state.end["state"]
        if run_state.end
        else "interrupted",
        "stopped_because": run_state.end["why"] if run_state.end else None if is_live else _KILLED,
        "run": run_state.start["run"],
        "name": plan.get("name"),
        "host": run_state.start["provenance"]["host"],
        "campaign": plan["campaign"],
        "output": plan["output"],
        "following": plan.get("following") if is_live else None,
        "started": run_state.start["time"],
        "seconds": round((now if is_live else run_state.latest) - run_state.start["time"], 1),
        "seconds_left": run_state.seconds_left(now) if is_live else None,
        "fraction": round(run_state.fraction, 4),
        "tasks": {
            "done": run_state.tasks_done,
            "running": len(running),
            "waiting": waiting,
            "failed": run_state.tasks_failed,
        },
        "frames": {"total": plan["frames"]["total"], "done": sum(r["done"] for r in renders)},
        "retries": run_state.retries,
        "renders": renders,
        "waiting": _waiting(run_state, waiting) if is_live else [],
        "nodes": _nodes(run_state) if is_live else [],
        "gpus": _gpus(run_state) if is_live else [],
        "jobs": [_job(job, is_live) for job in run_state.jobs.values()],
        "decisions": [{"time": t, "text": text} for t, text in run_state.decisions][
            -_MOST_DECISIONS:
        ],
        "warnings": list(map(without_colours, run_state.warnings[-_MOST_PROBLEMS:])),
        "failures": [
            {
                "name": event["name"],
                "outputs": event["outputs"],
                "why": without_colours(event["why"]),
                "log": event.get("log"),
            }
            for event in run_state.failures[:_MOST_PROBLEMS]
        ],
    }


_KILLED = "Its driver was killed, or is on a host that has gone silent."


def _render(render: RenderProgress, running: int, in_flight: int) -> dict[str, Any]:
    planned = render.planned
    state = "running" if running else "waiting"
    if render.failed or render.tasks_done >= planned["tasks"]:
        state = "failed" if render.failed else "done"
    is_drawn = bool({"png", "mp4"}.intersection(planned.get("formats", ())) or render.plot)
    done = planned["frames"] - planned["to_render"] + render.frames_done + in_flight
    return {key: planned[key] for key in ("view", "variable", "stage", "frames")} | {
        "label": planned.get("label"),
        "state": state,
        "done": min(done, planned["frames"]),
        "drawn_at": render.drawn_at,
        "has_picture": is_drawn and bool(render.drawn_at or state == "done"),
    }


def _waiting(run_state: RunState, count: int) -> list[dict[str, Any]]:
    ready = [dict(line) for line in run_state.pulse.get("waiting", ())]
    for line in ready:  # the pulse may be a few seconds old
        left = line["tasks"] - run_state.started_since_pulse[line["stage"]]
        line["tasks"] = min(max(left, 0), count)
        count -= line["tasks"]
    why = "they need the results of other tasks" if run_state.pulse else "the run is starting"
    return [line for line in [*ready, {"stage": None, "tasks": count, "why": why}] if line["tasks"]]


def _job(job: dict[str, Any], is_live: bool) -> dict[str, Any]:
    facts = {"name": job["job"]} | {key: job[key] for key in _JOB_FACTS}
    return facts if is_live or job["state"] == "ended" else facts | {"state": "unknown"}


def _nodes(run_state: RunState) -> list[dict[str, Any]]:
    nodes: dict[str, dict[str, Any]] = {}
    readings = run_state.readings()
    for name, job in run_state.jobs.items():
        if job["state"] != "running":
            continue
        blank = {"partition": job["partition"], "usable_bytes": job["usable_bytes"], "workers": []}
        node = nodes.setdefault(job["node"] or f"job {job['id']}", blank)
        indices = [index for other, index in readings if other == name] if not job["id"] else []
        for index in indices or range(job["workers"]):
            seen, task = readings.get((name, index), {}), run_state.running.get((name, index), {})
            node["workers"].append(
                {
                    "job": job["id"],
                    "index": index,
                    "stage": job["stage"],
                    "threads": job["threads"],
                    "share_bytes": job["share_bytes"],
                    "limit_bytes": job["share_bytes"] - WORKER_BYTES,
                    "memory_bytes": seen.get("memory"),
                    "cpu_percent": seen.get("cpu"),
                    "gpu": seen.get("gpu_index"),
                    "is_connected": bool(seen or task),
                    "task": task.get("name"),
                    "doing": seen.get("doing") if task else None,
                }
            )
    return [{"name": name, **node} for name, node in sorted(nodes.items())]


def _gpus(run_state: RunState) -> list[dict[str, Any]]:
    """Each once, however many workers share it. One that NVML does not know has no readings."""
    gpus = {}
    for (name, _), seen in run_state.readings().items():
        job = run_state.jobs.get(name, {})
        if "gpu_index" in seen and job.get("state") == "running":
            gpu = {"node": job["node"], "index": seen["gpu_index"], **seen.get("gpu", {})}
            gpus[gpu.get("uuid") or (job["id"], seen["gpu_index"])] = gpu
    return sorted(gpus.values(), key=lambda gpu: (gpu["node"] or "", gpu["index"]))
