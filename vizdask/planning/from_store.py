"""All that is made from the store: pictures and plots. Each field is read once for them all."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from vizdask.config.campaign.load import CampaignFile
from vizdask.planning.cases.inputs import Inputs
from vizdask.planning.extraction.store_tasks import Extraction
from vizdask.planning.extraction.wanted import Wanted
from vizdask.planning.graph import Graph
from vizdask.planning.plots.plots import Plots
from vizdask.planning.plots.sampled import baseline_as_case
from vizdask.planning.renders.drawing import add_pictures
from vizdask.planning.renders.render import Renders
from vizdask.planning.renders.rendered import Render
from vizdask.planning.renders.sampling import Sampling
from vizdask.planning.renders.stored_inputs import StoredInputs
from vizdask.planning.renders.views import Views
from vizdask.store.manifest import Manifest


def add_from_store(
    graph: Graph, source: CampaignFile, cases: Sequence[Inputs], manifest: Manifest
) -> None:
    views, wanted, plots = Views(source, manifest), Wanted(), Plots(graph, source)
    groups: dict[tuple[str, str], list[Render]] = defaultdict(list)
    for inputs in cases:
        sampling = Sampling(source, inputs, views, wanted, graph)
        renders = Renders(source, sampling, views, graph)
        for name, view in source.campaign.views.items():
            for render in renders.of_view(name) if view.is_built_in and not view.is_plot else ():
                groups[name, render.output[1]].append(render)
        plots.want(sampling)
    if plots.views and (baseline := baseline_as_case(cases)):
        unkept = replace(source, campaign=source.campaign.model_copy(update={"keep": None}))
        plots.want_baseline(Sampling(unkept, baseline, views, wanted, graph))
    extraction = Extraction(graph, manifest, wanted)
    stored = StoredInputs(graph, wanted, extraction)
    add_pictures(graph, source, groups.values(), wanted, extraction, stored)
    plots.add(stored)
