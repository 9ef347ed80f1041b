"""From cells that list their points to faces that lie between cells."""

import numpy as np

from vizdask._util.arrays import Array, offsets_of
from vizdask._util.jit import kernel
from vizdask.mesh.piece import Mesh, Patch, PatchKind
from vizdask.sources.vtk import shapes
from vizdask.sources.vtk.cells import Cells
from vizdask.sources.vtk.shapes import POLYGON, POLYHEDRON, QUADRATIC_POLYGON, STRIP


def mesh_of(cells: Cells, name: str, groups: tuple[str, ...], outer: PatchKind) -> Mesh:
    points = np.array(cells.points, np.float64, order="C")
    used = cells.used_points()
    points[~used] = points[used.argmax()] if used.any() else 0  # they must not widen the bounds
    offsets, labels, owners = _faces_of(cells, points)
    is_solid = shapes.IS_SOLID[cells.types][owners]
    twins = _pair(offsets, labels, is_solid, len(points))
    inner = np.flatnonzero(twins > np.arange(len(twins), dtype=np.int32))
    skin, sheet = np.flatnonzero(is_solid & (twins < 0)), np.flatnonzero(~is_solid)
    faces = np.concatenate([inner, skin, sheet])
    face_offsets = offsets_of(offsets[faces + 1] - offsets[faces])
    patches = (
        Patch(name, outer, groups, len(inner), len(skin)),
        Patch(name, "sheet", groups, len(inner) + len(skin), len(sheet)),
    )
    return Mesh(
        points,
        face_offsets,
        _gather(offsets, labels, faces, face_offsets),
        owners[faces],
        owners[twins[inner]],
        len(cells.types),
        tuple(patch for patch in patches if patch.size),
    )


def _faces_of(cells: Cells, points: Array) -> tuple[Array, Array, Array]:
    """Every cell's own faces, turned outward: their offsets, points and cells."""
    types, sizes = cells.types, cells.corners.sizes
    census = np.bincount(types, minlength=shapes.TYPES)
    loose = int(sizes[np.isin(types, [STRIP, POLYGON, QUADRATIC_POLYGON])].sum())
    sides = cells.faces_of_cells.items if census[POLYHEDRON] else np.empty(0, np.int64)
    face_room = census @ np.diff(shapes.FIRST_FACE) + loose + len(sides)
    label_room = census @ np.diff(shapes.FIRST_CORNER[shapes.FIRST_FACE]) + 3 * loose
    offsets, owners = np.zeros(face_room + 1, np.int64), np.empty(face_room, np.int32)
    labels = np.empty(label_room + cells.faces.sizes[sides].sum(), np.int32)
    lists = cells.corners, cells.faces_of_cells, cells.faces
    count = _list_faces(
        types,
        tuple(np.require(a, requirements=["C", "W"]) for p in lists for a in (p.offsets, p.items)),
        (shapes.FIRST_FACE, shapes.FIRST_CORNER, shapes.CORNERS),
        offsets,
        labels,
        owners,
    )
    offsets, owners = offsets[: count + 1], owners[:count]
    firsts = offsets_of(np.bincount(owners, minlength=len(types)))
    _turn_outward(points, types, shapes.IS_SOLID, firsts, offsets, labels)
    return offsets, labels, owners


@kernel
def _list_faces(
    types: Array,
    lists: tuple[Array, ...],
    tables: tuple[Array, Array, Array],
    offsets: Array,
    labels: Array,
    owners: Array,
) -> int:
    starts, corners, first_side, sides, side_starts, side_corners = lists
    first_face, first_corner, local = tables
    count = 0
    for cell in range(len(types)):
        kind, start, size = types[cell], starts[cell], starts[cell + 1] - starts[cell]
        is_ring = kind in (POLYGON, QUADRATIC_POLYGON)
        faces = int(size >= 3) if is_ring else first_face[kind + 1] - first_face[kind]
        if kind == POLYHEDRON:
            faces = first_side[cell + 1] - first_side[cell]
        elif kind == STRIP:
            faces = size - 2
        for face in range(faces):
            if kind == POLYHEDRON:
                side = sides[first_side[cell] + face]
                first, length = side_starts[side], side_starts[side + 1] - side_starts[side]
            elif kind == STRIP:
                first, length = start + face, 3
            elif is_ring:
                first, length = start, size
            else:
                first = first_corner[first_face[kind] + face]
                length = first_corner[first_face[kind] + face + 1] - first
            begin = end = offsets[count]
            for turn in range(length):
                if kind == POLYHEDRON:
                    point = side_corners[first + turn]
                elif kind == QUADRATIC_POLYGON:  # its corners, and then its edges' middles
                    point = corners[first + turn // 2 + turn % 2 * (size // 2)]
                elif kind == STRIP or is_ring:
                    point = corners[first + (2 - turn if face % 2 else turn)]
                else:
                    point = corners[start + local[first + turn]]
                # Many formats write wedges and tetrahedra as hexahedra that repeat points.
                if end == begin or labels[end - 1] != point:
                    labels[end] = point
                    end += 1
            if end - begin > 1 and labels[end - 1] == labels[begin]:
                end -= 1
            if end - begin >= 3:
                owners[count], offsets[count + 1] = cell, end
                count += 1
    return count


@kernel
def _scramble(value: int) -> np.uint64:
    bits = (np.uint64(value) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def _reverse(labels: Array, start: int, end: int) -> None:
    for step in range((end - start) // 2):
        labels[start + step], labels[end - 1 - step] = labels[end - 1 - step], labels[start + step]


@kernel
def _sense(offsets: Array, labels: Array, one: int, other: int) -> int:
    """1 if two faces run along an edge the same way, -1 if against each other, else 0."""
    a = labels[offsets[one + 1] - 1]
    for entry in range(offsets[one], offsets[one + 1]):
        b, c = labels[entry], labels[offsets[other + 1] - 1]
        for place in range(offsets[other], offsets[other + 1]):
            d = labels[place]
            if (a == c and b == d) or (a == d and b == c):
                return 1 if a == c else -1
            c = d
        a = b
    return 0


@kernel
def _turn_alike(offsets: Array, labels: Array, first: int, last: int) -> None:
    """A polyhedron's faces may turn any way. Two that agree run against each other."""
    forward = backward = np.uint64(0)
    for face in range(first, last):
        before = np.int64(labels[offsets[face + 1] - 1])
        for entry in range(offsets[face], offsets[face + 1]):
            point = np.int64(labels[entry])
            forward += _scramble(int(before << 32 | point))
            backward += _scramble(int(point << 32 | before))
            before = point
    if forward == backward:
        return
    order, settled = np.arange(first, last), 1
    for done in range(len(order)):
        settled = max(settled, done + 1)
        for place in range(settled, len(order)):
            face = order[place]
            sense = _sense(offsets, labels, order[done], face)
            if sense > 0:
                _reverse(labels, offsets[face], offsets[face + 1])
            if sense:
                order[place], order[settled] = order[settled], face
                settled += 1


@kernel
def _turn_outward(
    points: Array, types: Array, is_solid: Array, firsts: Array, offsets: Array, labels: Array
) -> None:
    for cell in range(len(types)):
        first, last = firsts[cell], firsts[cell + 1]
        if first == last or not is_solid[types[cell]]:
            continue
        if types[cell] == POLYHEDRON:
            _turn_alike(offsets, labels, first, last)
        apex = labels[offsets[first]]
        ox, oy, oz, volume = points[apex, 0], points[apex, 1], points[apex, 2], 0.0
        for face in range(first, last):
            # From the face's mean point and area vector, which also suits thin, warped cells.
            mx = my = mz = ax = ay = az = 0.0
            point = labels[offsets[face + 1] - 1]
            ux, uy, uz = points[point, 0] - ox, points[point, 1] - oy, points[point, 2] - oz
            for entry in range(offsets[face], offsets[face + 1]):
                point = labels[entry]
                vx, vy, vz = points[point, 0] - ox, points[point, 1] - oy, points[point, 2] - oz
                ax, ay, az = ax + uy * vz - uz * vy, ay + uz * vx - ux * vz, az + ux * vy - uy * vx
                mx, my, mz, ux, uy, uz = mx + vx, my + vy, mz + vz, vx, vy, vz
            volume += (mx * ax + my * ay + mz * az) / (offsets[face + 1] - offsets[face])
        if volume < 0:
            for face in range(first, last):
                _reverse(labels, offsets[face], offsets[face + 1])


@kernel
def _pair(offsets: Array, labels: Array, is_solid: Array, point_count: int) -> Array:
    """Each face's twin in another cell, or -1. A face waits for it at its lowest point."""
    twins = np.full(len(is_solid), -1, np.int32)
    waiting, behind = np.full(point_count, -1, np.int32), np.empty(len(twins), np.int32)
    keys = np.empty(len(twins), np.uint64)
    for face in range(len(twins)):
        if not is_solid[face]:
            continue
        key, lowest = np.uint64(0), labels[offsets[face]]
        for entry in range(offsets[face], offsets[face + 1]):
            key, lowest = key + _scramble(labels[entry]), min(lowest, labels[entry])
        ahead, other = -1, waiting[lowest]
        while other >= 0 and keys[other] != key:
            ahead, other = other, behind[other]
        if other < 0:
            keys[face], behind[face], waiting[lowest] = key, waiting[lowest], face
            continue
        twins[face], twins[other] = other, face
        if ahead < 0:
            waiting[lowest] = behind[other]
        else:
            behind[ahead] = behind[other]
    return twins


@kernel
def _gather(offsets: Array, labels: Array, faces: Array, new_offsets: Array) -> Array:
    gathered = np.empty(new_offsets[-1], np.int32)
    for place in range(len(faces)):
        for turn in range(new_offsets[place + 1] - new_offsets[place]):
            gathered[new_offsets[place] + turn] = labels[offsets[faces[place]] + turn]
    return gathered
