"""The tasks of `command` views."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from vizdask.campaign.load import CampaignFile
from vizdask.campaign.schema import Times
from vizdask.cases import open_case
from vizdask.engines.specs import Command
from vizdask.errors import InputError
from vizdask.files import fingerprint, stamp
from vizdask.folders import OutputFolder
from vizdask.runs import estimates
from vizdask.runs.inputs import Catalogue, prefix_of
from vizdask.runs.tasks import Task

_SCRIPT_SUFFIXES = (".py", ".sh", ".bash", ".pl", ".R", ".jl", ".m", ".tcl", ".pvsm")


def command_tasks(source: CampaignFile, name: str, output: OutputFolder) -> list[Task]:
    return [
        task
        for case, path in source.campaign.named_cases().items()
        for task in _of_case(source, name, prefix_of(case) + name, path, output)
    ]


def _of_case(
    source: CampaignFile, name: str, folder: str, case: str | None, output: OutputFolder
) -> list[Task]:
    campaign = source.campaign
    arguments = campaign.views[name].command or ()
    paths = {"case": case, "baseline": campaign.baseline}
    for key, path in paths.items():
        if path is None and any(f"{{{key}}}" in argument for argument in arguments):
            raise source.place("views", name, "command").error(
                f"the command uses {{{key}}}, but the campaign has no '{key}'. Add it."
            )
    named = {key: str(source.resolve(path)) for key, path in paths.items() if path}
    cases = _readable_cases(named.values())
    cells = max((catalogue.cell_counts[0] for catalogue in cases), default=0)
    # An edited script, a new step or a rewritten field makes the command run again.
    scripts = [stamp(source.folder / word) for word in arguments if _is_script(source.folder, word)]
    estimate, tasks = estimates.for_command(cells), []
    for variable in campaign.variables_of(name):
        placeholders = {"variable": variable, "view": name, **named}
        data = [_state(catalogue, variable) for catalogue in cases]
        key = fingerprint(arguments, placeholders, scripts, data)
        receipt = output.receipts(folder, variable) / "command.jsonl"
        target = output.frames(folder, variable)
        work = Command(output.root, receipt, arguments, placeholders, source.folder, key, target)
        stage = campaign.variables[variable].stage_or_default
        tasks.append(
            Task(
                f"{folder}/{variable}",
                variable,
                stage,
                work,
                key,
                estimate,
                (),
                (),
                (folder, variable),
                True,
            )
        )
    return tasks


def _readable_cases(paths: Iterable[str]) -> list[Catalogue]:
    """A command may well read what we cannot."""
    cases = []
    for path in paths:
        with suppress(InputError):
            catalogue = Catalogue(open_case(Path(path)), path, Times.model_validate({}))
            if catalogue.names(catalogue.steps) and catalogue.cell_counts:
                cases.append(catalogue)
    return cases


def _state(catalogue: Catalogue, variable: str) -> object:
    steps = [
        (s.name, catalogue.stamps(catalogue.fields(s) & {variable}, s)) for s in catalogue.steps
    ]
    return catalogue.identity, steps


def _is_script(folder: Path, word: str) -> bool:
    path = os.path.join(folder, word)  # noqa: PTH118 - unlike Path's, these calls take any text
    return os.path.isfile(path) and (word.endswith(_SCRIPT_SUFFIXES) or os.access(path, os.X_OK))  # noqa: PTH113
