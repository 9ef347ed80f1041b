"""Our own renders as movies, with the caches that they share: view maps and statistics."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from vizdask._util.files import fingerprint
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.schema import Campaign
from vizdask.fields.formula import Statistic
from vizdask.planning import estimates
from vizdask.planning.cases.inputs import Inputs
from vizdask.planning.cases.source_index import Names
from vizdask.planning.extraction.batches import Extraction
from vizdask.planning.extraction.wanted import Wanted
from vizdask.planning.graph import Graph, Product, Recipe
from vizdask.planning.movies import Movie, add_movies
from vizdask.planning.renders.render import Render, RenderedCase, Renders
from vizdask.planning.renders.views import ResolvedView, Views
from vizdask.planning.reruns.origins import Basis
from vizdask.planning.reruns.outputs import Output
from vizdask.planning.task import TaskKind
from vizdask.store.manifest import Manifest
from vizdask.tasks.drawing import specs
from vizdask.tasks.movies.painting import Chunk, Painting


def add_renders(
    graph: Graph, source: CampaignFile, cases: Sequence[Inputs], manifest: Manifest
) -> None:
    views, wanted = Views(source, manifest), Wanted()
    groups: dict[tuple[str, str], list[Render]] = defaultdict(list)
    for inputs in cases:
        renders = Renders(source, inputs, views, wanted, graph)
        for name, view in source.campaign.views.items():
            for render in renders.of_view(name) if view.is_built_in else ():
                groups[name, render.output[1]].append(render)
    drawing = _Drawing(graph, source.campaign, wanted, Extraction(graph, manifest, wanted))
    for group in groups.values():
        legends = tuple(legend.range for legend in group[0].quantity.legends)
        add_movies(graph, source.campaign, [drawing.movie(r, group) for r in group], legends)


class _Drawing:
    def __init__(
        self, graph: Graph, campaign: Campaign, wanted: Wanted, extraction: Extraction
    ) -> None:
        self._graph, self._campaign = graph, campaign
        self._wanted, self._extraction = wanted, extraction

    def movie(self, render: Render, group: Sequence[Render]) -> Movie:
        """`group` has the renders of all cases, which share automatic ranges."""
        quantity, extractor = render.quantity, render.view.shape.extractor
        ranges = [legend.range for legend in quantity.legends]
        is_measured, by_pixel = not all(r.fixed for r in ranges), any(r.by_pixel for r in ranges)
        sharing = group if is_measured else [render]
        readings = [r for each in sharing for side in each.sides for r in side.readings]
        basis = Basis(render.view.spec.case, readings)
        for side in render.sides:
            self._mapping(side.view)
            for statistic in side.windows:
                self._reducing(side, statistic)

        def draw(painting: Painting) -> Recipe:
            series, after = self._series(render, painting.chunk)
            return Recipe(specs.Draw(painting, series, render.style), after)

        def measure(chunk: Chunk, target: Path) -> Recipe:
            series, after = self._series(render, chunk)
            return Recipe(specs.Measure(target, series, chunk.frames, by_pixel), after)

        rasterises = extractor.changes_with_time and (by_pixel or len(render.sides) > 1)
        # A still is a PNG where the others are movies.
        formats = {"png" if render.is_still and f == "mp4" else f for f in self._campaign.formats}
        return Movie(
            Output(self._graph.folder, *render.output, render.stage, basis),
            render.timeline.chunks,
            tuple(sorted(formats)),
            render.shown,
            fingerprint(render.style),
            self._kind("draw", render, extractor.changes_with_time or quantity.streaks is not None),
            draw,
            self._kind("measure", render, rasterises) if is_measured else None,
            measure,
        )

    def _kind(self, phase: str, render: Render, uses_gpu: bool) -> TaskKind:
        shape, (width, height) = render.view.shape, self._campaign.size
        estimate = estimates.for_draw(
            estimates.sizes_of(shape, width * height),
            iso=shape.extractor.changes_with_time,
            lic=render.quantity.streaks is not None,
            delta=len(render.sides) > 1,
            video="mp4" in self._campaign.formats,
        )
        key = render.view.key, render.output
        return self._graph.kind(phase, render.output[1], render.stage, estimate, key, uses_gpu)

    def _series(self, render: Render, chunk: Chunk) -> tuple[specs.Series, list[str]]:
        quantity, scenes, after = render.quantity, [], list[str]()
        for number, side in enumerate(render.sides):
            steps, view = tuple(dict.fromkeys(f.steps[number] for f in chunk.frames)), side.view
            extracts, needed = self._extracts(side, quantity.fields, quantity.statistics, steps)
            bodies, compiles = self._extraction.geometries(view.shapes[-1], steps)
            view_map, bodies = self._view_map(view), bodies if len(view.shapes) > 1 else {}
            scenes.append(specs.SceneFiles(view.spec, view_map.path, extracts, bodies))
            after += [*view_map.after, *needed, *compiles]
        return specs.Series(quantity.scalar, quantity.streaks, quantity.mode, tuple(scenes)), after

    def _extracts(
        self,
        side: RenderedCase,
        fields: Sequence[str],
        statistics: Iterable[Statistic],
        steps: Names,
    ) -> tuple[specs.Extracts, list[str]]:
        """Where these values will be, and the tasks that must succeed first."""
        shape, values, reduced, names = side.view.shape, {}, {}, set(fields)
        geometries, after = self._extraction.geometries(shape, steps)
        for field in fields:
            values[field], needed = self._extraction.values(shape, field, steps)
            after += needed
        for statistic in statistics:
            kind, recipe = self._reducing(side, statistic), partial(self._reduce, side, statistic)
            product = self._graph.cached(kind, specs.Reduce, side.key_of(statistic), recipe)
            reduced[statistic], names = product.path, names.union(statistic.of.all_fields)
            after += product.after
        associations = {field: shape.index.association(field) for field in names}
        return specs.Extracts(geometries, values, reduced, associations), after

    def _reducing(self, side: RenderedCase, statistic: Statistic) -> TaskKind:
        shape, label = side.view.shape, f"{statistic.reduction} {' '.join(statistic.of.fields)}"
        stage, estimate = (
            self._wanted.stage([shape]),
            estimates.for_reduce(estimates.sizes_of(shape)),
        )
        return self._graph.kind("reduce", label, stage, estimate, [shape.key, statistic])

    def _reduce(self, side: RenderedCase, statistic: Statistic, target: Path) -> Recipe:
        steps, value = tuple(step.name for step in side.windows[statistic]), statistic.of
        extracts, after = self._extracts(side, value.fields, value.statistics, steps)
        return Recipe(specs.Reduce(target, statistic, extracts, side.weights_of(statistic)), after)

    def _mapping(self, view: ResolvedView) -> TaskKind:
        pixels = view.spec.viewport.width * view.spec.viewport.height
        estimate = estimates.for_map(estimates.sizes_of(view.shape, pixels))
        stage = self._wanted.stage([view.shape])
        return self._graph.kind("map", f"map {view.name}", stage, estimate, view.key)

    def _view_map(self, view: ResolvedView) -> Product:
        def recipe(target: Path) -> Recipe:
            found = [self._extraction.geometries(shape, (view.step,)) for shape in view.shapes]
            geometry, *body = (files[view.step] for files, _ in found)
            after = [task for _, compiles in found for task in compiles]
            leader = self._view_map(view.leader) if view.leader else None
            others = next(iter(body), None), leader.path if leader else None
            work = specs.MapView(target, view.spec, geometry, *others)
            return Recipe(work, after + list(leader.after if leader else ()))

        is_mapped = not view.shape.extractor.changes_with_time
        key = view.key, is_mapped and view.shape.geometries((view.step,))[view.step]
        return self._graph.cached(self._mapping(view), specs.MapView, key, recipe)
