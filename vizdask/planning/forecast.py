"""The time and core-hours that a plan will take, at the pace of earlier runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any

from vizdask._util.files import read_json, write_json
from vizdask.planning.plan import Plan
from vizdask.planning.task import Task
from vizdask.store.paths import OutputFolder
from vizdask.store.run_list import listed_runs

FORMAT_VERSION = 1

Pace = dict[str, Any]


def note_pace(output: OutputFolder, record: dict[str, Any], idle_s: float) -> None:
    """Keeps the seconds that each kind of task took for a frame or a step, over earlier figures."""
    seconds, units = defaultdict[str, float](float), defaultdict[str, int](int)
    for attempt in record["attempts"]:
        if attempt["ending"] == "done" and not attempt.get("already_done"):
            key = f"{attempt['phase']} {attempt['name']}"
            seconds[key] += attempt["seconds"]
            units[key] += attempt["units"]
    if seconds:
        rates = (_read(output) or {}).get("rates", {}) | {k: seconds[k] / units[k] for k in units}
        partitions = sorted({job["partition"] for job in record["jobs"]})
        pace = {"rates": rates, "idle_s": idle_s, "at": record["started"], "on": partitions}
        with suppress(OSError):
            write_json(output.pace, {"version": FORMAT_VERSION, **pace})


def forecast(plan: Plan) -> dict[str, Any] | None:
    """None if no earlier run has done any of its kinds of task. Time in the queue is left out."""
    for output in _earlier_folders(plan) if plan.tasks else ():
        if not (pace := _read(output)):
            continue
        seconds = _seconds_of(plan.tasks, pace["rates"])
        if seconds:
            basis = {"output": str(output.root), "started": pace["at"], "partitions": pace["on"]}
            unknown = len(plan.tasks) - len(seconds)
            return _cost(plan, seconds, pace["idle_s"]) | {"unknown_tasks": unknown, "from": basis}
    return None


def _earlier_folders(plan: Plan) -> Iterator[OutputFolder]:
    """Its own, and then those of the campaign's other cases."""
    yield plan.output
    runs = listed_runs(plan.source.document.path.resolve())
    yield from (OutputFolder(Path(root)) for root in dict.fromkeys(run.output for run in runs))


def _read(output: OutputFolder) -> Pace | None:
    found = read_json(output.pace)
    return found if isinstance(found, dict) and found.get("version") == FORMAT_VERSION else None


def _seconds_of(tasks: Sequence[Task], rates: dict[str, float]) -> dict[str, float]:
    """By task. A new variable takes as long as the others, but a new command is unknown."""
    by_phase = defaultdict(list)
    for key, rate in rates.items():
        by_phase[key.partition(" ")[0]].append(rate)
    usual = {phase: fmean(each) for phase, each in by_phase.items() if phase != "command"}
    seconds = {}
    for task in tasks:
        facts, phase = task.facts(), task.kind.phase
        if (known := rates.get(f"{phase} {facts['name']}", usual.get(phase))) is not None:
            seconds[task.id] = known * task.units
    return seconds


def _cost(plan: Plan, seconds: dict[str, float], idle_s: float) -> dict[str, float]:
    """The stages share the nodes of the first partition that can take them."""
    chains: dict[str, float] = {}
    for task in plan.tasks:  # each is listed after those that it needs
        before = (chains.get(other, 0.0) for other in (*task.after, *task.waits))
        chains[task.id] = max(before, default=0.0) + seconds.get(task.id, 0.0)
    shared_s = core_s = 0.0
    for stage in {task.kind.stage for task in plan.tasks}:
        pool = next(pool for pool in plan.pools if pool.stage == stage)
        work = [seconds.get(task.id, 0.0) for task in plan.tasks if task.kind.stage == stage]
        room = pool.barricade.workers * max(pool.partition.ceiling(plan.options.max_nodes), 1)
        shared_s += sum(work) / room
        core_s += (sum(work) + min(room, len(work)) * idle_s) * pool.barricade.cpus_per_worker
    longest = max(shared_s + idle_s, *chains.values())
    return {"seconds": round(longest, 1), "core_hours": float(f"{core_s / 3600:.3g}")}
