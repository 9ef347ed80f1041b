"""Our own renders as movies, with the caches that they share: view maps and statistics."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from vizdask._util.files import fingerprint
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.schema import Campaign
from vizdask.fields.derived import solver_fields
from vizdask.fields.formula import Statistic
from vizdask.planning import estimates
from vizdask.planning.cases.inputs import Inputs
from vizdask.planning.cases.source_index import Names
from vizdask.planning.extraction.store_tasks import Extraction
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
from vizdask.tasks.extraction.specs import GeometryFiles
from vizdask.tasks.movies.chunks import Chunk, ChunkFiles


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

        def draw(files: ChunkFiles) -> Recipe:
            series, after = self._series(render, files.chunk)
            return Recipe(specs.Draw(files, series, render.style), after)

        def measure(chunk: Chunk, target: Path) -> Recipe:
            series, after = self._series(render, chunk)
            return Recipe(specs.Measure(target, series, chunk.frames, by_pixel), after)

        rasterises = extractor.changes_with_time and (by_pixel or len(render.sides) > 1)
        # A still is a PNG where the others are movies.
        formats = {"png" if render.is_still and f == "mp4" else f for f in self._campaign.formats}
        if "vtp" in formats and quantity.mode != "plain":
            formats = formats - {"vtp"} or {"png"}
            self._graph.notes.append(f"{render.output[1]} shows two cases, so it has no vtp files.")
        case = render.view.shape.index
        return Movie(
            Output(self._graph.folder, *render.output, render.stage, basis),
            render.frames.chunks,
            tuple(sorted(formats)),
            render.shown,
            fingerprint(render.style),
            self._kind("draw", render, extractor.changes_with_time or quantity.streaks is not None),
            draw,
            self._kind("measure", render, rasterises) if is_measured else None,
            measure,
            lambda frame: (
                frame.position if render.view.spec.view.sweep else case.by_name[frame.step].time
            ),
        )

    def _kind(self, phase: str, render: Render, uses_gpu: bool) -> TaskKind:
        shape, (width, height) = render.view.shape, self._campaign.size
        estimate = estimates.for_draw(
            self._sizes(render.view, width * height),
            iso=shape.extractor.changes_with_time,
            is_mapped=not (render.view.spec.view.sweep or render.view.spec.view.only),
            lic=render.quantity.streaks is not None,
            delta=len(render.sides) > 1,
            video="mp4" in self._campaign.formats,
        )
        key = render.view.key, render.output
        return self._graph.kind(phase, render.output[1], render.stage, estimate, key, uses_gpu)

    def _sizes(self, view: ResolvedView, pixels: int) -> estimates.Sizes:
        return estimates.Sizes(*view.shape.index.cell_counts, pixels, len(view.spec.instances[0]))

    def _series(self, render: Render, chunk: Chunk) -> tuple[specs.Series, list[str]]:
        formulas, scenes, after = render.formulas, [], list[str]()
        for number, side in enumerate(render.sides):
            steps, view = tuple(dict.fromkeys(f.steps[number] for f in chunk.frames)), side.view
            extracts, needed = self._extracts(side, formulas.fields, formulas.statistics, steps)
            (patches, compiles), view_map = self._patches(view, steps), self._view_map(view)
            scenes.append(specs.SceneFiles(view.spec, view_map.path, extracts, patches))
            after += [*view_map.after, *needed, *compiles]
        shown = formulas.scalar, formulas.streaks, formulas.conditions, render.quantity.mode
        return specs.Series(*shown, tuple(scenes)), after

    def _patches(
        self, view: ResolvedView, steps: Names
    ) -> tuple[dict[specs.Role, dict[str, GeometryFiles]], list[str]]:
        found = {r: self._extraction.geometries(s, steps) for r, s in view.shapes.patches.items()}
        return {r: files for r, (files, _) in found.items()}, [
            t for _, ts in found.values() for t in ts
        ]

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
        times = {step: shape.index.by_name[step].time for step in steps}
        return specs.Extracts(geometries, values, reduced, associations, times), after

    def _reducing(self, side: RenderedCase, statistic: Statistic) -> TaskKind:
        shape = side.view.shape
        label = f"{statistic.reduction} {' '.join(solver_fields(statistic.of.fields))}"
        stage = self._wanted.stage([shape])
        estimate = estimates.for_reduce(estimates.sizes_of(shape))
        return self._graph.kind("reduce", label, stage, estimate, [shape.key, statistic])

    def _reduce(self, side: RenderedCase, statistic: Statistic, target: Path) -> Recipe:
        steps, value = tuple(step.name for step in side.windows[statistic]), statistic.of
        extracts, after = self._extracts(side, value.fields, value.statistics, steps)
        return Recipe(specs.Reduce(target, statistic, extracts, side.weights_of(statistic)), after)

    def _mapping(self, view: ResolvedView) -> TaskKind:
        pixels = view.spec.viewport.width * view.spec.viewport.height
        estimate = estimates.for_map(self._sizes(view, pixels))
        stage = self._wanted.stage([view.shape])
        return self._graph.kind("map", f"map {view.name}", stage, estimate, view.key)

    def _view_map(self, view: ResolvedView) -> Product:
        def recipe(target: Path) -> Recipe:
            geometries, after = self._extraction.geometries(view.shape, (view.step,))
            (patches, compiles), leader = self._patches(view, (view.step,)), view.leader
            camera, aiming = self._view_map(leader) if leader else (None, ())
            own = geometries[view.step], {role: files[view.step] for role, files in patches.items()}
            return Recipe(
                specs.MapView(target, view.spec, *own, camera), [*after, *compiles, *aiming]
            )

        is_mapped = not view.shape.extractor.changes_with_time
        key = view.key, is_mapped and view.shape.geometries((view.step,))[view.step]
        return self._graph.cached(self._mapping(view), specs.MapView, key, recipe)
