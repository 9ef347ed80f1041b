"""Carrying out a plan, from taking the output folder to writing the record."""

import asyncio
import gc
import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from vizdask import __version__
from vizdask._util.files import remove, stamp
from vizdask.clusters.backend import BatchError
from vizdask.clusters.batch import held_times, ledger
from vizdask.clusters.sites import check_runnable
from vizdask.clusters.worker.task_process import shared_server
from vizdask.config.units import counted, listed
from vizdask.errors import InputError
from vizdask.execution.limits import Limits
from vizdask.execution.loops import run_in_a_loop
from vizdask.planning.describe import describe_plan
from vizdask.planning.forecast import note_pace
from vizdask.planning.plan import Plan
from vizdask.planning.reruns.leftovers import set_leftovers_aside
from vizdask.planning.reruns.outputs import Output, remove_temporaries
from vizdask.reporting.advice import advise
from vizdask.reporting.cost import idle_seconds
from vizdask.reporting.findings import findings
from vizdask.reporting.notebook import outputs_as_html
from vizdask.reporting.provenance import provenance
from vizdask.reporting.record import recorded_as_running, write_record
from vizdask.store.contents import Outputs, existing_outputs, read_contents
from vizdask.store.event_log import (
    FORMAT_VERSION,
    Event,
    EventLog,
    Listener,
    is_last_plan,
    read_run,
    redact_log,
)
from vizdask.store.ownership import set_aside, what_was_set_aside
from vizdask.store.paths import OutputFolder
from vizdask.store.run_lock import RunLock, run_lock
from vizdask.store.summaries import summaries_in_the_way

if TYPE_CHECKING:
    from vizdask.clusters.dask.dashboard_auth import Route

State = Literal["done", "failed", "interrupted"]

_FROZEN_BY_PYTHON = 1000  # 3.12 starts with a few hundred; a program's freeze takes far more


@dataclass(frozen=True)
class Result:
    """How a run ended. `outputs` has the files that exist, by case, view and variable."""

    state: State
    output: Path
    failures: tuple[str, ...]
    outputs: Outputs = field(default_factory=dict, repr=False, compare=False)

    @property
    def exit_code(self) -> int:
        return {"done": 0, "failed": 1, "interrupted": 130}[self.state]

    def _repr_html_(self) -> str:
        return outputs_as_html(OutputFolder(self.output), self.outputs, self.state, self.failures)


class Watcher(Protocol):
    """Those who follow a run."""

    def __call__(self, event: Event) -> None: ...

    def routes(self) -> "Sequence[Route]":
        """For the dashboard."""

    def recorded(self, record: dict[str, Any]) -> None:
        """As the work begins and at the end, while the output folder is still ours."""


def execute(plan: Plan, watcher: Watcher) -> Result:
    check_runnable(plan.sizer.partitions)
    limits = Limits.of(plan.options)
    output, run_name, score = plan.output, plan.source.run_name(secrets.token_hex(4)), _Score()
    with run_lock(output) as held, closing(_new_log(output, score, watcher)) as events:
        events.emit(
            "run_started",
            version=FORMAT_VERSION,
            vizdask=__version__,
            run=run_name,
            plan=describe_plan(plan),
            provenance=provenance(plan),
        )
        why, interrupted = None, False
        with ExitStack() as stack:
            try:
                _prepare(plan, events)
                if plan.tasks or plan.watches:
                    is_local = plan.sizer.partitions[0].is_local
                    with shared_server.kept_warm(plan.preload) if is_local else nullcontext():
                        watcher.recorded(stack.enter_context(recorded_as_running(output)))
                        plan, why, interrupted = _drive(
                            plan, limits, run_name, held, events, watcher
                        )
            except OSError as error:  # such as a full disk
                why = f"{error.filename or output.root}: {error.strerror or error}."
            _tidy_up(plan, score, events)
            _take_stock(plan, run_name, score.jobs, events)
            failures = score.failures + ([why] if why else [])
            state: State = "interrupted" if interrupted else "failed" if failures else "done"
            events.emit("run_ended", state=state, why=why)
            with suppress(OSError, InputError):  # a full disk has been reported already
                watcher.recorded(record := write_record(output))
                note_pace(output, record, idle_seconds(record))
        return Result(state, output.root, tuple(failures), _outputs(plan))


def _outputs(plan: Plan) -> Outputs:
    """A plan that follows a solver may see only a part, but the folder's list is whole."""
    with suppress(InputError):
        if plan.graph.is_continued:
            return existing_outputs(plan.output, read_contents(plan.output))
    return existing_outputs(plan.output, plan.contents)


@dataclass
class _Score:
    failures: list[str] = field(default_factory=list)
    failed_outputs: set[str] = field(default_factory=set)
    jobs: list[Event] = field(default_factory=list)

    def __call__(self, event: Event) -> None:
        if event["event"] == "task_failed":
            self.failures.append(f"{', '.join(event['outputs']) or event['name']}: {event['why']}")
            self.failed_outputs.update(event["outputs"])
        if is_last_plan(event):
            self.failures.clear()
            self.failed_outputs.clear()
        if event["event"] == "job_submitted":
            self.jobs.append(event)


def _new_log(output: OutputFolder, *listeners: Listener) -> EventLog:
    with suppress(OSError, InputError):
        plan = next(read_run(output.events))["plan"]
        if plan["tasks"]["to_run"] or plan.get("following"):
            output.events.replace(output.earlier_events)
    with suppress(OSError, InputError):
        redact_log(output.earlier_events)
    return EventLog(output.events, *listeners)


def _tidy_up(plan: Plan, score: _Score, events: EventLog) -> None:
    try:
        if plan.tasks or plan.watches:
            remove_temporaries(plan.output, plan.outputs)
        for output in () if plan.graph.is_provisional else plan.outputs:
            set_leftovers_aside(output, score.failed_outputs)
        for file in summaries_in_the_way(plan.output):
            set_aside(file, plan.output)
    except OSError as error:
        events.emit("warning", message=f"Outdated files may be left: {error}")
    for output in plan.outputs:
        _fail_if_edited(output, events)
    if not plan.source.is_preview and (moved := what_was_set_aside(plan.output)):
        events.emit("warning", message=moved)


def _fail_if_edited(output: Output, events: EventLog) -> None:
    """It may be the work of either version of the user's program, or of both."""
    files = output.basis.program_files
    if edited := [str(file) for file in files if stamp(file) != files[file]]:
        why = f"{listed(edited)} changed during the run, so the output is out of date."
        why += " If the command writes that itself, give it 'inputs'." * bool(output.command)
        events.emit_failure(
            output.name, why, "command" if output.command else "draw", [output.name]
        )
        with suppress(OSError):  # the failure stands, and the edit itself changes most keys
            output.revoke()


def _take_stock(plan: Plan, run_name: str, jobs: list[Event], events: EventLog) -> None:
    if held := held_times(run_name, jobs):
        events.emit("accounts", jobs=held)
    for name, finding in findings(() if plan.graph.is_provisional else plan.outputs):
        events.emit("warning", message=f"{name}: {finding}", finding={name: finding})
    events.emit("advice", pools=advise(plan))


def _prepare(plan: Plan, events: EventLog) -> None:
    try:
        if count := ledger.clear(plan.output.private):
            events.emit("warning", message=f"Cancelled {counted(count, 'job')} of an earlier run.")
    except BatchError as error:
        events.emit("warning", message=f"An earlier run may have left jobs: {error}")
    remove(plan.output.private / "keys")
    remove_temporaries(plan.output, plan.outputs)
    for warning in plan.warnings:
        events.emit("warning", message=warning)
    plan.begin()
    for output in plan.outputs:
        if output.chunks and not output.reasons:
            ranges = output.chunks[0].movie.ranges
            events.emit("range_kept", name=output.name, **ranges.facts(ranges.settled() or ()))


def _drive(
    plan: Plan, limits: Limits, run_name: str, held: RunLock, events: EventLog, watcher: Watcher
) -> tuple[Plan, str | None, bool]:
    with _spared_from_collection():
        from vizdask.execution.driver import INTERRUPTED, drive  # only work needs Dask

        interrupted = asyncio.Event()
        driving = drive(plan, limits, run_name, held, events, watcher.routes(), interrupted)
    with _spared_from_collection():  # now also Dask's modules
        plan, why = run_in_a_loop(driving, interrupted)
    return (plan, None, True) if why == INTERRUPTED else (plan, why, False)


@contextmanager
def _spared_from_collection() -> Iterator[None]:
    """What exists now is mostly modules, and a search for garbage among them takes 0.1 s."""
    with ExitStack() as stack:
        if gc.get_freeze_count() < _FROZEN_BY_PYTHON:  # else we would undo the program's freeze
            gc.freeze()
            stack.callback(gc.unfreeze)
        yield
