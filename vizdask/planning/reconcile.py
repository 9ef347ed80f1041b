"""What a campaign asks for, less what the store and the output folder have. It can be repeated."""

from vizdask.config.campaign.load import CampaignFile, check_names
from vizdask.planning.cases.inputs import Inputs, open_inputs
from vizdask.planning.defaults import with_defaults, with_mirrors
from vizdask.planning.from_store import add_from_store
from vizdask.planning.graph import Graph
from vizdask.planning.plots.histories import add_history
from vizdask.planning.programs.command_movies import add_command_movies
from vizdask.planning.programs.commands import add_commands, given_paths
from vizdask.planning.programs.paraview import add_paraview
from vizdask.planning.renders import view_checks
from vizdask.planning.task import MAX_TASKS, STEPS_PER_TASK
from vizdask.store.manifest import Manifest


def reconcile(
    graph: Graph, source: CampaignFile, manifest: Manifest
) -> tuple[CampaignFile, list[Inputs]]:
    """Adds the missing work to the graph. Returns the campaign with its defaults, and its cases."""
    given, cases = source.campaign, list[Inputs]()
    are_taken = any(view.takes_variables for view in given.views.values())
    needs_case = not given.views or (are_taken and not given.variables)
    if needs_case or any(view.needs_steps for view in given.views.values()):
        cases = open_inputs(source, manifest, graph)
    if needs_case and cases:
        with graph.unless_awaited():
            source = with_defaults(source, cases[0], graph.notes)
    check_names(source := with_mirrors(source))
    campaign = source.campaign
    pairs = sum(len(campaign.variables_of(name)) for name in campaign.views)
    if pairs * (sum(1 + len(i.steps) // STEPS_PER_TASK for i in cases) or 1) > MAX_TASKS:
        raise source.place().error(f"it has more than {MAX_TASKS:,} tasks. Split the campaign.")
    if cases or graph.awaited:
        view_checks.check_picture(source)
        add_from_store(graph, source, cases, manifest)
    for name, view in campaign.views.items():
        if view.history:
            add_history(graph, source, name)
        _add_program(graph, source, cases, name)
    if not graph.is_continued:  # or each purge would bring another count
        graph.warnings += graph.lacking.warnings()
    if graph.is_provisional:
        _hold_back_times(graph, cases)
    elif not (graph.outputs or graph.awaited):
        causes = " ".join(dict.fromkeys([*graph.notes, *graph.warnings]))
        raise source.place("views").error(f"there is nothing to draw. {causes}")
    return source, cases


def _add_program(graph: Graph, source: CampaignFile, cases: list[Inputs], name: str) -> None:
    view = source.campaign.views[name]
    if graph.is_provisional:
        if view.command:
            given_paths(source, name, next(iter(source.campaign.named_cases().values())))
        # A program cannot draw a step ahead of need, as the store can keep one.
        if (view.command and not view.frames) or source.campaign.times.last:
            graph.needs_case_later |= not view.is_built_in
            return
        cases = [inputs for inputs in cases if inputs.case.is_solved]
    if view.paraview:
        add_paraview(graph, source, cases, name)
    if view.command:
        (add_command_movies if view.frames else add_commands)(graph, source, cases, name)


def _hold_back_times(graph: Graph, cases: list[Inputs]) -> None:
    """A time is not done with while something that is yet to be planned may need it."""
    is_needed = graph.needs_case_later or graph.awaited or not all(i.case.is_solved for i in cases)
    reached = min((inputs.steps[-1].time for inputs in cases), default=0)
    graph.times = set() if is_needed else {time for time in graph.times if time <= reached}
