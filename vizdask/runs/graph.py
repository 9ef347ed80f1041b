"""The tasks that make the renders: compile, extract, measure, draw and join."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from vizdask.campaign.load import CampaignFile
from vizdask.cases.model import Step
from vizdask.engines import specs
from vizdask.files import fingerprint
from vizdask.folders import OutputFolder
from vizdask.runs import estimates, views
from vizdask.runs.inputs import Catalogue, Inputs
from vizdask.runs.renders import Render, Stance
from vizdask.runs.tasks import STEPS_PER_TASK, Task
from vizdask.schema import StageName

Frames = tuple[specs.Frame, ...]


class Graph:
    """`tasks` has each task after those that it needs, and one render after another."""

    def __init__(
        self, source: CampaignFile, inputs: Inputs, output: OutputFolder, renders: Sequence[Render]
    ) -> None:
        self.tasks: dict[str, Task] = {}
        self._source, self._inputs, self._output = source, inputs, output
        self._campaign = source.campaign
        # Who needs each shared piece of work, by (case, field) and by view.
        self._readers: dict[tuple[Catalogue, str], list[tuple[Render, Stance]]] = defaultdict(list)
        self._users: dict[str, list[Render]] = defaultdict(list)
        for render in renders:
            for stance in filter(None, (render.stance, render.baseline)):
                self._users[stance.key].append(render)
                for field in () if stance.height else render.quantity.fields:
                    self._readers[stance.catalogue, field].append((render, stance))
        self._extracts: dict[tuple[Catalogue, str, int], Task] = {}
        self._contours: dict[tuple[str, int], Task] = {}
        for render in renders:
            self._add_render(render)

    def _add(self, task: Task) -> Task:
        return self.tasks.setdefault(task.id, task)

    def _add_render(self, render: Render) -> None:
        name, quantity = (render.stance.name, render.variable), render.quantity
        title, root, receipts = "/".join(name), self._output.root, self._output.receipts(*name)
        video = "mp4" in self._campaign.formats
        estimate = estimates.for_draw(
            self._sizes(render.stance.catalogue),
            iso=render.stance.height is not None,
            lic=quantity.streaks is not None,
            delta=quantity.is_delta,
            video=video,
        )

        def add(task_id: str, work: specs.Work, after: Sequence[str], gpu: bool = False) -> str:
            family = fingerprint(type(work).__name__, render.stance.key, name, estimate)
            size = estimates.for_join() if isinstance(work, specs.Join) else estimate
            task = Task(
                task_id,
                render.variable,
                render.stage,
                work,
                family,
                size,
                tuple(after),
                (),
                name,
                gpu,
            )
            return self._add(task).id

        by_run = groupby(render.frames, lambda frame: frame.position // STEPS_PER_TASK)
        runs = {run: self._series(render, run, tuple(frames)) for run, frames in by_run}
        measures = {}
        for run, (series, after) in () if quantity.range else runs.items():
            target = self._stored(
                "range", fingerprint(title, [frame.key for frame in series.frames])
            )
            measures[add(f"{title}/measure/{run}", specs.Measure(series, target), after)] = target
        limits = specs.ColourRange(quantity.range, tuple(measures.values()), quantity.is_delta)
        look, draws = self._look(render), {}
        for run, (series, after) in runs.items():
            work = specs.Draw(
                series,
                limits,
                look,
                tuple(sorted(set(self._campaign.formats))),
                self._campaign.fps,
                root,
                self._output.frames(*name),
                receipts / f"{run}.jsonl",
            )
            gpu = render.stance.height is not None
            draws[add(f"{title}/draw/{run}", work, [*after, *measures], gpu)] = work.segment
        if video:
            movie, receipt = self._output.movie(*name), receipts / "movie.jsonl"
            segments, fps = tuple(draws.values()), self._campaign.fps
            join = specs.Join(segments, len(render.frames), fps, root, movie, receipt)
            add(f"{title}/join", join, list(draws))

    def _look(self, render: Render) -> specs.Look:
        quantity, stance = render.quantity, render.stance
        if not self._campaign.annotations:
            return specs.Look(quantity.palette, stance.viewport, None, 0)
        cases = [side.catalogue.case.path.name for side in (stance, render.baseline) if side]
        title = f"{' − '.join(cases)}  ·  {views.describe(stance.view)}"
        label = f"{quantity.label}  [{quantity.units}]" if quantity.units else quantity.label
        captions = (title if stance.view.title is None else stance.view.title, label)
        return specs.Look(
            quantity.palette, stance.viewport, captions, max(map(len, self._inputs.labels))
        )

    def _series(self, render: Render, run: int, frames: Frames) -> tuple[specs.Series, list[str]]:
        after: list[str] = []

        def sampled(stance: Stance) -> specs.Sampled:
            view_map, samples = self._stored("map", stance.key), {}
            after.append(self._compile(render, stance))
            for field in render.quantity.fields:
                task = self._extract(stance.catalogue, field, run)
                assert isinstance(task.work, specs.Extract)
                samples[field] = task.work.targets[view_map]
                after.append(task.id)
            return specs.Sampled(view_map, samples)

        source: specs.Sampled | Path
        if render.stance.height:
            task = self._contour(render.stance, run)
            assert isinstance(task.work, specs.Contour)
            source, after = task.work.target, [task.id]
        else:
            source = sampled(render.stance)
        baseline = sampled(render.baseline) if render.baseline else None
        quantity = render.quantity
        return specs.Series(quantity.scalar, quantity.streaks, source, baseline, frames), after

    def _compile(self, render: Render, stance: Stance) -> str:
        task_id = f"compile/{stance.key}"  # views that differ only in their names share it
        if task_id not in self.tasks:
            follows = stance is render.baseline
            work = specs.Compile(
                stance.catalogue.case,
                stance.view,
                self._source.place("views", stance.name),
                stance.patches,
                stance.viewport,
                self._stored("map", render.stance.key) if follows else None,
                self._stored("map", stance.key),
            )
            after = (self._compile(render, render.stance),) if follows else ()
            stage = _least_stage(self._users[stance.key])
            estimate = estimates.for_compile(self._sizes(stance.catalogue))
            self._add(
                Task(task_id, f"compile {stance.name}", stage, work, stance.key, estimate, after)
            )
        return task_id

    def _extract(self, catalogue: Catalogue, field: str, run: int) -> Task:
        if (catalogue, field, run) not in self._extracts:
            readers = self._readers[catalogue, field]
            steps = tuple(s for s in self._steps(catalogue, run) if field in catalogue.fields(s))
            stamps = fingerprint([catalogue.stamps([field], step) for step in steps])
            compiles = {stance.key: self._compile(render, stance) for render, stance in readers}
            targets = {
                self._stored("map", key): self._stored("samples", fingerprint(key, stamps))
                for key in compiles
            }
            task = Task(
                f"extract/{field}/{fingerprint(targets)}",
                f"read {field}",
                _least_stage([render for render, _ in readers]),
                specs.Extract(catalogue.case, field, steps, targets),
                fingerprint(field, list(compiles)),
                estimates.for_extract(self._sizes(catalogue), len(targets)),
                waits=tuple(compiles.values()),
            )
            self._extracts[catalogue, field, run] = self._add(task)
        return self._extracts[catalogue, field, run]

    def _contour(self, stance: Stance, run: int) -> Task:
        if (stance.key, run) not in self._contours:
            assert stance.height and stance.view.iso
            catalogue, users = stance.catalogue, self._users[stance.key]
            wanted = {field for render in users for field in render.quantity.fields}
            steps = tuple(
                (step, tuple(sorted(wanted & catalogue.fields(step))))
                for step in self._steps(catalogue, run)
                if catalogue.fields(step).issuperset(stance.height.fields)
            )
            stamps = [catalogue.stamps([*stance.height.fields, *f], step) for step, f in steps]
            key, (level,) = fingerprint(stance.key, stamps), stance.view.iso.values()
            work = specs.Contour(
                catalogue.case,
                stance.view,
                stance.viewport,
                stance.height,
                level,
                steps,
                self._stored("contours", key),
            )
            estimate = estimates.for_contour(self._sizes(catalogue))
            label, stage = f"contour {stance.name}", _least_stage(users)
            task = Task(f"contour/{key}", label, stage, work, stance.key, estimate)
            self._contours[stance.key, run] = self._add(task)
        return self._contours[stance.key, run]

    def _steps(self, catalogue: Catalogue, run: int) -> list[Step]:
        inputs = self._inputs
        steps: Sequence[Step | None] = inputs.steps if catalogue is inputs.case else inputs.partners
        part = steps[run * STEPS_PER_TASK : (run + 1) * STEPS_PER_TASK]
        return list(dict.fromkeys(step for step in part if step))

    def _sizes(self, catalogue: Catalogue) -> estimates.Sizes:
        width, height = self._campaign.size
        return estimates.Sizes(*catalogue.cell_counts, width * height)

    def _stored(self, kind: str, key: str) -> Path:
        return self._output.store / f"{key}.{kind}"


def _least_stage(renders: Sequence[Render]) -> StageName:
    """Shared work goes to the smallest stage that needs it, so no pool exists for it alone."""
    return "base" if any(render.stage == "base" for render in renders) else "heavy"
