"""Carrying out a plan, from taking the output folder to writing the record."""

import asyncio
import secrets
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from vizdask import __version__
from vizdask.clusters.backend import BatchError
from vizdask.clusters.batch import held_times, ledger
from vizdask.clusters.sites import check_runnable
from vizdask.clusters.task_process import head_start
from vizdask.engines.work import RANGE_FACTS, Painting
from vizdask.errors import InputError
from vizdask.events import FORMAT_VERSION, Event, EventLog, Listener, read_run
from vizdask.files import remove
from vizdask.folders import OutputFolder
from vizdask.runs import resume
from vizdask.runs.advice import advise
from vizdask.runs.describe import describe_plan
from vizdask.runs.findings import findings
from vizdask.runs.lease import Lease, lease
from vizdask.runs.plan import Plan
from vizdask.runs.provenance import provenance
from vizdask.runs.record import write_record
from vizdask.units import counted

if TYPE_CHECKING:
    from vizdask.clusters.gate import Route

State = Literal["done", "failed", "interrupted"]


@dataclass(frozen=True)
class Result:
    state: State
    output: Path
    failures: tuple[str, ...]

    @property
    def exit_code(self) -> int:
        return {"done": 0, "failed": 1, "interrupted": 130}[self.state]


class Watcher(Protocol):
    """Those who follow a run."""

    def __call__(self, event: Event) -> None: ...

    def routes(self) -> "Sequence[Route]":
        """For the dashboard."""

    def recorded(self, record: dict[str, Any]) -> None:
        """At the end, while the output folder is still ours."""


def execute(plan: Plan, watcher: Watcher) -> Result:
    check_runnable(plan.sizer.partitions)
    output, run_name, score = plan.output, f"vizdask-{secrets.token_hex(4)}", _Score()
    with lease(output) as held, closing(_new_log(output, score, watcher)) as events:
        events.emit(
            "run_started",
            version=FORMAT_VERSION,
            vizdask=__version__,
            run=run_name,
            plan=describe_plan(plan),
            provenance=provenance(plan),
        )
        _prepare(plan, events)
        why, interrupted = None, False
        if plan.remaining.tasks:
            is_local = plan.sizer.partitions[0].is_local
            try:
                with head_start(plan.preload) if is_local else nullcontext():
                    why, interrupted = _drive(plan, run_name, held, events, watcher)
            except OSError as error:  # such as a full disk
                why = f"{error.filename or output.root}: {error.strerror or error}."
            resume.remove_temporaries(output, plan.tasks)
        _take_stock(plan, run_name, score.jobs, events)
        failures = score.failures + ([why] if why else [])
        state: State = "interrupted" if interrupted else "failed" if failures else "done"
        events.emit("run_ended", state=state, why=why)
        with suppress(OSError, InputError):  # a full disk has been reported already
            watcher.recorded(write_record(output))
    return Result(state, output.root, tuple(failures))


@dataclass
class _Score:
    failures: list[str] = field(default_factory=list)
    jobs: list[Event] = field(default_factory=list)

    def __call__(self, event: Event) -> None:
        if event["event"] == "task_failed":
            self.failures.append(f"{', '.join(event['outputs']) or event['name']}: {event['why']}")
        if event["event"] == "job_submitted":
            self.jobs.append(event)


def _new_log(output: OutputFolder, *listeners: Listener) -> EventLog:
    with suppress(OSError, InputError):
        if next(read_run(output.events))["plan"]["tasks"]["to_run"]:
            output.events.replace(output.earlier_events)
    return EventLog(output.events, *listeners)


def _take_stock(plan: Plan, run_name: str, jobs: list[Event], events: EventLog) -> None:
    if held := held_times(run_name, jobs):
        events.emit("accounts", jobs=held)
    for name, finding in findings(plan.tasks):
        events.emit("warning", message=f"{name}: {finding}", finding={name: finding})
    events.emit("advice", pools=advise(plan))


def _prepare(plan: Plan, events: EventLog) -> None:
    try:
        if count := ledger.clear(plan.output.private):
            events.emit("warning", message=f"Cancelled {counted(count, 'job')} of an earlier run.")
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


def _drive(
    plan: Plan, run_name: str, held: Lease, events: EventLog, watcher: Watcher
) -> tuple[str | None, bool]:
    from vizdask.runs.drive import INTERRUPTED, drive  # a run with nothing to do needs no Dask

    driving = drive(plan, run_name, held, events, watcher.routes())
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
