"""How a run ended, as plain text for a message."""

import io
from contextlib import suppress

from rich.console import Console

from vizdask.errors import InputError
from vizdask.reporting.run_state import RunState
from vizdask.reporting.snapshot import snapshot
from vizdask.reporting.terminal.status import show_status
from vizdask.store.event_log import read_run
from vizdask.store.paths import OutputFolder


def summary(
    output: OutputFolder, name: str, since: float, state: str | None, error: str | None
) -> tuple[str, str]:
    """The state and the text, of the run that began at `since`. `error` is what stopped it."""
    run_state, text = RunState(), io.StringIO()
    with suppress(InputError):
        for event in () if error else read_run(output.events):
            run_state(event)
    # The log is an earlier run's if this one ended while it was planning.
    if not run_state.start or run_state.start["time"] < since - 0.001:
        state = state or "interrupted"
        return state, f"{name}: {state}\n{error or 'It was stopped before its work began.'}\n"
    status = snapshot(run_state, run_state.latest, is_live=False)
    state = state or status["state"]
    report = str(output.report) if run_state.end and output.report.exists() else None
    console = Console(
        file=text, width=100, color_system=None, markup=False, emoji=False, soft_wrap=True
    )
    for line in (f"{name}: {state}", *run_state.plan["cases"], f"Output {output.root}", ""):
        console.print(line)
    show_status(status | {"jobs": [], "dashboard": None, "report": report}, console)
    return state, text.getvalue()
