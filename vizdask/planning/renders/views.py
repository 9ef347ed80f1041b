"""A view of one case, checked against that case: its shapes, and whose camera it takes."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from vizdask._util.caching import cached_method
from vizdask._util.files import fingerprint
from vizdask.config.campaign.camera import Camera
from vizdask.config.campaign.load import CampaignFile
from vizdask.config.campaign.values import Point
from vizdask.config.campaign.view import View
from vizdask.extractors import Extractor, Instance, kind_of
from vizdask.extractors.slice import planes_in_model
from vizdask.extractors.surface import Surface
from vizdask.fields.formula import Expression
from vizdask.fields.symmetry import is_symmetric
from vizdask.mesh.transforms import copies_of
from vizdask.planning.cases.source_index import SourceIndex
from vizdask.planning.extraction.shapes import Shape, lacking_steps, step_fields
from vizdask.planning.renders import view_checks
from vizdask.planning.renders.layers import LayerSource, layers_of
from vizdask.planning.renders.quantities import Resolver
from vizdask.render.camera import Viewport
from vizdask.store.manifest import GEOMETRY, Manifest
from vizdask.tasks.drawing.specs import Role, ViewSpec

# Raise this when the same extracts would give other pixels, or view maps change their layout.
PICTURE_VERSION = 7

_FRAMING = {"camera", "region", "slice", "sweep", "mirror", "repeat", "clip", "edges", "only"}
_OF_A_LAYER = {"radius", "opacity", "volume", "arrows"}


class ViewShapes(NamedTuple):
    shape: Shape  # it has the values
    patches: dict[Role, Shape]

    def every(self) -> list[Shape]:
        return [self.shape, *self.patches.values()]


@dataclass(frozen=True, eq=False)
class ResolvedView:
    name: str
    spec: ViewSpec
    shapes: ViewShapes
    step: str  # whose geometry its map shows
    leader: "ResolvedView | None"  # whose camera it takes
    key: str

    @property
    def shape(self) -> Shape:
        return self.shapes.shape


class _Names(NamedTuple):
    given: LayerSource
    case: SourceIndex
    resolver: Resolver

    def patches(self, key: str) -> tuple[str, ...]:
        return view_checks.patch_names(self.given, key, self.case)

    def quantity(self, key: str, name: str, is_vector: bool = False) -> Expression:
        place, copies = self.given.place(key), copies_of(self.given.layer)
        quantity = (self.resolver.vector if is_vector else self.resolver.named)(name, place)
        if quantity.uses("normal"):
            raise place.error(
                f"'{name}' uses 'normal', which only a finished shape has. Name another."
            )
        if not all(is_symmetric(quantity, copy, self.case.components) for copy in copies):
            raise place.error(
                f"'{name}' has other values on the model's copies, so their surfaces would be "
                "wrong. Follow its magnitude or abs(), or remove 'mirror' and 'repeat' here."
            )
        return quantity


class Views:
    """The first case to be seen in a view and a viewport sets the camera for all the others."""

    def __init__(self, source: CampaignFile, manifest: Manifest) -> None:
        self._source, self._manifest = source, manifest
        self._shapes: dict[str, Shape] = {}  # views that differ only in their cameras share them
        self._of_layers: dict[object, ViewShapes] = {}
        self._resolved: dict[tuple[LayerSource, Viewport], dict[Shape, ResolvedView]] = {}

    @cached_method
    def layers(self, name: str) -> list[LayerSource]:
        return layers_of(self._source, name)

    def shapes(self, given: LayerSource, index: SourceIndex, resolver: Resolver) -> ViewShapes:
        if (key := (given, index, *resolver.constants.items())) not in self._of_layers:
            view, name, names = given.layer, given.view, _Names(given, index, resolver)
            if view.particles:
                view_checks.check_cloud(given, index)
            extractor = given.extractor or kind_of(view).extractor(view, names)
            extractor = replace(extractor, parts=view_checks.part_names(given, index))
            patches: dict[Role, tuple[str, ...]] = {}
            if not self._source.campaign.views[name].is_scene:
                body = (p for p in names.patches("body") if p not in names.patches("surface"))
                patches = {"body": tuple(body), "outline": names.patches("outline")}
            plain = {
                r: self._shape(name, Surface(False, p), index) for r, p in patches.items() if p
            }
            self._check(given, shape := self._shape(name, extractor, index))
            self._of_layers[key] = ViewShapes(shape, plain)
        return self._of_layers[key]

    def _shape(self, name: str, extractor: Extractor, index: SourceIndex) -> Shape:
        shape = Shape(name, extractor, index, self._manifest)
        return self._shapes.setdefault(shape.key, shape)

    def _check(self, given: LayerSource, shape: Shape) -> None:
        index, is_new = shape.index, not shape.held(GEOMETRY).entries
        if is_new or not index.is_growing:  # it reads all points, which is too much for each step
            view_checks.check_model(given, index)
        if index.source and is_new:
            ends = {index.mesh_version(s.name) for s in (*index.chosen[:1], index.steps[-1])}
            if not (given.layer.sweep and len(ends) > 1):  # a sweep has a time of its own
                view_checks.check_plane(given, index.source)

    def resolve(
        self, given: LayerSource, viewport: Viewport, shapes: ViewShapes, first_drawn: str
    ) -> ResolvedView:
        known, index = self._resolved.setdefault((given, viewport), {}), shapes.shape.index
        if shapes.shape not in known:
            view, leader = given.layer, next(iter(known.values()), None)
            step = first_drawn if leader else _camera_step(shapes, first_drawn)
            framing = view.model_dump(include=_FRAMING | _OF_A_LAYER, exclude_defaults=True)
            framing.get("sweep", {}).pop("time", None)
            camera = leader.key if leader else [framing, viewport, index.mesh_version(step)]
            patches = {role: shape.key for role, shape in shapes.patches.items()}
            sheet = _sheet(self._source.campaign.views[given.view]) if view.streamlines else None
            key = fingerprint(PICTURE_VERSION, shapes.shape.key, patches, camera, sheet)
            copies = copies_of(view)
            shown = planes_in_model(view)[1] or [[Instance(0, n) for n in range(len(copies))]]
            instances = shown if view.sweep else [[each for plane in shown for each in plane]]
            shape = given.place(), index.path, shapes.shape.extractor
            spec = ViewSpec(view, *shape, viewport, copies, instances, sheet)
            known[shapes.shape] = ResolvedView(given.view, spec, shapes, step, leader, key)
        return known[shapes.shape]


def for_panels(view: View, panel: Viewport, whole: Viewport) -> View:
    """A camera of a given size shows in a narrower panel all that it would in the whole frame."""
    panel_aspect, aspect = ((v.right - v.left) / (v.bottom - v.top) for v in (panel, whole))

    def adjusted(camera: Camera) -> Camera:
        if camera.path:
            return camera.model_copy(update={"path": tuple(map(adjusted, camera.path))})
        is_sized = camera.height or (camera.position and camera.projection != "parallel")
        zoom = camera.zoom * (min(panel_aspect / aspect, 1) if is_sized else 1)
        return camera.model_copy(update={"zoom": zoom})

    return view.model_copy(update={"camera": adjusted(view.camera)})


def _sheet(view: View) -> tuple[Point, Point] | None:
    """The origin and the unit normal of a scene's last slice."""
    if not (planes := [plane for e in view.shapes if e.slice for plane in e.planes()]):
        return None
    origin, (x, y, z) = planes[-1]
    length = math.hypot(x, y, z)
    return origin, (x / length, y / length, z / length)


def _camera_step(shapes: ViewShapes, first_drawn: str) -> str:
    """The camera fits the first chosen step. One with the same mesh does as well."""
    index, lacking = shapes.shape.index, lacking_steps(shapes.every(), ())
    fields = step_fields(shapes.shape.followed_fields)
    usable = (s.name for s in index.chosen if s.name not in lacking and index.has(fields, s.name))
    first = next(usable, first_drawn)
    return first_drawn if index.mesh_version(first) == index.mesh_version(first_drawn) else first
