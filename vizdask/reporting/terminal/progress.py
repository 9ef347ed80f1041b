"""A run, in the terminal: a bar, or plain lines where the output goes to a file."""

import shlex

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

from vizdask.config.units import counted, format_duration, format_memory
from vizdask.reporting.run_state import RunState
from vizdask.reporting.terminal.plan_view import workload
from vizdask.store.event_log import Event, is_last_plan

_PLAIN_EVERY_S = 5.0
_MOST_FAILURES_SHOWN = 20
_LOW_COVERAGE = 0.9
_VERDICTS = {"done": "Done", "failed": "Ended with failures", "interrupted": "Interrupted"}


class TerminalDisplay:
    """A listener to the event log."""

    def __init__(self, console: Console, run_state: RunState) -> None:
        """`run_state` hears each event first."""
        self._console, self._run_state = console, run_state
        self._bar: Progress | None = None
        self._said: set[str] = set()
        self._last_line = 0.0

    def __call__(self, event: Event) -> None:
        if event["event"] == "run_started":
            self._begin(event)
        if event["event"] == "run_ended":
            self.close()
            self._sum_up(event)
            return
        self._report(event)
        self._show_progress(event)

    def _show_progress(self, event: Event) -> None:
        if self._bar:
            line = self._line(event["time"])
            self._bar.update(
                self._bar.task_ids[0], completed=self._run_state.fraction, description=line
            )
        elif event["event"] == "task_done" and event["time"] - self._last_line > _PLAIN_EVERY_S:
            self._last_line = event["time"]
            part = (
                ""
                if self._run_state.plan.get("following")
                else f"[{self._run_state.fraction:4.0%}] "
            )
            self.say(part + self._line(event["time"]))

    def _line(self, now: float) -> str:
        run_state, parts = self._run_state, []
        if following := run_state.plan.get("following"):
            return f"{following} {self._frames_drawn()} drawn."
        if frames := run_state.plan["frames"]["to_render"]:
            drawn = run_state.frames + sum(run_state.frames_in_flight().values())
            # Those that were drawn beside a solver, and are now drawn again, count once.
            left, total = max(frames - drawn, 0), min(frames, run_state.plan["frames"]["total"])
            parts.append(f"{max(total - left, 0):,}/{total:,} frames")
        ended = run_state.tasks_done + run_state.tasks_failed
        parts += [
            f"{ended:,}/{run_state.plan['tasks']['to_run']:,} tasks",
            f"{len(run_state.running)} running",
        ]
        if (left := run_state.seconds_left(now)) is not None:
            parts.append(f"about {format_duration(left)} left")
        return ", ".join(parts)

    def _frames_drawn(self) -> str:
        """Beside a solver, a frame is drawn again when its range changes."""
        return counted(min(self._run_state.drawn, self._run_state.plan["frames"]["total"]), "frame")

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None

    def say(self, line: str, style: str | None = None, once: bool = False) -> None:
        if line not in self._said:
            self._said.update([line] if once else [])
            try:
                self._console.print(line, style=style)
            except (OSError, SystemExit):  # a closed terminal or pipe must not cost the run
                self._console.quiet = True

    def _begin(self, event: Event) -> None:
        plan = event["plan"]
        self._last_line = event["time"]
        for line in plan["cases"]:
            self.say(line)
        for note in plan["notes"]:
            self.say(f"Note: {note}", "yellow")
        self.say(workload(plan))
        if not (plan["tasks"]["to_run"] or plan["following"]):
            return
        for pool in plan["pools"]:
            workers = counted(pool["workers_per_node"], "worker")
            each = f"{counted(pool['threads_per_worker'], 'thread')} and {pool['share_gb']:.1f} GB"
            self.say(f"{pool['partition']} {pool['stage']}: {workers} a node, each with {each}")
        if self._console.is_terminal:
            text = TextColumn("{task.percentage:3.0f}%  {task.description}", markup=False)
            self._bar = Progress(
                SpinnerColumn(), BarColumn(20), text, console=self._console, transient=True
            )
            self._bar.add_task("", total=1)
            self._bar.start()

    def _report(self, event: Event) -> None:
        kind, job = event["event"], self._run_state.jobs.get(event.get("job", ""))
        if kind == "dashboard":
            if self._console.file.isatty():  # rich's own test can be forced by the environment
                self.say(f"Dashboard: {event['url']}?token={event['token']}")
            else:
                ask = shlex.join(["vizdask", "status", self._run_state.plan["output"]])
                self.say(f"Dashboard: {event['url']} needs a token. For the address, run: {ask}")
            self.say(f"From another machine, first run: {event['tunnel']}")
        elif is_last_plan(event):
            self.say("No more steps are awaited, so the movies are being finished.")
        elif kind == "task_failed" and event["phase"]:
            self.say(f"{event['name']} failed; the rest goes on.", "red", once=True)
        elif kind == "warning":
            self.say(f"Warning: {event['message']}", "yellow", once=True)
        elif (job is None or job["id"]) and (words := self._run_state.decision_in(event)):
            is_trouble = kind in ("job_ended", "job_refused", "task_retried")
            self.say(words, "yellow" if is_trouble else None, once=kind == "job_refused")

    def _sum_up(self, event: Event) -> None:
        run_state, failures = self._run_state, dict[str, list[str]]()
        for name, part in run_state.coverage.items():
            style = "yellow" if part < _LOW_COVERAGE else None
            if part < 1:
                share = f"{min(part, 0.999):.1%}"
                self.say(
                    f"{name}: the baseline covers {share} of the case; the rest is masked.", style
                )
        if run_state.renderers:
            self.say(
                f"Iso-surfaces and LIC were drawn by {' and '.join(sorted(run_state.renderers))}."
            )
        for failure in run_state.failures:
            failures.setdefault(failure["why"], []).extend(failure["outputs"] or [failure["name"]])
        for why, outputs in list(failures.items())[:_MOST_FAILURES_SHOWN]:
            self.say(f"Failed: {', '.join(dict.fromkeys(outputs))}: {why}", "red")
        if len(failures) > _MOST_FAILURES_SHOWN:
            self.say("More failures are listed in run.json.", "red")
        if event["why"]:
            self.say(f"Stopped: {event['why']}", "red")
        if run_state.plan["tasks"]["to_run"]:
            has_frames = run_state.plan["frames"]["total"]
            made = self._frames_drawn() if has_frames else counted(run_state.tasks_done, "task")
            facts = [f"{made} in {format_duration(event['time'] - run_state.start['time'])}"]
            facts += (
                [f"largest task {format_memory(run_state.peak_bytes)}"]
                if run_state.peak_bytes
                else []
            )
            facts += [f"{run_state.retries} retried"] if run_state.retries else []
            advice = "" if event["state"] == "done" else " Running again does only what is missing."
            self.say(f"{_VERDICTS[event['state']]}: {', '.join(facts)}.{advice}", "bold")


class QuietDisplay(TerminalDisplay):
    def __init__(self, run_state: RunState) -> None:
        super().__init__(
            Console(quiet=True, force_terminal=False, force_jupyter=False, markup=False), run_state
        )
