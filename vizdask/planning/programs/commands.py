"""The tasks of `command` views."""

from collections.abc import Iterator

from vizdask._util.files import fingerprint, stamp
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.placeholders import fill_in, uses
from vizdask.planning import estimates
from vizdask.planning.inputs import prefix_of
from vizdask.planning.programs.command_inputs import CommandInputs
from vizdask.planning.reruns.origins import Basis
from vizdask.planning.task import Task
from vizdask.store.paths import OutputFolder
from vizdask.tasks.specs import COMMAND_RECEIPT, Command


def command_tasks(
    source: CampaignFile, name: str, output: OutputFolder, warnings: list[str]
) -> list[Task]:
    return [
        task
        for case, path in source.campaign.named_cases().items()
        for task in _of_case(source, name, prefix_of(case) + name, path, output, warnings)
    ]


def _of_case(
    source: CampaignFile,
    name: str,
    folder: str,
    case: str | None,
    output: OutputFolder,
    warnings: list[str],
) -> Iterator[Task]:
    campaign, view = source.campaign, source.campaign.views[name]
    arguments, given = view.command or (), {"case": case, "baseline": campaign.baseline}
    for key, path in given.items():
        if path is None and uses(key, [*arguments, *(view.inputs or ())]):
            raise source.place("views", name, "command").error(
                f"the command uses {{{key}}}, but the campaign has no '{key}'. Add it."
            )
    paths = {key: source.resolve(path) for key, path in given.items() if path}
    inputs = CommandInputs(source, name, paths, output)
    cells = max((catalogue.cell_counts[0] for catalogue in inputs.cases.values()), default=0)
    shown = inputs.cases["case"].case.path if "case" in inputs.cases else paths.get("case")
    for variable in campaign.variables_of(name):
        values = {"variable": variable, "view": name} | {k: str(p) for k, p in paths.items()}
        words = [fill_in(argument, values) for argument in arguments]
        scripts, modules = inputs.scripts(words), inputs.modules(words)
        stamps = {file: stamp(file) for file in [*scripts, *modules]}
        data = [*inputs.data(values), *(stamps[module] for module in modules)]
        key = fingerprint(arguments, values, [stamps[script] for script in scripts], *data)
        receipt = output.receipts(folder, variable) / COMMAND_RECEIPT
        target, named = output.frames(folder, variable), inputs.named(words)
        yield Task(
            f"{folder}/{variable}",
            variable,
            campaign.variables[variable].stage_or_default,
            Command(output, receipt, arguments, values, source.folder, key, target, named),
            key,
            estimates.for_command(cells),
            output=(folder, variable),
            uses_gpu=True,
            basis=Basis(shown, program_files=stamps),
        )
    warnings += inputs.warnings
