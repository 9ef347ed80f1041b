"""The tasks of `paraview` views."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from vizdask._util.files import fingerprint
from vizdask.clusters.hardware.partition import Partition
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.schema import Format
from vizdask.config.units import MB
from vizdask.planning import estimates
from vizdask.planning.inputs import Inputs
from vizdask.planning.programs.paraview_renders import ParaViewRender, ParaViewRenders
from vizdask.planning.reruns.origins import Reading
from vizdask.planning.task import STEPS_PER_TASK, Task
from vizdask.store.paths import OutputFolder
from vizdask.tasks.frames.ranges import ColourRange
from vizdask.tasks.paraview.launch import missing_program
from vizdask.tasks.paraview.specs import Draw, Measure, Script, Style
from vizdask.tasks.specs import Join
from vizdask.tasks.work import Painting, Work

_PARAVIEW_BYTES = 600 * MB  # pvbatch with a software renderer, its X server, and our encoder
_BYTES_PER_PIXEL = 120


def paraview_tasks(
    source: CampaignFile, cases: Sequence[Inputs], name: str, output: OutputFolder, notes: list[str]
) -> list[Task]:
    formats = tuple(sorted(set(source.campaign.formats) - {"npy"})) or ("png",)
    if "npy" in source.campaign.formats:
        notes.append(f"{name}: ParaView gives pictures, so it writes {' and '.join(formats)} only.")
    groups: dict[str, list[_Tasks]] = defaultdict(list)
    readings: dict[str, list[Reading]] = defaultdict(list)  # of all cases, which share a range
    for inputs in cases:
        for render in ParaViewRenders(source, inputs, name, output, notes):
            (shared := readings[render.subject.variable]).extend(render.basis.readings)
            each = _Tasks(source, inputs, name, render, output, shared)
            groups[render.subject.variable].append(each)
    tasks: list[Task] = []
    for group in groups.values():  # the cases share a variable's range
        measures = [task for each in group for task in each.measures()]
        tasks += [*measures, *(task for each in group for task in each.drawing(formats, measures))]
    return tasks


def check_paraview(source: CampaignFile, partitions: Sequence[Partition]) -> None:
    """Only this machine can be asked before a job runs, and only if no setup changes its PATH."""
    views = [name for name, view in source.campaign.views.items() if view.paraview]
    for partition in partitions if views else ():
        start = partition.profile.paraview
        if partition.is_local and not start.setup and (why := missing_program(start, os.environ)):
            is_named = start.model_fields_set & {"pvbatch", "container"}
            ours, theirs = source.place("views", views[0], "paraview"), partition.source
            raise (theirs.place("paraview") if is_named else ours).error(why)


class _Tasks:
    """Of one variable of one case."""

    def __init__(
        self,
        source: CampaignFile,
        inputs: Inputs,
        view: str,
        render: ParaViewRender,
        output: OutputFolder,
        readings: Sequence[Reading],
    ) -> None:
        self._campaign, self._render, self._output = source.campaign, render, output
        self._name = inputs.prefix + view, render.subject.variable
        self._variable = source.campaign.variables[render.subject.variable]
        self._estimate = replace(
            estimates.for_command(inputs.case.cell_counts[0]),
            maps_bytes=_BYTES_PER_PIXEL * math.prod(source.campaign.size),
            process_bytes=_PARAVIEW_BYTES,
        )
        by_run = groupby(render.frames, lambda frame: frame.position // STEPS_PER_TASK)
        self._runs = {run: tuple(frames) for run, frames in by_run}
        self._basis = replace(render.basis, readings=readings)

    def measures(self) -> Iterator[Task]:
        subject = self._render.subject
        for run, frames in (
            () if self._variable.range or subject.settings.script else self._runs.items()
        ):
            key = fingerprint(self._name, [frame.key for frame in frames])
            work = Measure(subject, frames, self._output.store / f"{key}.range")
            yield self._task(f"measure/{run}", work, ())

    def drawing(self, formats: tuple[Format, ...], measures: Sequence[Task]) -> Iterator[Task]:
        campaign, variable, output = self._campaign, self._variable, self._output
        subject, quantity = self._render.subject, self._render.quantity
        look = Style(
            campaign.size,
            variable.label,
            quantity.palette if quantity and variable.cmap else None,
            variable.units or "",
            None if variable.scale is None else variable.scale == "log",
            variable.bands or 0,
        )
        told = variable.model_dump(include={"expr", "range", "cmap", "label", "units", "scale"})
        measured = tuple(task.work.target for task in measures if isinstance(task.work, Measure))
        limits = ColourRange(variable.range, measured, log=bool(look.log))
        receipts, segments = output.receipts(*self._name), {}
        for run, frames in self._runs.items():
            files = (output, receipts / f"{run}.jsonl")
            common = (
                *files,
                frames,
                formats,
                campaign.fps,
                output.frames(*self._name),
                subject,
                look,
            )
            work: Painting = (
                Script(*common, told | {"constants": campaign.constants})
                if subject.settings.script
                else Draw(*common, limits)
            )
            yield (task := self._task(f"draw/{run}", work, [each.id for each in measures]))
            segments[task.id] = work.segment
        if "mp4" in formats:
            parts, count = tuple(segments.values()), len(self._render.frames)
            files = (output, receipts / "movie.jsonl")
            join = Join(*files, parts, count, campaign.fps, output.movie(*self._name))
            yield self._task("join", join, list(segments))

    def _task(self, step: str, work: Work, after: Sequence[str]) -> Task:
        joins = isinstance(work, Join)
        return Task(
            "/".join([*self._name, step]),
            self._name[1],
            self._variable.stage_or_default,
            work,
            fingerprint(type(work).__name__, self._render.key, self._name, self._estimate),
            estimates.for_join() if joins else self._estimate,
            tuple(after),
            output=self._name,
            uses_gpu=not joins,
            basis=self._basis,
        )
