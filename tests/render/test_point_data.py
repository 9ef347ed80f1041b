"""Fields on points, and data that is only a surface."""

import json

import numpy as np
import pytest
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkAppendFilter
from vtkmodules.vtkFiltersSources import vtkSphereSource
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridWriter

from tests.support.campaigns import render, unit_square, values

RIGHT, UP = unit_square()
SQUARE = {"camera": "top", "region": {"x": [0, 1], "y": [0, 1]}}


def write(path, data):
    """With the point fields f = x + 2y + 4z and h = z."""
    joiner = vtkAppendFilter()
    joiner.AddInputData(data)
    joiner.Update()
    grid, writer = joiner.GetOutput(), vtkXMLUnstructuredGridWriter()
    points = vtk_to_numpy(grid.GetPoints().GetData()).astype(float)
    for name, numbers in {"f": points @ [1, 2, 4], "h": points[:, 2].copy()}.items():
        array = numpy_to_vtk(numbers, deep=True)
        array.SetName(name)
        grid.GetPointData().AddArray(array)
    writer.SetFileName(str(path))
    writer.SetInputData(grid)
    writer.Write()
    return path


def block(cells, origin=(0, 0, 0)):
    image = vtkImageData()
    image.SetDimensions(*np.add(cells, 1))
    image.SetSpacing(0.25, 0.25, 0.25)
    image.SetOrigin(*origin)
    return image


@pytest.mark.parametrize(
    ("view", "z"),
    [({"slice": {"z": 0.3}}, 0.3), ({"surface": "*"}, 1), ({"iso": {"h": 0.6}}, 0.6)],
    ids=["slice", "surface", "iso"],
)
def test_a_point_field_is_exact_up_to_the_boundary_and_across_pieces(view, z, tmp_path):
    halves = [write(tmp_path / f"{x}.vtu", block((2, 4, 4), (x, 0, 0))) for x in (0, 0.5)]
    entries = "".join(f'<DataSet part="{n}" file="{half.name}"/>' for n, half in enumerate(halves))
    (tmp_path / "all.pvd").write_text(
        f'<VTKFile type="Collection"><Collection>{entries}</Collection></VTKFile>'
    )
    views = {"smooth": SQUARE | view, "flat": SQUARE | view | {"interpolate": "flat"}}
    render(tmp_path, case="all.pvd", variables="f", views=views)
    np.testing.assert_allclose(values(tmp_path, "smooth/f"), RIGHT + 2 * UP + 4 * z, atol=1e-5)
    x, y = ((np.floor(axis * 4) + 0.5) / 4 for axis in (RIGHT, UP))
    np.testing.assert_allclose(values(tmp_path, "flat/f"), x + 2 * y + 4 * z, atol=1e-5)


def test_planar_data_needs_no_view_and_faces_the_camera(tmp_path):
    render(tmp_path, case=write(tmp_path / "plane.vtu", block((4, 0, 4), (0, 1.17, 0))))
    np.testing.assert_allclose(values(tmp_path, "mid/f"), RIGHT + 2.34 + 4 * UP, atol=1e-5)


def test_curved_surface_data_needs_no_view(tmp_path):
    sphere = vtkSphereSource()
    sphere.SetThetaResolution(40)
    sphere.SetPhiResolution(40)
    sphere.Update()
    render(tmp_path, case=write(tmp_path / "ball.vtu", sphere.GetOutput()))
    heights = values(tmp_path, "surface/h")
    assert heights[31:33, 31:33].mean() == pytest.approx(0.5 / np.sqrt(3), abs=0.005)
    assert np.isfinite(heights).mean() == pytest.approx(np.pi / 4 / 1.05**2, abs=0.01)


def test_a_series_with_one_mesh_in_every_file_is_compiled_once(tmp_path):
    files = [write(tmp_path / f"flow_{n}.vtu", block((4, 4, 4))).name for n in range(3)]
    series = {"files": [{"name": name, "time": time} for time, name in enumerate(files)]}
    (tmp_path / "flow.vtu.series").write_text(json.dumps(series))
    render(tmp_path, case="flow.vtu.series", variables="f")
    np.testing.assert_allclose(values(tmp_path, "mid/f", 2), RIGHT + 2 * UP + 2, atol=1e-5)
    assert len(list((tmp_path / "out/.vizdask/store").glob("*.map"))) == 1
