"""The Python interface. It takes what the commands take."""

from collections.abc import Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vizdask.execution.execute import Result, execute
from vizdask.planning.describe import describe_plan
from vizdask.planning.plan import Options, make_plan
from vizdask.reporting.monitor import Monitor

if TYPE_CHECKING:
    from vizdask.clusters.dask.elastic import ElasticCluster

__all__ = ["Result", "cluster", "plan", "run"]

PathText = str | PathLike[str]


def plan(
    campaign: PathText = ".",
    *,
    partition: str | Sequence[str] | None = None,
    profiles: PathText | None = None,
    output: PathText | None = None,
    max_nodes: int | None = None,
    interface: str | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """What `run` would do, as `vizdask plan --json` prints it. Raises `InputError`."""
    paths = _path(profiles), _path(output)
    return describe_plan(
        make_plan(Options(Path(campaign), partition, *paths, max_nodes, interface, force))
    )


def run(
    campaign: PathText = ".",
    *,
    partition: str | Sequence[str] | None = None,
    profiles: PathText | None = None,
    output: PathText | None = None,
    max_nodes: int | None = None,
    interface: str | None = None,
    force: bool = False,
) -> Result:
    """Renders a campaign. Raises `InputError` for what is found before anything is submitted."""
    paths = _path(profiles), _path(output)
    planned = make_plan(Options(Path(campaign), partition, *paths, max_nodes, interface, force))
    with closing(Monitor()) as monitor:
        return execute(planned, monitor.of(planned))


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


def _path(text: PathText | None) -> Path | None:
    return None if text is None else Path(text).expanduser()
