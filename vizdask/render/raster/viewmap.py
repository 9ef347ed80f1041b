"""A compiled view: the fixed linear map from values on a shape to a picture's samples.

The samples are every pixel's centre, followed by a few more in each pixel on an edge.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vizdask._util.arrayfile import ArrayFile, ArrayWriter
from vizdask._util.arrays import Array
from vizdask._util.jit import kernel
from vizdask.extractors import Lighting
from vizdask.mesh.polygons import Polygons
from vizdask.render.camera import Projection
from vizdask.render.raster.rasteriser import (
    CENTRE,
    EIGHT_SAMPLES,
    Projected,
    locate,
    rasterise,
)
from vizdask.render.raster.spans import Replay, Spans
from vizdask.render.shading import lighting
from vizdask.render.shading.lines import Lines, darken_along

_ARRAYS = ("rims", "hubs", "gain", "edges")
_FOR_DELTAS = ("seen", "weights", "depth", "faces")
_NUDGE = 0.02  # in pixel widths: what decides between two polygons in one place
_LEAST = 1e-6  # of the depth: a smaller nudge is lost in single precision
_CROSSING = 0.3  # of a face: a mesher snaps a thin wall's sides apart, and so through each other
_BODY_GAIN = 0.55  # a body is white, dimmed to a grey that no colour map has in its middle
# Neighbouring pixels lie across an edge if their depths (in pixel widths) or gains jump by this.
_DEPTH_JUMP, _GAIN_JUMP = 2.0, 0.06


@dataclass(frozen=True)
class ViewMap:
    projection: Projection
    rims: Array  # (triangles, 2): the rows of the values at each triangle's corners
    hubs: Array
    seen: Array  # each sample's triangle, or -1
    weights: Array  # (samples, 2), of the rim's corners
    spans: Spans  # these two again, for replay
    gain: Array  # each sample's lighting, negative on a body; empty if nothing is lit
    edges: Array  # the pixels that have further samples, rising
    edge_samples: int
    depth: Array  # of each sample; like `faces`, empty unless surfaces are to be subtracted
    faces: Array  # (polygons, 2): how squarely each is seen, and its width

    @property
    def pixel_count(self) -> int:
        return self.projection.viewport.width * self.projection.viewport.height

    def replay(self, values: Array) -> Replay:
        """The value at each sample, NaN where there is nothing."""
        return Replay(((self.spans, planes_of(values, self.rims, self.hubs)),), np.empty(0, int))

    def picture(self, samples: Array) -> Array:
        """The samples at the pixels' centres, as rows from the top."""
        return samples[: self.pixel_count].reshape(-1, self.projection.viewport.width)

    def samples_for(self, edges: Array) -> Array:
        """Those that stand for the further samples of more edge pixels than it has."""
        extra = np.repeat(edges[:, None], self.edge_samples, axis=1)
        own = self.pixel_count + np.arange(len(self.edges) * self.edge_samples)
        extra[edges.searchsorted(self.edges)] = own.reshape(-1, self.edge_samples)
        return extra.ravel()

    def with_edges(self, edges: Array) -> "ViewMap":
        """The same map with more edge pixels, so that its samples line up with another map's."""
        extra, arrays = self.samples_for(edges), (self.seen, self.gain, self.depth)
        seen, gain, depth = (widened(array, self.pixel_count, extra) for array in arrays)
        ending = Spans.of(self.seen[extra], self.weights[extra])
        spans, weights = self.spans.with_ending(self.pixel_count, ending), np.empty(0)
        return replace(
            self, seen=seen, weights=weights, spans=spans, gain=gain, depth=depth, edges=edges
        )

    def save(self, file: ArrayWriter) -> None:
        file.meta.update(projection=self.projection.to_json(), edge_samples=self.edge_samples)
        file.meta["sample_count"] = self.spans.sample_count
        file.add("spans/places", self.spans.places)
        file.add("spans/weights", self.spans.weights)
        for name in (*_ARRAYS, *_FOR_DELTAS):
            file.add(name, getattr(self, name))

    @classmethod
    def load(cls, file: ArrayFile, for_delta: bool) -> "ViewMap":
        arrays = {name: file[name] for name in _ARRAYS}
        arrays |= {name: file[name] if for_delta else np.empty(0) for name in _FOR_DELTAS}
        spans = Spans(file["spans/places"], file["spans/weights"], file.meta["sample_count"])
        projection = Projection.from_json(file.meta["projection"])
        return cls(projection, spans=spans, edge_samples=file.meta["edge_samples"], **arrays)


def widened(samples: Array, pixel_count: int, extra: Array) -> Array:
    return np.concatenate([samples[:pixel_count], samples[extra]]) if len(samples) else samples


@dataclass(frozen=True)
class MapStyle:
    smooth: bool  # values are given per corner, not per polygon
    crease: float | None  # None leaves the shape unlit, so that its colours match the legend
    with_relief: bool  # for subtracting surfaces

    @classmethod
    def of(cls, smooth: bool, light: Lighting) -> "MapStyle":
        return cls(smooth, None if light == "none" else lighting.CREASE, light != "none")


def compile_view(
    polygons: Polygons,
    body: Polygons | None,
    projection: Projection,
    style: MapStyle,
    lines: Sequence[Lines] = (),
) -> tuple[ViewMap, Array]:
    """The map, and the corners (or polygons) whose values it takes: only those that are seen."""
    lit = [(polygons, style.crease), *([(body, lighting.CREASE)] if body else [])]
    scene = projected(lit, projection)
    shaders = [
        None if crease is None else lighting.Shader(part, projection.axes, crease)
        for part, crease in lit
    ]

    def look(pixels: Array, offsets: Array) -> tuple[Array, Array, Array, Array]:
        seen = rasterise(scene, pixels, offsets)
        weights, depth = locate(scene, pixels, offsets, seen)
        return (
            seen.ravel(),
            weights,
            _light(seen.ravel(), weights, len(polygons.hubs), shaders),
            depth,
        )

    width, height = projection.viewport[:2]
    centres = list(look(np.arange(width * height, dtype=np.int32), CENTRE))
    edges = _edges(centres[0].reshape(height, width), centres[3], centres[2], projection)
    extras = look(edges, EIGHT_SAMPLES if len(edges) else CENTRE)
    scene = shaders = None  # type: ignore[assignment]
    shadows = [
        darken_along(each, projection, centres[0], centres[3], len(polygons.hubs)) for each in lines
    ]
    if not style.with_relief:
        centres[3], extras = np.empty(0, np.float32), (*extras[:3], np.empty(0, np.float32))
    # One at a time, each freeing its part: these are the largest arrays of the whole task.
    seen, weights, gain, depth = (np.concatenate([centres.pop(0), extra]) for extra in extras)
    for shadow in shadows:
        shadow = np.concatenate([shadow, np.repeat(shadow[edges], len(EIGHT_SAMPLES))])
        gain = gain * shadow if len(gain) else shadow
        gain = np.where((seen < 0) & (gain != 1), -np.abs(gain), gain)  # it shows on the background
    kept = _keep_whole_polygons(seen, polygons.hubs, polygons.polygon_count)
    part, corners, kept_polygons = polygons.restricted(kept)
    rims = part.rims if style.smooth else np.column_stack([part.hubs, part.hubs])
    count = len(EIGHT_SAMPLES)
    faces = _faces(part, projection) if style.with_relief else np.empty(0)
    spans = Spans.of(seen, weights)
    view_map = ViewMap(
        projection, rims, part.hubs, seen, weights, spans, gain, edges, count, depth, faces
    )
    return view_map, corners if style.smooth else kept_polygons


def projected(parts: Sequence[tuple[Polygons, float | None]], projection: Projection) -> Projected:
    """The side of a thin wall that faces away is set back, and so is an overset background."""
    vertices = sum(len(polygons.corners) + polygons.polygon_count for polygons, _ in parts)
    screen, triangles, count = np.empty((vertices, 4)), [], 0
    for polygons, crease in parts:
        centres, corners = polygons.centres, polygons.corners
        slack: Sequence[Array | float] = (0.0, 0.0)
        if crease == lighting.CREASE:  # a patch's normals point out of the fluid
            back = [
                np.einsum("ij,ij->i", normals, projection.sight(points)) < 0
                for normals, points in zip(polygons.normals, (corners, centres), strict=True)
            ]
            slack = polygons.thin_widths
        elif polygons.ranks is not None:
            back = [-polygons.ranks, -polygons.at_hubs(polygons.ranks[:, None])[:, 0]]
        else:
            back = []
        places = np.split(screen[count : count + len(corners) + len(centres)], [len(corners)])
        for points, place in zip((corners, centres), places, strict=True):
            _project(points, projection.matrix, place)
        for place, steps, width in zip(places, back, slack, strict=False):
            nudge = _NUDGE * projection.pixel_size * place[:, 2]
            place[:, 3] += (
                np.maximum(nudge, _LEAST * abs(place[:, 3])) + _CROSSING * width
            ) * steps
        triangles.append(_fans(polygons.rims, polygons.hubs, count, count + len(corners)))
        count += len(corners) + len(centres)
    joined = triangles[0] if len(triangles) == 1 else np.concatenate(triangles)
    return Projected(screen, joined, projection)


@kernel
def _fans(rims: Array, hubs: Array, first_corner: int, first_hub: int) -> Array:
    triangles = np.empty((len(hubs), 3), np.int32)
    for t in range(len(hubs)):
        triangles[t, 0] = first_hub + hubs[t]
        triangles[t, 1], triangles[t, 2] = first_corner + rims[t, 0], first_corner + rims[t, 1]
    return triangles


@kernel
def _project(points: Array, matrix: Array, screen: Array) -> None:
    """As `Projection.project`, but into its place and with no temporary array."""
    for point in range(len(points)):
        x, y, z = points[point, 0], points[point, 1], points[point, 2]
        for i in range(4):
            screen[point, i] = matrix[i, 0] * x + matrix[i, 1] * y + matrix[i, 2] * z + matrix[i, 3]


def _edges(seen: Array, depth: Array, gain: Array, projection: Projection) -> Array:
    """The pixels on edges. It also clears `seen` outside the viewport."""
    _, _, left, top, right, bottom = projection.viewport
    on_edge = _find_edges(seen, depth, gain, projection.pixel_size, projection.perspective)
    for band in (np.s_[:top], np.s_[bottom:], np.s_[:, :left], np.s_[:, right:]):
        seen[band], on_edge[band] = -1, False
    return np.flatnonzero(on_edge).astype(np.int32)


def in_sight(polygons: Polygons, projection: Projection) -> Array:
    """For each polygon, false if it lies wholly beyond one side of the picture."""
    x, y, w, _ = projection.project(polygons.corners).T
    _, _, left, top, right, bottom = projection.viewport
    kept = np.ones(polygons.polygon_count, bool)
    for within in (x >= left * w, x <= right * w, y >= top * w, y <= bottom * w):
        if not within.all():
            kept &= np.bincount(polygons.hubs, within[polygons.rims].any(axis=1), len(kept)) > 0
    return kept


def _light(seen: Array, weights: Array, count: int, shaders: list[lighting.Shader | None]) -> Array:
    """`shaders` are the shape's, which has `count` triangles, and then any body's."""
    shape, body = (*shaders, None)[:2]
    if body is None:
        return np.empty(0, np.float32) if shape is None else shape.gain(seen, weights)
    on_body = seen >= count
    gain = np.ones(len(seen), np.float32)
    if shape is not None:
        gain = shape.gain(np.where(on_body, np.int32(-1), seen), weights)
    gain[on_body] = -_BODY_GAIN * body.gain(seen[on_body] - count, weights[on_body])
    return gain


def _faces(polygons: Polygons, projection: Projection) -> Array:
    """For each polygon: how far along its normal one unit of depth leads, and its width."""
    areas = polygons.areas()[1]
    sizes = np.sqrt(np.einsum("ij,ij->i", areas, areas))
    steps = np.abs(np.einsum("ij,ij->i", areas, projection.sight(polygons.centres)))
    return np.column_stack([steps / np.where(sizes > 0, sizes, 1), np.sqrt(sizes / 2)]).astype(
        np.float32
    )


@kernel
def _keep_whole_polygons(seen: Array, hubs: Array, polygon_count: int) -> Array:
    """Which triangles stay, since a hub's value needs all its corners. It renumbers `seen`."""
    is_seen = np.zeros(polygon_count, np.bool_)
    for triangle in seen:
        if 0 <= triangle < len(hubs):  # the others are a body's, which has no values
            is_seen[hubs[triangle]] = True
    kept = is_seen[hubs]
    places = kept.cumsum() - 1
    for sample, triangle in enumerate(seen):
        seen[sample] = places[triangle] if 0 <= triangle < len(hubs) else -1
    return kept


@kernel
def _find_edges(seen: Array, depth: Array, gain: Array, pixel: float, perspective: bool) -> Array:
    height, width = seen.shape
    edge = np.zeros((height, width), np.bool_)
    for row in range(height):
        for column in range(width):
            for down in range(2):
                y, x = row + down, column + 1 - down
                if y == height or x == width:
                    continue
                here, there = row * width + column, y * width + x
                jump = (seen[row, column] < 0) != (seen[y, x] < 0)
                if not jump and len(gain) and seen[y, x] >= 0:
                    before = max(2 * here - there, 0)
                    step = abs(depth[there] - depth[here])
                    bend = min(step, abs(depth[there] - 2 * depth[here] + depth[before]))
                    jump = bend > _DEPTH_JUMP * pixel * (depth[here] if perspective else 1.0)
                    jump |= abs(gain[there] - gain[here]) > _GAIN_JUMP
                if jump:
                    edge[row, column] = edge[y, x] = True
    return edge


@kernel
def planes_of(values: Array, rims: Array, hubs: Array) -> Array:
    """Row 1 + t has triangle t's value at its hub and the changes to its corners; row 0 is NaN."""
    count = 0
    for hub in hubs:
        count = max(count, hub + 1)
    middles, sizes = np.zeros(count), np.zeros(count, np.uint32)
    for t in range(len(hubs)):
        one, other, hub = np.uint32(rims[t, 0]), np.uint32(rims[t, 1]), np.uint32(hubs[t])
        middles[hub] += np.float64(values[one]) + np.float64(values[other])
        sizes[hub] += 2
    for polygon in range(count):
        middles[polygon] /= sizes[polygon]
    planes = np.empty((len(hubs) + 1, 3), np.float32)
    planes[0, 0] = planes[0, 1] = planes[0, 2] = np.nan
    for t in range(len(hubs)):
        middle = np.float32(middles[np.uint32(hubs[t])])
        planes[t + 1, 0] = middle
        planes[t + 1, 1] = values[np.uint32(rims[t, 0])] - middle
        planes[t + 1, 2] = values[np.uint32(rims[t, 1])] - middle
    return planes
