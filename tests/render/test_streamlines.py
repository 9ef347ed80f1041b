"""Streamlines, against flows whose lines are known and against VTK's tracer."""

import shutil

import numpy as np
import pytest
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkPolyData
from vtkmodules.vtkFiltersFlowPaths import vtkStreamTracer
from vtkmodules.vtkFiltersGeneral import vtkDataSetTriangleFilter
from vtkmodules.vtkIOParallel import vtkPOpenFOAMReader

from tests.support import foam
from tests.support.campaigns import VARIANT, pixels, render, values
from tests.support.scenes import SQUARE, exported
from vizdask.errors import InputError
from vizdask.planning.extraction import case_tasks

MESHES = {
    "hexahedra": lambda: foam.hexes(6),
    "tetrahedra": lambda: foam.tetrahedra(4),
    "polyhedra": foam.hanging_nodes,
}
AXIS = np.array([0.2, -0.3, 1]) / np.linalg.norm([0.2, -0.3, 1])


def rotation(x, y, z, t):
    return tuple(np.cross(AXIS, np.column_stack([x, y, z]) - 0.5).T)


def lines(folder, seeds, variables="U", **keys):
    view = {"streamlines": "U", "seeds": seeds} | keys
    facts = render(folder, case="case", variables=variables, views={"v": view}, formats="vtp")
    return *exported(folder, "v/U"), facts.get("warnings")


def length(points, ends):
    return np.linalg.norm(points[ends[:, 0]] - points[ends[:, 1]], axis=1).sum()


@pytest.mark.parametrize("mesh", MESHES)
@pytest.mark.parametrize("pieces", [1, 4])
def test_a_rigid_rotation_closes_after_ten_turns(mesh, pieces, tmp_path, monkeypatch):
    monkeypatch.setattr(case_tasks, "CELLS_PER_MESH_GROUP", 100)
    piece_of = (lambda c: (c[0] > 0.5) + 2 * (c[1] > 0.5)) if pieces > 1 else None
    foam.write_case(tmp_path / "case", MESHES[mesh](), {"U": rotation}, piece_of=piece_of)
    radius = 0.16
    seed = 0.5 + radius * (arm := np.cross(AXIS, [1, 0.3, 0])) / np.linalg.norm(arm)
    points, vectors, ends, _ = lines(
        tmp_path, {"points": [seed.tolist()]}, length=20 * np.pi * radius
    )
    np.testing.assert_allclose(np.linalg.norm(points - 0.5, axis=1), radius, rtol=1e-3)
    np.testing.assert_allclose((points - 0.5) @ AXIS, 0, atol=1e-3 * radius)
    assert length(points, ends) == pytest.approx(40 * np.pi * radius, rel=1e-3)
    np.testing.assert_allclose(vectors, np.transpose(rotation(*points.T, 0)), atol=1e-5)
    # Its two far ends come back to the seed, from which the two halves start.
    tips = points[np.bincount(ends.ravel()) == 1]
    assert (np.linalg.norm(tips - seed, axis=1) < 1e-3 * radius).sum() >= 4


def test_they_agree_with_the_tracer_of_vtk_on_the_example(tmp_path):
    seeds = [[-2.5, y, z] for y in (-1.4, -0.9, 0.9, 1.5) for z in (0.8, 1.4)]
    (tmp_path / "case").symlink_to(VARIANT)
    view = {"streamlines": "U", "seeds": {"points": seeds}}
    render(tmp_path, case="case", variables="U", views={"v": view}, formats="vtp", times="last")
    ours, _, ends = exported(tmp_path, "v/U")
    reader, points, source = vtkPOpenFOAMReader(case_type=0), vtkPoints(), vtkPolyData()
    reader.SetFileName(str(VARIANT / "case.foam"))
    reader.UpdateInformation()
    reader.UpdateTimeStep(66)
    points.SetData(numpy_to_vtk(np.array(seeds), deep=True))
    source.SetPoints(points)
    tracer = vtkStreamTracer(maximum_propagation=30, integrator_type=2)
    # Its test for being inside a polyhedron lets lines fly on straight, so it gets tetrahedra.
    tracer.SetInputData(vtkDataSetTriangleFilter()(reader.GetOutput().GetBlock(0)))
    tracer.SetInterpolatorTypeToCellLocator()
    tracer.SetSourceData(source)
    tracer.SetInputArrayToProcess(0, 0, 0, 0, "U")
    tracer.Update()
    theirs = vtk_to_numpy(tracer.GetOutput().GetPoints().GetData())
    starts, spans = ours[ends[:, 0]], ours[ends[:, 1]] - ours[ends[:, 0]]
    arms = theirs[:, None] - starts
    along = ((arms * spans).sum(axis=2) / (spans * spans).sum(axis=1)).clip(0, 1)
    apart = np.linalg.norm(arms - along[..., None] * spans, axis=2).min(axis=1)
    assert (theirs[:, 0] > 8).sum() >= len(seeds) == tracer.GetOutput().GetNumberOfLines()
    # The cells are from 0.125 to 0.5 wide, and the two programs weigh them differently at points.
    assert np.median(apart) < 0.02 and apart.max() < 0.1


@pytest.mark.parametrize("ranks", [False, True])
def test_a_line_goes_on_beyond_cyclic_patches(ranks, tmp_path):
    piece_of = (lambda c: c[0] > 0.5) if ranks else None
    pair = [("xmin", "xmax", lambda x, y, z: (x + 1, y, z))]
    fields = {"U": lambda x, y, z, t: (1, 0.2, 0)}
    foam.write_case(tmp_path / "case", foam.hexes(4), fields, "1", piece_of, cyclics=pair)
    points, _, ends, _ = lines(tmp_path, {"points": [[0.3, 0.5, 0.4]]})
    assert length(points, ends) == pytest.approx(np.hypot(5, 1), rel=0.01)
    laps = (points[:, 1] - 0.5) / 0.2 + 0.3 - points[:, 0]
    np.testing.assert_allclose(laps, laps.round(), atol=1e-4)
    assert set(laps.round()) == {-3, -2, -1, 0, 1, 2}


def test_a_line_turns_with_a_sector(tmp_path):
    pair = [("ymin", "xmin", lambda x, y, z: (-y, x, z))]
    fields = {"U": lambda x, y, z, t: (-y, x, 0.05)}
    foam.write_case(tmp_path / "case", foam.hexes(6), fields, cyclics=pair)
    points, *_ = lines(tmp_path, {"points": [[0.3, 0.4, 0.5]]})
    np.testing.assert_allclose(np.hypot(*points.T[:2]), 0.5, rtol=2e-3)
    assert np.ptp(points[:, 2]) == pytest.approx(1, abs=0.01)


def test_a_line_ends_at_a_wall_of_no_thickness_and_keeps_to_a_plane_case(tmp_path):
    fields = {"U": lambda x, y, z, t: (1, 0, 3)}
    keys = {"is_baffle": lambda c: abs(c[0] - 0.5) < 1e-9}
    keys["types"] = dict.fromkeys(("zmin", "zmax"), "type empty;")
    foam.write_case(tmp_path / "case", foam.hexes(4, 4, 1), fields, **keys)
    points, *_ = lines(tmp_path, {"points": [[0.2, 0.4, 0.5]]})
    np.testing.assert_allclose(
        [points.min(0), points.max(0)], [[0, 0.4, 0.5], [0.5, 0.4, 0.5]], atol=0.01
    )


def test_a_patch_gets_its_seeds_evenly_however_its_faces_are_graded_or_shared_out(tmp_path):
    found, cells = [], foam.hexes(2, [0, 0.02, 0.05, 0.1, 0.2, 1], 3)
    for name, piece_of in (("whole", None), ("ranks", lambda c: c[2] > 0.4)):
        fields = {"U": lambda x, y, z, t: (1, 0, 0)}
        foam.write_case(tmp_path / name / "case", cells, fields, piece_of=piece_of)
        points, *_ = lines(tmp_path / name, {"patch": "xmin", "count": 16})
        found.append(np.unique(points[:, 1:].round(4), axis=0))
    np.testing.assert_array_equal(*found)
    gaps = np.sort(np.linalg.norm(found[0] - found[0][:, None], axis=2), axis=1)[:, 1]
    assert len(gaps) == 16 and gaps.min() > 0.17


def test_a_mirrored_half_gives_the_lines_of_the_whole(tmp_path):
    fields = {"U": lambda x, y, z, t: (1 + x, -y, 0.1), "p": lambda x, y, z, t: x}
    seeds = {"from": [0.3, -0.4, 0.4], "to": [0.3, 0.4, 0.4], "count": 5}
    view = {"streamlines": "U", "seeds": seeds, "radius": 0.02, "camera": "top"}
    view["region"] = {"x": [0.25, 0.75], "y": [-0.5, 0.5]}
    keys = {"case": "case", "variables": {"v": {"expr": "U.y", "range": [-1, 1]}}}
    foam.write_case(tmp_path / "whole/case", foam.hexes(8, np.linspace(-1, 1, 17), 4), fields)
    plane = {"ymin": "type symmetryPlane;"}
    foam.write_case(tmp_path / "half/case", foam.hexes(8, 8, 4), fields, types=plane)
    render(tmp_path / "whole", views={"v": view}, **keys)
    assert not render(tmp_path / "half", views={"v": view}, mirror="y", **keys).get("warnings")
    whole, half = (values(tmp_path / name, "v/v") for name in ("whole", "half"))
    assert np.nanmin(whole) < -0.3 and (np.isnan(whole) != np.isnan(half)).mean() < 0.005
    # Where the inlet and the outlet meet the plane of symmetry, their values count on it.
    assert np.nanmax(np.abs(whole - half)[:, 8:56]) < 0.01


def test_tubes_are_as_wide_as_their_radius_and_end_at_a_clip(tmp_path):
    foam.write_case(tmp_path / "case", foam.hexes(3), {"U": lambda x, y, z, t: (1 + y, 0, 0)})
    view = {"streamlines": "U", "seeds": {"points": [[0.5, 0.5, 0.5]]}, "radius": "U.x / 12"}
    view |= SQUARE | {"clip": {"x": [0.26, 2]}, "opacity": 0.5, "color": "black"}
    render(tmp_path, case="case", views={"v": view})
    picture = pixels(tmp_path, "v/scene")[..., 0]
    assert (picture[:, 40] < 240).sum() == 16
    assert np.flatnonzero(picture[32] < 240)[0] == round(64 * (0.26 - 0.125) - 0.5)
    assert np.ptp(picture[30, 24:56]) <= 1  # no joint shows


def test_seeds_outside_the_mesh_are_named(tmp_path):
    cells = foam.with_hole(foam.hexes(3), 0.3, 0.7)
    foam.write_case(
        tmp_path / "case", cells, {"U": lambda x, y, z, t: (1, 0, 0), "p": lambda x, y, z, t: x}
    )
    inside, hole = [0.1, 0.1, 0.1], [0.5, 0.5, 0.5]
    with pytest.raises(
        InputError, match=r"yaml:\d+: the seed \(2, 0.5, 0.5\) lies outside.*x from 0 to 1"
    ):
        lines(tmp_path, {"points": [inside, [2, 0.5, 0.5]]})
    with pytest.raises(InputError, match="every seed lies outside the mesh"):
        lines(tmp_path, {"from": [2, 0, 0], "to": [2, 1, 0]})
    with pytest.raises(InputError, match="no streamlines of U at t = 1: every seed lies outside"):
        lines(tmp_path, {"points": [hole]})
    with pytest.raises(InputError, match="no patch 'inlet'"):
        lines(tmp_path, {"patch": "inlet"})
    with pytest.raises(InputError, match="'p' is not a vector"):
        lines(tmp_path, {"points": [inside]}, streamlines="p")
    assert not (tmp_path / "out/v/U").exists()
    (warning,) = lines(tmp_path, {"points": [inside, hole]})[3]
    assert "seeds outside its mesh give no streamlines: (0.5, 0.5, 0.5)" in warning


def test_a_moving_mesh_has_lines_while_it_holds_their_seeds(tmp_path):
    for time in "123":
        cells = foam.hexes(np.linspace(0, 1, 3) + int(time), 2, 2)
        one = foam.write_case(tmp_path / time, cells, {"U": lambda *_: (1, 0, 0)}, time)
        shutil.copytree(one / "constant/polyMesh", one / f"{time}/polyMesh")
        shutil.copytree(one, tmp_path / "case", dirs_exist_ok=True)
    layers = [{"streamlines": "U", "seeds": {"points": [[2.4, 0.4, 0.4]]}, "radius": "D / 10"}]
    view = {"layers": [*layers, {"surface": "zmin", "color": "red"}], "camera": "top"}
    render(tmp_path, case="case", variables="U", constants={"D": 1}, views={"v": view})
    widths = [np.isfinite(values(tmp_path, "v/U", frame)[:, 32]).sum() for frame in range(3)]
    assert widths == [0, 4, 0]


@pytest.mark.parametrize(
    ("axis", "level", "seeds"),
    [
        ("z", 0.5, {"patch": "xmin", "count": 8}),
        ("z", 0.99, {"patch": "xmin", "count": 8}),
        ("y", 0.01, {"patch": "xmin", "count": 8}),
        ("z", 0.7, {"from": [0.1, 1 / 16, 0.1], "to": [0.1, 15 / 16, 0.9], "count": 8}),
    ],
)
def test_a_plane_case_shows_all_its_lines_face_on_wherever_the_slice_is(
    axis, level, seeds, tmp_path
):
    types = dict.fromkeys((f"{axis}min", f"{axis}max"), "type empty;")
    cells = foam.hexes(4, 4, 1) if axis == "z" else foam.hexes(4, 1, 4)
    foam.write_case(tmp_path / "case", cells, {"U": lambda x, y, z, t: (1, 0, 0)}, types=types)
    sheet = {"slice": {axis: level}, "color": "red"}
    tubes = {"streamlines": "U", "seeds": seeds, "color": "black", "radius": 0.01}
    render(tmp_path, case="case", views={"v": {"layers": [sheet, tubes]}}, size=[200, 200])
    picture = pixels(tmp_path, "v/scene")
    assert (picture[8:-8, 8:-8, 1] < 128).all()  # no background
    for column in (30, 170):
        edges = np.flatnonzero(np.diff(picture[8:-8, column, 0] < 128)) + 8.5
        middles = edges.reshape(-1, 2).mean(axis=1)
        np.testing.assert_allclose(np.diff(middles), [24] * 7, rtol=0.25)  # no two are twins


def test_lines_from_a_patch_of_a_solid_case_keep_their_depth(tmp_path):
    foam.write_case(tmp_path / "case", foam.hexes(4), {"U": lambda x, y, z, t: (1, 0, 0)})
    layers = [{"slice": {"z": 0.4}}, {"streamlines": "U", "seeds": {"patch": "xmin"}}]
    camera = {"direction": [-1, -1.25, 0.62], "projection": "perspective"}
    views = {"v": {"layers": layers}, "w": {"layers": layers, "camera": camera}}
    render(tmp_path, case="case", variables="U", views=views)
    np.testing.assert_array_equal(pixels(tmp_path, "v/U"), pixels(tmp_path, "w/U"))
