"""What a campaign asks for, less what the store and the output folder have. It can be repeated."""

from vizdask.config.campaign.load import CampaignFile, check_names
from vizdask.planning.cases.inputs import Inputs, open_inputs
from vizdask.planning.defaults import with_defaults, with_mirrors
from vizdask.planning.graph import Graph
from vizdask.planning.programs.command_movies import add_command_movies
from vizdask.planning.programs.commands import add_commands
from vizdask.planning.programs.paraview import add_paraview
from vizdask.planning.renders import view_checks
from vizdask.planning.renders.drawing import add_renders
from vizdask.planning.task import MAX_TASKS, STEPS_PER_TASK
from vizdask.store.manifest import Manifest


def reconcile(
    graph: Graph, source: CampaignFile, manifest: Manifest
) -> tuple[CampaignFile, list[Inputs]]:
    """Adds the missing work to the graph. Returns the campaign with its defaults, and its cases."""
    given, cases = source.campaign, list[Inputs]()
    needs_case = not given.views or not given.variables
    if needs_case or any(view.needs_steps for view in given.views.values()):
        cases = open_inputs(source, manifest, graph.warnings, graph.force)
    source = with_defaults(source, cases[0], graph.notes) if needs_case else source
    check_names(source := with_mirrors(source))
    campaign = source.campaign
    pairs = sum(len(campaign.variables_of(name)) for name in campaign.views)
    if pairs * (sum(1 + len(i.steps) // STEPS_PER_TASK for i in cases) or 1) > MAX_TASKS:
        raise source.place().error(f"it has more than {MAX_TASKS:,} tasks. Split the campaign.")
    if cases:
        view_checks.check_picture(source)
        add_renders(graph, source, cases, manifest)
    for name, view in campaign.views.items():
        if view.paraview:
            add_paraview(graph, source, cases, name)
        if view.command:
            (add_command_movies if view.frames else add_commands)(graph, source, cases, name)
    if not graph.outputs:
        causes = " ".join(dict.fromkeys([*graph.notes, *graph.warnings]))
        raise source.place("views").error(f"there is nothing to draw. {causes}")
    return source, cases
