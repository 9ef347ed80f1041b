"""A run, in the terminal: a bar, or plain lines where the output goes to a file."""

from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

from vizdask.events import Event
from vizdask.monitor.plan_view import workload
from vizdask.units import counted, format_duration, format_memory

_PLAIN_EVERY_S = 5.0
_MOST_FAILURES_SHOWN = 20
_LOW_COVERAGE = 0.9


class Tally:
    """Progress counts a frame as one unit of work, and any task as one more."""

    def __init__(self, plan: dict[str, Any], started: float) -> None:
        self.plan, self.started = plan, started
        self.tasks = self.frames = self.drawn = self.running = self.retries = self.peak_bytes = 0
        self.failures: dict[str, list[str]] = {}  # the outputs, by cause
        self.renderers: set[str] = set()
        self.coverage: dict[str, float] = {}
        self._first_task: float | None = None

    def take(self, event: Event) -> None:
        match event["event"]:
            case "task_started":
                self.running += 1
                self._first_task = self._first_task or event["time"]
            case "attempt_ended":
                self.running -= 1
                self.drawn += event.get("frames", 0)
                self.peak_bytes = max(self.peak_bytes, event["peak_bytes"] or 0)
                self.renderers.update([event["renderer"]] if "renderer" in event else [])
                if "coverage" in event:
                    least = self.coverage.get(event["name"], 1.0)
                    self.coverage[event["name"]] = min(least, event["coverage"])
            case "task_done" | "task_failed":
                self.tasks += event.get("tasks", 1)
                self.frames += event["frames"]
                if "why" in event:
                    self.failures.setdefault(event["why"], []).extend(event["outputs"])
            case "task_retried":
                self.retries += 1

    @property
    def fraction(self) -> float:
        total = self.plan["tasks"]["to_run"] + self.plan["frames"]["to_render"]
        return float((self.tasks + self.frames) / max(total, 1))

    def line(self, now: float) -> str:
        frames, parts = self.plan["frames"]["to_render"], []
        parts += [f"{self.frames:,}/{frames:,} frames"] if frames else []
        parts += [
            f"{self.tasks:,}/{self.plan['tasks']['to_run']:,} tasks",
            f"{self.running} running",
        ]
        if self._first_task and (self.frames or not frames) and 0 < self.fraction < 1:
            left = (now - self._first_task) * (1 - self.fraction) / self.fraction
            parts.append(f"about {format_duration(left)} left")
        return ", ".join(parts)


class TerminalDisplay:
    """A listener to the event log."""

    def __init__(self, console: Console, names_output: bool = True) -> None:
        self._console, self._names_output = console, names_output
        self._tally = Tally({}, 0)
        self._bar: Progress | None = None
        self._said: set[str] = set()
        self._job_ids: dict[str, str] = {}
        self._last_line = 0.0

    def __call__(self, event: Event) -> None:
        if event["event"] == "run_started":
            self._begin(event)
        self._tally.take(event)
        if event["event"] == "run_ended":
            self.close()
            self._sum_up(event)
            return
        self._report(event)
        line, fraction = self._tally.line(event["time"]), self._tally.fraction
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=fraction, description=line)
        elif event["event"] == "task_done" and event["time"] - self._last_line > _PLAIN_EVERY_S:
            self._last_line = event["time"]
            self._say(f"[{fraction:4.0%}] {line}")

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None

    def _say(self, line: str, style: str | None = None, once: bool = False) -> None:
        if line not in self._said:
            self._said.update([line] if once else [])
            try:
                self._console.print(line, style=style)
            except (OSError, SystemExit):  # a closed terminal or pipe must not cost the run
                self._console.quiet = True

    def _begin(self, event: Event) -> None:
        plan = event["plan"]
        self._tally, self._last_line = Tally(plan, event["time"]), event["time"]
        for line in plan["cases"]:
            self._say(line)
        for note in plan["notes"]:
            self._say(f"Note: {note}", "yellow")
        self._say(workload(plan))
        if not plan["tasks"]["to_run"]:
            return
        for pool in plan["pools"]:
            workers = counted(pool["workers_per_node"], "worker")
            each = f"{counted(pool['threads_per_worker'], 'thread')} and {pool['share_gb']:.1f} GB"
            self._say(f"{pool['partition']} {pool['stage']}: {workers} a node, each with {each}")
        if self._console.is_terminal:
            text = TextColumn("{task.percentage:3.0f}%  {task.description}", markup=False)
            self._bar = Progress(
                SpinnerColumn(), BarColumn(20), text, console=self._console, transient=True
            )
            self._bar.add_task("", total=1)
            self._bar.start()

    def _report(self, event: Event) -> None:
        job = self._job_ids.get(event.get("job", ""))
        match event["event"]:
            case "dashboard":
                self._say(f"Dashboard: {event['url']}")
            case "job_submitted" if event["id"]:
                self._job_ids[event["job"]] = event["id"]
                size = counted(event["workers"], f"{event['stage']} worker")
                what = f"Job {event['id']} submitted to {event['partition']}"
                self._say(f"{what} with {size}: {event['reason']}")
            case "job_pending" if event["reason"] not in ("None", ""):
                self._say(f"Job {job} is pending: {event['reason']}")
            case "job_released" if job:
                self._say(f"Job {job} released: {event['reason']}")
            case "job_ended" if job:
                del self._job_ids[event["job"]]
                if event["how"] != "released":
                    self._say(f"Job {job} was lost: {event['how']}", "yellow")
            case "job_refused":
                self._say(
                    f"{event['partition']} took no job: {event['words']}", "yellow", once=True
                )
            case "task_retried":
                how = " with more memory" if event["larger"] else ""
                self._say(f"Retrying {event['name']}{how}: {event['why']}", "yellow")
            case "task_failed":
                self._say(f"{event['name']} failed; the rest goes on.", "red", once=True)
            case "warning":
                self._say(f"Warning: {event['message']}", "yellow", once=True)
            case "scaled":
                self._say(event["message"])

    def _sum_up(self, event: Event) -> None:
        tally = self._tally
        for name, part in tally.coverage.items():
            style = "yellow" if part < _LOW_COVERAGE else None
            self._say(
                f"{name}: the baseline covers {part:.1%} of the case; the rest is masked.", style
            )
        if tally.renderers:
            self._say(f"Iso-surfaces were drawn by {' and '.join(sorted(tally.renderers))}.")
        for why, outputs in list(tally.failures.items())[:_MOST_FAILURES_SHOWN]:
            self._say(f"Failed: {', '.join(dict.fromkeys(outputs))}: {why}", "red")
        if len(tally.failures) > _MOST_FAILURES_SHOWN:
            self._say("More failures are listed in run.json.", "red")
        if event["why"]:
            self._say(f"Stopped: {event['why']}", "red")
        if tally.plan["tasks"]["to_run"]:
            made = (
                counted(tally.drawn, "frame")
                if tally.plan["frames"]["total"]
                else counted(tally.tasks, "task")
            )
            facts = [f"{made} in {format_duration(event['time'] - tally.started)}"]
            facts += [f"largest task {format_memory(tally.peak_bytes)}"] if tally.peak_bytes else []
            facts += [f"{tally.retries} retried"] if tally.retries else []
            verdict = {
                "done": "Done",
                "failed": "Ended with failures",
                "interrupted": "Interrupted",
            }
            advice = "" if event["state"] == "done" else " Running again does only what is missing."
            self._say(f"{verdict[event['state']]}: {', '.join(facts)}.{advice}", "bold")
        if self._names_output:
            self._say(f"Results are in {tally.plan['output']}", "bold")
