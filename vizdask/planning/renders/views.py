"""A view of one case, checked against that case: its shapes, and whose camera it takes."""

from dataclasses import dataclass
from typing import NamedTuple

from vizdask._util.files import fingerprint
from vizdask.config.campaign.load import CampaignFile
from vizdask.extractors import Extractor, kind_of
from vizdask.extractors.surface import Surface
from vizdask.fields.formula import Expression
from vizdask.planning.cases.source_index import SourceIndex
from vizdask.planning.extraction.shapes import Shape, lacking_steps, solver_fields
from vizdask.planning.renders import view_checks
from vizdask.planning.renders.quantities import Resolver
from vizdask.render.camera import Viewport
from vizdask.store.manifest import GEOMETRY, Manifest
from vizdask.tasks.drawing.specs import ViewSpec

# Raise this when the same extracts would give other pixels, or view maps change their layout.
PICTURE_VERSION = 4


@dataclass(frozen=True, eq=False)
class ResolvedView:
    name: str
    spec: ViewSpec
    shapes: tuple[Shape, ...]  # the one that has the values, and then any body
    step: str  # whose geometry its map shows
    leader: "ResolvedView | None"  # whose camera it takes
    key: str

    @property
    def shape(self) -> Shape:
        return self.shapes[0]


class _Names(NamedTuple):
    source: CampaignFile
    view: str
    case: SourceIndex
    resolver: Resolver

    def patches(self, key: str) -> tuple[str, ...]:
        return view_checks.patch_names(self.source, self.view, key, self.case)

    def quantity(self, key: str, name: str) -> Expression:
        return self.resolver.named(name, self.source.place("views", self.view, key))


class Views:
    """The first case to be seen in a view and a viewport sets the camera for all the others."""

    def __init__(self, source: CampaignFile, manifest: Manifest) -> None:
        self._source, self._manifest = source, manifest
        self._shapes: dict[str, Shape] = {}  # views that differ only in their cameras share them
        self._of_views: dict[tuple[str, SourceIndex], tuple[Shape, ...]] = {}
        self._resolved: dict[tuple[str, Viewport], dict[SourceIndex, ResolvedView]] = {}

    def shapes(self, name: str, index: SourceIndex, resolver: Resolver) -> tuple[Shape, ...]:
        if (name, index) not in self._of_views:
            view, names = (
                self._source.campaign.views[name],
                _Names(self._source, name, index, resolver),
            )
            body = tuple(p for p in names.patches("body") if p not in names.patches("surface"))
            extractors = [
                kind_of(view).extractor(view, names),
                *[Surface(False, body)] * bool(body),
            ]
            shapes = tuple(self._shape(name, extractor, index) for extractor in extractors)
            self._of_views[name, index] = shapes
            self._check_plane(name, shapes[0])
        return self._of_views[name, index]

    def _shape(self, name: str, extractor: Extractor, index: SourceIndex) -> Shape:
        shape = Shape(name, extractor, index, self._manifest)
        return self._shapes.setdefault(shape.key, shape)

    def _check_plane(self, name: str, shape: Shape) -> None:
        index, view = shape.index, self._source.campaign.views[name]
        if index.source and not shape.held(GEOMETRY).entries:
            ends = {index.mesh_version(s.name) for s in (*index.chosen[:1], index.steps[-1])}
            if not (view.sweep and len(ends) > 1):  # a sweep has a time of its own
                view_checks.check_plane(self._source, name, index.source)

    def resolve(
        self, name: str, viewport: Viewport, shapes: tuple[Shape, ...], first_drawn: str
    ) -> ResolvedView:
        known, index = self._resolved.setdefault((name, viewport), {}), shapes[0].index
        if index not in known:
            view, leader = self._source.campaign.views[name], next(iter(known.values()), None)
            step = first_drawn if leader else _camera_step(shapes, first_drawn)
            framing = view.model_dump(include={"camera", "region"}, exclude_defaults=True)
            camera = leader.key if leader else [framing, viewport, index.mesh_version(step)]
            key = fingerprint(PICTURE_VERSION, [shape.key for shape in shapes], camera)
            place = self._source.place("views", name)
            spec = ViewSpec(view, place, index.path, shapes[0].extractor, viewport)
            known[index] = ResolvedView(name, spec, shapes, step, leader, key)
        return known[index]


def _camera_step(shapes: tuple[Shape, ...], first_drawn: str) -> str:
    """The camera fits the first chosen step. One with the same mesh does as well."""
    index, lacking = shapes[0].index, lacking_steps(shapes, ())
    fields = solver_fields(shapes[0].followed)
    usable = (s.name for s in index.chosen if s.name not in lacking and index.has(fields, s.name))
    first = next(usable, first_drawn)
    return first_drawn if index.mesh_version(first) == index.mesh_version(first_drawn) else first
