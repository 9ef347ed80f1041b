"""The Python interface. It takes what the commands take."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.schema import DEFAULT_OUTPUT
from vizdask.config.paths import given_path, with_home
from vizdask.config.python_values import document_of
from vizdask.config.yamlfile import Document
from vizdask.errors import InputError
from vizdask.execution.execute import Result, execute
from vizdask.execution.unattended import announced
from vizdask.planning.describe import describe_plan
from vizdask.planning.plan import Options, make_plan
from vizdask.reporting.monitor import Monitor
from vizdask.reporting.notebook import NotebookDisplay, is_notebook
from vizdask.reporting.terminal.progress import QuietDisplay

if TYPE_CHECKING:
    from vizdask.clusters.dask.elastic import ElasticCluster
    from vizdask.results import Results

__all__ = ["Result", "cluster", "load", "plan", "run"]

PathText = str | PathLike[str]


def plan(
    campaign: PathText | Mapping[str, Any] = ".",
    *,
    partition: str | Sequence[str] | None = None,
    profiles: PathText | None = None,
    output: PathText | None = None,
    max_nodes: int | None = None,
    interface: str | None = None,
    force: bool = False,
    case: PathText | None = None,
    baseline: PathText | None = None,
    follow: bool = False,
) -> dict[str, Any]:
    """What `run` would do, as `vizdask plan --json` prints it. Raises `InputError`."""
    paths = _path(profiles), _path(output)
    options = Options(_campaign(campaign), partition, *paths, max_nodes, interface, force)
    options = replace(options, case=_path(case), baseline=_path(baseline), follow=follow)
    return describe_plan(make_plan(options))


def run(
    campaign: PathText | Mapping[str, Any] = ".",
    *,
    partition: str | Sequence[str] | None = None,
    profiles: PathText | None = None,
    output: PathText | None = None,
    max_nodes: int | None = None,
    interface: str | None = None,
    force: bool = False,
    case: PathText | None = None,
    baseline: PathText | None = None,
    follow: bool = False,
    idle: str | None = None,
    deadline: str | None = None,
    max_core_hours: float | None = None,
    quiet: bool = False,
) -> Result:
    """Renders a campaign: a file, a folder that has one, a result, a dict or a `Campaign`.

    Raises `InputError` for what is found before anything is submitted.
    """
    paths = _path(profiles), _path(output)
    options = Options(_campaign(campaign), partition, *paths, max_nodes, interface, force)
    options = replace(options, case=_path(case), baseline=_path(baseline), follow=follow, idle=idle)
    options = replace(options, deadline=deadline, max_core_hours=max_core_hours)
    return announced(options, partial(_run, quiet))


def _run(quiet: bool, options: Options, source: CampaignFile) -> Result:
    planned = make_plan(options, source)
    display = QuietDisplay if quiet else NotebookDisplay if is_notebook() else None
    with closing(Monitor(display=display)) as monitor:
        return execute(planned, monitor.of(planned))


def load(output: PathText = DEFAULT_OUTPUT) -> "Results":
    """What the latest run left in an output folder. Raises `InputError`."""
    from vizdask.results import Results  # its kernels are slow to import

    return Results((_path(output) or Path()).resolve())


def cluster(
    partition: str | Sequence[str] | None = None,
    stage: str = "base",
    *,
    memory: str | None = None,
    profiles: PathText | None = None,
    max_nodes: int | None = None,
    interface: str | None = None,
) -> "ElasticCluster":
    """A barricaded, pinned, adaptive cluster for `distributed.Client`. Close it, or use `with`."""
    from vizdask.clusters.dask.elastic import open_cluster

    return open_cluster(partition, stage, memory, _path(profiles), max_nodes, interface)


def _campaign(given: PathText | Mapping[str, Any]) -> Path | Document:
    if isinstance(given, Mapping):
        return document_of(given)
    if not isinstance(given, str | PathLike | None):
        raise InputError(f"A campaign is a path or a dict, not a {type(given).__name__}.")
    return _path(given) or Path()


def _path(text: PathText | None) -> Path | None:
    """`$NAME` is expanded in text. A `Path` is taken to be the file's real name."""
    if text is None:
        return None
    if not isinstance(text, str | PathLike):
        raise InputError(f"A path is needed, not a {type(text).__name__}.")
    return given_path(text) if isinstance(text, str) else with_home(Path(text))
