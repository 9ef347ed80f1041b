"""The task that fits a scene's camera, once for all its variables and cases."""

from collections import defaultdict
from collections.abc import Sequence

from vizdask._util.caching import cached_method
from vizdask._util.files import fingerprint
from vizdask.config.campaign.load import CampaignFile
from vizdask.planning import estimates
from vizdask.planning.cases.source_index import Names
from vizdask.planning.extraction.store_tasks import Extraction
from vizdask.planning.extraction.wanted import Wanted
from vizdask.planning.graph import Graph
from vizdask.planning.movies import settling
from vizdask.planning.renders.rendered import Render
from vizdask.planning.renders.views import ResolvedView
from vizdask.planning.task import Task, TaskKind
from vizdask.render.camera import Viewport
from vizdask.render.scene.rig import fits_all_steps
from vizdask.tasks.drawing.specs import Aim, AimedLayer
from vizdask.tasks.movies.aiming import Aiming

_FRAMES_WHILE_FOLLOWING = 360  # of a camera that moves, until the count of steps is known

_Key = tuple[str, Viewport]


class Cameras:
    def __init__(
        self,
        graph: Graph,
        source: CampaignFile,
        extraction: Extraction,
        wanted: Wanted,
        renders: Sequence[Render],
    ) -> None:
        self._graph, self._source, self._extraction, self._wanted = (
            graph,
            source,
            extraction,
            wanted,
        )
        self._renders = defaultdict[_Key, list[Render]](list)
        for render in renders:
            self._renders[_key(render)].append(render)

    def aiming(self, render: Render) -> Aiming:
        return self._aiming(_key(render))

    def tasks(self, render: Render) -> tuple[str, ...]:
        """The one that must succeed first, unless the camera is there."""
        return self._tasks(_key(render))

    @cached_method
    def _steps(self, key: _Key) -> dict[tuple[ResolvedView, ...], Names]:
        """For each case's layers."""
        found = defaultdict[tuple[ResolvedView, ...], set[str]](set)
        for render in self._renders[key]:
            frames = [
                f for chunk in settling(self._graph, render.frames.chunks) for f in chunk.frames
            ]
            for side in range(len(render.layers[0].sides)):
                views = tuple(layer.sides[side].view for layer in render.layers)
                found[views].update(frame.steps[side] for frame in frames)
        return {
            views: tuple(sorted(steps, key=lambda name: views[0].shape.index.by_name[name].time))
            for views, steps in found.items()
        }

    def _frames(self, key: _Key) -> int:
        renders = self._renders[key]
        if not (renders[0].view.camera.orbit or renders[0].view.camera.path):
            return 0
        if self._graph.is_provisional:
            return _FRAMES_WHILE_FOLLOWING
        return 1 + max(render.frames.frames[-1].position for render in renders)

    @cached_method
    def _aiming(self, key: _Key) -> Aiming:
        first, cases = self._renders[key][0], self._steps(key)
        fitted: list[object] = [[view.key for view in next(iter(cases))]]
        if fits_all_steps(first.view):
            fitted = [
                [view.key, list(dict.fromkeys(view.shape.geometries(steps).values()))]
                for views, steps in cases.items()
                for view in views
            ]
        settings = first.view.model_dump(
            include={"camera", "region", "floor"}, exclude_defaults=True
        )
        digest = fingerprint(settings, bool(first.view.layers), fitted, self._frames(key))
        keeps = self._graph.is_continued and first.frames.chunks[0].number > 0
        self._kind(key)
        return Aiming(self._graph.folder.cameras / f"{fingerprint(key)}.json", digest, keeps)

    def _kind(self, key: _Key) -> TaskKind:
        stage = self._wanted.stage(layer.view.shape for layer in self._renders[key][0].layers)
        return self._graph.kind("aim", f"aim {key[0]}", stage, estimates.for_aim(), key)

    @cached_method
    def _tasks(self, key: _Key) -> tuple[str, ...]:
        first, aiming, graph = self._renders[key][0], self._aiming(key), self._graph
        if aiming.settled() and not graph.force:
            return ()
        cases, after = [], list[str]()
        for views, steps in self._steps(key).items():
            found = [self._extraction.geometries(view.shape, steps) for view in views]
            after += [task for _, tasks in found for task in tasks]
            layers = zip(first.layers, views, found, strict=True)
            cases.append(tuple(AimedLayer(e.look.role, v.spec, f[0]) for e, v, f in layers))
        place, is_final = self._source.place("views", key[0]), not graph.is_provisional
        work = Aim(aiming, first.view, place, tuple(cases), self._frames(key), is_final)
        return (
            graph.add(
                Task(f"aim/{aiming.path.stem}", self._kind(key), work, tuple(dict.fromkeys(after)))
            ),
        )


def _key(render: Render) -> _Key:
    return render.name, render.style.layout.viewport
