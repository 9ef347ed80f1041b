"""`paraview` views as movies."""

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from vizdask._util.files import fingerprint
from vizdask.clusters.hardware.partition import Partition
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.schema import Campaign, Format
from vizdask.config.units import MB
from vizdask.planning import estimates
from vizdask.planning.cases.inputs import Inputs
from vizdask.planning.following.losses import lost_steps
from vizdask.planning.graph import Graph, Recipe
from vizdask.planning.movies import Movie, add_movies
from vizdask.planning.programs.paraview_renders import ParaViewRender, ParaViewRenders
from vizdask.planning.renders.frame_lists import in_chunks
from vizdask.planning.reruns.origins import Reading
from vizdask.planning.reruns.outputs import Output
from vizdask.store.kept_frames import KeptFrames
from vizdask.tasks.movies.chunks import Chunk, ChunkFiles, Frame, look_of
from vizdask.tasks.movies.ranges import RANGES_FILE, ColourRange, last_limits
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
        with graph.unless_awaited():
            for render in ParaViewRenders(graph, source, inputs, name):
                groups[render.spec.variable].append(render)
    for key, group in groups.items():  # the cases share a variable's range
        variable, readings = campaign.variables[key], [r for g in group for r in g.basis.readings]
        legend = ColourRange(variable.range, log=variable.scale == "log")
        legends: tuple[ColourRange, ...] = () if group[0].spec.settings.script else (legend,)
        legends, group = _with_kept_frames(graph, campaign, legends, group)
        if group := [render for render in group if render.frames]:
            movies = [_movie(graph, campaign, render, formats, readings) for render in group]
            add_movies(graph, campaign, movies, legends)


def _with_kept_frames(
    graph: Graph, campaign: Campaign, legends: tuple[ColourRange, ...], group: list[ParaViewRender]
) -> tuple[tuple[ColourRange, ...], list[ParaViewRender]]:
    """Purged steps cannot be drawn again, so the range stays as their frames have it."""
    last = last_limits(graph.folder.receipts(*group[0].output) / RANGES_FILE)
    limits = [legend.fixed or next(iter(last), None) for legend in legends]
    renders, uses_kept = [], False
    for render in group:
        look = look_of(render.shown, _style(campaign, render)[2], limits)
        keys = KeptFrames(render.spec.kept, look).keys() if render.gone else {}
        gone = render.gone.items()
        kept = [Frame(at, f"t = {step}", (step,), keys[step]) for step, at in gone if step in keys]
        renders.append(replace(render, frames=tuple(sorted([*render.frames, *kept]))))
        uses_kept |= bool(kept)
        _note_lacking(graph, render, [step for step in render.gone if step not in keys])
    if not (legends and not legends[0].fixed and last and (uses_kept or graph.is_provisional)):
        return legends, renders
    if not graph.is_provisional:
        graph.warnings.append(
            f"{'/'.join(group[0].output)} keeps the colour range of its first steps, since "
            "ParaView cannot draw purged ones again. Give the variable a 'range'."
        )
    return (replace(legends[0], fixed=last[0]),), renders


def _note_lacking(graph: Graph, render: ParaViewRender, steps: list[str]) -> None:
    graph.lost[render.case.path] += lost_steps(render.case, steps, render.spec.fields)
    why = "ParaView needs the case, which no longer has them."
    graph.lacking.add("/".join(render.output), (render.case.by_name[name] for name in steps), why)


def check_paraview(source: CampaignFile, partitions: Sequence[Partition]) -> None:
    """Only this machine can be asked before a job runs, and only if no setup changes its PATH."""
    views = [name for name, view in source.campaign.views.items() if view.paraview]
    for partition in partitions if views else ():
        start = partition.profile.paraview
        if partition.is_local and not start.setup and (why := missing_program(start, os.environ)):
            is_named = start.model_fields_set & {"pvbatch", "container"}
            ours, theirs = source.place("views", views[0], "paraview"), partition.source
            raise (theirs.place("paraview") if is_named else ours).error(why)


def _style(campaign: Campaign, render: ParaViewRender) -> tuple[ParaViewStyle, dict[str, Any], str]:
    """With what a script is told of its variable, and the key of both."""
    variable = campaign.variables[render.spec.variable]
    style = ParaViewStyle(
        campaign.size,
        variable.label,
        render.quantity.palette if render.quantity and variable.cmap else None,
        variable.units or "",
        None if variable.scale is None else variable.scale == "log",
        variable.bands or 0,
    )
    told = variable.model_dump(include={"expr", "range", "cmap", "label", "units", "scale"})
    told |= {"constants": render.constants}
    return style, told, fingerprint(style, told if render.spec.settings.script else None)


def _movie(
    graph: Graph,
    campaign: Campaign,
    render: ParaViewRender,
    formats: tuple[Format, ...],
    readings: Sequence[Reading],
) -> Movie:
    spec, case, variable = render.spec, render.case, campaign.variables[render.spec.variable]
    style, told, style_key = _style(campaign, render)
    estimate = replace(
        estimates.for_command(case.cell_counts[0]),
        maps_bytes=_BYTES_PER_PIXEL * math.prod(campaign.size),
        process_bytes=_PARAVIEW_BYTES,
    )
    stage, key = variable.stage_or_default, [render.shown, render.output]
    graph.times.update(case.by_name[frame.step].time for frame in render.frames)

    def reads(chunk: Chunk) -> dict[str, float]:
        live = (frame.step for frame in chunk.frames if frame.step not in render.gone)
        return {step: case.by_name[step].time for step in live}

    def draw(files: ChunkFiles) -> Recipe:
        is_script = spec.settings.script
        work = Script(files, spec, style, told) if is_script else Draw(files, spec, style)
        return Recipe(work, (), reads(files.chunk))

    def measure(chunk: Chunk, target: Path) -> Recipe:
        return Recipe(Measure(target, spec, chunk.frames), (), reads(chunk))

    basis = replace(render.basis, readings=readings)
    is_measured = not (variable.range or spec.settings.script)
    return Movie(
        Output(graph.folder, *render.output, stage, basis, reads_case=True),
        in_chunks(render.frames),
        formats,
        render.shown,
        style_key,
        graph.kind("draw", spec.variable, stage, estimate, key, True),
        draw,
        graph.kind("measure", spec.variable, stage, estimate, key, True) if is_measured else None,
        measure,
        lambda frame: case.by_name[frame.step].time,
    )
