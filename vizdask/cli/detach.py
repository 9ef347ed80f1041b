"""`run --detach`: the same run, in a session of its own."""

import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import click

from vizdask.clusters.sites import check_runnable
from vizdask.execution.limits import Limits
from vizdask.execution.notify import Notifier
from vizdask.execution.unattended import notifying_of_errors
from vizdask.planning.plan import Options, campaign_of, make_plan, output_of
from vizdask.reporting.terminal.status import read_status
from vizdask.store.run_lock import run_lock


def run_detached(options: dict[str, Any]) -> int:
    """Returns once the run is under way, so that bad input still shows here."""
    source = campaign_of(given := Options(**options))
    with notifying_of_errors(Notifier.of(source, output_of(given, source))):
        plan = make_plan(given, source)
        Limits.of(given)  # it refuses a bad one
        check_runnable(plan.sizer.partitions)
        path = plan.output.logs / "run.log"
        with run_lock(plan.output):  # a live run's log must not be replaced
            path.parent.mkdir(exist_ok=True)
            log = path.open("wb")
    # The paths have been expanded already, so none may seem to start with a variable.
    options = {
        key: f"./{value}" if isinstance(value, Path) and str(value).startswith("$") else value
        for key, value in options.items()
    }
    flags = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in options.items()
        if value and name != "campaign"
    ]
    with log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "vizdask", "run", *flags, "--", str(options["campaign"])],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    while process.poll() is None and b"\nFrom another machine" not in path.read_bytes():
        time.sleep(0.1)
    click.echo(path.read_text(errors="replace"), nl=False)
    if process.returncode is None:
        if sys.stdout.isatty() and (address := read_status(plan.output)["dashboard"]):
            click.echo(f"The dashboard's address is {address}")
        click.echo(f"The run goes on as process {process.pid}. Its log is {path}")
        click.echo(f"Stop it with: vizdask cancel {plan.output.root}")
    return process.returncode or 0
