"""The tasks that make our own renders: measure, draw and join, after the shared ones."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from vizdask._util.files import fingerprint
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.schema import Campaign, Format
from vizdask.planning import estimates
from vizdask.planning.inputs import Inputs
from vizdask.planning.renders.render import Render, Renders, Run
from vizdask.planning.renders.sampling import Sampling, sizes_of
from vizdask.planning.renders.stances import Stances
from vizdask.planning.reruns.origins import Basis
from vizdask.planning.task import Task
from vizdask.store.paths import OutputFolder
from vizdask.tasks import specs
from vizdask.tasks.work import Work


def render_tasks(
    source: CampaignFile, cases: Sequence[Inputs], output: OutputFolder, notes: list[str]
) -> list[Task]:
    """Each task comes after those that it needs, and one render after another."""
    stances = Stances(source)
    groups: dict[tuple[str, str], list[Render]] = defaultdict(list)
    for inputs in cases:
        renders = Renders(source, inputs, stances, notes)
        for name, view in source.campaign.views.items():
            for render in renders.of_view(name) if view.is_built_in else ():
                groups[name, render.output[1]].append(render)
    graph = _Graph(source.campaign, output, [r for group in groups.values() for r in group])
    for group in groups.values():
        graph.add(group)
    return list(graph.tasks.values())


class _Graph:
    def __init__(self, campaign: Campaign, output: OutputFolder, renders: list[Render]) -> None:
        self.tasks: dict[str, Task] = {}
        self._campaign, self._output = campaign, output
        self._sampling = Sampling(renders, output.store, self.tasks)

    def add(self, renders: Sequence[Render]) -> None:
        """One variable on one view, of every case. They share their colour ranges."""
        measured = {
            task_id: target for render in renders for task_id, target in self._measure(render)
        }
        shared = [reading for render in renders for reading in render.readings]
        for render in renders:
            readings = shared if measured else render.readings
            self._draw(render, measured, Basis(render.stance.catalogue.case.path, readings))

    def _measure(self, render: Render) -> list[tuple[str, Path]]:
        open_ranges = [legend.range for legend in render.quantity.legends if not legend.range.fixed]
        by_pixel = any(limits.percentiles != (0, 100) for limits in open_ranges)
        measures = []
        for run in render.runs if open_ranges else ():
            key = fingerprint(render.output, by_pixel, [(f.position, f.key) for f in run.frames])
            series, after = self._series(render, run)
            work = specs.Measure(series, run.frames, by_pixel, self._output.store / f"{key}.range")
            gpu = render.stance.is_iso and (by_pixel or len(render.sides) > 1)
            measures.append(
                (self._add(render, f"measure/{run.number}", work, after, gpu), work.target)
            )
        return measures

    def _draw(self, render: Render, measured: dict[str, Path], basis: Basis) -> None:
        output, receipts = self._output, self._output.receipts(*render.output)
        formats, fps, paths = self._formats(render), self._campaign.fps, tuple(measured.values())
        ranges = tuple(replace(legend.range, measured=paths) for legend in render.quantity.legends)
        folder, segments = self._output.frames(*render.output), {}
        for run in render.runs:
            (series, after), receipt = self._series(render, run), receipts / f"{run.number}.jsonl"
            work = specs.Draw(
                output, receipt, run.frames, formats, fps, folder, series, ranges, render.look
            )
            gpu = render.stance.is_iso or render.quantity.streaks is not None
            task_id = self._add(render, f"draw/{run.number}", work, [*after, *measured], gpu, basis)
            segments[task_id] = work.segment
        if "mp4" in formats:
            count, movie = (
                sum(len(r.frames) for r in render.runs),
                self._output.movie(*render.output),
            )
            join = specs.Join(
                output, receipts / "movie.jsonl", (*segments.values(),), count, fps, movie
            )
            self._add(render, "join", join, list(segments), gpu=False)

    def _formats(self, render: Render) -> tuple[Format, ...]:
        """A still is a PNG where the others are movies."""
        wanted = self._campaign.formats
        return tuple(sorted({"png" if render.is_still and f == "mp4" else f for f in wanted}))

    def _series(self, render: Render, run: Run) -> tuple[specs.Series, list[str]]:
        quantity, sampled, after = render.quantity, [], []
        for side, steps in zip(render.sides, run.steps, strict=True):
            files, needed = self._sampling.sampled(
                side, quantity.fields, quantity.statistics, steps
            )
            sampled.append(files)
            after += needed
        baseline = sampled[1] if len(sampled) > 1 else None
        shown = quantity.scalar, quantity.streaks, quantity.mode
        return specs.Series(*shown, sampled[0], baseline, render.view.tolerance), after

    def _add(
        self,
        render: Render,
        step: str,
        work: Work,
        after: Sequence[str],
        gpu: bool,
        basis: Basis | None = None,
    ) -> str:
        width, height = self._campaign.size
        estimate = estimates.for_draw(
            replace(sizes_of(render.stance), pixels=width * height),
            iso=render.stance.is_iso,
            lic=render.quantity.streaks is not None,
            delta=len(render.sides) > 1,
            video="mp4" in self._campaign.formats,
        )
        task = Task(
            "/".join([*render.output, step]),
            render.output[1],
            render.stage,
            work,
            fingerprint(type(work).__name__, render.stance.key, render.output, estimate),
            estimates.for_join() if isinstance(work, specs.Join) else estimate,
            tuple(dict.fromkeys(after)),
            output=render.output,
            uses_gpu=gpu,
            basis=basis,
        )
        self.tasks[task.id] = task
        return task.id
