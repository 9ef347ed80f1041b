"""The tasks of `command` views."""

import os
from contextlib import suppress
from pathlib import Path

from vizdask.campaign.load import CampaignFile
from vizdask.cases import open_case
from vizdask.engines.specs import Command
from vizdask.errors import InputError
from vizdask.files import fingerprint, stamp
from vizdask.folders import OutputFolder
from vizdask.runs import estimates
from vizdask.runs.tasks import Task

_SCRIPT_SUFFIXES = (".py", ".sh", ".bash", ".pl", ".R", ".jl", ".m", ".tcl")


def command_tasks(source: CampaignFile, name: str, output: OutputFolder) -> list[Task]:
    campaign = source.campaign
    arguments = campaign.views[name].command or ()
    paths = {"case": campaign.case, "baseline": campaign.baseline}
    for key, path in paths.items():
        if path is None and any(f"{{{key}}}" in argument for argument in arguments):
            raise source.place("views", name, "command").error(
                f"the command uses {{{key}}}, but the campaign has no '{key}'. Add it."
            )
    named = {key: str(source.resolve(path)) for key, path in paths.items() if path}
    cells, steps = _measure_case(named.get("case"))
    # Editing the script, or adding steps to the case, makes the command run again.
    scripts = [stamp(source.folder / word) for word in arguments if _is_script(source.folder, word)]
    estimate, tasks = estimates.for_command(cells), []
    for variable in campaign.views[name].variables or campaign.variables:
        placeholders = {"variable": variable, "view": name, **named}
        key = fingerprint(arguments, placeholders, scripts, steps)
        receipt = output.receipts(name, variable) / "command.jsonl"
        target = output.frames(name, variable)
        work = Command(arguments, placeholders, source.folder, key, output.root, target, receipt)
        stage = campaign.variables[variable].stage_or_default
        tasks.append(
            Task(
                f"{name}/{variable}",
                variable,
                stage,
                work,
                key,
                estimate,
                (),
                (),
                (name, variable),
                True,
            )
        )
    return tasks


def _measure_case(path: str | None) -> tuple[int, list[str]]:
    """A command may well read a format that we do not."""
    if path:
        with suppress(InputError):
            case = open_case(Path(path))
            return case.cell_counts()[0], [step.name for step in case.steps()]
    return 0, []


def _is_script(folder: Path, word: str) -> bool:
    path = os.path.join(folder, word)  # noqa: PTH118 - unlike Path's, these calls take any text
    return os.path.isfile(path) and (word.endswith(_SCRIPT_SUFFIXES) or os.access(path, os.X_OK))  # noqa: PTH113
