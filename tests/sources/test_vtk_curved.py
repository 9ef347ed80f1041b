"""Cells of higher order are subdivided, and keep their shape and their values."""

import numpy as np
import pytest
from vtkmodules import vtkCommonDataModel as model
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersSources import vtkCellTypeSource

from tests.support import formats
from tests.support.formats import add, measure, points_of, save
from tests.support.results import assert_field, opened, samples
from vizdask.errors import DamagedFileError
from vizdask.sources import open_case

SOLIDS = """QUADRATIC_TETRA QUADRATIC_WEDGE QUADRATIC_HEXAHEDRON TRIQUADRATIC_HEXAHEDRON
QUADRATIC_PYRAMID TRIQUADRATIC_PYRAMID LAGRANGE_TETRAHEDRON LAGRANGE_HEXAHEDRON LAGRANGE_WEDGE"""
SHEETS = """QUADRATIC_TRIANGLE QUADRATIC_QUAD BIQUADRATIC_QUAD LAGRANGE_TRIANGLE
LAGRANGE_QUADRILATERAL"""


def bowl(places, _=0):
    x, y, z = places.T
    return x * x - 2 * y * y + x * y + z * z + y * z


def cells_of(kind, order=3):
    source = vtkCellTypeSource()
    source.SetCellType(getattr(model, f"VTK_{kind}"))
    source.SetBlocksDimensions(2, 1, 1)
    source.SetCellOrder(order)
    source.SetOutputPrecision(1)
    source.Update()
    data = source.GetOutput()
    return data, vtk_to_numpy(data.GetPoints().GetData())


def one_cell(kind, points):
    data = model.vtkUnstructuredGrid()
    data.SetPoints(points_of(points))
    data.InsertNextCell(kind, len(points), list(range(len(points))))
    return data


@pytest.mark.parametrize("kind", SOLIDS.split() + SHEETS.split())
def test_a_quadratic_field_is_exact_at_all_new_points(kind, tmp_path):
    data, points = cells_of(kind)
    add(data.GetPointData(), "f", bowl(points))
    add(data.GetCellData(), "n", np.arange(count := data.GetNumberOfCells()))
    case, said = opened(save(data, tmp_path / "a.vtu"))
    assert_field(case, "f", bowl, tolerance=1e-6)
    mesh = case.mesh(0)
    shares = np.bincount(samples(case, "n", case.steps()[0])[1].ravel().astype(int))
    assert (case.outline().cells, len(shares), said) == (count, count, [])
    assert shares.min() == shares.max() >= 8
    if kind in SOLIDS.split():
        volumes = measure(mesh)[0]
        assert volumes.min() > 0 and volumes.sum() == pytest.approx(2)
        # Neighbours share their new faces, so only the box's own sides are open.
        outer = mesh.face_points[mesh.face_offsets[len(mesh.neighbour)] :]
        places = mesh.points[outer].round(6)
        assert ((places == 0) | (places == [2, 1, 1])).any(axis=1).all()
        assert len(np.unique(mesh.points[mesh.face_points].round(6), axis=0)) == len(
            np.unique(mesh.face_points)
        )


def test_a_bezier_cell_bends_towards_its_points_and_weights_make_a_circle(tmp_path):
    arc = np.array([[1, 0, 0], [0, 1, 0], [1, 1, 0]], float)
    data = one_cell(model.VTK_BEZIER_QUADRILATERAL, [*arc[:2], *2 * arc[1::-1], arc[2], 2 * arc[2]])
    add(data.GetCellData(), "degrees", np.array([[2.0, 1, 0]]))
    add(data.GetPointData(), "w", np.array([1, 1, 1, 1, 0.5**0.5, 0.5**0.5]))
    add(data.GetPointData(), "radius", np.array([1.0, 1, 2, 2, 1, 2]))
    data.GetCellData().SetActiveHigherOrderDegrees("degrees")
    data.GetPointData().SetActiveRationalWeights("w")
    case = open_case(save(data, tmp_path / "ring.vtu"))
    assert case.fields(case.steps()[0]) == {"radius"} and case.mesh(0).cell_count == 16
    assert_field(case, "radius", lambda places, _: np.linalg.norm(places, axis=1))


def test_straight_cells_and_polyhedra_stay_beside_curved_ones(tmp_path):
    data, points = cells_of("QUADRATIC_HEXAHEDRON")
    data.SetPoints(points_of([*points, *np.eye(4, 3) + 5]))
    a, b, c, d = range(len(points), len(points) + 4)
    faces = [4, 3, a, b, c, 3, a, b, d, 3, a, c, d, 3, b, c, d]
    ids = formats.new("CommonCore", "vtkIdList")
    for label in faces:
        ids.InsertNextId(label)
    data.InsertNextCell(model.VTK_POLYHEDRON, ids)
    data.GetPointData().Initialize()
    add(data.GetCellData(), "n", np.array([1.0, 2, 3]))
    case = open_case(save(data, tmp_path / "a.vtu"))
    volumes, values = measure(case.mesh(0))[0], samples(case, "n", case.steps()[0])[1].ravel()
    assert [volumes[values == n].sum() for n in (1, 2, 3)] == pytest.approx([1, 1, 1 / 6])


def test_a_quadratic_polygon_passes_through_its_edges_middles(tmp_path):
    ring = [[0, 0, 0], [2, 0, 0], [0, 2, 0], [1, -1, 0], [2, 2, 0], [-1, 1, 0]]
    mesh = open_case(save(one_cell(36, ring), tmp_path / "a.vtu")).mesh(0)
    assert mesh.face_points.tolist() == [0, 3, 1, 4, 2, 5]


def test_a_cell_with_too_few_points_for_any_degree_is_refused(tmp_path):
    data = one_cell(model.VTK_LAGRANGE_HEXAHEDRON, formats.lattice((3, 3, 2)))
    with pytest.raises(DamagedFileError, match=r"a\.vtu: cell 0 has the wrong number of points"):
        open_case(save(data, tmp_path / "a.vtu"))
