"""`paraview` views as movies."""

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from vizdask._util.files import fingerprint
from vizdask.clusters.hardware.partition import Partition
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.schema import Campaign, Format
from vizdask.config.units import MB
from vizdask.planning import estimates
from vizdask.planning.cases.inputs import Inputs
from vizdask.planning.graph import Graph, Recipe
from vizdask.planning.movies import Movie, add_movies
from vizdask.planning.programs.paraview_renders import ParaViewRender, ParaViewRenders
from vizdask.planning.renders.frame_lists import in_chunks
from vizdask.planning.reruns.origins import Reading
from vizdask.planning.reruns.outputs import Output
from vizdask.tasks.movies.chunks import Chunk, ChunkFiles
from vizdask.tasks.movies.ranges import ColourRange
from vizdask.tasks.paraview.launch import missing_program
from vizdask.tasks.paraview.specs import Draw, Measure, ParaViewStyle, Script

_PARAVIEW_BYTES = 600 * MB  # pvbatch with a software renderer, its X server, and our encoder
_BYTES_PER_PIXEL = 120


def add_paraview(graph: Graph, source: CampaignFile, cases: Sequence[Inputs], name: str) -> None:
    campaign = source.campaign
    formats = tuple(sorted(set(campaign.formats) - {"npy", "vtp"})) or ("png",)
    if {"npy", "vtp"} & set(campaign.formats):
        graph.notes.append(
            f"{name}: ParaView gives pictures, so it writes {' and '.join(formats)} only."
        )
    groups: dict[str, list[ParaViewRender]] = defaultdict(list)
    for inputs in cases:
        if not inputs.case.source:
            graph.warnings.append(f"{inputs.prefix}{name} is left out: ParaView needs the case.")
            continue
        for render in ParaViewRenders(graph, source, inputs, name):
            groups[render.spec.variable].append(render)
    for key, group in groups.items():  # the cases share a variable's range
        variable, readings = campaign.variables[key], [r for g in group for r in g.basis.readings]
        legend = ColourRange(variable.range, log=variable.scale == "log")
        movies = [_movie(graph, campaign, render, formats, readings) for render in group]
        add_movies(graph, campaign, movies, () if group[0].spec.settings.script else (legend,))


def check_paraview(source: CampaignFile, partitions: Sequence[Partition]) -> None:
    """Only this machine can be asked before a job runs, and only if no setup changes its PATH."""
    views = [name for name, view in source.campaign.views.items() if view.paraview]
    for partition in partitions if views else ():
        start = partition.profile.paraview
        if partition.is_local and not start.setup and (why := missing_program(start, os.environ)):
            is_named = start.model_fields_set & {"pvbatch", "container"}
            ours, theirs = source.place("views", views[0], "paraview"), partition.source
            raise (theirs.place("paraview") if is_named else ours).error(why)


def _movie(
    graph: Graph,
    campaign: Campaign,
    render: ParaViewRender,
    formats: tuple[Format, ...],
    readings: Sequence[Reading],
) -> Movie:
    spec, case = render.spec, render.case
    variable = campaign.variables[spec.variable]
    style = ParaViewStyle(
        campaign.size,
        variable.label,
        render.quantity.palette if render.quantity and variable.cmap else None,
        variable.units or "",
        None if variable.scale is None else variable.scale == "log",
        variable.bands or 0,
    )
    told = variable.model_dump(include={"expr", "range", "cmap", "label", "units", "scale"})
    told |= {"constants": campaign.constants}
    estimate = replace(
        estimates.for_command(case.cell_counts[0]),
        maps_bytes=_BYTES_PER_PIXEL * math.prod(campaign.size),
        process_bytes=_PARAVIEW_BYTES,
    )
    stage, key = variable.stage_or_default, [render.shown, render.output]
    graph.times.update(case.by_name[frame.step].time for frame in render.frames)

    def reads(chunk: Chunk) -> dict[str, float]:
        return {frame.step: case.by_name[frame.step].time for frame in chunk.frames}

    def draw(files: ChunkFiles) -> Recipe:
        is_script = spec.settings.script
        work = Script(files, spec, style, told) if is_script else Draw(files, spec, style)
        return Recipe(work, (), reads(files.chunk))

    def measure(chunk: Chunk, target: Path) -> Recipe:
        return Recipe(Measure(target, spec, chunk.frames), (), reads(chunk))

    is_measured = not (variable.range or spec.settings.script)
    return Movie(
        Output(graph.folder, *render.output, stage, replace(render.basis, readings=readings)),
        in_chunks(render.frames),
        formats,
        render.shown,
        fingerprint(style, told if spec.settings.script else None),
        graph.kind("draw", spec.variable, stage, estimate, key, True),
        draw,
        graph.kind("measure", spec.variable, stage, estimate, key, True) if is_measured else None,
        measure,
    )
