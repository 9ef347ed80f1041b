"""The numbers of probes, lines, sections and integrals, against formulas and OpenFOAM."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkFiltersSources import vtkPlaneSource
from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

from tests.support import foam
from tests.support.campaigns import VARIANT
from tests.support.plots import cells, plot, table
from vizdask.errors import InputError

pytestmark = pytest.mark.usefixtures("drawn")

FIELDS = {
    "p": lambda x, y, z, t: t * (1 + 2 * x + 3 * y - z),
    "U": lambda x, y, z, t: (x, 2 * y + 1, 0 * z),
}
UNEVEN = [0.0, 0.1, 0.25, 0.5, 0.75, 0.85, 1.0]


def block(folder, **options):
    """The unit cube without its middle, from 0.25 to 0.75, in ranks that cut through that body."""
    cells = foam.with_hole(foam.hexes(UNEVEN), 0.25, 0.75)
    options = {"piece_of": lambda c: (c[0] > 0.5) + 2 * (c[1] > 0.5)} | options
    return foam.write_case(folder / "case", cells, FIELDS, ["1", "2"], **options)


def cube(folder):
    return foam.write_case(folder / "case", foam.hexes(UNEVEN), FIELDS, ["1"], lambda c: c[2] > 0.5)


def test_they_are_what_openfoams_function_objects_give(tmp_path):
    theirs = json.loads(Path(__file__).with_name("openfoam.json").read_text())
    line = {"from": theirs["ends"][0], "to": theirs["ends"][1], "points": theirs["points"]}
    variables = {"p": {}, "force": {"expr": "1.2 * p * normal"}, "flux": {"expr": "dot(U, normal)"}}
    views = {
        "cell": {"line": line, "interpolate": "flat"},
        "cellPoint": {"line": line, "interpolate": "cellPoint"},
        "body": {"integral": {"surface": "body"}, "variables": "force"},
        "outlet": {"integral": {"surface": "outlet"}, "variables": "flux"},
        "all": {"integral": "volume"},
    }
    plot(tmp_path, case=VARIANT, times="last", variables=variables, views=views)
    for scheme in ("cell", "cellPoint"):
        expected = np.array(theirs[scheme], float)
        assert 0 < np.isnan(expected).sum() < 5  # it passes through the body
        assert_allclose(table(tmp_path, f"{scheme}/p")["value"], expected, atol=5e-6)
    force = table(tmp_path, "body/force")
    assert_allclose([force[axis][0] for axis in "xyz"], theirs["pressure"], atol=1e-6)
    assert_allclose(table(tmp_path, "outlet/flux")["value"], theirs["flux"], 1e-6)
    assert_allclose(table(tmp_path, "all/p")["value"], theirs["volume"], 1e-6)


@pytest.mark.parametrize("mesh", [lambda: foam.hexes(UNEVEN), foam.hanging_nodes])
def test_probes_and_lines_give_a_linear_field_exactly(mesh, tmp_path):
    foam.write_case(tmp_path / "case", mesh(), FIELDS, ["1", "2"], lambda c: c[0] > 0.5)
    probes = {"b": [0.5, 0.5, 0.5], "a": [0.31, 0.62, 0.43], "wall": [0.4, 0.3, 0]}
    line = {"from": [0.2, 0.3, 0.4], "to": [0.8, 0.7, 0.4], "points": 9}
    plot(tmp_path, variables=["p", "U"], views={"taps": {"probes": probes}, "cut": {"line": line}})
    assert cells(tmp_path, "taps/p")[0] == ["time", "b", "a", "wall"]
    for name, point in probes.items():
        assert_allclose(
            table(tmp_path, "taps/p")[name], [FIELDS["p"](*point, t) for t in (1, 2)], 2e-5
        )
    assert cells(tmp_path, "cut/U")[0] == ["time", "s", "x", "y", "z", "value"]
    rows = table(tmp_path, "cut/U")
    assert_allclose(rows["time"], [1] * 9 + [2] * 9)
    assert_allclose(rows["s"][:9], np.linspace(0, np.hypot(0.6, 0.4), 9))
    assert_allclose(rows["value"], np.hypot(rows["x"], 2 * rows["y"] + 1), 2e-5)


def test_probes_in_a_file_of_flat_cells(tmp_path):
    plane = vtkPlaneSource()
    plane.SetResolution(5, 4)
    plane.Update()
    points = vtk_to_numpy(plane.GetOutput().GetPoints().GetData())
    (values := numpy_to_vtk(points[:, 0] + 3.0 * points[:, 1])).SetName("f")
    plane.GetOutput().GetPointData().AddArray(values)
    writer = vtkXMLPolyDataWriter()
    writer.SetFileName(str(tmp_path / "flat.vtp"))
    writer.SetInputData(plane.GetOutput())
    writer.Write()
    line = {"from": [-0.4, -0.3, 0], "to": [0.8, 0.3, 0], "points": 7}
    plot(tmp_path, case="flat.vtp", variables=["f"], views={"cut": {"line": line}})
    rows = table(tmp_path, "cut/f")
    expected = np.where(rows["x"] < 0.5, rows["x"] + 3 * rows["y"], np.nan)
    assert_allclose(rows["value"], expected, atol=1e-6)


@pytest.mark.parametrize("interpolate", ["smooth", "flat"])
def test_a_section_goes_once_around_a_body_whatever_its_ranks(interpolate, tmp_path):
    view = {"section": {"surface": "body", "z": 0.4}, "interpolate": interpolate}
    found = []
    for name, options in (("split", {}), ("whole", {"piece_of": None})):
        block(tmp_path / name, **options)
        plot(tmp_path / name, times="last", variables=["p"], views={"cp": view})
        found.append(rows := table(tmp_path / name, "cp/p"))
    for column in rows:
        assert_allclose(found[0][column], rows[column], 1e-6)
    steps = np.abs(np.diff(rows["x"])) + np.abs(np.diff(rows["y"]))
    assert_allclose(np.diff(rows["s"]), steps)
    assert_allclose(rows["z"], 0.4)
    if interpolate == "flat":  # the faces' own values
        assert_allclose(rows["s"], 0.125 + 0.25 * np.arange(8))
        assert_allclose(rows["value"], FIELDS["p"](rows["x"], rows["y"], 0.375, 2), 1e-6)
    else:
        assert (rows["s"][-1], rows["x"][0], rows["x"][-1]) == (2, 0.75, 0.75)


@pytest.mark.parametrize("keys", [{"y": 0}, {"y": 1}, {"y": 0.3}])
def test_a_section_along_the_edge_of_its_patch_as_on_a_plane_of_symmetry(keys, tmp_path):
    cube(tmp_path)
    views = {"cp": {"section": {"surface": "zmin"} | keys}}
    views["both"] = views["cp"] | {"mirror": "y", "clip": {"x": [0.2, 0.9]}, "only": "x < 0.6"}
    plot(tmp_path, variables=["p"], views=views)
    rows = table(tmp_path, "cp/p")
    assert_allclose([rows["x"], rows["s"]], [UNEVEN, UNEVEN])
    if keys["y"] == 0.3:
        assert_allclose(rows["value"][1:-1], FIELDS["p"](rows["x"], 0.3, 0, 1)[1:-1], 2e-5)
    assert_allclose(table(tmp_path, "both/p")["x"][[0, -1]], [0.2, 0.6], 2e-5)


def test_the_force_on_a_body_is_its_buoyancy_and_builds_up_along_it(tmp_path):
    block(tmp_path)
    variables = {"p": {}, "U": {}, "force": {"expr": "p * normal"}}
    views = {"drag": {"integral": {"surface": "body"}, "along": "x"}}
    views["mean"] = {"average": {"surface": "xmax"}}
    plot(tmp_path, variables=variables, views=views)
    force = table(tmp_path, "drag/force")
    assert list(force) == ["time", "x", "y", "z"]
    assert_allclose([force[a] for a in "xyz"], -np.outer([2, 3, -1], [1, 2]) / 8, 1e-6)
    along = table(tmp_path, "drag/force-along")
    first = along["time"] == 1
    assert_allclose(along["position"][first], np.linspace(0.25, 0.75, 201))
    assert_allclose(along["y"][first], -3 * 0.25 * (along["position"][first] - 0.25), atol=1e-6)
    assert_allclose(along["x"][first][[0, -2, -1]], [2.5 / 4, 2.5 / 4, -2 / 8], 1e-6)
    assert_allclose(table(tmp_path, "mean/p")["value"], [4, 8], 1e-6)
    middles, widths = np.convolve(UNEVEN, [0.5, 0.5], "valid"), np.diff(UNEVEN)
    assert_allclose(table(tmp_path, "mean/U")["value"], np.hypot(1, 2 * middles + 1) @ widths, 1e-6)


def test_mirror_clip_and_only_choose_what_is_counted(tmp_path):
    cube(tmp_path)
    variables = {"U": {}, "one": {"expr": "1 + 0 * p"}, "Uy": {"expr": "U.y"}}
    variables["flux"] = {"expr": "dot(U, normal)"}
    wall, cut = {"integral": {"surface": "xmax"}}, {"integral": {"slice": {"x": 0.4}}}
    volume = {"integral": {"volume": None}, "variables": ["U", "one"]}
    views = {
        "wall": wall,
        "cut": cut | {"clip": {"y": [-0.3, 0.6], "z": [0.2, 0.7]}},
        "wet": cut | {"mirror": "none", "only": "z > 0.4", "variables": "one"},
        "dry": {"average": {"surface": "xmax"}, "only": "z > 2", "variables": "one"},
        "all": volume | {"along": "y"},
        "box": volume | {"clip": {"x": [0.2, 0.6], "y": [-0.3, 2]}, "only": "z > 0.5"},
        "taps": {"probes": {"a": [0.4, 0.3, 0.5], "b": [0.4, -0.3, 0.5], "c": [0.4, 0.3, 0.2]}},
    }
    views["taps"] |= {"only": "z > 0.3"}
    notes = plot(tmp_path, mirror="y", variables=variables, views=views)["plan"].notes

    def last(name, columns=("value",)):
        return [table(tmp_path, name)[column][-1] for column in columns]

    assert_allclose(last("wall/U", "xyz"), [2, 0, 0], atol=1e-6)
    assert_allclose(last("wall/flux"), 2, 1e-6)
    assert_allclose(last("cut/flux"), 0.4 * 0.9 * 0.5, 2e-5)
    assert_allclose(last("wet/one"), 0.6, 2e-5)
    assert np.isnan(last("dry/one"))
    assert_allclose(last("all/U", "xyz"), [1, 0, 0], atol=1e-9)
    along = table(tmp_path, "all/one-along")
    assert_allclose(along["value"], along["position"] + 1, atol=1e-9)
    assert_allclose(last("box/one"), 0.4 * 1.3 * 0.5)
    assert_allclose(last("taps/Uy", "abc"), [1.6, -1.6, np.nan], 2e-5)
    assert (
        "taps: 'flux' uses 'normal', which only patches and slices have; it is left out." in notes
    )


def test_statistics_and_gradients_are_sampled_and_summed(tmp_path):
    block(tmp_path)
    variables = {"pMean": {"mean": "p"}, "spread": {"expr": "div(U)"}}
    views = {"tap": {"probes": [0.1, 0.4, 0.6]}, "all": {"average": "volume"}}
    plot(tmp_path, variables=variables, views=views)
    assert cells(tmp_path, "tap/pMean")[0] == ["time", "0"]
    assert_allclose([*table(tmp_path, "tap/pMean").values()], [[2], [1.5 * 1.8]], 2e-5)
    assert_allclose([*table(tmp_path, "all/pMean").values()], [[2], [1.5 * 3]], 1e-6)
    assert_allclose(table(tmp_path, "all/spread")["value"], 3, 1e-5)


@pytest.mark.parametrize(
    ("view", "words"),
    [
        (
            {"probes": {"a": [0.1] * 3, "far": [2, 0, 0]}},
            r"'far' at \(2, 0, 0\) lies outside.*x from 0 to 1",
        ),
        (
            {"probes": {"a": [0.1] * 3, "in": [0.5] * 3}},
            r"'in' at \(0.5, 0.5, 0.5\) .* inside a body",
        ),
        ({"line": {"from": [0.3] * 3, "to": [0.7] * 3}}, "the line passes through no cell"),
        ({"section": {"surface": "body", "y": 0.1}}, r"misses body\..* y from 0.25 to 0.75"),
        ({"section": {"surface": "bdy", "y": 0.5}}, "no patch 'bdy'. Did you mean 'body'"),
        ({"integral": {"slice": {"x": 3}}}, "the plane lies outside the mesh"),
        ({"integral": {"surface": "body"}, "clip": {"x": [0, 0.1]}}, "'clip' leaves nothing"),
        ({"average": "volume", "clip": {"x": [5, 6]}}, "'clip' leaves nothing"),
        ({"probes": [0.1] * 3, "along": "x"}, "'along' goes with line or section"),
        ({"probes": [0.1] * 3, "camera": {"zoom": 2}}, "'camera' has no effect on a plot"),
        ({"slice": {"x": 0.1}, "interpolate": "cellPoint"}, "cellPoint is for probes"),
    ],
)
def test_what_cannot_be_sampled_is_named_by_every_run(view, words, tmp_path):
    block(tmp_path, piece_of=None)
    for _ in range(2):
        with pytest.raises(InputError, match=rf"vizdask.yaml:\d+: .*{words}"):
            plot(tmp_path, variables=["p"], views={"bad": view})
    if "in" in view.get("probes", ()):
        assert [row[1] != row[2] == "" for row in cells(tmp_path, "bad/p")[1:]] == [True, True]


@pytest.mark.parametrize("interpolate", ["smooth", "flat"])
@pytest.mark.parametrize("sides", [("sail", "sail"), ("sail_lower", "sail_upper")])
def test_a_section_follows_one_side_of_a_thin_wall_and_then_the_other(
    sides, interpolate, tmp_path, drawn
):
    def is_sail(centre):
        return abs(centre[1] - 0.5) < 1e-9 and 0.1 < centre[0] < 0.9

    foam.write_case(
        tmp_path / "case",
        foam.hexes(6),
        {"p": lambda x, y, z, t: x},
        piece_of=lambda centre: centre[0] > 0.5,
        is_baffle=is_sail,
        patches_of=lambda face, cell: is_sail(face) and [sides[int(cell[1] > 0.5)]],
    )
    view = {"section": {"surface": "sail*", "z": 0.4}, "interpolate": interpolate}
    side = {"expr": "dot(normal, vector(0, p, 0))"}
    plot(tmp_path, variables={"side": side}, views={"cp": view})
    found = table(tmp_path, "cp/side")
    assert (np.diff(found["x"][:4]) < 0).all() and (np.diff(found["x"][-4:]) > 0).all()
    assert np.count_nonzero(np.diff(np.sign(found["value"]))) == 1
    assert_allclose(np.abs(found["value"]), found["x"], atol=0.1)
