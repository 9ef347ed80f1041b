"""The tasks of `paraview` views."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from vizdask.campaign.load import CampaignFile
from vizdask.campaign.schema import Format
from vizdask.engines.paraview.launch import missing_program
from vizdask.engines.paraview.specs import Draw, Measure, Script, Style
from vizdask.engines.ranges import ColourRange
from vizdask.engines.specs import Join
from vizdask.engines.work import Painting, Work
from vizdask.files import fingerprint
from vizdask.folders import OutputFolder
from vizdask.hardware.partition import Partition
from vizdask.runs import estimates
from vizdask.runs.inputs import Inputs
from vizdask.runs.paraview_renders import ParaViewRender, ParaViewRenders
from vizdask.runs.tasks import STEPS_PER_TASK, Task
from vizdask.units import MB

_PARAVIEW_BYTES = 600 * MB  # pvbatch with a software renderer, its X server, and our encoder
_BYTES_PER_PIXEL = 120


def paraview_tasks(
    source: CampaignFile, inputs: Inputs, name: str, output: OutputFolder, notes: list[str]
) -> list[Task]:
    formats = tuple(sorted(set(source.campaign.formats) - {"npy"})) or ("png",)
    if "npy" in source.campaign.formats:
        notes.append(f"{name}: ParaView gives pictures, so it writes {' and '.join(formats)} only.")
    return [
        task
        for render in ParaViewRenders(source, inputs, name, output, notes)
        for task in _tasks(source, inputs, inputs.prefix + name, render, formats, output)
    ]


def check_paraview(source: CampaignFile, partitions: Sequence[Partition]) -> None:
    """Only this machine can be asked before a job runs, and only if no setup changes its PATH."""
    views = [name for name, view in source.campaign.views.items() if view.paraview]
    for partition in partitions if views else ():
        start = partition.profile.paraview
        if partition.is_local and not start.setup and (why := missing_program(start, os.environ)):
            is_named = start.model_fields_set & {"pvbatch", "container"}
            ours, theirs = source.place("views", views[0], "paraview"), partition.source
            raise (theirs.place("paraview") if is_named else ours).error(why)


def _tasks(
    source: CampaignFile,
    inputs: Inputs,
    folder: str,
    render: ParaViewRender,
    formats: tuple[Format, ...],
    output: OutputFolder,
) -> Iterator[Task]:
    campaign, subject, quantity = source.campaign, render.subject, render.quantity
    name, variable = (folder, subject.variable), campaign.variables[subject.variable]
    title, receipts = "/".join(name), output.receipts(*name)
    estimate = replace(
        estimates.for_command(inputs.case.cell_counts[0]),
        maps_bytes=_BYTES_PER_PIXEL * campaign.size[0] * campaign.size[1],
        process_bytes=_PARAVIEW_BYTES,
    )

    def task(step: str, work: Work, after: Sequence[str] = ()) -> Task:
        joins = isinstance(work, Join)
        return Task(
            f"{title}/{step}",
            subject.variable,
            variable.stage_or_default,
            work,
            fingerprint(type(work).__name__, render.key, name, estimate),
            estimates.for_join() if joins else estimate,
            tuple(f"{title}/{other}" for other in after),
            output=name,
            uses_gpu=not joins,
        )

    by_run = groupby(render.frames, lambda frame: frame.position // STEPS_PER_TASK)
    runs = {run: tuple(frames) for run, frames in by_run}
    fixed = quantity.range if quantity else variable.range
    measures, paintings = {}, dict[str, Painting]()
    for run, frames in () if fixed or subject.settings.script else runs.items():
        target = output.store / f"{fingerprint(title, [frame.key for frame in frames])}.range"
        measures[f"measure/{run}"] = target
        yield task(f"measure/{run}", Measure(subject, frames, target))
    look = Style(
        campaign.size,
        variable.label,
        quantity.palette if quantity and variable.cmap else None,
        variable.units or "",
        quantity.log if quantity else False,
        variable.bands or 0,
    )
    told = variable.model_dump(include={"expr", "range", "cmap", "label", "units", "scale"})
    limits = ColourRange(fixed, tuple(measures.values()), log=look.log)
    for run, frames in runs.items():
        files = (output.root, receipts / f"{run}.jsonl")
        painting = (*files, frames, formats, campaign.fps, output.frames(*name), subject, look)
        paintings[f"draw/{run}"] = (
            Script(*painting, told | {"constants": campaign.constants})
            if subject.settings.script
            else Draw(*painting, limits)
        )
        yield task(f"draw/{run}", paintings[f"draw/{run}"], list(measures))
    if "mp4" in formats:
        segments = tuple(painting.segment for painting in paintings.values())
        movie, count = output.movie(*name), len(render.frames)
        join = Join(output.root, receipts / "movie.jsonl", segments, count, campaign.fps, movie)
        yield task("join", join, list(paintings))
