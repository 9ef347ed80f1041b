"""The verbs. Each imports what it needs late, so that `--help` is quick."""

import atexit
import gc
import importlib
import io
import json
import os
import stat
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import click

import vizdask
from vizdask.cli.options import (
    FOLLOW,
    JSON,
    PATH,
    PROFILES,
    campaign_options,
    site_options,
    which_run,
)


class _Verbs(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except vizdask.VizdaskError as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(2 if isinstance(error, vizdask.InputError) else 1)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            sys.exit(130)


def _show(found: dict[str, Any], in_words: Callable[..., None], as_json: bool) -> None:
    from vizdask.reporting.terminal.console import plain_console

    if as_json:
        click.echo(json.dumps(found, indent=2))
    else:
        in_words(found, plain_console())


def _others_can_read_output() -> bool:
    mode = os.fstat(1).st_mode
    return stat.S_ISREG(mode) and bool(mode & (stat.S_IRGRP | stat.S_IROTH))


@click.group(cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(vizdask.__version__, prog_name="vizdask")
def main() -> None:
    """Movies of transient CFD results, on Slurm or on this machine."""
    # Imports, planning and the exit would each spend a fifth of their time looking for garbage.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a login node's locale may not be UTF-8
        sys.stdout.reconfigure(errors="replace")


@main.command()
@campaign_options
@FOLLOW
@click.option("--idle", metavar="2h", help="With --follow: end after this long with no new step.")
@click.option("--deadline", metavar="07:00", help="Stop by then. It also takes a span, such as 8h.")
@click.option("--max-core-hours", type=float, metavar="N", help="Stop before jobs have used more.")
@click.option("--detach", is_flag=True, help="Go on in the background, also after a logout.")
def run(detach: bool, **options: Any) -> None:
    """Render a campaign.

    CAMPAIGN is a YAML file, a folder that holds vizdask.yaml (default: this one), or a result,
    whose fields are then drawn on a slice through its middle.
    """
    if detach:
        from vizdask.cli.detach import run_detached

        sys.exit(run_detached(options))
    with _early_start(options["partition"]):
        _import_numpy()
        result = vizdask.run(**options)
    sys.exit(result.exit_code)


def _import_numpy() -> None:
    """With no threads for BLAS, which would spin on every core. Jobs must not inherit that."""
    if "OPENBLAS_NUM_THREADS" not in os.environ:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        importlib.import_module("numpy")
        del os.environ["OPENBLAS_NUM_THREADS"]


def _early_start(partition: str | None) -> AbstractContextManager[None]:
    from vizdask.clusters.worker.task_process import shared_server
    from vizdask.config.profiles.choice import LOCAL, chosen_partitions

    is_local = chosen_partitions(partition)[0] == LOCAL
    return shared_server.kept_warm(["vizdask.tasks.drawing.draw"]) if is_local else nullcontext()


@main.command()
@campaign_options
@FOLLOW
@JSON
def plan(as_json: bool, **options: Any) -> None:
    """Show what run would do, and why. It submits and writes nothing."""
    from vizdask.config.redaction import Redactor
    from vizdask.planning.describe import describe_plan
    from vizdask.planning.plan import Options, make_plan
    from vizdask.reporting.terminal.plan_view import show_plan

    planned = make_plan(Options(**options))
    hidden = planned.sizer.partitions if _others_can_read_output() else ()
    redactor = Redactor(partition.source.document.text for partition in hidden)
    _show(redactor.plan(describe_plan(planned)), show_plan, as_json)


@main.command()
@click.argument("case", type=PATH)
@click.option("--ranges", is_flag=True, help="Also read each field's extremes at the last step.")
@JSON
def inspect(case: Path, ranges: bool, as_json: bool) -> None:
    """Show what a result holds."""
    from vizdask.planning.inspection import describe_case
    from vizdask.reporting.terminal.case_view import show_case

    found = describe_case(case, ranges)
    _show(found, show_case, as_json)
    sys.exit(1 if found["problems"] else 0)


@main.command()
@click.argument("case", type=PATH)
@click.option("--force", is_flag=True, help="Move an existing vizdask.yaml aside.")
def init(case: Path, force: bool) -> None:
    """Write a commented vizdask.yaml for a result, in this folder."""
    from vizdask.planning.starter import write_starter

    click.echo(write_starter(case, Path.cwd(), force))


@main.command()
@click.option("--profile", is_flag=True, help="That of cluster profiles.")
def schema(profile: bool) -> None:
    """Print the JSON Schema of campaigns, for editors."""
    from vizdask.config.campaign.schema import Campaign
    from vizdask.config.jsonschema import json_schema
    from vizdask.config.profiles.profile import Profile

    click.echo(json_schema(Profile if profile else Campaign))


@main.command()
@campaign_options
def preview(**options: Any) -> None:
    """Draw one small frame of every render, on one sheet."""
    from contextlib import closing

    from vizdask.execution import preview
    from vizdask.planning.plan import Options
    from vizdask.reporting.monitor import Monitor

    with closing(Monitor(with_report=False)) as monitor:
        result, moved = preview.preview(Options(**options), monitor.of)
    if moved:
        click.echo(f"Warning: {moved}")
    if result.state != "interrupted":
        click.echo(f"The sheet is {result.output}")
    sys.exit(result.exit_code)


@main.command()
@which_run
@click.option("--partition", metavar="NAME", help="The one to resize or to add. Default: all.")
@click.option(
    "--max-nodes", type=click.IntRange(min=0), required=True, metavar="N", help="Its new ceiling."
)
@PROFILES
def scale(
    output: Path, case: Path | None, partition: str | None, max_nodes: int, profiles: Path | None
) -> None:
    """Resize a live run, or add a partition to it. Running tasks finish first."""
    from vizdask.execution import control

    click.echo(control.scale(control.find_output(output, case), partition, max_nodes, profiles))


@main.command()
@which_run
def cancel(output: Path, case: Path | None) -> None:
    """Stop a live run, or clear the jobs that a killed one has left."""
    from vizdask.execution import control

    click.echo(control.cancel(control.find_output(output, case)))


@main.command()
@which_run
@JSON
def status(output: Path, case: Path | None, as_json: bool) -> None:
    """Show how a live or ended run stands, and why."""
    from vizdask.execution import control
    from vizdask.reporting.terminal.status import read_status, show_status

    found = read_status(control.find_output(output, case))
    if found["dashboard"] and _others_can_read_output():
        found["dashboard"] = found["dashboard"].partition("?")[0]
    _show(found, show_status, as_json)


@main.command()
@which_run
def wait(output: Path, case: Path | None) -> None:
    """Return when a run ends, with its exit status."""
    from vizdask.execution import control, waiting
    from vizdask.reporting.terminal.status import show_status

    folder = control.find_output(output, case)
    _show(found := waiting.wait(folder), show_status, as_json=False)
    sys.exit(vizdask.Result(found["state"], folder.root, ()).exit_code)


@main.command("list")
@JSON
def list_runs(as_json: bool) -> None:
    """Show your live and recent runs."""
    from vizdask.reporting.terminal.run_list import read_list, show_list

    _show(read_list(), show_list, as_json)


@main.command()
@which_run
def report(output: Path, case: Path | None) -> None:
    """Write index.html, the gallery and report, again."""
    from vizdask.execution import control
    from vizdask.reporting.web.report import write_report
    from vizdask.store.ownership import what_was_set_aside

    folder = control.find_output(output, case)
    click.echo(f"Wrote {write_report(folder, control.current_record(folder))}")
    if moved := what_was_set_aside(folder):
        click.echo(f"Warning: {moved}")


@main.command()
@which_run
@click.option("--archived", is_flag=True, help="Also the extracts of steps that the case has lost.")
def clean(output: Path, case: Path | None, archived: bool) -> None:
    """Remove caches, and the extracts that the campaign no longer uses."""
    from vizdask.execution import clean, control

    for line in clean.clean(control.find_output(output, case), archived):
        click.echo(line)


@main.command()
@click.option("--output", type=PATH, required=True, metavar="DIR", help="Where to write them.")
@click.option("--force", is_flag=True, help="Move profiles that exist aside.")
def discover(output: Path, force: bool) -> None:
    """Write a profile for each of this site's Slurm partitions, for editing."""
    from vizdask.clusters.batch.slurm.discovery import discover

    for line in discover(output, force):
        click.echo(line)


@main.command()
@site_options
@click.option(
    "--wait", type=click.IntRange(min=1), default=30, metavar="MINUTES", help="In the queue (30)."
)
def doctor(wait: int, **options: Any) -> None:
    """Try a partition with one short job, and say how to mend what fails."""
    from vizdask.execution.doctor import examine
    from vizdask.planning.plan import Options
    from vizdask.reporting.terminal.console import plain_console
    from vizdask.reporting.terminal.doctor_view import show_findings

    console = plain_console()
    findings = examine(Options(**options), 60 * wait, console.print)
    show_findings(findings, console)
    sys.exit(1 if any(finding.grade == "failed" for finding in findings) else 0)
