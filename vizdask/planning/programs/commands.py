"""The tasks of `command` views."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from vizdask._util.files import fingerprint, stamp
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.placeholders import constants_in, fill_in, uses
from vizdask.errors import suggest
from vizdask.planning import estimates
from vizdask.planning.cases.constants import constants_of, lacking, names_of_constants
from vizdask.planning.cases.inputs import Inputs, prefix_of
from vizdask.planning.cases.patterns import file_of
from vizdask.planning.graph import Graph
from vizdask.planning.programs.command_inputs import CommandInputs
from vizdask.planning.renders.frame_lists import skipping_notes
from vizdask.planning.reruns.origins import Basis
from vizdask.planning.reruns.outputs import Output
from vizdask.planning.task import Task
from vizdask.sources.model import Step
from vizdask.tasks.command import COMMAND_RECEIPT, Command


def add_commands(graph: Graph, source: CampaignFile, cases: Sequence[Inputs], name: str) -> None:
    """`cases` is empty if no view needs them opened."""
    view, opened = source.campaign.views[name], {inputs.name: inputs for inputs in cases}
    for case, path in source.campaign.named_cases().items():
        folder, inputs = prefix_of(case) + name, opened.get(case)
        is_gone = inputs and not inputs.case.source
        if is_gone and (view.needs_steps or uses("case", view.command or ())):
            graph.warnings.append(f"{folder} is left out: its command needs the case.")
        else:
            _add_case(graph, source, name, case, path, inputs if view.needs_steps else None)


def steps_for(inputs: Inputs, variable: str, notes: list[str]) -> list[Step]:
    """Those for `{times}`: chosen, in the case, whole, and with the variable if that is a field."""
    case, found, skipped = inputs.case, [], []
    needed = {variable} & case.names(inputs.steps)
    for step in inputs.steps:
        if not case.is_readable(step.name):
            continue
        fields = case.listed_fields(step.name)
        if needed <= fields and case.has(sorted(fields), step.name):
            found.append(step)
        else:
            skipped.append(step.name)
    fields = needed.union(*map(case.listed_fields, skipped))
    notes += skipping_notes(inputs.prefix + variable, sorted(needed or fields), case, skipped)
    return found


def given_paths(source: CampaignFile, name: str, case: str | None) -> dict[str, Path]:
    """The case and the baseline, if there are any."""
    campaign, view = source.campaign, source.campaign.views[name]
    arguments, given = view.command or (), {"case": case, "baseline": campaign.baseline}
    for key, path in given.items():
        if path is None and uses(key, [*arguments, *(view.inputs or ())]):
            raise source.place("views", name, "command").error(
                f"the command uses {{{key}}}, but the campaign has no '{key}'. Add it."
            )
    paths = {key: source.resolve(path) for key, path in given.items() if path}
    return paths | ({"case": file_of(paths["case"])} if campaign.cases else {})


def given_constants(source: CampaignFile, name: str, case: str) -> dict[str, str]:
    """By placeholder. Only those that the view uses, so that no other makes it run again."""
    view, constants = source.campaign.views[name], constants_of(source, case)
    words = view.paraview.arguments if view.paraview else view.command or ()
    used = constants_in([*words, *(view.inputs or ())])
    for absent in (constant for constant in used if constant not in constants):
        is_known = absent in names_of_constants(source)
        unknown = f"there is no constant '{absent}'. {suggest(absent, constants)}"
        place = source.place("views", name, view.kind)
        raise place.error(lacking(source, absent, case) if is_known else unknown)
    return {f"constants.{each}": repr(constants[each]).removesuffix(".0") for each in used}


def placeholder_values(
    source: CampaignFile, name: str, case: str, variable: str, paths: Mapping[str, Path]
) -> dict[str, str]:
    """Those that are the same for all steps."""
    values = {"variable": variable, "view": name} | {key: str(p) for key, p in paths.items()}
    return values | given_constants(source, name, case)


def _add_case(
    graph: Graph,
    source: CampaignFile,
    name: str,
    case: str,
    path: str | None,
    with_times: Inputs | None,
) -> None:
    campaign, folder = source.campaign, prefix_of(case) + name
    paths = given_paths(source, name, path)
    arguments = campaign.views[name].command or ()
    inputs = CommandInputs(source, name, paths, graph.folder)
    cells = max((index.cell_counts[0] for index in inputs.cases.values()), default=0)
    shown = inputs.cases["case"].path if "case" in inputs.cases else paths.get("case")
    steps = {step.name: step.time for index in inputs.cases.values() for step in index.steps}
    for variable in campaign.variables_of(name):
        values = placeholder_values(source, name, case, variable, paths)
        if with_times:
            values["times"] = ",".join(s.name for s in steps_for(with_times, variable, graph.notes))
        words = [fill_in(argument, values) for argument in arguments]
        scripts, modules = inputs.scripts(words), inputs.modules(words)
        stamps = {file: stamp(file) for file in [*scripts, *modules]}
        data = [*inputs.data(values), *(stamps[module] for module in modules)]
        key = fingerprint(arguments, values, [stamps[script] for script in scripts], *data)
        stage = campaign.variables[variable].stage_or_default
        basis = Basis(shown, program_files=stamps)
        graph.outputs.append(output := Output(graph.folder, folder, variable, stage, basis))
        files, named = (graph.folder, output.private / COMMAND_RECEIPT), inputs.named(words)
        output.command = Command(
            *files, arguments, values, source.folder, key, output.frames, named
        )
        kind = graph.kind("command", variable, stage, estimates.for_command(cells), key, True)
        if why := "forced" if graph.force else output.command.why_not_done():
            output.reasons.add(why)
            graph.add(Task(output.name, kind, output.command, output=output.key, reads=steps))
    graph.warnings += inputs.warnings
