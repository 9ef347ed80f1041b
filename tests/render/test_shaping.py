"""Clipping, `only`, several planes, lines, thin walls and geometry files."""

import itertools
from xml.etree import ElementTree

import numpy as np
import pytest
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersCore import vtkMassProperties
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

from tests.support import foam, formats
from tests.support.campaigns import pixels, render, unit_square, values
from vizdask.errors import InputError
from vizdask.mesh.clipping import clip
from vizdask.mesh.polygons import Polygons
from vizdask.tasks.drawing import composition

RIGHT, UP = unit_square()
SQUARE = {"camera": "top", "region": {"x": [0, 1], "y": [0, 1]}}
CUT = SQUARE | {"slice": {"z": 0.4}}
FIELDS = {
    "p": lambda x, y, z, t: x + 2 * y + 4 * z,
    "alpha.water": lambda x, y, z, t: x + y - t / 10,
    "U": lambda x, y, z, t: (x, 2 * y, t + 0 * z),
    "r": lambda x, y, z, t: np.hypot(np.hypot(x - 0.5, y - 0.5), z - 0.5),
}


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cube")
    return foam.write_case(folder, foam.hexes(8), FIELDS, "12", lambda c: (c > 0.44) @ [1, 2, 4])


@pytest.mark.parametrize("interpolate", ["smooth", "flat"])
@pytest.mark.parametrize("shape", [{"slice": {"z": 0.4}}, {"surface": "zmax"}, {"iso": {"p": 3.5}}])
def test_a_clip_leaves_exactly_its_box_and_changes_no_value(case, shape, interpolate, tmp_path):
    whole = SQUARE | shape | {"interpolate": interpolate}
    views = {"whole": whole, "box": whole | {"clip": {"x": [0.2, 0.7], "y": [0.33, 2]}}}
    render(tmp_path, case=case, variables="r", views=views)
    inside = (RIGHT > 0.2) & (RIGHT < 0.7) & (UP > 0.33)
    expected = np.where(inside, values(tmp_path, "whole/r"), np.nan)
    assert np.isfinite(expected).sum() > 500
    np.testing.assert_allclose(values(tmp_path, "box/r"), expected, atol=1e-5)


@pytest.mark.parametrize("box", [{"x": [2, 3]}, {"z": [0.6, 1]}], ids=["the mesh", "the plane"])
def test_a_clip_that_misses_is_refused(case, box, tmp_path):
    with pytest.raises(InputError, match="'clip' leaves nothing of this view"):
        render(tmp_path, case=case, variables="r", views={"v": CUT | {"clip": box}})


@pytest.mark.parametrize("seed", range(20))
def test_the_two_sides_of_a_clip_add_up_to_the_polygon(seed):
    random = np.random.default_rng(seed)
    count = random.integers(3, 9)
    angles = (np.arange(count) + random.uniform(0, 0.5, count)) * 2 * np.pi / count
    corners = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    rims = np.column_stack([np.arange(count), np.roll(np.arange(count), -1)]).astype(np.int32)
    polygon, heights = Polygons(corners, rims, np.zeros(count, np.int32)), random.normal(size=count)
    sides = [clip(polygon, sign * heights) for sign in (1, -1)]
    areas = [side.polygons.areas()[1][:, 2] for side in sides]
    assert all((area >= 0).all() for area in areas)
    assert sum(map(np.sum, areas)) == pytest.approx(polygon.areas()[1][0, 2])
    assert (sides[0].corners.apply(heights[:, None]) > -1e-6).all()


def test_only_cuts_along_the_smooth_contour_of_each_step(case, tmp_path):
    view = CUT | {"only": "alpha.water > 0.805 and y < 0.8"}
    render(tmp_path, case=case, variables="p", views={"v": view})
    inner = np.s_[8:56, 8:56]
    for frame, level in enumerate([0.905, 1.005]):
        expected = np.where((level < RIGHT + UP) & (UP < 0.8), RIGHT + 2 * UP + 1.6, np.nan)
        np.testing.assert_allclose(values(tmp_path, "v/p", frame)[inner], expected[inner], 1e-5)


@pytest.mark.parametrize(("only", "share"), [("n >= 1", 0.25), ("n <= 0", 0.75), ("n > 1", 0)])
def test_only_tells_equal_from_greater_and_says_when_nothing_is_left(only, share, tmp_path):
    foam.write_case(tmp_path / "case", foam.hexes(4), {"n": lambda x, y, z, t: x < 0.25})
    view = CUT | {"only": only, "interpolate": "flat"}
    facts = render(tmp_path, case="case", variables="n", views={"v": view})
    assert np.isfinite(values(tmp_path, "v/n")).mean() == share
    assert ("'only' leaves nothing" in str(facts.get("warnings"))) == (share == 0)


def test_a_clip_that_misses_an_iso_surface_is_named(case, tmp_path):
    view = {"iso": {"r": 0.3}, "clip": {"x": [0, 0.1]}}
    facts = render(tmp_path, case=case, variables="r", views={"v": view})
    assert "'clip' leaves nothing of the iso-surface" in str(facts["warnings"])


def test_of_several_planes_the_nearest_is_seen(case, tmp_path):
    view = {"slice": {"x": [0.3, 0.7]}, "camera": {"position": [9.5, 9.5, 0.5]}}
    variables = {"at": {"expr": "x"}}
    render(tmp_path, case=case, variables=variables, views={"v": view | {"interpolate": "flat"}})
    row = values(tmp_path, "v/at")[32]
    runs = [(x, len(list(run))) for x, run in itertools.groupby(row[np.isfinite(row)])]
    assert [x for x, _ in runs] == pytest.approx([0.7, 0.3])
    assert runs[1][1] / runs[0][1] == pytest.approx(0.4, abs=0.04)


def test_parts_choose_blocks(tmp_path):
    case, cut = formats.vtm(tmp_path), {"slice": {"z": 0.7}, "region": {"x": [0, 4], "y": [0, 3]}}
    views = {"all": cut, "left": cut | {"parts": "left"}, "right": cut | {"parts": "ri*"}}
    render(tmp_path, case=case, variables="p", views=views)
    whole, left, right = (np.isfinite(values(tmp_path, f"{view}/p")) for view in views)
    assert left.any() and right.any() and ((left ^ right) == whole).all()
    with pytest.raises(InputError, match=r"no part 'lefft'.*left"):
        render(tmp_path, case=case, variables="p", views={"v": cut | {"parts": "lefft"}})


def test_edges_and_outlines_darken_their_lines_and_nothing_else(tmp_path):
    cells = foam.with_hole(foam.hexes(4), [0.25, 0.25, 0], [0.5, 0.75, 1])
    foam.write_case(tmp_path / "case", cells, FIELDS)
    views = {"plain": CUT, "edges": CUT | {"edges": True}, "outline": CUT | {"outline": "wall"}}
    render(tmp_path, case="case", variables="p", views=views, size=[128, 128])
    plain, edges, outline = (pixels(tmp_path, f"{view}/p").sum(axis=2) for view in views)
    x, y = (128 * axis for axis in unit_square(128))
    to_grid = np.minimum(*(np.abs((axis + 16) % 32 - 16) for axis in (x, y)))
    to_wall = np.abs(np.maximum(np.abs(x - 48) - 16, np.abs(y - 64) - 32))
    in_fluid = np.isfinite(values(tmp_path, "plain/p"))
    for picture, distance, shown in ((edges, to_grid, in_fluid), (outline, to_wall, True)):
        assert (picture < plain - 20)[(distance < 0.6) & shown].all()
        assert (picture == plain)[distance > 2].all()
    np.testing.assert_array_equal(values(tmp_path, "edges/p"), values(tmp_path, "plain/p"))


@pytest.mark.parametrize("interpolate", ["smooth", "flat"])
@pytest.mark.parametrize("piece_of", [None, lambda c: (c[:2] > 0.5) @ [1, 2]], ids=["one", "four"])
def test_a_wall_of_no_thickness_shows_the_side_that_faces_the_camera(
    piece_of, interpolate, tmp_path
):
    def is_baffle(centre):
        return centre[0] == 0.5 and (np.abs(centre[1:] - 0.5) < 0.3).all()

    fields = {"p": lambda x, y, z, t: np.sign(x - 0.5)}
    case = tmp_path / "case"
    foam.write_case(case, foam.hexes(8), fields, piece_of=piece_of, is_baffle=is_baffle)
    for file in case.rglob("1/p"):
        file.write_bytes(file.read_bytes().replace(b"body {", b"body { type zeroGradient; } no {"))
    cameras = {"a": "+x", "b": "-x", "c": "iso"}
    cameras["d"] = {"position": [2, 0.1, 1.3], "projection": "perspective"}
    wall = {"surface": "body", "interpolate": interpolate}
    views = {name: wall | {"camera": camera} for name, camera in cameras.items()}
    render(tmp_path, case=case, variables="p", views=views)
    for view, side in zip(views, (1, -1, -1, 1), strict=True):
        drawn = values(tmp_path, f"{view}/p")
        assert set(drawn[np.isfinite(drawn)]) == {side}


def test_an_iso_surface_that_is_drawn_in_batches_has_the_same_values(case, tmp_path, monkeypatch):
    keys = {"case": case, "variables": {"p": {}, "flow": {"lic": "U"}}, "size": [128, 128]}
    keys["views"] = {"v": {"iso": {"r": 0.4}, "body": "zmin"}}
    render(tmp_path / "once", **keys)
    monkeypatch.setattr(composition, "POLYGONS_AT_ONCE", 60)
    render(tmp_path / "batches", **keys)
    for name in ("v/p", "v/flow"):
        once, batches = (values(tmp_path / each, name) for each in ("once", "batches"))
        np.testing.assert_allclose(batches, once, atol=1e-5)
        differences = pixels(tmp_path / "once", name) - pixels(tmp_path / "batches", name)
        assert (np.abs(differences) > 90).mean() < 0.002  # a coarse ball's light has seams


def test_vtp_files_hold_the_shape_with_all_components_and_a_pvd_their_times(case, tmp_path):
    view = {"slice": {"z": 0.4}, "clip": {"x": [0.2, 0.8], "y": [-0.8, 0.8]}, "mirror": "y"}
    render(tmp_path, case=case, variables="U", views={"v": view}, formats="vtp")
    entries = ElementTree.parse(tmp_path / "out/v/U.pvd").findall("Collection/DataSet")
    assert [(e.get("timestep"), e.get("file")) for e in entries] == [
        ("1.0", "U/000000.vtp"),
        ("2.0", "U/000001.vtp"),
    ]
    reader, size = vtkXMLPolyDataReader(), vtkMassProperties()
    reader.SetFileName(str(tmp_path / "out/v/U/000001.vtp"))
    size.SetInputConnection(reader.GetOutputPort())
    size.Update()
    assert size.GetSurfaceArea() == pytest.approx(0.6 * 1.6)
    points = vtk_to_numpy(reader.GetOutput().GetPoints().GetData())
    stored = vtk_to_numpy(reader.GetOutput().GetPointData().GetArray("U"))
    np.testing.assert_allclose(stored, points * [1, 2, 0] + [0, 0, 2], atol=1e-5)
    assert not render(tmp_path, case=case, variables="U", views={"v": view}, formats="vtp")[
        "phases"
    ]
