"""Cases × views × variables: which renders there are, and what each one depends on."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from vizdask._util.files import fingerprint
from vizdask.config.campaign import times
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.units import counted, listed
from vizdask.config.validation import StageName
from vizdask.extractors import Extractor, kind_of
from vizdask.fields.derived import solver_fields
from vizdask.fields.formula import Statistic
from vizdask.mesh.transforms import copies_of
from vizdask.planning.cases.inputs import Inputs
from vizdask.planning.cases.source_index import Names, SourceIndex
from vizdask.planning.extraction.shapes import Shape, lacking_steps, step_fields
from vizdask.planning.extraction.volume_statistics import add_statistic
from vizdask.planning.extraction.wanted import Wanted
from vizdask.planning.following.losses import lost_steps
from vizdask.planning.graph import Graph
from vizdask.planning.renders import titles
from vizdask.planning.renders.formulas import Formulas
from vizdask.planning.renders.frame_lists import FrameList, FrameLists, ShownCase, Steps
from vizdask.planning.renders.quantities import Quantity, Resolver
from vizdask.planning.renders.views import ResolvedView, Views, ViewShapes
from vizdask.planning.reruns.origins import Reading
from vizdask.planning.task import STEPS_PER_TASK
from vizdask.render.layout import Captions, Layout, layout_of
from vizdask.sources.model import Step
from vizdask.tasks.drawing.specs import FrameStyle

_PANELS = {"plain": 1, "delta": 1, "pair": 2, "compare": 3}


@dataclass(frozen=True)
class RenderedCase:
    """The case of a render, or its baseline."""

    view: ResolvedView
    windows: Mapping[Statistic, Steps]  # of statistics on the shape, also those inside others
    readings: Sequence[Reading]

    def weights_of(self, statistic: Statistic) -> tuple[float, ...]:
        return tuple(times.weights([step.time for step in self.windows[statistic]]))

    def key_of(self, statistic: Statistic) -> str:
        shape, names = self.view.shape, _names(self.windows[statistic])
        inner = [self.key_of(other) for other in statistic.of.statistics]
        entries = [shape.entries(field, names) for field in statistic.of.fields]
        return fingerprint(shape.key, statistic, entries, inner, self.weights_of(statistic))


@dataclass(frozen=True)
class Render:
    """One variable on one view of one case."""

    output: tuple[str, str]
    quantity: Quantity
    formulas: Formulas
    stage: StageName
    sides: tuple[RenderedCase, ...]
    style: FrameStyle
    frames: FrameList
    is_still: bool

    @property
    def view(self) -> ResolvedView:
        return self.sides[0].view

    @property
    def shown(self) -> str:
        """The key of all that its values depend on, besides each frame's own data."""
        quantity, formulas, sides = self.quantity, self.formulas, []
        for side in self.sides:
            shape = side.view.shape
            fields = [
                f for f in (*formulas.fields, *shape.followed_fields) if f in shape.index.statistics
            ]
            versions = [shape.index.statistics[field].version for field in fields]
            sides.append([side.view.key, versions, list(map(side.key_of, formulas.statistics))])
        tolerance = quantity.mode != "plain" and self.view.spec.view.tolerance
        return fingerprint(sides, formulas, quantity.mode, tolerance)


def _names(steps: Sequence[Step]) -> Names:
    return tuple(step.name for step in steps)


class Renders:
    """Of one case. Each one adds what it needs to `wanted`."""

    def __init__(
        self, source: CampaignFile, inputs: Inputs, views: Views, wanted: Wanted, graph: Graph
    ) -> None:
        self._source, self._inputs, self._views = source, inputs, views
        self._wanted, self._notes, self._warnings = wanted, graph.notes, graph.warnings
        self._graph = graph
        self._resolver = Resolver(source, inputs)
        self._frame_lists = FrameLists(source, inputs, graph.notes)
        kept = set[str]()
        for number in range(len(source.campaign.keep or ())):
            with graph.unless_awaited():
                kept.update(self._resolver.kept(number))
        self._kept = sorted(kept)

    def of_view(self, name: str) -> list[Render]:
        found = []
        for variable in self._source.campaign.variables_of(name):
            with self._graph.unless_awaited():
                found.append(self._of_variable(name, variable))
        return list(filter(None, found))

    def _of_variable(self, name: str, variable: str) -> Render | None:
        view = self._source.campaign.views[name]
        extractor = self._views.shapes(name, self._inputs.case, self._resolver).shape.extractor
        quantity = self._resolver.quantity(variable)
        if extractor.followed and quantity.mode == "delta":
            cause = f"'{variable}' is a delta, and two iso-surfaces have no points in common"
            if view.variables:
                raise self._source.place("views", name, "variables").error(f"{cause}. Remove it.")
            self._notes.append(f"{name}: {cause}; it is left out.")
            return None
        if extractor.followed and quantity.mode == "compare":
            quantity = replace(quantity, mode="pair", legends=quantity.legends[:1])
        if not self._graph.is_provisional:
            return self._render(name, variable, quantity)
        return self._render_so_far(name, variable, quantity, extractor)

    def _render_so_far(
        self, name: str, variable: str, quantity: Quantity, extractor: Extractor
    ) -> Render | None:
        """What depends on later steps is only extracted for now, and drawn at the end."""
        sweep, last = self._source.campaign.views[name].sweep, self._source.campaign.times.last
        reduces = self._formulas(name, quantity).statistics
        followed = extractor.followed.statistics if extractor.followed else ()
        needs_cells = followed or (reduces and extractor.changes_with_time)
        if needs_cells:
            self._warnings.append(
                f"{name}/{variable} needs a statistic of every cell, which is taken when the "
                "solver ends. If it purges steps, have it write the mean, and draw that field."
            )
        if needs_cells or last == 1 or (sweep and sweep.time is None and not reduces):
            self._graph.needs_case_later = True
            return None
        render = self._render(name, variable, quantity)
        return None if reduces or sweep or last or not self._inputs.case.is_solved else render

    def _render(self, name: str, variable: str, quantity: Quantity) -> Render | None:
        campaign, inputs = self._source.campaign, self._inputs
        layout = self._layout(name, _PANELS[quantity.mode])
        output = (inputs.prefix + name, variable)
        cases = [inputs.case, *filter(None, [inputs.baseline] * (quantity.mode != "plain"))]
        shapes = [self._views.shapes(name, case, self._resolver) for case in cases]
        formulas = self._formulas(name, quantity)
        formulas, in_cells = self._with_volume_statistics(variable, formulas, shapes)
        followed = shapes[0].shape.followed_fields
        stage = campaign.variables[variable].stage_or_default
        # What a field is derived from is kept too, since its versions must outlive a purge.
        stored = sorted({*formulas.fields, *solver_fields([*formulas.fields, *followed])})
        fields = step_fields({*stored, *followed})
        if self._graph.is_provisional and len(cases) > 1 and not campaign.views[name].sweep:
            for field in stored:  # the baseline may reach a step only once that has been purged
                self._keep(shapes[0].shape, field, inputs.steps, stage)
                if ahead := self._baseline_ahead():  # and so may the case
                    self._keep(shapes[1].shape, field, ahead, stage)
        windows = [self._windows(output, formulas.statistics, each.every()) for each in shapes]
        sides = tuple(
            ShownCase(each.shape.index, lacking_steps(each.every(), stored)) for each in shapes
        )
        pairs = list(zip(windows, in_cells, strict=True))
        reduced = [_in_order([*own.values(), *taken.values()]) for own, taken in pairs]
        frames = FrameList([])
        if all(steps for own in windows for steps in own.values()):
            frames = self._frame_lists.of(name, variable, fields, sides, reduced)
            self._warn_of_lacking(output, frames.lacked)
            gone = (step for step in frames.skipped if not inputs.case.is_listed(step))
            lost = [s for s in gone if not inputs.case.has(fields, s)] + list(frames.lacked)
            self._note_lost(inputs.case, lost, fields)
            for baseline in cases[1:]:
                self._note_lost_partners(baseline, frames.skipped, fields)
        if not frames.frames or any(frames.steps(n)[0] in s.lacking for n, s in enumerate(sides)):
            self._warnings.append(
                f"{'/'.join(output)} is left out, since none of its steps remains."
            )
            return None
        rendered = []
        for number, (each, (own, taken)) in enumerate(zip(shapes, pairs, strict=True)):
            view = self._views.resolve(name, layout.viewport, each, frames.steps(number)[0])
            self._graph.cameras.setdefault((each.shape.index.path, name), view.step)
            readings = self._want(view, stored, frames.steps(number), own, taken, stage)
            rendered.append(RenderedCase(view, own, readings))
        captions = self._captions(name, quantity, frames.time) if campaign.annotations else None
        style = FrameStyle(tuple(legend.colouring for legend in quantity.legends), layout, captions)
        is_still = not fields and not campaign.views[name].sweep
        return Render(output, quantity, formulas, stage, tuple(rendered), style, frames, is_still)

    def _baseline_ahead(self) -> list[Step]:
        """The newest steps that the case has yet to reach, while a solver may purge them."""
        inputs, following = self._inputs, self._graph.following
        path = self._source.campaign.baseline
        assert following and inputs.baseline and path
        if not following.sightings[self._source.resolve(path)].is_at_work:
            return []
        reached = max((step.time for step in inputs.partners if step), default=-math.inf)
        return [step for step in inputs.baseline.steps[-STEPS_PER_TASK:] if step.time > reached]

    def _formulas(self, name: str, quantity: Quantity) -> Formulas:
        view, place = self._source.campaign.views[name], self._source.place("views", name, "only")
        conditions = self._resolver.conditions(view.only, place) if view.only else []
        for condition in conditions if quantity.mode != "plain" else ():
            self._resolver.check_baseline(condition, place)
        return Formulas.of(quantity, conditions, copies_of(view), self._inputs.case)

    def _with_volume_statistics(
        self, variable: str, formulas: Formulas, shapes: Sequence[ViewShapes]
    ) -> tuple[Formulas, list[dict[Statistic, Steps]]]:
        """With fields for the statistics that need every cell; and each side's steps for those."""
        extractor, names = shapes[0].shape.extractor, dict[Statistic, str]()
        own = formulas.statistics if extractor.changes_with_time else ()
        place, taken = self._source.place("variables", variable), []
        for shape, _ in shapes:
            steps: dict[Statistic, Steps] = {}
            for statistic in (*own, *(extractor.followed.statistics if extractor.followed else ())):
                window = self._frame_lists.window(variable, statistic, shape.index)
                names[statistic] = add_statistic(
                    shape.index, statistic, window, place, self._warnings
                )
                steps[statistic] = shape.index.statistics[names[statistic]].steps
                gone = sorted(set(window) - set(steps[statistic]), key=lambda step: step.time)
                self._note_lost(shape.index, [step.name for step in gone], ())
            taken.append(steps)
        return formulas.with_fields_for(names) if own else formulas, taken

    def _windows(
        self, output: tuple[str, str], statistics: Sequence[Statistic], shapes: Sequence[Shape]
    ) -> dict[Statistic, Steps]:
        windows: dict[Statistic, Steps] = {}
        for statistic in statistics:
            windows |= self._windows(output, statistic.of.statistics, shapes)
            steps = self._frame_lists.window(output[1], statistic, shapes[0].index)
            lacking = lacking_steps(shapes, statistic.of.fields)
            self._warn_of_lacking(output, gone := [s.name for s in steps if s.name in lacking])
            self._note_lost(shapes[0].index, gone, ())
            windows[statistic] = tuple(step for step in steps if step.name not in lacking)
        return windows

    def _want(
        self,
        view: ResolvedView,
        fields: Sequence[str],
        steps: Names,
        on_shape: Mapping[Statistic, Steps],
        in_cells: Mapping[Statistic, Steps],
        stage: StageName,
    ) -> list[Reading]:
        """Returns what the render reads. A statistic's fields are kept even if it needs more."""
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
                Reading(case, field, _names(window)) for field in solver_fields(statistic.of.fields)
            ]
        self._wanted.drawn.update(
            (case, f)
            for f in (
                *fields,
                *(f for s in on_shape for f in s.of.fields),
                *(r.field for r in readings),
            )
        )
        is_movie = case is self._inputs.case and not view.spec.view.sweep
        for field in () if self._source.is_preview else self._kept:
            self._keep(
                shape,
                field,
                self._inputs.steps if is_movie else [case.by_name[n] for n in steps],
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

    def _note_lost(self, case: SourceIndex, steps: Sequence[str], fields: Sequence[str]) -> None:
        self._graph.lost[case.path] += lost_steps(case, steps, fields)

    def _note_lost_partners(
        self, baseline: SourceIndex, skipped: Sequence[str], fields: Sequence[str]
    ) -> None:
        pairs, names = zip(self._inputs.steps, self._inputs.partners, strict=True), set(skipped)
        theirs = (partner.name for step, partner in pairs if partner and step.name in names)
        gone = [n for n in theirs if not (baseline.is_listed(n) or baseline.has(fields, n))]
        self._note_lost(baseline, gone, fields)

    def _warn_of_lacking(self, output: tuple[str, str], steps: Sequence[str]) -> None:
        if steps:
            self._warnings.append(
                f"{'/'.join(output)} lacks {counted(len(steps), 'step')}: t = {listed(steps)}. The "
                "case no longer has the data, and the store has no extract of it for this view."
            )

    def _layout(self, name: str, panels: int) -> Layout:
        campaign = self._source.campaign
        layout = layout_of(campaign.size, campaign.annotations, panels, campaign.views[name].panels)
        if min(layout.viewport[:2]) < 2:
            raise self._source.place("size").error(f"{panels} panels do not fit. Enlarge it.")
        return layout

    def _captions(self, name: str, quantity: Quantity, time: str) -> Captions:
        view, inputs = self._source.campaign.views[name], self._inputs
        case, baseline = titles.case_names(inputs)
        difference = f"{case} − {baseline}"
        subject = {"plain": case, "delta": difference}.get(quantity.mode, "")
        title = "  ·  ".join(filter(None, [subject, kind_of(view).title(view), time]))
        units = f"  [{quantity.units}]" if quantity.units else ""
        count = _PANELS[quantity.mode]
        return Captions(
            title if view.title is None else view.title,
            tuple(legend.label + units for legend in quantity.legends),
            (baseline, case, difference)[:count] if count > 1 else (),
        )


def _in_order(windows: Sequence[Steps]) -> Steps:
    return tuple(sorted({step for steps in windows for step in steps}, key=lambda step: step.time))
