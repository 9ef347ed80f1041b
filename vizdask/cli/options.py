"""The options that several verbs share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from vizdask.config.paths import given_path

Verb = Callable[..., None]


class _Path(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(given_path(value) if isinstance(value, str) else value, param, ctx)


PATH = _Path(path_type=Path)
PROFILES = click.option(
    "--profiles", type=PATH, metavar="DIR", help="Look for profiles here first."
)
JSON = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
FOLLOW = click.option("--follow", is_flag=True, help="Draw steps as the solver writes them.")
_SITE_OPTIONS = [
    click.argument("campaign", type=PATH, default="."),
    click.option(
        "--partition",
        metavar="A[,B…]",
        help="Where to run, in order of preference. Default: VIZDASK_PARTITION, then "
        "SBATCH_PARTITION, then the allocation that this runs in, then this machine.",
    ),
    PROFILES,
    click.option("--output", type=PATH, metavar="DIR", help="Overrides the campaign's output."),
    click.option("--interface", metavar="NAME", help="Network interface of scheduler and workers."),
]
_WORK_OPTIONS = [
    click.option("--case", type=PATH, help="In place of the campaign's, with a folder of its own."),
    click.option("--baseline", type=PATH, help="In place of the campaign's."),
    click.option(
        "--max-nodes", type=click.IntRange(min=1), metavar="N", help="Ceiling per partition."
    ),
    click.option("--force", is_flag=True, help="Redo finished work, and move others' files aside."),
]


def _together(*options: Callable[[Verb], Verb]) -> Callable[[Verb], Verb]:
    return lambda verb: functools.reduce(lambda inner, add: add(inner), reversed(options), verb)


site_options = _together(*_SITE_OPTIONS)
campaign_options = _together(*_SITE_OPTIONS, *_WORK_OPTIONS)
which_run = _together(
    click.argument("output", type=PATH, default="."),
    click.option("--case", type=PATH, help="With a campaign as OUTPUT: its run with this --case."),
)
