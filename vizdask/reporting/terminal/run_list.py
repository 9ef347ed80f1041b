"""`vizdask list`."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from rich.console import Console

from vizdask.config.units import format_duration
from vizdask.errors import InputError
from vizdask.reporting.terminal.status import read_status
from vizdask.store.paths import OutputFolder
from vizdask.store.run_list import ListedRun, listed_runs

_MOST_ENDED_SHOWN = 20


def read_list() -> dict[str, Any]:
    """Live runs first, and then the newest first."""
    runs = map(_describe, listed_runs())
    return {"runs": sorted(runs, key=lambda run: run["state"] != "running")}


def _describe(run: ListedRun) -> dict[str, Any]:
    is_live, fraction = not run.state and run.is_live(), None
    if is_live:
        with suppress(InputError):
            status = read_status(OutputFolder(Path(run.output)))
            fraction = status["fraction"] if status["started"] > run.started - 0.001 else None
    run = run if is_live else run.again()  # it may have ended since it was read
    return {
        "name": run.name,
        "state": "running" if is_live else run.state or "interrupted",
        "fraction": fraction,
        "started": run.started,
        "ended": run.ended,
        "host": run.signature["host"],
        "campaign": run.campaign,
        "output": run.output,
    }


def show_list(found: dict[str, Any], console: Console) -> None:
    """One line a run, so that a path can be copied whole."""
    runs = found["runs"]
    shown = runs[: sum(run["state"] == "running" for run in runs) + _MOST_ENDED_SHOWN]
    rows = [["Name", "State", "Started", "Time", "Host", "Output"], *map(_row, shown)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows if runs else [["No run is live or recent."]]:
        console.print("  ".join(map(str.ljust, row, widths)).rstrip())
    if len(runs) > len(shown):
        console.print(f"… and {len(runs) - len(shown):,} more: see --json.")


def _row(run: dict[str, Any]) -> list[str]:
    until = time.time() if run["state"] == "running" else run["ended"]
    return [
        run["name"],
        run["state"] + ("" if run["fraction"] is None else f" {int(100 * run['fraction'])}%"),
        time.strftime("%Y-%m-%d %H:%M", time.localtime(run["started"])),
        format_duration(until - run["started"]) if until else "–",
        run["host"],
        run["output"],
    ]
