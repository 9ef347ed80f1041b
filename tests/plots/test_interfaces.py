"""A surface of blocks is their common boundary, without the faces between them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from vtkmodules import vtkCommonDataModel as model
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkFiltersCore import vtkAppendFilter
from vtkmodules.vtkFiltersGeometry import vtkGeometryFilter

from tests.support import formats
from tests.support.plots import plot, table

pytestmark = pytest.mark.usefixtures("drawn")

BOX, HALF = 2 * (4 * 3 + 4 * 2 + 3 * 2), 2 * (2 * 3 + 2 * 2 + 3 * 2)


def area(folder, case, surface="*", field="p", **keys):
    variables = {"one": {"expr": f"1 + 0 * {field}"}}
    views = {"it": {"integral": {"surface": surface}, **keys}}
    plot(folder, case=str(case), times="last", variables=variables, views=views)
    return table(folder, "it/one")["value"][0]


def blocks(folder, **named):
    whole = model.vtkMultiBlockDataSet()
    for place, (name, data) in enumerate(named.items()):
        whole.SetBlock(place, data)
        whole.GetMetaData(place).Set(whole.NAME(), name)
    return formats.save(whole, folder / "b.vtm", writer="vtkXMLMultiBlockDataWriter")


@pytest.mark.parametrize(
    ("name", "field"),
    [
        *((name, "p") for name in ("vtu", "pvtu", "pvd", "vtm", "vtpc", "ensight")),
        *((name, "p") for name in ("exodus", "exodus_split")),
        ("plot3d", "Density"),
        ("nek5000", "Pressure"),
        ("fluent", "PRESSURE"),
    ],
)
def test_a_box_has_its_area_however_it_is_divided(tmp_path, name, field):
    assert_allclose(area(tmp_path, getattr(formats, name)(tmp_path), field=field), BOX)


@pytest.mark.parametrize("is_alone", [True, False])
def test_a_wall_without_thickness_inside_a_block_keeps_both_its_sides(tmp_path, is_alone):
    joined = vtkAppendFilter()  # it merges no points, just as a solver splits those of a baffle
    for half in formats.halves():
        joined.AddInputData(half)
    joined.Update()
    others = {} if is_alone else {"b": formats.grid()}
    case = blocks(tmp_path, a=joined.GetOutput(), **others)
    assert_allclose(area(tmp_path, case, "a"), 2 * HALF)


@pytest.mark.parametrize("rings", [1, 2])
def test_the_cut_of_an_o_grid_is_no_wall(tmp_path, rings):
    def ring(bottom):
        z, turn, r = np.meshgrid([bottom, bottom + 1], range(5), [1, 2], indexing="ij")
        x, y = r * np.array([1, 0, -1, 0, 1])[turn], r * np.array([0, 1, 0, -1, 0])[turn]
        grid, points = model.vtkStructuredGrid(), vtkPoints()
        points.SetData(numpy_to_vtk(np.stack([x, y, z], -1).reshape(-1, 3).astype(float), True))
        grid.SetDimensions(2, 5, 2)
        grid.SetPoints(points)
        (p := numpy_to_vtk(np.ones(4), True)).SetName("p")
        grid.GetCellData().AddArray(p)
        return grid

    case = blocks(tmp_path, **{f"ring{n}": ring(n) for n in range(rings)})
    assert_allclose(area(tmp_path, case), 2 * (8 - 2) + rings * 4 * 3 * 2**0.5, 1e-6)


def test_a_block_that_is_chosen_alone_keeps_all_its_faces(tmp_path):
    left, right = formats.halves()
    case = blocks(tmp_path, left=left, right=right)
    assert_allclose(area(tmp_path, case, "left"), HALF)
    assert_allclose(area(tmp_path, case, parts="left"), HALF)


def test_a_patch_stands_for_the_faces_under_it(tmp_path):
    skin = vtkGeometryFilter()
    skin.SetInputData(formats.grid())
    skin.Update()
    assert_allclose(area(tmp_path, blocks(tmp_path, a=formats.grid(), b=skin.GetOutput())), BOX)


def test_blocks_that_overlap_keep_the_wall_that_both_have(tmp_path):
    case = blocks(tmp_path, a=formats.grid(), b=formats.grid())
    assert_allclose(area(tmp_path, case), 2 * BOX)


def test_smooth_values_take_nothing_from_an_interface(tmp_path):
    views = {"it": {"section": {"z": 0.7, "surface": "*"}}}
    found = []
    for write in (formats.vtu, formats.pvtu):
        (folder := tmp_path / write.__name__).mkdir()
        plot(folder, case=str(write(folder)), variables=["p"], views=views)
        found.append(np.unique(table(folder, "it/p")["value"].round(3)))
    assert_allclose(*found)
