"""All the displays of one run: the terminal, the live page, and at the end the report."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from vizdask.planning.plan import Plan
from vizdask.reporting.run_state import RunState
from vizdask.reporting.terminal.console import plain_console
from vizdask.reporting.terminal.progress import TerminalDisplay
from vizdask.store.event_log import Event

if TYPE_CHECKING:
    from vizdask.clusters.dask.dashboard_auth import Route
    from vizdask.reporting.web.live import LivePage


class Monitor:
    def __init__(
        self, with_report: bool = True, display: Callable[[RunState], TerminalDisplay] | None = None
    ) -> None:
        self._run_state, self._with_report = RunState(), with_report
        self._terminal = (display or partial(TerminalDisplay, plain_console()))(self._run_state)
        self._page: LivePage | None = None

    def of(self, plan: Plan) -> Self:
        self._output = plan.output
        return self

    def __call__(self, event: Event) -> None:
        self._run_state(event)
        self._terminal(event)

    def routes(self) -> "Sequence[Route]":
        from vizdask.reporting.web.live import LivePage  # a run with nothing to do needs no server

        self._page = self._page or LivePage(self._run_state, self._output)
        return self._page.routes()

    def recorded(self, record: dict[str, Any]) -> None:
        from vizdask.reporting.web.report import write_report

        if record["state"] == "running":
            if self._output.report.exists():  # or it would go on saying "done"
                write_report(self._output, record)
        elif self._with_report:
            self._terminal.say(f"Results are in {self._output.root}", "bold")
            self._terminal.say(f"Gallery and report: {write_report(self._output, record)}")

    def close(self) -> None:
        self._terminal.close()
        if self._page:
            self._page.close(has_report=self._with_report)
