"""The task that fits the camera of a scene or of a view with `only`, once for all its renders."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from vizdask._util.caching import cached_method
from vizdask._util.files import fingerprint
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.view import View
from vizdask.planning import estimates
from vizdask.planning.cases.source_index import Names
from vizdask.planning.estimates import Sizes
from vizdask.planning.extraction.wanted import Wanted
from vizdask.planning.graph import Graph
from vizdask.planning.movies import settling
from vizdask.planning.renders.formulas import Formulas
from vizdask.planning.renders.rendered import Render, RenderedCase, RenderedLayer
from vizdask.planning.renders.stored_inputs import StoredInputs
from vizdask.planning.renders.views import ResolvedView
from vizdask.planning.task import Task, TaskKind
from vizdask.render.camera import Viewport
from vizdask.render.scene.rig import fits_all_steps
from vizdask.tasks.drawing.specs import Aim, AimedLayer, CaseFiles, LayerRole
from vizdask.tasks.movies.aiming import Aiming

_Key = tuple[str, Viewport]


class _Fitted(NamedTuple):
    """One layer in one case, as far as it matters to the camera."""

    role: LayerRole
    side: RenderedCase
    cuts: Formulas  # those of `only`

    @classmethod
    def of(cls, layer: RenderedLayer, side: int, view: View) -> "_Fitted":
        is_cut = fits_all_steps(view) and not layer.view.spec.view.volume
        cuts = Formulas((), (), layer.formulas.of_side(side).conditions if is_cut else ())
        return cls(layer.look.role, layer.sides[side], cuts)

    def key(self, steps: Names) -> object:
        view, cuts = self.side.view, self.cuts
        geometries = list(dict.fromkeys(view.shape.geometries(steps).values()))
        entries = [view.shape.entries(field, steps) for field in cuts.fields]
        return view.key, geometries, cuts, entries, list(map(self.side.key_of, cuts.statistics))


class Cameras:
    def __init__(
        self,
        graph: Graph,
        source: CampaignFile,
        stored: StoredInputs,
        wanted: Wanted,
        renders: Iterable[Render],
    ) -> None:
        self._graph, self._source, self._stored, self._wanted = graph, source, stored, wanted
        self._renders = defaultdict[_Key, list[Render]](list)
        for render in renders:
            self._renders[_key(render)].append(render)

    def aiming(self, render: Render) -> Aiming:
        return self._aiming(_key(render))

    def tasks(self, render: Render) -> tuple[str, ...]:
        """The one that must succeed first, unless the camera is there."""
        return self._tasks(_key(render))

    @cached_method
    def _cases(self, key: _Key) -> list[tuple[list[_Fitted], Names]]:
        """Each one's layers, and its steps."""
        found: dict[tuple[ResolvedView, ...], tuple[list[_Fitted], set[str]]] = {}
        for render in self._renders[key]:
            chunks = settling(self._graph, render.frames.chunks)
            for side in range(len(render.layers[0].sides)):
                layers = [_Fitted.of(layer, side, render.view) for layer in render.layers]
                _, steps = found.setdefault(tuple(e.side.view for e in layers), (layers, set()))
                steps.update(frame.steps[side] for chunk in chunks for frame in chunk.frames)
        return [
            (layers, tuple(sorted(steps, key=lambda name: views[0].shape.index.by_name[name].time)))
            for views, (layers, steps) in found.items()
        ]

    @cached_method
    def _aiming(self, key: _Key) -> Aiming:
        first, cases = self._renders[key][0], self._cases(key)
        fitted: list[object] = [layer.side.view.key for layer in cases[0][0]]
        if fits_all_steps(first.view):
            fitted = [
                layer.key(layer.side.among(steps)) for layers, steps in cases for layer in layers
            ]
        settings = first.view.model_dump(
            include={"camera", "region", "floor"}, exclude_defaults=True
        )
        digest = fingerprint(settings, bool(first.view.layers), fitted)
        keeps = self._graph.is_continued and first.frames.chunks[0].number > 0
        self._kind(key)
        return Aiming(self._graph.folder.cameras / f"{fingerprint(key)}.json", digest, keeps)

    def _kind(self, key: _Key) -> TaskKind:
        layers = self._cases(key)[0][0]
        stage = self._wanted.stage(layer.side.view.shape for layer in layers)
        cut = (e.side.view for e in layers if e.cuts.conditions)
        sizes = [Sizes(*v.shape.index.cell_counts, 0, len(v.spec.instances[0])) for v in cut]
        return self._graph.kind("aim", f"aim {key[0]}", stage, estimates.for_aim(sizes), key)

    @cached_method
    def _tasks(self, key: _Key) -> tuple[str, ...]:
        first, aiming, graph = self._renders[key][0], self._aiming(key), self._graph
        if aiming.settled() and not graph.force:
            return ()
        cases, after = [], list[str]()
        for layers, steps in self._cases(key):
            aimed = []
            for role, side, cuts in layers:
                if own := side.among(steps):
                    extracts, tasks = self._stored.extracts(side, cuts.fields, cuts.statistics, own)
                    patches, compiles = self._stored.patches(side.view, own)
                    files = CaseFiles(side.view.spec, None, extracts, patches)
                    aimed.append(AimedLayer(role, files, cuts.conditions))
                    after += [*tasks, *compiles]
            cases.append(tuple(aimed))
        place, is_final = self._source.place("views", key[0]), not graph.is_provisional
        work = Aim(aiming, first.view, place, tuple(cases), is_final)
        task = Task(f"aim/{aiming.path.stem}", self._kind(key), work, tuple(dict.fromkeys(after)))
        return (graph.add(task),)


def _key(render: Render) -> _Key:
    return render.name, render.style.layout.viewport
