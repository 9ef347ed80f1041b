"""Cells of every type become closed, outward faces, and keep their values."""

import numpy as np
import pytest
from vtkmodules import vtkCommonDataModel as model
from vtkmodules.vtkCommonCore import vtkIdList
from vtkmodules.vtkFiltersSources import vtkCellTypeSource

from tests.support import formats
from tests.support.formats import add, measure, points_of, read_cells, save
from vizdask.errors import DamagedFileError
from vizdask.sources import open_case
from vizdask.sources.remarks import remarks_to

SIDES = [[0, 3, 2, 1], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]]


def random_cells(random, cube, centre):
    """One unit cube, as cells whose outer faces are its six squares: types, labels, volumes."""
    cube = cube[[4, 5, 6, 7, 0, 1, 2, 3]] if random.random() < 0.5 else cube  # inside out
    sides = cube[SIDES].tolist()
    kind = random.integers(5)
    if kind == 0:
        return [(model.VTK_HEXAHEDRON, cube, 1)]
    if kind == 1:
        return [(model.VTK_VOXEL, cube[[0, 1, 3, 2, 4, 5, 7, 6]], 1)]
    if kind == 2:
        return [(model.VTK_PYRAMID, [*side, centre], 1 / 6) for side in sides]
    if kind == 3:
        return [(model.VTK_HEXAHEDRON, [*side, *[centre] * 4], 1 / 6) for side in sides]
    turned = [side[:: random.choice([1, -1])] for side in random.permutation(sides).tolist()]
    return [(model.VTK_POLYHEDRON, [6, *(n for side in turned for n in (4, *side))], 1)]


@pytest.mark.parametrize("seed", range(8))
def test_random_mixed_meshes_are_closed_and_keep_their_values(seed, tmp_path):
    random = np.random.default_rng(seed)
    shape = random.integers(1, 5, 3)
    points, cubes, centres = formats.box(shape)
    matrix = random.normal(size=(3, 3))
    data = model.vtkUnstructuredGrid()
    data.SetPoints(points_of(np.concatenate([points, centres]) @ matrix + 100))
    cells = [c for n, cube in enumerate(cubes) for c in random_cells(random, cube, len(points) + n)]
    cells = [cells[place] for place in random.permutation(len(cells))]
    for kind, labels, _ in cells:
        ids = vtkIdList()
        for label in labels:
            ids.InsertNextId(int(label))
        data.InsertNextCell(kind, ids)
    values = random.normal(size=(len(cells), 2)).astype(np.float32)
    add(data.GetCellData(), "a b", values)
    case = open_case(save(data, tmp_path / "mixed.vtu"))
    mesh = case.mesh(0)
    volumes, _, gaps = measure(mesh)
    np.testing.assert_allclose(volumes, [c[2] * abs(np.linalg.det(matrix)) for c in cells], 1e-6)
    np.testing.assert_allclose(gaps, 0, atol=1e-9)
    (patch,) = mesh.patches
    assert (patch.kind, patch.size) == ("other", 2 * shape @ np.roll(shape, 1))
    np.testing.assert_array_equal(read_cells(case, "a b", case.steps()[0], 0, mesh), values)


SOLIDS = """TETRA WEDGE PYRAMID PENTAGONAL_PRISM HEXAGONAL_PRISM QUADRATIC_TETRA QUADRATIC_WEDGE
QUADRATIC_HEXAHEDRON TRIQUADRATIC_HEXAHEDRON QUADRATIC_PYRAMID LAGRANGE_TETRAHEDRON
LAGRANGE_HEXAHEDRON LAGRANGE_WEDGE BEZIER_HEXAHEDRON"""
SHEETS = "TRIANGLE QUAD QUADRATIC_TRIANGLE QUADRATIC_QUAD LAGRANGE_QUADRILATERAL"


def area_of(mesh):
    rings = np.split(mesh.points[mesh.face_points], mesh.face_offsets[1:-1])
    return sum(np.cross(ring, np.roll(ring, -1, axis=0)).sum(axis=0) / 2 for ring in rings)


@pytest.mark.parametrize("kind", SOLIDS.split() + SHEETS.split())
def test_each_cell_type_fills_its_box(kind, tmp_path):
    source = vtkCellTypeSource()
    source.SetCellType(getattr(model, f"VTK_{kind}"))
    source.SetBlocksDimensions(2, 3, 2)
    source.Update()
    mesh = open_case(save(source.GetOutput(), tmp_path / "cells.vtu")).mesh(0)
    if kind in SHEETS.split():
        assert abs(area_of(mesh)[2]) == pytest.approx(6)
        assert mesh.owner.tolist() == list(range(mesh.cell_count))
        return
    volumes, _, gaps = measure(mesh)
    assert volumes.min() > 0 and volumes.sum() == pytest.approx(12)
    np.testing.assert_allclose(gaps, 0, atol=1e-6)


def test_sheets_come_last_and_lines_are_left_out(tmp_path):
    data = formats.grid(shape=(2, 1, 1))
    data.InsertNextCell(model.VTK_LINE, 2, [0, 1])
    data.InsertNextCell(model.VTK_TRIANGLE_STRIP, 6, [3, 0, 4, 1, 5, 2])
    data.InsertNextCell(model.VTK_PIXEL, 4, [6, 7, 9, 10])
    data.InsertNextCell(model.VTK_POLYGON, 5, [6, 7, 8, 11, 9])
    add(data.GetCellData(), "p", np.array([1.0, 2, -50, 3, 4, 5]))
    said = []
    with remarks_to(said.append):
        case = open_case(save(data, tmp_path / "mixed.vtu"))
    mesh = case.mesh(0)
    assert [(p.kind, p.start, p.size) for p in mesh.patches] == [("other", 1, 10), ("sheet", 11, 6)]
    assert mesh.owner[11:].tolist() == [3, 3, 3, 3, 4, 5]
    np.testing.assert_allclose(area_of(mesh), [1, 0, 5], atol=1e-12)  # 1 is the inner face
    assert case.extremes("p", case.steps()[0]) == (1, 5)
    assert "lines are left out" in said[0]


def test_blanked_points_take_their_cells_along(tmp_path):
    data = model.vtkStructuredGrid()
    data.SetDimensions(5, 4, 3)
    data.SetPoints(points_of(formats.box()[0]))
    data.BlankPoint(1)
    data.BlankCell(23)
    case = open_case(save(data, tmp_path / "holes.vts"))
    assert np.flatnonzero(measure(case.mesh(0))[0] == 0).tolist() == [0, 1, 23]
    assert case.outline().cells == 21


@pytest.mark.parametrize(("cell", "kind"), [("4 0 1 2 4", 10), ("4 0 1 2 -1", 10), ("3 0 1 2", 10)])
def test_labels_are_checked(cell, kind, tmp_path):
    head = "# vtk DataFile Version 3.0", "t", "ASCII", "DATASET UNSTRUCTURED_GRID", "POINTS 4 float"
    cells = f"CELLS 1 {len(cell.split())}", cell, "CELL_TYPES 1", str(kind)
    path = formats.text(tmp_path / "bad.vtk", *head, "0 0 0 1 0 0 0 1 0 0 0 1", *cells)
    with pytest.raises(DamagedFileError, match=r"bad\.vtk"):
        open_case(path)
