"""The state of a run, as its events tell it. Every display reads this, so they all agree."""

from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any

from vizdask.config.units import counted
from vizdask.store.event_log import Event, is_last_plan

_MOST_REMEMBERED = 200  # of ended jobs, decisions, warnings and failures


def facts_of(event: Event) -> dict[str, Any]:
    return {key: value for key, value in event.items() if key not in ("event", "time")}


@dataclass(slots=True)
class RenderProgress:
    planned: dict[str, Any]
    tasks_done: int = 0
    frames_done: int = 0
    failed: bool = False
    drawn_at: float = 0.0  # when it last got frames, or its plot

    @property
    def plot(self) -> str | None:
        """The picture of one that has no frames."""
        figures = () if self.planned["frames"] else self.planned.get("figures", ())
        return next((name for name in figures if name.endswith(".png")), None)


@dataclass
class RunState:
    """Progress counts a frame as one unit of work, and any task as one more."""

    start: Event = field(default_factory=dict)
    end: Event | None = None
    dashboard: Event | None = None
    latest: float = 0.0
    tasks_done: int = 0
    tasks_failed: int = 0  # with those that depended on them
    frames: int = 0  # of tasks that have ended, well or not
    drawn: int = 0
    retries: int = 0
    peak_bytes: int = 0
    renders: dict[str, RenderProgress] = field(default_factory=dict)
    jobs: dict[str, dict[str, Any]] = field(default_factory=dict)
    running: dict[tuple[str, int], Event] = field(default_factory=dict)  # by job and worker
    pulse: Event = field(default_factory=dict)
    started_since_pulse: Counter[str | None] = field(default_factory=Counter)  # tasks, by stage
    decisions: deque[tuple[float, str]] = field(
        default_factory=lambda: deque(maxlen=_MOST_REMEMBERED)
    )
    warnings: list[str] = field(default_factory=list)
    failures: list[Event] = field(default_factory=list)
    renderers: set[str] = field(default_factory=set)
    coverage: dict[str, float] = field(default_factory=dict)
    extracted: set[float] = field(default_factory=set)
    _first_task: float | None = None
    _progressed: tuple[float, float] = (0.0, 0.0)  # the fraction, and when it last changed
    _made: dict[str, int] = field(default_factory=dict)  # frames, by task that has not succeeded
    _ended_jobs: deque[str] = field(default_factory=deque)

    @property
    def plan(self) -> dict[str, Any]:
        return dict(self.start["plan"])

    def __call__(self, event: Event) -> None:
        kind, self.latest = event["event"], event["time"]
        if kind.startswith("job_"):
            self._follow_job(event)
        elif kind.startswith(("task_", "attempt_")):
            self._follow_task(event)
        elif kind == "run_started":
            self.start, self.extracted = event, set(event["plan"].get("extracted", ()))
            self.renders = {
                f"{render['view']}/{render['variable']}": RenderProgress(render)
                for render in event["plan"]["renders"]
            }
        elif kind == "plan_extended":
            self._extend(event)
        elif kind == "run_ended":
            self.end = event
        elif kind == "extracted":
            self.extracted.update(event["times"])
        elif kind == "dashboard":
            self.dashboard = event
        elif kind == "pulse":
            self.pulse = event
            self.started_since_pulse.clear()
        elif kind == "warning" and event["message"] not in self.warnings[-_MOST_REMEMBERED:]:
            self.warnings.append(event["message"])
        if words := self.decision_in(event):
            self.decisions.append((event["time"], words))
        if kind in ("task_done", "task_failed", "pulse") and self.fraction != self._progressed[0]:
            self._progressed = self.fraction, event["time"]

    def _extend(self, event: Event) -> None:
        plan, is_last = event["plan"], is_last_plan(event)
        self.start = self.start | {"plan": self.start["plan"] | plan}
        self.extracted = set() if event["is_whole"] else self.extracted
        self.extracted.update(plan["extracted"])
        for planned in plan["renders"]:
            name = f"{planned['view']}/{planned['variable']}"
            render = self.renders.setdefault(name, RenderProgress(planned))
            before, render.planned = render.planned, planned
            # It gets more tasks only once its earlier ones have ended, and those try again.
            if render.failed and (is_last or planned["tasks"] > before["tasks"]):
                render.tasks_done, render.frames_done = before["tasks"], before["to_render"]
                render.failed = False
        if is_last:
            self.tasks_done, self.tasks_failed = self.tasks_done + self.tasks_failed, 0
        self.failures = [] if is_last else self.failures[-_MOST_REMEMBERED:]

    def readings(self) -> dict[tuple[str, int], dict[str, Any]]:
        return {(each["job"], each["index"]): each for each in self.pulse.get("workers", ())}

    def frames_in_flight(self) -> dict[str, int]:
        """What running tasks have drawn so far, by output."""
        readings, frames = self.readings() if self.running else {}, dict[str, int]()
        for slot, task in self.running.items():
            # A worker's figures reach us a moment late, and would still be its last task's.
            if self.pulse.get("time", 0) > task["time"] + 2:
                count = readings.get(slot, {}).get("frames", 0)
                frames[task["name"]] = frames.get(task["name"], 0) + count
        return frames

    @property
    def fraction(self) -> float:
        plan = self.start["plan"]
        total = plan["tasks"]["to_run"] + plan["frames"]["to_render"]
        done = self.tasks_done + self.tasks_failed + self.frames
        return min((done + sum(self.frames_in_flight().values())) / total, 1.0) if total else 1.0

    def seconds_left(self, now: float) -> float | None:
        """None until some frames show the pace, and once what is left has outlasted that pace."""
        (fraction, then), has_frames = self._progressed, self.start["plan"]["frames"]["to_render"]
        shows_pace = self.frames or not has_frames or any(self.frames_in_flight().values())
        shows_pace = shows_pace and not self.start["plan"].get("following")
        if self._first_task is None or not shows_pace or not 0 < fraction < 1:
            return None
        left = (then - self._first_task) * (1 - fraction) / fraction - (now - then)
        return left if left >= 1 else None

    def decision_in(self, event: Event) -> str | None:
        """What the scaler did, or what became of it, in words."""
        job = self.jobs.get(event.get("job", ""), {})
        name = f"Job {job['id']}" if job.get("id") else "A local worker"
        match event["event"]:
            case "job_submitted" if event["id"]:
                size = counted(event["workers"], f"{event['stage']} worker")
                return f"{name} submitted to {event['partition']} with {size}: {event['reason']}"
            case "job_submitted":
                return f"{name} started: {event['reason']}"
            case "job_pending" if event["reason"] not in ("None", ""):
                return f"{name} is pending: {event['reason']}"
            case "job_released":
                return f"{name} released: {event['reason']}"
            case "job_ended" if event["how"] != "released":
                return f"{name} was lost: {event['how']}"
            case "job_refused":
                return f"{event['partition']} took no job: {event['words']}"
            case "task_retried":
                how = " with more memory" if event["larger"] else ""
                return f"Retrying {event['name']}{how}: {event['why']}"
            case "scaled":
                return str(event["message"])
        return None

    def _follow_job(self, event: Event) -> None:
        job = self.jobs.get(event.get("job", ""), {})
        match event["event"]:
            case "job_submitted":
                facts = facts_of(event)
                node = None if event["id"] else self.start["provenance"]["host"]
                # A local worker may have started before it counts as submitted.
                state = "pending" if event["id"] else "running"
                self.jobs[event["job"]] = facts | {"state": state, "reason": None, "node": node}
            case "job_pending":
                job["reason"] = None if event["reason"] in ("None", "") else event["reason"]
            case "job_started":
                job.update(state="running", reason=None)
            case "job_placed":
                job["node"] = event["node"] or job["node"]
            case "job_released":
                job.update(state="ending", reason=event["reason"])
            case "job_ended":
                job.update(
                    state="ended", reason=None if event["how"] == "released" else event["how"]
                )
                self._ended_jobs.append(event["job"])
                if len(self._ended_jobs) > _MOST_REMEMBERED:
                    self.jobs.pop(self._ended_jobs.popleft(), None)

    def _follow_task(self, event: Event) -> None:
        render = self.renders.get(event["name"])
        match event["event"]:
            case "task_started":
                self.running[event["job"], event["index"]] = event
                self._first_task = self._first_task or event["time"]
                self.started_since_pulse[self.jobs.get(event["job"], {}).get("stage")] += 1
            case "attempt_ended":
                slot = event["job"], event["index"]
                if self.running.get(slot, {}).get("task") == event["task"]:  # else its next began
                    del self.running[slot]
                self.drawn += (made := event.get("frames", 0))
                self._made[event["task"]] = max(self._made.get(event["task"], 0), made)
                self.peak_bytes = max(self.peak_bytes, event["peak_bytes"] or 0)
                self.renderers.update(event[key] for key in ("renderer",) if key in event)
                if "coverage" in event:
                    least = self.coverage.get(event["name"], 1.0)
                    self.coverage[event["name"]] = min(least, event["coverage"])
            case "task_done":
                self.tasks_done += 1
                self.frames += event["frames"]
                self._made.pop(event["task"], None)
                if render:
                    render.tasks_done += 1
                    render.frames_done += event["frames"]
                    if event["frames"] or (render.plot and event["phase"] == "table"):
                        render.drawn_at = event["time"]
            case "task_failed":
                self.tasks_failed += event["tasks"]
                self.frames += event["frames"]
                self.failures.append(event)
                made = self._made.pop(event["task"], 0)
                # Its sound frames stay as files, but a movie's part is dropped whole.
                if made and render and set(render.planned.get("formats", ())) - {"mp4"}:
                    render.frames_done += made
                    render.drawn_at = event["time"]
                for name in self.renders.keys() & event["outputs"]:
                    self.renders[name].failed = True
            case "task_retried":
                self.retries += 1
