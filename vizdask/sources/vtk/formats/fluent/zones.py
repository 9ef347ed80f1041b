"""From a case's faces to one block for each zone of cells and of boundary faces."""

from dataclasses import dataclass

import numpy as np

from vizdask._util.arrays import Array, distinct, offsets_of
from vizdask.errors import DamagedFileError, Place
from vizdask.sources.vtk import shapes
from vizdask.sources.vtk.assembly import array_of, grid_of, lists_of
from vizdask.sources.vtk.file_format import WALL_MARK, Vtk, damaged
from vizdask.sources.vtk.formats.fluent import model
from vizdask.sources.vtk.formats.fluent.model import Case, Zone
from vizdask.sources.vtk.formats.rings import (
    Rings,
    anticlockwise,
    open_cells,
    polygons,
    with_hanging_nodes,
)

_STRIP_WIDTH = 0.01  # of a 2D mesh's shorter side


@dataclass(frozen=True)
class ZoneMesh:
    name: str
    zone: Zone
    grid: Vtk
    rows: Array | None = None  # which of a face zone's faces it has
    cells: Array | None = None  # beside those faces


def meshes_of(case: Case) -> list[ZoneMesh]:
    _check(case)
    count = max(zone.span.stop for zone in case.cell_zones)
    # Where interfaces overlap, Fluent may store faces without any nodes.
    is_leaf, bounds = case.sizes > 0, case.sides.copy()
    parents = [zone.span for zone in case.face_zones if zone.kind == model.PARENT_FACES]
    for span in [*case.refined, *parents]:
        is_leaf[span.start : span.stop] = False
    for zone in case.face_zones:
        if zone.kind in (model.PERIODIC, model.PERIODIC_SHADOW):  # a second cell lies far away
            pairs = bounds[zone.span.start : zone.span.stop]
            pairs[pairs[:, 0] >= 0, 1] = -1
    overlaps = [zone.span for zone in case.face_zones if zone.kind >= model.NON_CONFORMAL]
    for span in [*case.overlaps, *overlaps]:
        bounds[span.start : span.stop] = -1
    bounds[~is_leaf] = -1
    # Adaption keeps the cells that it has refined, in zones of their own.
    sizes = np.bincount(bounds.ravel() + 1, minlength=count + 1)[1:]
    zones, is_active = [], np.zeros(count + 1, bool)
    for zone in case.cell_zones:
        if zone.kind != model.PARENT_CELLS and sizes[zone.span.start : zone.span.stop].any():
            zones.append(zone)
            is_active[zone.span.start : zone.span.stop] = True
    if not zones:
        raise damaged(case.path, "none of its cells has faces")
    bounds[~is_active[bounds]] = -1
    faces = Rings(offsets_of(case.sizes), case.nodes)
    if case.points.shape[1] == 2:
        meshes = [_flat_zone(case, zone, *found) for zone, found in _sides(zones, bounds, faces)]
        points, faces = _as_strips(case, bounds)
    else:
        points, faces = case.points, _closed(case, faces, bounds, sizes, is_active[:-1])
        meshes = [_solid_zone(case, zone, *found) for zone, found in _sides(zones, bounds, faces)]
    is_drawn = is_leaf & (np.diff(faces.offsets) >= 3) & is_active[case.sides].any(axis=1)
    for zone in case.face_zones:
        rows = np.flatnonzero(is_drawn[zone.span.start : zone.span.stop])
        is_hidden = not zone.name and (zone.kind == model.PERIODIC_SHADOW or zone.span in overlaps)
        if len(rows) and zone.kind % model.NON_CONFORMAL != model.INTERIOR and not is_hidden:
            meshes.append(_patch(case, zone, rows, points, faces))
    return meshes


def _check(case: Case) -> None:
    path, end = case.path, 0
    if not case.cell_zones:
        raise Place(path).error("it has no cells, only surfaces. Name the case that was solved.")
    for zone in sorted(case.cell_zones, key=lambda zone: zone.span.start):
        if zone.span.start != end or zone.span.stop > len(case.sizes):
            raise damaged(path, f"the cells of zone {zone.id} do not fit the others, or the faces")
        end = zone.span.stop
    if any(zone.span.start < 0 or zone.span.stop > len(case.sizes) for zone in case.face_zones):
        raise damaged(path, "a zone has faces that the mesh lacks")
    if case.points.shape[1:] not in ((2,), (3,)) or not (np.abs(case.points) < 1e30).all():
        raise damaged(path, "some of its nodes are not points in two or three dimensions")
    most = 2 if case.points.shape[1] == 2 else len(case.nodes)
    is_wrong = (case.sizes != 0) & ((case.sizes < 2) | (case.sizes > most))
    if is_wrong.any() or not 0 < len(case.nodes) == case.sizes.sum():
        raise damaged(path, "some faces have the wrong number of nodes")
    if case.nodes.min() < 0 or case.nodes.max() >= len(case.points):
        raise damaged(path, f"faces refer to nodes other than the {len(case.points)} that it has")
    if case.sides.min() < -1 or case.sides.max() >= end:
        raise damaged(path, f"faces refer to cells other than the {end} that it has")


def _closed(case: Case, faces: Rings, bounds: Array, sizes: Array, is_active: Array) -> Rings:
    if (is_open := open_cells(faces, bounds, len(sizes))).any():
        faces = with_hanging_nodes(faces, bounds, is_open, case.points)
        is_open = open_cells(faces, bounds, len(sizes))
    if (is_open := (is_open | (sizes < 4)) & is_active).any():
        raise _not_closed(case, is_open.argmax())
    return faces


def _as_strips(case: Case, bounds: Array) -> tuple[Array, Rings]:
    """A 2D mesh's edges, drawn out along z. Like Fluent's faces, each faces its first cell."""
    count, is_edge = len(case.points), case.sizes > 0
    half = _STRIP_WIDTH * np.ptp(case.points, axis=0).min() / 2
    points = np.concatenate([np.c_[case.points, np.full(count, z)] for z in (-half, half)])
    edges, (first, second) = case.nodes.reshape(-1, 2), case.sides[is_edge].T
    middles, cells = case.points[edges].mean(axis=1), bounds[is_edge].ravel() + 1
    most = case.sides.max() + 2
    sums = np.stack([np.bincount(cells, axis.repeat(2), most) for axis in middles.T], axis=1)
    centres = sums / np.bincount(cells, minlength=most).clip(1)[:, None]
    inward = centres[np.where(first < 0, second, first) + 1] - middles
    along = case.points[edges[:, 1]] - case.points[edges[:, 0]]
    is_on_left = along[:, 0] * inward[:, 1] > along[:, 1] * inward[:, 0]
    edges = np.where((is_on_left == (first >= 0))[:, None], edges[:, ::-1], edges)
    return points, Rings(offsets_of(4 * is_edge), np.c_[edges, edges[:, ::-1] + count].ravel())


def _not_closed(case: Case, cell: int | np.integer) -> DamagedFileError:
    return DamagedFileError(
        f"{case.path}: the faces of cell {cell + 1} do not enclose it. If Fluent's check finds "
        "the mesh sound, export it as EnSight Gold or CGNS."
    )


def _sides(
    zones: list[Zone], bounds: Array, faces: Rings
) -> list[tuple[Zone, tuple[Rings, Array]]]:
    """For each zone, the faces of one cell after the other, turned alike; and their cells."""
    order = np.argsort(bounds, axis=None, kind="stable")
    cells, found = bounds.ravel()[order], []
    for zone in zones:
        start, stop = np.searchsorted(cells, np.array([zone.span.start, zone.span.stop], np.int32))
        sides = order[start:stop]
        rings = faces.take(sides >> 1, sides & 1 == 0)
        found.append((zone, (rings, cells[start:stop] - zone.span.start)))
    return found


def _flat_zone(case: Case, zone: Zone, edges: Rings, cells: Array) -> ZoneMesh:
    rings, faults = polygons(edges.nodes.reshape(-1, 2), cells, len(zone.span))
    if len(faults):
        raise _not_closed(case, zone.span.start + faults[0])
    return ZoneMesh(_name(zone), zone, _grid(case.points, anticlockwise(rings, case.points)))


def _solid_zone(case: Case, zone: Zone, faces: Rings, cells: Array) -> ZoneMesh:
    firsts = offsets_of(np.bincount(cells, minlength=len(zone.span)))
    return ZoneMesh(_name(zone), zone, _grid(case.points, faces, firsts))


def _patch(case: Case, zone: Zone, rows: Array, points: Array, faces: Rings) -> ZoneMesh:
    first, second = case.sides[zone.span.start + rows].T
    # A face's normal points into its first cell, and a patch's is to point out of the mesh.
    grid = _grid(points, faces.take(zone.span.start + rows, first >= 0))
    if zone.kind == model.WALL:
        grid.GetFieldData().AddArray(array_of(np.ones(1), WALL_MARK))
    return ZoneMesh(f"patches/{_name(zone)}", zone, grid, rows, np.where(first < 0, second, first))


def _name(zone: Zone) -> str:
    return zone.name or f"zone-{zone.id}"


def _used(nodes: Array, count: int) -> Array:
    """A large zone's nodes are marked, since sorting them takes longer than all the rest."""
    if len(nodes) < count:
        return distinct(nodes)
    is_used = np.zeros(count, bool)
    is_used[nodes] = True
    return np.flatnonzero(is_used)


def _grid(all_points: Array, rings: Rings, firsts: Array | None = None) -> Vtk:
    """Of polygons, or with each cell's first face of polyhedra."""
    used, numbers = _used(rings.nodes, len(all_points)), np.empty(len(all_points), np.int64)
    numbers[used] = np.arange(len(used))
    nodes, points = numbers[rings.nodes], np.zeros((len(used), 3))
    points[:, : all_points.shape[1]] = all_points[used]
    lists = lists_of(rings.offsets, nodes)
    if firsts is None:
        return grid_of(points, np.full(len(rings.offsets) - 1, shapes.POLYGON), lists)
    # The faces' nodes also serve as the cells' points: that some repeat does no harm here.
    corners = lists.NewInstance()
    corners.SetData(array_of(rings.offsets[firsts]), lists.GetConnectivityArray())
    types = np.full(len(firsts) - 1, shapes.POLYHEDRON)
    return grid_of(points, types, corners, (lists_of(firsts, np.arange(firsts[-1])), lists))
