"""`run --follow`: planning again whenever the solver has finished a step.

Tasks run in three lanes, so that a slow picture never holds up the reading of the next step. A
plan is made only while nothing is being extracted, and gives tasks only to the lanes that are idle.
"""

import asyncio
import gc
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeVar

from vizdask.clusters.scaling.fleet import Fleet
from vizdask.config.units import format_duration
from vizdask.errors import InputError
from vizdask.execution.dispatch import Dispatcher
from vizdask.execution.pace import Pace
from vizdask.planning.cases.inputs import Inputs
from vizdask.planning.describe import describe_more
from vizdask.planning.following.losses import Gap, Loss, in_words, read_for_other_views
from vizdask.planning.following.state import Following, Window
from vizdask.planning.following.windows import (
    baseline_lags,
    has_ended,
    last_chunk,
    newest_times,
    steps_before,
)
from vizdask.planning.plan import Plan, plan_again
from vizdask.planning.task import Task
from vizdask.store.event_log import EventLog, was_cut_short

Lane = Literal["extraction", "programs", "drawing"]  # programs draw straight from the case
_Found = TypeVar("_Found")

_RETRY_S = 2.0
_MOST_REFUSALS = 5  # of plans in a row
_JOINS = ("join", "table")  # the phases that write a whole movie or table again
_JOIN_REST = 10  # times their own duration


def lanes_of(plan: Plan) -> dict[Lane, list[Task]]:
    programs = {output.key for output in plan.outputs if output.reads_case}
    lanes: dict[Lane, list[Task]] = {"extraction": [], "programs": [], "drawing": []}
    for task in plan.tasks:
        extracts = task.work.READS_CASE or task.kind.phase == "discard"
        lane: Lane = "programs" if task.output in programs else "drawing"
        lanes["extraction" if extracts and not task.output else lane].append(task)
    return lanes


class Follower:
    def __init__(self, plan: Plan, dispatcher: Dispatcher, fleet: Fleet, events: EventLog) -> None:
        self.plan = plan  # the latest
        self._dispatcher, self._events, self._watches = dispatcher, events, plan.watches
        self._pace = Pace(plan, dispatcher, fleet, events)
        self._described: dict[str, Any] = {}
        self._thread = ThreadPoolExecutor(1)  # readers' helper processes live as long as it does
        self._in_lane: dict[Lane, list[str]] = defaultdict(list)
        self._owed: set[Lane] = set()  # they were busy, so their tasks must be planned again
        self._due_at, self._join_at, self._refusals = math.inf, 0.0, 0
        self._cleared: set[str] = set()  # the outputs whose way has been cleared
        self._needs_whole_plan = False
        self._windows = defaultdict[Path, Window](Window)
        self._cameras: dict[tuple[Path, str], str] = {}
        self._times: dict[Path, list[float]] = {}  # of each case's newest steps in the latest plan
        self._not_lost = {
            (case.path, step)
            for case in (inputs.case for inputs in plan.inputs)
            for step in read_for_other_views(case, plan.graph.lost.get(case.path, ()))
        }
        self._planned_until: dict[Path, float] = defaultdict(lambda: -math.inf)
        self._lost = defaultdict[Path, dict[Loss, None]](dict)
        self._said_at_start = frozenset(plan.warnings)
        self._is_resumed = was_cut_short(plan.output.earlier_events)

    async def run(self, idle_s: float) -> None:
        """Returns once the dispatcher has its last tasks."""
        try:
            self._take(self.plan, has_begun=True)
            self._warn(self._why_waiting_again())
            while not self._is_over(idle_s):
                await asyncio.sleep(self._pace.pause_s)
                await self._look()
                if self._is_due() and not self._is_busy("extraction"):
                    await self._plan_more()
            while any(map(self._is_busy, self._in_lane)):
                await asyncio.sleep(0.05)
            await self._finish()
        except InputError as error:
            self._dispatcher.stop(str(error))
        except OSError as error:  # such as a full disk
            self._dispatcher.stop(f"{error.filename or self.plan.output.root}: {error.strerror}.")
        finally:
            self._thread.shutdown(cancel_futures=True)

    async def _aside(self, work: Callable[[], _Found]) -> _Found:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def _is_busy(self, lane: Lane) -> bool:
        ids = self._in_lane[lane]
        while ids and ids[-1] not in self._dispatcher.queue:
            ids.pop()
        return bool(ids)

    def _is_due(self) -> bool:
        return time.monotonic() >= self._due_at or not all(map(self._is_busy, self._owed))

    async def _look(self) -> None:
        started = time.monotonic()
        changes = await self._aside(lambda: {p: w.look() for p, w in self._watches.items()})
        self._pace.looked(time.monotonic() - started, self._is_busy("extraction"))
        for path, changed_from in changes.items():
            if changed_from is not None:
                self._due_at = -math.inf
                self._needs_whole_plan |= changed_from <= self._planned_until[path]

    def _is_over(self, idle_s: float) -> bool:
        if self._due_at == -math.inf:  # the steps that decide have yet to be planned
            return False
        source = self.plan.source
        paths = [source.resolve(p) for p in source.campaign.named_cases().values() if p]
        awaited = [p for p in paths if not self._has_ended(p, source.campaign.times.end)]
        if any(self._awaits_baseline(each, each.steps[-1].time) for each in self.plan.inputs):
            awaited.append(source.resolve(source.campaign.baseline or ""))
        if not awaited:
            return True
        if time.monotonic() - max(self._watches[path].step_at for path in awaited) <= idle_s:
            return False
        self._warn(self._why_idle(path, idle_s) for path in awaited)
        return True

    def _end_of(self, path: Path, wanted_end: float | None) -> float | None:
        ends = self._watches[path].end_time, wanted_end
        return min((end for end in ends if end is not None), default=None)

    def _why_waiting_again(self) -> Iterator[str]:
        """Nothing tells a case that was purged to its end from one that awaits a new solution."""
        source = self.plan.source
        for inputs in self.plan.inputs:
            path = source.resolve(source.campaign.named_cases()[inputs.name] or "")
            archived = newest_times(inputs, (), is_resumed=True)
            end = self._end_of(path, source.campaign.times.end)
            if not any(self._times[path]) and has_ended(archived, end, math.inf, 0):
                yield (
                    f"{path} has no solved step left, so the run waits for a new solution. To "
                    "finish the archived one, which has reached its end, run without --follow."
                )

    def _has_ended(self, path: Path, wanted_end: float | None) -> bool:
        watch, end = self._watches[path], self._end_of(path, wanted_end)
        times = self._times.get(path, [step.time for step in watch.steps[-3:]])
        return has_ended(times, end, time.monotonic() - watch.active_at, watch.interval or 0)

    def _awaits_baseline(self, inputs: Inputs, step_time: float) -> bool:
        source = self.plan.source
        if not baseline_lags(inputs, source.campaign.pair, step_time):
            return False
        path = source.resolve(source.campaign.baseline or "")
        return self._watches[path].is_at_work and not self._has_ended(path, None)

    def _why_idle(self, path: Path, idle_s: float) -> str:
        watch = self._watches[path]
        why = f"{path} has had no new step for {format_duration(idle_s)}, so the run ends."
        if watch.steps and watch.end_time is not None:
            why += f" Its last is t = {watch.steps[-1].name}, and its endTime {watch.end_time:g}."
        return why

    async def _plan_more(self) -> None:
        if self._needs_whole_plan:
            self._windows.clear()
            self._cameras.clear()
        sightings = {path: w.sighting(self._windows[path]) for path, w in self._watches.items()}
        following = Following(sightings, is_continued=not self._needs_whole_plan)
        self._due_at, self._owed = math.inf, set()
        try:
            plan = await self._aside(lambda: plan_again(self.plan, following, not self._cleared))
        except (InputError, OSError) as error:  # the solver may have been quicker than the plan
            is_solved = all(any(s.time for s in seen.steps) for seen in sightings.values())
            self._refusals += is_solved
            if self._refusals > _MOST_REFUSALS:
                raise InputError(str(error)) from None
            self._due_at = time.monotonic() + _RETRY_S
            self._warn([f"Waiting: {error}"] * (self._refusals != 1))
        else:
            self._refusals = 0
            self._take(plan)

    def _take(self, plan: Plan, has_begun: bool = False) -> None:
        lanes, names = lanes_of(plan), {output.name for output in plan.outputs}
        idle = {lane for lane in lanes if not self._is_busy(lane)}
        if plan.graph.is_continued:
            self._needs_whole_plan = may_not_write = not names <= self._cleared
        else:
            self._needs_whole_plan = may_not_write = len(idle) < len(lanes)
        if may_not_write:
            plan.manifest.flush()
            self._owed = (lanes.keys() - idle) or {"extraction"}
            idle = {"extraction"}
        else:
            if not has_begun:
                plan.begin()
            self._cleared |= names
            self._owed = lanes.keys() - idle
        tasks = self._with_joins_if_due([task for lane in idle for task in lanes[lane]])
        for lane in idle:
            self._in_lane[lane] = [task.id for task in lanes[lane]]
        urgent = {task.id for task in [*lanes["extraction"], *lanes["programs"]]}
        self._announce(plan, tasks)
        self._pace.planned(plan, [task for task in tasks if task.id in urgent], "drawing" in idle)
        self._dispatcher.add(plan, tasks, urgent)
        self._remember(plan, may_move=not self._owed)

    def _with_joins_if_due(self, tasks: list[Task]) -> list[Task]:
        joins, now = [task for task in tasks if task.kind.phase in _JOINS], time.monotonic()
        if joins and now < self._join_at:
            self._due_at = self._join_at
            return [task for task in tasks if task.kind.phase not in _JOINS]
        if joins:
            seconds = sum(self.plan.history[task.kind.family].seconds for task in joins)
            self._join_at = now + _JOIN_REST * seconds
        return tasks

    def _announce(self, plan: Plan, tasks: list[Task]) -> None:
        plan.sizer.expect((graph := plan.graph).kinds)
        self.plan = replace(plan, pools=plan.sizer.planned()[0])
        self._described = describe_more(self._described, plan, tasks)
        self._events.emit("plan_extended", plan=self._described, is_whole=not graph.is_continued)
        self._warn(plan.warnings)
        if not any(inputs.planned.position for inputs in plan.inputs):  # or it may be rare
            self._warn(f"Waiting: {error}" for error in graph.awaited if error.is_overdue)
        for path, steps in graph.lost.items():
            lost = (step for step in dict.fromkeys(steps) if (path, step) not in self._not_lost)
            if new := [step for step in lost if step not in self._lost[path]]:
                self._warn([f"{path}: steps were purged before they were read: {in_words(new)}."])
                self._lost[path] |= dict.fromkeys(new)

    def _warn(self, messages: Iterable[str]) -> None:
        for message in (message for message in messages if message not in self._said_at_start):
            self._events.warn_once(message)

    def _remember(self, plan: Plan, may_move: bool) -> None:
        campaign, self._cameras = plan.source.campaign, plan.graph.cameras | self._cameras
        for watch in self._watches.values():
            watch.fields = plan.graph.fields
        for inputs in plan.inputs:
            case, path = inputs.case, plan.source.resolve(campaign.named_cases()[inputs.name] or "")
            self._times[path] = newest_times(inputs, self._times.get(path, ()), self._is_resumed)
            self._planned_until[path] = case.steps[-1].time
            # Pairing by index counts from the first step.
            is_paired = inputs.baseline and (campaign.pair == "index" or inputs.baseline is case)
            cameras = [step for (of, _), step in self._cameras.items() if of == case.path]
            if may_move and not is_paired:
                window = last_chunk(inputs, cameras)
                is_later = window.position > self._windows[path].position
                if is_later and not self._awaits_baseline(inputs, window.since):
                    self._windows[path] = window
                    plan.manifest.forget(case.id, steps_before(window, case.record))
                    gc.collect()  # old plans are full of cycles, which would lie for days

    async def _finish(self) -> None:
        """The plan of any run, which settles the ranges and makes what was left for the end."""
        self._pace.stop()
        following, may_force = Following(is_over=True), not self._cleared
        last_plan = partial(plan_again, self.plan, following, may_force)
        try:
            plan = await self._aside(last_plan)
        except (InputError, OSError):  # a solver that goes on past `times.to` may have purged
            await asyncio.sleep(_RETRY_S)
            plan = await self._aside(last_plan)
        await self._aside(plan.begin)
        self._announce(plan, plan.tasks)
        causes = list(dict.fromkeys(map(str, plan.graph.awaited)))
        for path, steps in self._lost.items():
            # A step that was seen is in this plan too, unless the solver has written it again.
            lost = [s for s in steps if s in plan.graph.lost[path] or isinstance(s, Gap)]
            causes += [f"{path} purged steps before they were read: {in_words(lost)}."] * bool(lost)
        for why in causes:
            self._events.emit_failure("following", why)
        self._dispatcher.add(plan, plan.tasks)
        self._dispatcher.close()
