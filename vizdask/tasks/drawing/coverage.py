"""What one layer of a scene covers of the picture, before it has values; and that as a file."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vizdask._util.arrayfile import ArrayFile, ArrayWriter, write_arrays
from vizdask._util.arrays import Array
from vizdask._util.caching import cached_method
from vizdask.clusters.worker.slot import Context
from vizdask.extractors.stored_geometry import StoredGeometry
from vizdask.mesh.clipping import crossings
from vizdask.mesh.planes import heights_above
from vizdask.mesh.polygons import Polygons
from vizdask.mesh.seams import weld
from vizdask.render.camera import Pose, Projection, Viewport
from vizdask.render.layout import text_unit
from vizdask.render.raster.viewmap import projected
from vizdask.render.scene.arrows import ROWS, ArrowPlaces
from vizdask.render.scene.capsules import capsule_fragments
from vizdask.render.scene.covering import Triangles, all_covered, nearest_covered
from vizdask.render.scene.fragments import Fragments, front_only, interpolated
from vizdask.render.scene.ground import Ground
from vizdask.render.scene.lights import Sky, sky_of
from vizdask.render.scene.normals import Normals
from vizdask.render.scene.rig import Rig
from vizdask.render.scene.samples import Covered
from vizdask.render.scene.stacks import without_hidden
from vizdask.render.scene.triangles import fragments_of
from vizdask.render.shading.lic import screen_directions
from vizdask.render.shading.lighting import CREASE
from vizdask.tasks.drawing.composition import (
    Composition,
    ValueMap,
    capped,
    composed_in_sight,
    portions,
)
from vizdask.tasks.drawing.shape_checks import open_geometry
from vizdask.tasks.drawing.specs import Look, MapLayer, ViewSpec
from vizdask.tasks.drawing.visible import load_values, save_values

Rasteriser = Callable[[Triangles], Covered]  # of an opaque layer

_RADII = {"lines": 0.0023, "points": 0.003}  # by default, of the picture's height
_HALF_WIDTHS = {"edges": 0.55, "outline": 1.2}  # in pixels, at 1080p
_LIFT = 2.5  # in pixels: such lines lie before the surface that they are on


@dataclass(frozen=True)
class Shot:
    """The camera and the floor of one frame."""

    projection: Projection
    sky: Sky
    height: float  # of the first frame's picture in the world, so that sizes stay as they are
    ground: Ground | None

    @classmethod
    def of(cls, rig: Rig, viewport: Viewport, pose: Pose, shift: Array) -> "Shot":
        ground = Ground(rig, shift) if rig.has_floor else None
        projection = replace(pose, target=pose.target + shift).projection(viewport)
        sky = sky_of(pose.axes, rig.world[2])
        return cls(projection, sky, 2 * rig.poses[0].half_height, ground)

    @property
    def pixel_count(self) -> int:
        return self.projection.viewport.width * self.projection.viewport.height


class Coverage(NamedTuple):
    fragments: Fragments  # their data are two weights and the bits of a triangle's number
    rims: Array  # each triangle's rows of the values
    hubs: Array
    values: ValueMap
    directions: Array  # for streaks; empty if there are none

    def at_fragments(self, values: Array) -> Array:
        return interpolated(self.fragments.data, np.ascontiguousarray(values), self.rims, self.hubs)

    def narrowed(self) -> "Coverage":
        """So that it reads only the values of the polygons that are seen."""
        numbers, is_seen = self.fragments.data.view(np.int32)[:, 2], np.zeros(len(self.hubs), bool)
        is_seen[self.hubs[numbers]] = True
        kept, data = is_seen[self.hubs], self.fragments.data.copy()
        data.view(np.int32)[:, 2] = (kept.cumsum() - 1)[numbers]
        part, rows, _ = Polygons(np.empty((len(self.values), 0)), self.rims, self.hubs).restricted(
            kept
        )
        directions = self.directions[rows] if len(self.directions) else self.directions
        fragments = self.fragments._replace(data=data)
        return Coverage(fragments, part.rims, part.hubs, self.values.narrowed(rows), directions)

    def save(self, file: ArrayWriter, geometry: StoredGeometry) -> None:
        self.fragments.save(file)
        for name in ("rims", "hubs", "directions"):
            file.add(name, getattr(self, name))
        save_values(file, self.values, geometry)

    @classmethod
    def load(cls, file: ArrayFile, geometry: StoredGeometry, with_streaks: bool) -> "Coverage":
        values = load_values(file, geometry)
        directions = file["directions"] if with_streaks else np.empty(0)
        return cls(Fragments.load(file), file["rims"], file["hubs"], values, directions)


class Model:
    """A shape in one of its roles. It keeps what does not depend on the camera."""

    def __init__(
        self, shape: Composition, geometry: StoredGeometry, look: Look, spec: ViewSpec, plane: int
    ) -> None:
        self.shape, self._quantum, self._look, self._spec = shape, geometry.quantum, look, spec
        self._plane, self._polygons = plane, shape.polygons
        self.has_values = look.legend is not None
        is_solid = spec.extractor.LIGHTING == "creased" and look.role in ("shape", "body")
        if is_solid and not self.has_values and len(shape.polygons.hubs):
            self._polygons = capped(shape.polygons, geometry, spec)

    def coverages(
        self, shot: Shot, rasteriser: Rasteriser, with_streaks: bool, radii: Array | None = None
    ) -> Iterator[Coverage]:
        """A few million fragments at a time. `radii` are those at its rows, if they vary."""
        shape, polygons, directions = self.shape, self._polygons, np.empty(0)
        rims = polygons.rims if shape.smooth else np.column_stack([polygons.hubs, polygons.hubs])
        if not len(rims):
            return
        if self._look.role in _HALF_WIDTHS:
            parts = self._thin_lines(shot)
        elif shape.is_surface:
            parts = self._triangles(shot, rasteriser)
            if with_streaks:
                rows = np.arange(len(shape.values))
                directions = screen_directions(polygons, shot.projection, shape.smooth, rows)
        else:
            usual = self._spec.view.fixed_radius or _RADII[self._spec.extractor.FORM] * shot.height
            radii = np.full(len(polygons.corners), usual) if radii is None else radii
            parts = capsule_fragments(polygons.corners, radii, rims, shot.projection, shot.sky)
        for fragments in parts:
            yield Coverage(fragments, rims, polygons.hubs, shape.values, directions)

    def arrows(self, shot: Shot, vectors: Array, is_along: bool) -> Iterator[Coverage]:
        """`vectors` are those at its rows. With `is_along`, they keep only their part along it."""
        shape, polygons = self.shape, self._polygons
        rims = polygons.rims if shape.smooth else np.column_stack([polygons.hubs, polygons.hubs])
        if not len(rims):
            return
        places = self._arrow_places(shot.height / ROWS)
        columns = map(np.ascontiguousarray, vectors.T)
        own = np.column_stack([interpolated(places.data, c, rims, polygons.hubs) for c in columns])
        own -= is_along * places.normals * (own * places.normals).sum(axis=1, keepdims=True)
        points, radii, ends, owners = places.capsules(own)
        for found in capsule_fragments(points, radii, ends, shot.projection, shot.sky):
            found.depths[:, 0] -= is_along * places.thickness
            data = places.data[owners[found.data.view(np.int32)[:, 2]]]
            yield Coverage(
                found._replace(data=data), rims, polygons.hubs, shape.values, np.empty(0)
            )

    @cached_method
    def shadow(self, ground: Ground | None) -> Array | None:
        casts = self._look.role in ("shape", "body") and self.shape.is_surface
        return (
            ground.heights(self._polygons)
            if ground and casts and len(self._polygons.hubs)
            else None
        )

    @cached_method
    def _arrow_places(self, spacing: float) -> ArrowPlaces:
        return ArrowPlaces.on(self._polygons, spacing)

    @cached_property
    def _normals(self) -> Normals | None:
        polygons, lighting = self._polygons, self._spec.extractor.LIGHTING
        if lighting == "creased":  # so that no seam shows between patches
            joined = weld(polygons.corners, np.arange(len(polygons.corners)), self._quantum)
            return Normals.creased(polygons.welded(*joined))
        return Normals.smooth(polygons) if lighting == "smooth" else None

    def _triangles(self, shot: Shot, rasteriser: Rasteriser) -> Iterator[Fragments]:
        lighting, polygons = self._spec.extractor.LIGHTING, self._polygons
        triangles = Triangles.of(
            projected([(polygons, CREASE if lighting == "creased" else None)], shot.projection),
            is_smooth=lighting == "smooth" and self.shape.smooth,
        )
        is_opaque, axes = self._spec.view.opacity == 1, shot.projection.axes
        for covered in [rasteriser(triangles)] if is_opaque else all_covered(triangles):
            yield fragments_of(triangles, covered, self._normals, axes, shot.sky)

    @cached_property
    def _lines(self) -> tuple[Array, Array]:
        if self._look.role == "edges":
            uncut = self.shape.uncut
            kept = np.isin(_keys(uncut.corners), _keys(self._polygons.corners))[uncut.rims].all(
                axis=1
            )
            return uncut.corners, uncut.rims[kept]
        planes = np.array(self._look.planes[self._plane % len(self._look.planes)])
        cuts = (
            crossings(self._polygons, heights_above(self._polygons.corners, *p)) for p in planes
        )
        points = np.concatenate(list(cuts)).reshape(-1, 3)
        return points, np.arange(len(points), dtype=np.int32).reshape(-1, 2)

    def _thin_lines(self, shot: Shot) -> Iterator[Fragments]:
        (points, ends), projection = self._lines, shot.projection
        pixels = projection.pixel_size * projection.project(points)[:, 2]
        radii = pixels * _HALF_WIDTHS[self._look.role] * text_unit(*projection.viewport[:2])
        for found in capsule_fragments(points, radii, ends, projection, shot.sky):
            depths = found.depths[:, 0]
            depths -= _LIFT * projection.pixel_size * (depths if projection.perspective else 1)
            found.light[:] = 1, 0
            yield found


def _keys(points: Array) -> Array:
    return np.ascontiguousarray(points).view("S24")[:, 0]


def merged(
    parts: Iterable[Fragments], look: Look, spec: ViewSpec, shot: Shot
) -> tuple[Fragments, bool]:
    """Without what the layer hides of itself. With them comes whether faint ones had to go too."""
    form, opacity, found, is_thinned = spec.extractor.FORM, spec.view.opacity, None, False
    is_tubes = form == "lines" or look.role in ("edges", "outline", "arrows")
    for part in parts:
        is_later, found = found is not None, Fragments.join([found, part]) if found else part
        if is_tubes:
            found = front_only(found, shot.pixel_count)
        elif is_later or form == "points":
            found, thinned = without_hidden(found, opacity, shot.pixel_count)
            is_thinned |= thinned
    return found or Fragments.empty(0, 3), is_thinned


def map_layer(work: MapLayer, context: Context) -> None:
    spec = work.spec
    geometry = open_geometry(work.geometry)
    rig = Rig.from_json(work.aiming.needed())
    shot = Shot.of(rig, spec.viewport, rig.poses[0], np.zeros(3))
    chosen = portions(geometry, spec.instances[0])
    culling = None if shot.ground else shot.projection
    model = Model(composed_in_sight(geometry, chosen, spec, culling), geometry, work.look, spec, 0)
    context.progress("rasterising")
    with write_arrays(work.target) as file:
        parts = model.coverages(shot, nearest_covered, with_streaks=model.has_values)
        if not (first := next(parts, None)):
            return
        every = (each.fragments for each in itertools.chain([first], parts))
        fragments, file.meta["is_thinned"] = merged(every, work.look, spec, shot)
        found = first._replace(fragments=fragments)
        none = found._replace(rims=found.rims[:0], hubs=found.hubs[:0], values=ValueMap(()))
        (found.narrowed() if model.has_values else none).save(file, geometry)
        if (shadow := model.shadow(shot.ground)) is not None:
            file.add("shadow", shadow)
        file.meta["shows"] = [geometry.digest, work.aiming.digest()]
