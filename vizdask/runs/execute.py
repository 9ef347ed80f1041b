"""Carrying out a plan, from taking the output folder to writing the record."""

import asyncio
import secrets
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vizdask import __version__
from vizdask.clusters.backend import BatchError
from vizdask.clusters.sites import check_runnable
from vizdask.engines.work import RANGE_FACTS, Painting
from vizdask.events import FORMAT_VERSION, Event, EventLog, Listener, read_lines
from vizdask.files import remove, write_json
from vizdask.runs import ledger, resume
from vizdask.runs.describe import describe_plan
from vizdask.runs.lease import Lease, lease
from vizdask.runs.plan import Plan
from vizdask.runs.record import build_record

State = Literal["done", "failed", "interrupted"]


@dataclass(frozen=True)
class Result:
    state: State
    output: Path
    failures: tuple[str, ...]

    @property
    def exit_code(self) -> int:
        return {"done": 0, "failed": 1, "interrupted": 130}[self.state]


def execute(plan: Plan, listener: Listener) -> Result:
    check_runnable(plan.sizer.partitions)
    output, failures, jobs_left = plan.output, list[str](), list[Event]()

    def keep_score(event: Event) -> None:
        if event["event"] == "task_failed":
            failures.append(f"{', '.join(event['outputs']) or event['name']}: {event['why']}")
        if event.get("jobs_left"):
            jobs_left.append(event)

    with lease(output) as held, closing(EventLog(output.events, keep_score, listener)) as events:
        events.emit(
            "run_started", version=FORMAT_VERSION, vizdask=__version__, plan=describe_plan(plan)
        )
        _prepare(plan, events)
        why, interrupted = None, False
        if plan.remaining.tasks:
            run_name = f"vizdask-{secrets.token_hex(4)}"
            try:
                if shutil.which("sbatch"):  # `scale` may add a partition to a local run
                    ledger.enter(output, run_name)
                why, interrupted = _drive(plan, run_name, held, events)
            except OSError as error:  # such as a full disk
                why = f"{error.filename or output.root}: {error.strerror or error}."
            if not jobs_left:
                ledger.strike_off(output, run_name)
            resume.remove_temporaries(output, plan.tasks)
        failures += [why] if why else []
        state: State = "interrupted" if interrupted else "failed" if failures else "done"
        events.emit("run_ended", state=state, why=why)
        with suppress(OSError):  # a full disk has been reported already
            write_json(output.record, build_record(read_lines(output.events)), indent=1)
    return Result(state, output.root, tuple(failures))


def _prepare(plan: Plan, events: EventLog) -> None:
    try:
        if count := ledger.clear(plan.output):
            events.emit("warning", message=f"{count} job(s) of an earlier run were cancelled.")
    except BatchError as error:
        events.emit("warning", message=f"An earlier run may have left jobs: {error}")
    remove(plan.output.private / "keys")
    resume.remove_temporaries(plan.output, plan.tasks)
    resume.remove_surplus_frames(plan.tasks)
    if plan.options.force:
        resume.forget(plan.tasks)
    draws = {t.output: t.work for t in plan.tasks if t.output and isinstance(t.work, Painting)}
    for output, work in draws.items():
        if output not in plan.remaining.reasons:
            ranges = dict(zip(RANGE_FACTS, work.limits() or (), strict=False))
            events.emit("range_kept", name="/".join(output), **ranges)


def _drive(plan: Plan, run_name: str, held: Lease, events: EventLog) -> tuple[str | None, bool]:
    from vizdask.runs.drive import INTERRUPTED, drive  # a run with nothing to do needs no Dask

    driving = drive(plan, run_name, held, events)
    if _loop_is_running():  # as in Jupyter
        with ThreadPoolExecutor(1) as thread:
            why = thread.submit(asyncio.run, driving).result()
    else:
        why = asyncio.run(driving)
    return (None, True) if why == INTERRUPTED else (why, False)


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
