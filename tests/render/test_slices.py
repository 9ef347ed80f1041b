import numpy as np
import pytest
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkPlane
from vtkmodules.vtkFiltersCore import vtkCutter
from vtkmodules.vtkIOGeometry import vtkOpenFOAMReader

from tests.support import foam
from tests.support.campaigns import BASELINE, pixels, render, unit_square, values

RIGHT, UP = unit_square()
INSIDE = np.s_[17:-17, 17:-17]  # more than a cell from the boundary
MESHES = {
    "even": lambda: foam.hexes(4),
    "graded": lambda: foam.hexes([0, 0.2, 0.25, 0.5, 0.53, 0.8, 1]),
    "tetrahedra": lambda: foam.tetrahedra(4),
    "hanging nodes": foam.hanging_nodes,
}


def linear(x, y, z, t=0):
    return 1 + 2 * x - 3 * y + 5 * z


FIELDS = {
    "f": linear,
    "U": lambda x, y, z, t: (x, 2 * y, -z),
    "g": lambda x, y, z, t: np.sin(9 * x * y + z),
}


@pytest.mark.parametrize("mesh", MESHES)
def test_a_linear_field_is_drawn_exactly_and_without_holes(mesh, tmp_path):
    levels = {"within": 0.43, "faces": 0.5, "nearly": 0.5 + 1e-13}
    views = {
        f"{axis}-{name}": {"slice": {axis: at}} for axis in "xyz" for name, at in levels.items()
    }
    case = foam.write_case(tmp_path / "case", MESHES[mesh](), FIELDS)
    render(tmp_path, case=case, variables=["f"], views=views, formats="npy")
    for name, at in levels.items():
        expected = {
            "x": linear(at, RIGHT, UP),
            "y": linear(RIGHT, at, UP),
            "z": linear(RIGHT, UP, at),
        }
        for axis in "xyz":
            drawn = values(tmp_path, f"{axis}-{name}/f")
            assert drawn.dtype == np.float32
            assert np.isfinite(drawn).all()
            np.testing.assert_allclose(drawn[INSIDE], expected[axis][INSIDE], atol=1e-5)


@pytest.mark.parametrize("z", [0, 1])
def test_a_plane_on_the_boundary_shows_the_boundary_values(z, tmp_path):
    case = foam.write_case(tmp_path / "case", foam.hexes(4), FIELDS)
    render(tmp_path, case=case, variables=["f"], views={"v": {"slice": {"z": z}}})
    np.testing.assert_allclose(
        values(tmp_path, "v/f")[INSIDE], linear(RIGHT, UP, z)[INSIDE], atol=1e-5
    )


def test_an_oblique_plane_has_its_true_area_and_lies_where_it_should(tmp_path):
    case = foam.write_case(tmp_path / "case", foam.hexes(8), {"f": lambda x, y, z, t: x + y + z})
    view = {"slice": {"origin": [0.5] * 3, "normal": [2, 2, 2]}, "camera": {"height": 2}}
    render(tmp_path, case=case, variables=["f"], views={"v": view}, size=[400, 400])
    drawn = values(tmp_path, "v/f")
    assert np.isfinite(drawn).mean() * 4 == pytest.approx(3 * 3**0.5 / 4, rel=0.005)
    np.testing.assert_allclose(drawn[160:240, 160:240], 1.5, atol=1e-5)


def test_vectors_components_and_formulas(tmp_path):
    case = foam.write_case(tmp_path / "case", foam.hexes(32, 32, 4), FIELDS)
    variables = {
        "U": {},
        "Uy": {"expr": "U.y"},
        "f": {"expr": "2 * f"},
        "sum": {"expr": "k * Uy + f"},
    }
    render(
        tmp_path,
        case=case,
        variables=variables,
        constants={"k": 3},
        views={"v": {"slice": {"z": 0.5}}},
    )
    f = linear(RIGHT, UP, 0.5)
    expected = {
        "U": np.sqrt(RIGHT**2 + 4 * UP**2 + 0.25),
        "Uy": 2 * UP,
        "f": 2 * f,
        "sum": 6 * UP + f,
    }
    for name, formula in expected.items():
        np.testing.assert_allclose(
            values(tmp_path, f"v/{name}")[INSIDE], formula[INSIDE], atol=1e-3
        )


def test_flat_draws_each_cells_own_value(tmp_path):
    case = foam.write_case(tmp_path / "case", foam.hexes(4), FIELDS)
    render(
        tmp_path,
        case=case,
        variables=["f"],
        views={"v": {"slice": {"z": 0.3}, "interpolate": "flat"}},
    )
    centres = [(np.floor(4 * c) + 0.5) / 4 for c in (RIGHT, UP, 0.3)]
    np.testing.assert_allclose(values(tmp_path, "v/f"), linear(*centres), atol=1e-6)


def test_a_region_is_fitted_centred_and_undistorted(tmp_path):
    case = foam.write_case(tmp_path / "case", foam.hexes(8), FIELDS)
    view = {"slice": {"z": 0.5}, "region": {"x": [0.3, 0.7], "y": [0.5, 0.6]}}
    render(tmp_path, case=case, variables=["f"], views={"v": view})
    expected = linear(0.3 + 0.4 * RIGHT, 0.35 + 0.4 * UP, 0.5)
    np.testing.assert_allclose(values(tmp_path, "v/f"), expected, atol=1e-5)


@pytest.mark.parametrize("mesh", ["tetrahedra", "hanging nodes"])
def test_a_decomposed_case_gives_its_twins_pictures(mesh, tmp_path):
    shapes = {
        "across": {"slice": {"y": 0.3}},
        "on-seam": {"slice": {"z": 0.5}},
        "beside-seam": {
            "slice": {"z": 0.49}
        },  # the pieces above are not cut, but their cells count
        "skin": {"surface": ["*min", "zmax"]},
        "iso": {"iso": {"g": 0.3}},
    }
    views = shapes | {
        f"flat-{name}": view | {"interpolate": "flat"} for name, view in shapes.items()
    }
    layouts = {"whole": None, "pieces": lambda c: (c > 0.5) @ [1, 2, 4] if c[0] > 0.25 else 8}
    for name, piece_of in layouts.items():
        case = foam.write_case(tmp_path / name / "case", MESHES[mesh](), FIELDS, piece_of=piece_of)
        render(
            tmp_path / name,
            case=case,
            variables={"f": {"expr": "f * g"}},
            views=views,
            size=[131, 97],
        )
    for view in views:
        whole, pieces = (values(tmp_path / name, f"{view}/f") for name in layouts)
        # A pixel exactly on the border of two flat cells may show either.
        allowed = 0.01 if view.startswith("flat") else 0
        assert (~np.isclose(whole, pieces, atol=1e-4, equal_nan=True)).mean() <= allowed, view
        whole, pieces = (pixels(tmp_path / name, f"{view}/f") for name in layouts)
        assert (np.abs(whole - pieces).max(axis=2) > 3).mean() <= 2 * allowed + 0.001, view


def test_solver_output_looks_as_it_does_in_vtk(tmp_path):
    views = {"v": {"slice": {"z": 1.01}}}
    render(
        tmp_path, case=BASELINE, times={"from": 66}, variables=["p"], views=views, size=[1200, 600]
    )
    drawn = values(tmp_path, "v/p")
    assert np.isnan(drawn).sum() * 0.01**2 == pytest.approx(np.pi * 0.5**2, rel=0.03)

    reader, plane, cutter = vtkOpenFOAMReader(), vtkPlane(), vtkCutter()
    reader.SetFileName(str(BASELINE / "case.foam"))
    reader.UpdateInformation()
    reader.UpdateTimeStep(66)
    plane.SetOrigin(0, 0, 1.01)
    cutter.SetCutFunction(plane)
    cutter.SetInputData(reader.GetOutput().GetBlock(0))
    cutter.Update()
    x, y, _ = vtk_to_numpy(cutter.GetOutput().GetPoints().GetData()).T
    expected = vtk_to_numpy(cutter.GetOutput().GetPointData().GetArray("p"))
    found = drawn[
        np.clip(300 - 100 * y, 0, 599).astype(int), np.clip(300 + 100 * x, 0, 1199).astype(int)
    ]
    assert np.isfinite(found).sum() > 700
    assert np.nanmean(np.abs(found - expected)) < 0.005 * np.ptp(expected)
