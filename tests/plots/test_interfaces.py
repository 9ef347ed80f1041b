"""A surface of blocks is their common boundary, without the faces between them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from vtkmodules import vtkCommonDataModel as model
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
