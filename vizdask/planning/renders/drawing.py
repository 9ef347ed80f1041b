"""Our own renders as movies, with the caches that they share: view maps and statistics."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from vizdask._util.files import fingerprint
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.schema import Campaign, Format
from vizdask.planning import estimates
from vizdask.planning.extraction.store_tasks import Extraction
from vizdask.planning.extraction.wanted import Wanted
from vizdask.planning.graph import Graph, Product, Recipe
from vizdask.planning.movies import Movie, add_movies
from vizdask.planning.renders.cameras import Cameras
from vizdask.planning.renders.rendered import Render, RenderedLayer
from vizdask.planning.renders.stored_inputs import StoredInputs
from vizdask.planning.renders.views import ResolvedView
from vizdask.planning.reruns.origins import Basis
from vizdask.planning.reruns.outputs import Output
from vizdask.planning.task import TaskKind
from vizdask.render.scene.rig import has_rig, sees_everything
from vizdask.tasks.drawing import specs
from vizdask.tasks.movies.aiming import Aiming
from vizdask.tasks.movies.chunks import Chunk, ChunkFiles


def add_pictures(
    graph: Graph,
    source: CampaignFile,
    groups: Collection[Sequence[Render]],
    wanted: Wanted,
    extraction: Extraction,
    stored: StoredInputs,
) -> None:
    """Each group is one variable on one view, of all cases."""
    cameras = Cameras(graph, source, stored, wanted, chain(*groups))
    drawing = _Drawing(graph, source.campaign, wanted, extraction, stored, cameras)
    for group in groups:
        movies = [drawing.movie(render, group) for render in group]
        add_movies(graph, source.campaign, movies, group[0].ranges)


class _Drawing:
    def __init__(
        self,
        graph: Graph,
        campaign: Campaign,
        wanted: Wanted,
        extraction: Extraction,
        stored: StoredInputs,
        cameras: Cameras,
    ) -> None:
        self._graph, self._campaign, self._cameras = graph, campaign, cameras
        self._wanted, self._extraction, self._stored = wanted, extraction, stored

    def movie(self, render: Render, group: Sequence[Render]) -> Movie:
        """`group` has the renders of all cases, which share automatic ranges."""
        ranges, first, is_scene = render.ranges, render.layers[0].view, render.view.is_scene
        is_measured, by_pixel = not all(r.fixed for r in ranges), any(r.by_pixel for r in ranges)
        sharing = (layer for each in (group if is_measured else [render]) for layer in each.layers)
        basis = Basis(
            first.spec.case, [r for e in sharing for side in e.sides for r in side.readings]
        )
        for layer in render.layers:
            for side in layer.sides:
                if not is_scene or _stands_still(render, layer, side.view):
                    self._mapping(side.view)  # kinds size the pools, even if their work is done
                for statistic in side.windows:
                    self._stored.reducing(side, statistic)
        aiming = self._cameras.aiming(render) if has_rig(render.view) else None
        is_culled = is_scene and not render.view.camera.moves
        # A camera that fits all steps changes with each new one, so measuring avoids it if it can.
        is_cropped = not (render.view.camera.moves or sees_everything(render.view))
        is_framed = by_pixel or is_cropped or (not is_scene and render.mode != "plain")

        has_floor = render.view.floor  # which takes shadows from beyond the picture

        def draw(files: ChunkFiles) -> Recipe:
            series, after = self._shown(render, files.chunk, True, is_culled and not has_floor)
            return Recipe(specs.Draw(files, series, render.style), after)

        def measure(chunk: Chunk, target: Path) -> Recipe:
            series, after = self._shown(render, chunk, by_pixel, is_culled and is_framed)
            return Recipe(specs.Measure(target, series, chunk.frames, by_pixel, len(ranges)), after)

        rasterises = any(
            extractor.changes_with_time and extractor.FORM == "surface" and view.opacity == 1
            for extractor, view in (
                (e.view.shape.extractor, e.view.spec.view) for e in render.layers
            )
        )
        has_streaks = any(layer.formulas.streaks for layer in render.layers)
        case, frames = first.shape.index, render.frames
        has_own_steps = len(frames.steps(0)) == len(frames.frames)
        return Movie(
            Output(self._graph.folder, *render.output, render.stage, basis),
            render.frames.chunks,
            self._formats(render),
            render.shown,
            fingerprint(render.style),
            self._kind("draw", render, rasterises or has_streaks),
            draw,
            self._kind("measure", render, rasterises and by_pixel) if is_measured else None,
            measure,
            lambda frame: case.by_name[frame.step].time if has_own_steps else frame.position,
            aiming,
            aiming.key if aiming and is_framed else "",
            render.shape_follows_ranges,
            has_own_steps and not frames.is_timeless,
        )

    def _formats(self, render: Render) -> tuple[Format, ...]:
        """A still is a PNG where the others are movies."""
        formats = {"png" if render.is_still and f == "mp4" else f for f in self._campaign.formats}
        has_values = any(layer.look.legend == 0 for layer in render.layers)
        if "vtp" in formats and (render.mode != "plain" or not has_values):
            formats = formats - {"vtp"} or {"png"}
            shows = "two cases" if has_values else "no values"
            self._graph.notes.append(f"{render.output[1]} shows {shows}, so it has no vtp files.")
        return tuple(sorted(formats))

    def _kind(self, phase: str, render: Render, uses_gpu: bool) -> TaskKind:
        (width, height), first = self._campaign.size, render.layers[0]
        lic = any(layer.formulas.streaks for layer in render.layers)
        if render.view.is_scene:
            specs_ = (layer.view.spec for layer in render.layers if layer.look.role != "tracked")
            estimate = estimates.for_scene(
                estimates.Sizes(*first.view.shape.index.cell_counts, width * height),
                [(spec.extractor, spec.view.opacity, len(spec.instances[0])) for spec in specs_],
                lic=lic,
            )
        else:
            estimate = estimates.for_draw(
                self._sizes(first.view, width * height),
                is_mapped=not (render.view.sweep or render.view.only),
                lic=lic,
                delta=len(first.sides) > 1,
                video="mp4" in self._campaign.formats,
            )
        key = [layer.view.key for layer in render.layers], render.output
        return self._graph.kind(phase, render.output[1], render.stage, estimate, key, uses_gpu)

    def _sizes(self, view: ResolvedView, pixels: int) -> estimates.Sizes:
        return estimates.Sizes(*view.shape.index.cell_counts, pixels, len(view.spec.instances[0]))

    def _shown(
        self, render: Render, chunk: Chunk, rasterises: bool, is_culled: bool
    ) -> tuple[specs.Series | specs.Scene, list[str]]:
        """And the tasks that must succeed first."""
        found = [self._series(render, layer, chunk, rasterises) for layer in render.layers]
        if not render.view.is_scene:
            return found[0]
        layers = tuple((e.look, each[0]) for e, each in zip(render.layers, found, strict=True))
        after = [task for _, tasks in found for task in tasks]
        after += self._cameras.tasks(render) if rasterises or is_culled else ()
        return specs.Scene(layers, self._cameras.aiming(render), is_culled, render.span), after

    def _series(
        self, render: Render, layer: RenderedLayer, chunk: Chunk, rasterises: bool
    ) -> tuple[specs.Series, list[str]]:
        formulas, cases, after = layer.formulas, [], list[str]()
        for number, side in enumerate(layer.sides):
            steps, view = side.among(f.steps[number] for f in chunk.frames), side.view
            own = formulas.of_side(number)
            extracts, needed = self._stored.extracts(side, own.fields, own.statistics, steps)
            (patches, compiles), mapped = self._stored.patches(view, steps), None
            if not render.view.is_scene:
                mapped = self._view_map(render, view)
            elif rasterises and _stands_still(render, layer, view):
                mapped = self._layer_map(render, layer, view)
            cases.append(specs.CaseFiles(view.spec, mapped and mapped.path, extracts, patches))
            after += [*(mapped.after if mapped else ()), *needed, *compiles]
        how = render.mode, tuple(cases), render.view.tolerance
        theirs = specs.Series(*formulas.baseline.shown, *how) if formulas.baseline else None
        return specs.Series(*formulas.shown, *how, theirs), after

    def _mapping(self, view: ResolvedView) -> TaskKind:
        pixels = view.spec.viewport.width * view.spec.viewport.height
        estimate = estimates.for_map(self._sizes(view, pixels))
        stage = self._wanted.stage([view.shape])
        return self._graph.kind("map", f"map {view.name}", stage, estimate, view.key)

    def _view_map(self, render: Render, view: ResolvedView) -> Product:
        aiming = self._cameras.aiming(render) if has_rig(render.view) else None

        def recipe(target: Path) -> Recipe:
            geometries, after = self._extraction.geometries(view.shape, (view.step,))
            patches, compiles = self._stored.patches(view, (view.step,))
            camera: Aiming | Path | None = aiming
            aims = self._cameras.tasks(render) if aiming else ()
            if view.leader and not aiming:
                camera, aims = self._view_map(render, view.leader)
            own = geometries[view.step], {role: files[view.step] for role, files in patches.items()}
            work = specs.MapView(target, render.view, view.spec, *own, camera)
            return Recipe(work, [*after, *compiles, *aims])

        key = view.key, view.shape.geometries((view.step,))[view.step], aiming and aiming.digest()
        return self._graph.cached(self._mapping(view), specs.MapView, key, recipe)

    def _layer_map(self, render: Render, layer: RenderedLayer, view: ResolvedView) -> Product:
        look, aiming = layer.look, self._cameras.aiming(render)
        look = replace(look, colour=(0, 0, 0), legend=look.legend and 0)

        def recipe(target: Path) -> Recipe:
            geometries, after = self._extraction.geometries(view.shape, (view.step,))
            work = specs.MapLayer(target, look, view.spec, geometries[view.step], aiming)
            return Recipe(work, [*after, *self._cameras.tasks(render)])

        key = view.key, view.shape.geometries((view.step,))[view.step], look, aiming.digest()
        return self._graph.cached(self._mapping(view), specs.MapLayer, key, recipe)


def _stands_still(render: Render, layer: RenderedLayer, view: ResolvedView) -> bool:
    """Whether a scene's layer covers the same pixels in many frames, so that a map pays."""
    extractor = view.shape.extractor
    changes = extractor.changes_with_time or layer.formulas.conditions or layer.formulas.sizes
    moves = render.view.camera.moves or view.spec.view.sweep or len(layer.look.planes) > 1
    return not (changes or moves or extractor.FORM == "volume")
