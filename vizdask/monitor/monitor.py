"""All the displays of one run: the terminal, the live page, and at the end the report."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from vizdask.events import Event
from vizdask.monitor.plan_view import plain_console
from vizdask.monitor.progress import TerminalDisplay
from vizdask.monitor.story import Story
from vizdask.runs.plan import Plan

if TYPE_CHECKING:
    from vizdask.clusters.gate import Route


class Monitor:
    def __init__(self, with_report: bool = True) -> None:
        self._story, self._with_report = Story(), with_report
        self._terminal = TerminalDisplay(plain_console(), self._story)

    def of(self, plan: Plan) -> Self:
        self._output = plan.output
        return self

    def __call__(self, event: Event) -> None:
        self._story(event)
        self._terminal(event)

    def routes(self) -> "Sequence[Route]":
        from vizdask.monitor.live import live_routes  # a run with nothing to do needs no server

        return live_routes(self._story, self._output)

    def recorded(self, record: dict[str, Any]) -> None:
        from vizdask.monitor.report import write_report

        if record["state"] == "running":
            if self._output.report.exists():  # or it would go on saying "done"
                write_report(self._output, record)
        elif self._with_report:
            self._terminal.say(f"Results are in {self._output.root}", "bold")
            self._terminal.say(f"Gallery and report: {write_report(self._output, record)}")

    def close(self) -> None:
        self._terminal.close()
