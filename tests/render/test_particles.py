"""Particles sit where their files put them."""

import shutil

import numpy as np
import pytest
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

from tests.support import foam
from tests.support.campaigns import render, unit_square, values
from tests.support.foam import Encoding
from tests.support.fuzz import fuzz
from tests.support.scenes import SQUARE, exported, write_cloud
from vizdask.errors import InputError
from vizdask.sources import open_case

RIGHT, UP = unit_square()
AT = np.array([[0.25, 0.25, 0.5], [0.75, 0.625, 0.25], [0.375, 0.75, 0.75]])
SIZES, SPEEDS = np.array([0.125, 0.25, 0.1875]), np.array([[1.0, 2, 2], [0, 3, 4], [0, 0, 1]])
ENCODINGS = {
    "text": Encoding(binary=False),
    "binary": Encoding(),
    "single": Encoding(scalar=32),
    "long, turned and packed": Encoding(label=64, order=">", packed=True),
    "without arch": Encoding(has_arch=False),
}


def spray(path, encoding=None, times=("1",)):
    """The first of its three ranks has no particles."""
    fields = {"p": lambda x, y, z, t: x, "U": lambda x, y, z, t: (9, 9, 9)}
    foam.write_case(path, foam.hexes(3), fields, times, lambda c: c[0] * 3 // 1, encoding)
    for time in times:
        for rank, rows in ((1, [0, 2]), (2, [1])):
            folder = path / f"processor{rank}/{time}/lagrangian/spray"
            at = AT[rows] + [0, 0, (float(time) - 1) / 16]
            write_cloud(folder, at, [[0]] * len(rows), encoding, d=SIZES[rows], U=SPEEDS[rows])
    return path


def assert_discs(drawn, expected):
    discs = [np.hypot(RIGHT - x, UP - y) < d / 2 for (x, y, _), d in zip(AT, SIZES, strict=True)]
    np.testing.assert_allclose(drawn, np.select(discs, expected, np.nan), rtol=1e-6)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_cloud_has_its_own_places_sizes_and_values(encoding, tmp_path):
    spray(tmp_path / "case", ENCODINGS[encoding])
    views = {"v": SQUARE | {"particles": "spray", "radius": "d / 2"}, "cut": {"slice": {"z": 0.5}}}
    variables = {"U": {}, "d": {}, "p": {}, "high": {"expr": "z * d"}}
    facts = render(tmp_path, case="case", variables=variables, views=views, formats=["npy", "vtp"])
    assert_discs(values(tmp_path, "v/U"), [3, 5, 1])
    assert_discs(values(tmp_path, "v/high"), AT[:, 2] * SIZES)
    points, found, _ = exported(tmp_path, "v/d")
    np.testing.assert_array_equal(points[found.argsort()], AT[SIZES.argsort()])
    assert "v: 'p' has no values on spray; it is left out." in facts["plan"].notes
    assert "cut: 'd' has no values on the mesh; it is left out." in facts["plan"].notes


@pytest.mark.parametrize("encoding", ["text", "binary"])
def test_barycentric_coordinates_are_those_of_a_cell_a_face_and_a_point(encoding, tmp_path):
    case = foam.write_case(tmp_path / "case", foam.hexes(2, 1, 1), {"p": lambda x, y, z, t: x})
    mesh = (source := open_case(case)).reader(source.steps()[0]).mesh(0)
    face = mesh.points[mesh.face_points[:4]]  # between the two cells, seen from the first
    weights = np.array([0.1, 0.2, 0.3, 0.4])
    folder, labels = case / "1/lagrangian/cloud", [[0, 0, 1], [1, 0, 2]]
    write_cloud(folder, [weights] * 2, labels, ENCODINGS[encoding], d=[1.0, 2.0])
    render(tmp_path, case=case, variables="d", views={"v": {"particles": "cloud"}}, formats="vtp")
    corners = [[[0.25, 0.5, 0.5], *face[[0, 1, 2]]], [[0.75, 0.5, 0.5], *face[[0, 3, 2]]]]
    np.testing.assert_allclose(exported(tmp_path, "v/d")[0], weights @ corners)


def test_particles_outlive_their_case_and_are_mirrored_and_chosen(tmp_path):
    case = spray(tmp_path / "case", times=("1", "2"))
    keys = {"case": case, "variables": {"w": {"expr": "U.z"}}, "formats": "vtp", "keep": "d"}
    render(tmp_path, views={"v": {"particles": "spray"}}, **keys)
    shutil.rmtree(case)
    view = {"particles": "spray", "mirror": {"z": 1}, "only": "d < 0.2", "clip": {"z": [0.6, 9]}}
    render(tmp_path, views={"v": view}, **keys)
    points, found, _ = exported(tmp_path, "v/w", 1)
    assert sorted(zip(points[:, 2], found, strict=True)) == [
        (0.8125, 1),
        (1.1875, -1),
        (1.4375, -2),
    ]


def test_coordinates_and_constants_go_before_a_clouds_fields(tmp_path):
    case = foam.write_case(tmp_path / "case", foam.hexes(2), {"p": lambda x, y, z, t: x})
    write_cloud(case / "1/lagrangian/spray", AT, [[0]] * 3, d=SIZES, y=[7, 8, 9], rho=[5] * 3)
    variables = {"high": {"expr": "rho * y"}, "shape": {"field": "y"}}
    views = {"v": SQUARE | {"particles": "spray", "radius": "d / 2"}}
    render(tmp_path, case=case, variables=variables, constants={"rho": 2}, views=views)
    assert_discs(values(tmp_path, "v/high"), 2 * AT[:, 1])
    assert_discs(values(tmp_path, "v/shape"), [7, 8, 9])


def test_a_scene_goes_on_where_its_cloud_is_empty_and_follows_every_rank(tmp_path):
    case = spray(tmp_path / "case", times="1234")
    for folder in case.glob("*/[14]/lagrangian"):
        shutil.rmtree(folder)
    for time in "23":
        write_cloud(case / f"processor0/{time}/lagrangian/spray", [[0.1, 0.1, 0.5]], [[0]], d=[0.0])
    layers = [{"particles": "spray", "radius": "d / 2"}, {"surface": "zmin", "color": "U"}]
    keys = {"case": case, "variables": "d", "views": {"v": SQUARE | {"layers": layers}}}
    assert render(tmp_path, **keys)["frames"] == 4
    drawn = [values(tmp_path, "v/d", frame)[47, 16] for frame in range(4)]
    np.testing.assert_allclose(drawn, [9 * 3**0.5, 0.125, 0.125, 9 * 3**0.5], rtol=1e-5)
    Encoding().write(
        case / "processor1/2/lagrangian/spray/d", "scalarField", Encoding().numbers([0.2, 0.2])
    )
    for folder in case.glob("*/3/lagrangian"):  # as a user does, to save space
        shutil.rmtree(folder)
    render(tmp_path, **keys)
    assert [values(tmp_path, "v/d", n)[47, 16] for n in (1, 2)] == pytest.approx([0.2, 0.125])


@pytest.mark.parametrize("cells", ["none", "vertices"])
def test_vtk_points_are_particles(cells, tmp_path):
    data, points, writer = vtkPolyData(), vtkPoints(), vtkXMLPolyDataWriter()
    points.SetData(numpy_to_vtk(AT))
    data.SetPoints(points)
    data.point_data["d"] = SIZES
    if cells == "vertices":
        data.SetVerts(vertices := vtkCellArray())
        vertices.SetData(1, numpy_to_vtk(np.array([2, 0, 1]), deep=True))
        data.cell_data["U"] = SPEEDS[[2, 0, 1]]
    else:
        data.point_data["U"] = SPEEDS
    writer.SetInputData(data)
    writer.SetFileName(str(case := tmp_path / "drops.vtp"))
    writer.Write()
    with pytest.raises(InputError, match=r"only points.*particles: mesh"):
        open_case(case)
    render(tmp_path, case=case, views={"v": SQUARE | {"particles": "mesh", "radius": "d / 2"}})
    assert_discs(values(tmp_path, "v/U"), [3, 5, 1])


def test_a_missing_cloud_or_field_and_a_short_list_are_named(tmp_path):
    case = spray(tmp_path / "case")
    with pytest.raises(InputError, match=r"yaml:\d+: .* has no cloud 'sprey'. .*spray"):
        render(tmp_path, case=case, views={"v": {"particles": "sprey"}})
    view = {"particles": "spray"}
    with pytest.raises(InputError, match=r"the cloud 'spray' of .* has no field 'T'"):
        render(tmp_path, case=case, variables="T", views={"v": view})
    with pytest.raises(InputError, match="particles have no gradients"):
        render(tmp_path, case=case, variables="d", views={"v": view | {"radius": "div(U)"}})
    write_cloud(case / "processor1/1/lagrangian/spray", AT[:2], [[0]] * 2, d=SIZES[:1])
    with pytest.raises(InputError, match="spray/d: it has 1 values for 2 particles"):
        render(tmp_path, case=case, variables="d", views={"v": view})


@pytest.mark.parametrize("encoding", ["text", "binary"])
def test_damaged_clouds_are_read_or_refused(encoding, tmp_path):
    case = spray(tmp_path / "case", ENCODINGS[encoding])
    folder = case / "processor2/1/lagrangian/spray"
    write_cloud(folder, [[0.1, 0.2, 0.3, 0.4]], [[0, 0, 1]], ENCODINGS[encoding])

    def read():
        step = (source := open_case(case, clouds=["spray"])).steps()[0]
        for piece in range(3):
            if len(labels := np.arange(len(source.reader(step).particles("spray", step, piece)))):
                source.reader(step).read_points("lagrangian/spray/U", step, piece, labels)

    fuzz([*case.glob("*/1/lagrangian/spray/[pU]*")], read, 60)
