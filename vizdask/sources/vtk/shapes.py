"""VTK's cell types, as tables that kernels can look up."""

import numpy as np

from vizdask._util.arrays import offsets_of

TRIANGLE, STRIP, POLYGON, PIXEL, QUAD = 5, 6, 7, 8, 9
TETRAHEDRON, VOXEL, HEXAHEDRON, WEDGE, PYRAMID = 10, 11, 12, 13, 14
QUADRATIC_POLYGON, POLYHEDRON = 36, 42
EMPTY, LINE = 0, 3
TYPES = 256
BLANKED_POINT = 2  # in vtkGhostType


def _prism(sides: int) -> list[list[int]]:
    ring = range(sides)
    walls = [[k, (k + 1) % sides, (k + 1) % sides + sides, k + sides] for k in ring]
    return [[*reversed(ring)], [k + sides for k in ring], *walls]


def _cone(sides: int) -> list[list[int]]:
    return [[*reversed(range(sides))], *([k, (k + 1) % sides, sides] for k in range(sides))]


# A solid's faces all turn the same way. Which way is out is decided for each cell.
_FACES = {
    TRIANGLE: [[0, 1, 2]],
    PIXEL: [[0, 1, 3, 2]],
    QUAD: [[0, 1, 2, 3]],
    TETRAHEDRON: _cone(3),
    PYRAMID: _cone(4),
    WEDGE: _prism(3),
    HEXAHEDRON: _prism(4),
    VOXEL: [[(0, 1, 3, 2, 4, 5, 7, 6)[corner] for corner in face] for face in _prism(4)],
    15: _prism(5),
    16: _prism(6),
}
# Quadratic, Lagrange and Bézier cells all list their corners first.
UNDEFINED_PYRAMIDS = (74, 81)  # VTK has numbers for them, but no order of their points
CURVED = {
    TRIANGLE: (22, 34, 69, 76),
    QUAD: (23, 28, 30, 70, 77),
    TETRAHEDRON: (24, 71, 78),
    HEXAHEDRON: (25, 29, 33, 72, 79),
    WEDGE: (26, 31, 32, 73, 80),
    PYRAMID: (27, 37, *UNDEFINED_PYRAMIDS),
}
_CURVED_FACES = {kind: _FACES[linear] for linear, kinds in CURVED.items() for kind in kinds}
_BY_TYPE = [(_FACES | _CURVED_FACES).get(kind, []) for kind in range(TYPES)]
_ALL_FACES = [face for faces in _BY_TYPE for face in faces]

FIRST_FACE = offsets_of(np.array([len(faces) for faces in _BY_TYPE]))
FIRST_CORNER = offsets_of(np.array([len(face) for face in _ALL_FACES]))
CORNERS = np.concatenate(_ALL_FACES)

IS_CURVED = np.isin(np.arange(TYPES), [*_CURVED_FACES, QUADRATIC_POLYGON])
IS_SOLID = np.diff(FIRST_FACE) > 1
IS_SOLID[POLYHEDRON] = True
IS_SHEET = np.diff(FIRST_FACE) == 1
IS_SHEET[[STRIP, POLYGON, QUADRATIC_POLYGON]] = True
FEWEST_POINTS = np.array([max(map(max, faces), default=-1) + 1 for faces in _BY_TYPE])
