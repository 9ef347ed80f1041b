"""Which steps of a case a variable has on a view, and what that wants of the store.

Pictures and plots share this.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from vizdask.config.campaign.load import CampaignFile
from vizdask.config.validation import StageName
from vizdask.fields.derived import solver_fields
from vizdask.fields.formula import Statistic
from vizdask.fields.reading import ONE_MESH
from vizdask.planning.cases.inputs import Inputs
from vizdask.planning.cases.source_index import Names, SourceIndex
from vizdask.planning.extraction.shapes import Shape, lacking_steps, step_fields
from vizdask.planning.extraction.volume_statistics import add_statistic
from vizdask.planning.extraction.wanted import Wanted
from vizdask.planning.following.losses import lost_steps
from vizdask.planning.graph import Graph
from vizdask.planning.renders.formulas import Formulas
from vizdask.planning.renders.frame_lists import (
    FrameList,
    FrameLists,
    ShownCase,
    Steps,
    lacks_cloud,
)
from vizdask.planning.renders.layers import LayerSource
from vizdask.planning.renders.looks import Coloured, Looks
from vizdask.planning.renders.rendered import RenderedCase, RenderedLayer, names_of
from vizdask.planning.renders.views import ResolvedView, Views, ViewShapes
from vizdask.planning.reruns.origins import Reading
from vizdask.planning.task import STEPS_PER_TASK
from vizdask.render.camera import Viewport
from vizdask.sources.clouds import cloud_of
from vizdask.sources.model import Step
from vizdask.tasks.drawing.specs import Look

NO_PICTURE = Viewport(0, 0, 0, 0, 0, 0)  # for values that are taken, but not drawn


class Sampled(NamedTuple):
    layers: tuple[RenderedLayer, ...]
    frames: FrameList


class _Layer(NamedTuple):
    """One layer of a render that is being planned. Its lists have an entry for each side."""

    given: LayerSource
    look: Look
    formulas: Formulas
    stored: list[list[str]]
    shapes: list[ViewShapes]
    on_shape: list[dict[Statistic, Steps]]
    in_cells: list[dict[Statistic, Steps]]

    def absent(self, side: int, steps: Names) -> frozenset[str]:
        """Those at which its cloud is empty."""
        case, cloud = self.shapes[side].shape.index, self.given.layer.particles
        return frozenset(step for step in steps if cloud and lacks_cloud(case, cloud, step))


class Sampling:
    """Of one case. It adds what each output needs to `wanted`."""

    def __init__(
        self, source: CampaignFile, inputs: Inputs, views: Views, wanted: Wanted, graph: Graph
    ) -> None:
        self._source, self.inputs, self._views = source, inputs, views
        self._wanted, self._warnings, self._graph = wanted, graph.warnings, graph
        self.looks = Looks(source, inputs, graph.notes)
        self._resolver = self.looks.resolver("")
        self._frame_lists = FrameLists(source, inputs, graph.notes, graph.is_provisional)
        kept = set[str]()
        for number in range(len(source.campaign.keep or ())):
            with graph.unless_awaited():
                kept.update(self.looks.kept(number))
        self._kept = sorted(kept)

    def shapes(self, given: LayerSource) -> ViewShapes:
        return self._views.shapes(given, self.inputs.case, self._resolver)

    def of(
        self,
        name: str,
        variable: str,
        layers: Sequence[Coloured],
        viewport: Viewport,
        stage: StageName,
        with_baseline: bool = False,
    ) -> Sampled | None:
        """Beside a solver, what depends on later steps is only extracted for now."""
        sample = partial(self._sample, name, variable, layers, viewport, stage, with_baseline)
        if not self._graph.is_provisional:
            return sample()
        swept, last = self._source.campaign.views[name].swept, self._source.campaign.times.last
        sweep, reduces = swept and swept.sweep, any(e.formulas.statistics for e in layers)
        extractors = (self.shapes(layer.given).shape.extractor for layer in layers)
        needs_cells = any(
            (extractor.followed and extractor.followed.statistics)
            or (layer.formulas.statistics and extractor.changes_with_time)
            for layer, extractor in zip(layers, extractors, strict=True)
        )
        if needs_cells:
            self._warnings.append(
                f"{name}/{variable} needs a statistic of every cell, which is taken when the "
                "solver ends. If it purges steps, have it write the mean, and draw that field."
            )
        if needs_cells or last == 1 or (sweep and sweep.time is None and not reduces):
            self._graph.needs_case_later = True
            return None
        sampled = sample()
        return None if reduces or sweep or last or not self.inputs.case.is_solved else sampled

    def _sample(
        self,
        name: str,
        variable: str,
        coloured: Sequence[Coloured],
        viewport: Viewport,
        stage: StageName,
        with_baseline: bool,
    ) -> Sampled | None:
        output = self.inputs.prefix + name, variable
        cases = [self.inputs.case, *filter(None, [self.inputs.baseline] * with_baseline)]
        layers = [self._layer(output, each, cases, stage) for each in coloured]
        followed = (field for layer in layers for field in layer.shapes[0].shape.followed_fields)
        fields = step_fields({*followed, *(field for layer in layers for field in layer.stored[0])})
        if not (frames := self._frames(name, output, layers, fields)):
            self._warnings.append(
                f"{'/'.join(output)} is left out, since none of its steps remains."
            )
            return None
        self._warn_of_single_steps(variable, layers)
        rendered = []
        for layer in layers:
            sides = []
            for number, shapes in enumerate(layer.shapes):
                steps, absent = frames.steps(number), layer.absent(number, frames.steps(number))
                if not (steps := tuple(step for step in steps if step not in absent)):
                    raise layer.given.place("particles").not_yet(
                        "no step has both its particles and the other layers' fields."
                    )
                view = self._views.resolve(layer.given, viewport, shapes, steps[0])
                self._graph.cameras.setdefault((shapes.shape.index.path, name), view.step)
                readings = self._want(view, layer, number, steps, stage)
                sides.append(RenderedCase(view, layer.on_shape[number], readings, absent))
            rendered.append(RenderedLayer(layer.look, layer.formulas, tuple(sides)))
        return Sampled(tuple(rendered), frames)

    def _layer(
        self,
        output: tuple[str, str],
        layer: Coloured,
        cases: Sequence[SourceIndex],
        stage: StageName,
    ) -> _Layer:
        shapes, sides, stored, in_cells = [], [], [], []
        for side, case in enumerate(cases):
            shapes.append(self._views.shapes(layer.given, case, self._resolver.of_side(side)))
            shape, given = shapes[-1].shape, layer.formulas.of_side(side)
            formulas, steps = self._with_volume_statistics(output[1], given, shape)
            # What a field is derived from is kept too, since its versions must outlive a purge.
            needed = [*formulas.fields, *shape.followed_fields]
            stored.append(sorted({*formulas.fields, *solver_fields(needed)}))
            sides.append(formulas)
            in_cells.append(steps)
        is_movie = not self._source.campaign.views[layer.given.view].swept
        if self._graph.is_provisional and len(cases) > 1 and is_movie:
            # The baseline may reach a step only once that has been purged, and so may the case.
            for field in stored[0]:
                self._keep(shapes[0].shape, field, self.inputs.steps, stage)
            for field in stored[1] if (ahead := self._baseline_ahead()) else ():
                self._keep(shapes[1].shape, field, ahead, stage)
        pairs, formulas = zip(sides, shapes, strict=True), Formulas.of_sides(sides)
        windows = [self._windows(output, own.statistics, each.every()) for own, each in pairs]
        return _Layer(layer.given, layer.look, formulas, stored, shapes, windows, in_cells)

    def _frames(
        self, name: str, output: tuple[str, str], layers: Sequence[_Layer], fields: tuple[str, ...]
    ) -> FrameList | None:
        case, sides, reduced = self.inputs.case, [], []
        has_mesh = not all(layer.given.layer.particles for layer in layers)
        for side, shapes in enumerate(layers[0].shapes):
            lacking = (lacking_steps(e.shapes[side].every(), e.stored[side]) for e in layers)
            sides.append(ShownCase(shapes.shape.index, frozenset().union(*lacking), has_mesh))
            windows = (each[side] for layer in layers for each in (layer.on_shape, layer.in_cells))
            reduced.append(_in_order([steps for each in windows for steps in each.values()]))
        if not all(steps for layer in layers for own in layer.on_shape for steps in own.values()):
            return None
        frames = self._frame_lists.of(name, output[1], fields, tuple(sides), reduced)
        self._note_lacking(output, [case.by_name[name] for name in frames.lacked])
        gone = (step for step in frames.skipped if not case.is_listed(step))
        self._note_lost(
            case, [s for s in gone if not case.has(fields, s)] + list(frames.lacked), fields
        )
        for baseline in sides[1:]:
            self._note_lost_partners(baseline.case, frames.skipped, fields)
        if not frames.frames or any(frames.steps(n)[0] in s.lacking for n, s in enumerate(sides)):
            return None
        return frames

    def _baseline_ahead(self) -> list[Step]:
        """The newest steps that the case has yet to reach, while a solver may purge them."""
        inputs, following = self.inputs, self._graph.following
        path = self._source.campaign.baseline
        assert following and inputs.baseline and path
        if not following.sightings[self._source.resolve(path)].is_at_work:
            return []
        reached = max((step.time for step in inputs.partners if step), default=-math.inf)
        return [step for step in inputs.baseline.steps[-STEPS_PER_TASK:] if step.time > reached]

    def _with_volume_statistics(
        self, variable: str, formulas: Formulas, shape: Shape
    ) -> tuple[Formulas, dict[Statistic, Steps]]:
        """With fields for the statistics that need every cell; and the steps for those."""
        extractor, names = shape.extractor, dict[Statistic, str]()
        own = formulas.statistics if extractor.changes_with_time else ()
        place, steps = self._source.place("variables", variable), dict[Statistic, Steps]()
        window_of = partial(self._frame_lists.window, variable, case=shape.index)
        needed = [*own, *(extractor.followed.statistics if extractor.followed else ())]
        for statistic in needed:
            # One inside it may span more steps, whose versions must outlive a purge too.
            needed += [s for s in statistic.of.statistics if s.span != statistic.span]
            window = window_of(statistic)
            names[statistic] = add_statistic(
                shape.index, statistic, window, window_of, place, self._warnings
            )
            steps[statistic] = shape.index.statistics[names[statistic]].steps
            self._check_one_mesh(variable, shape.index, steps[statistic])
            gone = sorted(set(window) - set(steps[statistic]), key=lambda step: step.time)
            self._note_lost(shape.index, [step.name for step in gone], ())
        return formulas.with_fields_for(names) if own else formulas, steps

    def _windows(
        self, output: tuple[str, str], statistics: Sequence[Statistic], shapes: Sequence[Shape]
    ) -> dict[Statistic, Steps]:
        windows: dict[Statistic, Steps] = {}
        for statistic in statistics:
            windows |= self._windows(output, statistic.of.statistics, shapes)
            steps = self._frame_lists.window(output[1], statistic, shapes[0].index)
            lacking = lacking_steps(shapes, statistic.of.fields)
            self._note_lacking(output, gone := [step for step in steps if step.name in lacking])
            self._note_lost(shapes[0].index, [step.name for step in gone], ())
            left = tuple(step for step in steps if step.name not in lacking)
            windows[statistic] = (
                self._frame_lists.counted(shapes[0].index, left, steps) if gone else steps
            )
            self._check_one_mesh(output[1], shapes[0].index, windows[statistic])
        return windows

    def _want(
        self, view: ResolvedView, layer: _Layer, side: int, steps: Names, stage: StageName
    ) -> list[Reading]:
        """Returns what the render reads. A statistic's fields are kept even if it needs more."""
        fields, on_shape, in_cells = layer.stored[side], layer.on_shape[side], layer.in_cells[side]
        shape, case = view.shape, view.shape.index
        readings = [Reading(case, field, steps) for field in solver_fields(fields)]
        self._wanted.add(shape, fields, steps, stage)
        for each in view.shapes.every():
            self._wanted.add(each, (), steps, stage)
            self._wanted.add(each, (), (view.step,), stage)
        for statistic, window in {**in_cells, **on_shape}.items():
            for field in {
                *solver_fields(statistic.of.all_fields),
                *(statistic.of.fields if statistic in on_shape else ()),
            }:
                self._keep(shape, field, window, stage)
            readings += [
                Reading(case, field, names_of(window))
                for field in solver_fields(statistic.of.fields)
            ]
        self._wanted.drawn.update(
            (case, f)
            for f in (
                *fields,
                *(f for s in on_shape for f in s.of.fields),
                *(r.field for r in readings),
            )
        )
        is_movie = case is self.inputs.case and not self._source.campaign.views[view.name].swept
        cloud, keeps = view.spec.view.particles or "", layer.look.role in ("shape", "arrows")
        kept = (field for field in self._kept if keeps and cloud_of(field)[0] == cloud)
        for field in () if self._source.is_preview else kept:
            self._keep(
                shape,
                field,
                self.inputs.steps if is_movie else [case.by_name[n] for n in steps],
                stage,
            )
        return readings

    def _keep(self, shape: Shape, field: str, steps: Sequence[Step], stage: StageName) -> None:
        lacking = lacking_steps([shape], [field])
        fields = (field, *step_fields(shape.followed_fields))
        having = shape.index.having(fields, steps)
        self._wanted.add(
            shape, [field], tuple(s.name for s in having if s.name not in lacking), stage
        )

    def _warn_of_single_steps(self, variable: str, layers: Sequence[_Layer]) -> None:
        case, windows = self.inputs.case, ({**e.on_shape[0], **e.in_cells[0]} for e in layers)
        for statistic, steps in (pair for each in windows for pair in each.items()):
            if len(steps) > 1 or self._graph.is_provisional or self._graph.is_early:
                continue
            if len(case.chosen) == 1 and len(case.seen) > 1:
                why = "'times' chooses no other. Widen it, for example to {after: 0}"
            elif len(case.chosen) > 1 and statistic.span != (None, None):
                why = "no other step within its 'from' and 'to' has values. Widen those"
            else:
                why = "no other step has values. Have the solver keep more steps"
            self._warnings.append(
                f"The {statistic.reduction} in {self.inputs.prefix}{variable} is of a single step, "
                f"t = {steps[0].name}, as {why}."
            )

    def _note_lost(self, case: SourceIndex, steps: Sequence[str], fields: Sequence[str]) -> None:
        self._graph.lost[case.path] += lost_steps(case, steps, fields)

    def _note_lost_partners(
        self, baseline: SourceIndex, skipped: Sequence[str], fields: Sequence[str]
    ) -> None:
        pairs, names = zip(self.inputs.steps, self.inputs.partners, strict=True), set(skipped)
        theirs = (partner.name for step, partner in pairs if partner and step.name in names)
        gone = [n for n in theirs if not (baseline.is_listed(n) or baseline.has(fields, n))]
        self._note_lost(baseline, gone, fields)

    def _note_lacking(self, output: tuple[str, str], steps: Sequence[Step]) -> None:
        why = "The case no longer has the data, and the store has no extract of it for the view."
        self._graph.lacking.add("/".join(output), steps, why)

    def _check_one_mesh(self, variable: str, case: SourceIndex, steps: Steps) -> None:
        """As far as that is cheap. The task that takes the statistic checks every step."""
        live = [step for step in steps if case.is_readable(step.name)]
        source = None if self._graph.is_provisional else case.source
        if source and live and source.has_other_mesh(live[0], live[-1]):
            where = f" between t = {live[0].name} and {live[-1].name} in {case.path}"
            raise self._source.place("variables", variable).not_yet(ONE_MESH.format(where))


def _in_order(windows: Sequence[Steps]) -> Steps:
    return tuple(sorted({step for steps in windows for step in steps}, key=lambda step: step.time))
