"""Values go on across a periodic pair of patches, and stop at a wall without thickness."""

import itertools

import numpy as np
import pytest
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

from tests.support import foam
from tests.support.campaigns import render
from tests.support.campaigns import values as drawn_values
from tests.support.foam import Encoding
from vizdask.planning.extraction import case_tasks
from vizdask.sources import open_case
from vizdask.sources.openfoam import blocks
from vizdask.sources.openfoam.reader import FoamReader

TEXT = Encoding(binary=False)
ALONG_X = ("xmin", "xmax", lambda x, y, z: (x + 1, y, z))
ALONG_Y = ("ymin", "ymax", lambda x, y, z: (x, y + 1, z))
ALONG_Z = ("zmin", "zmax", lambda x, y, z: (x, y, z + 1))
QUARTER = ("ymin", "xmin", lambda x, y, z: (-y, x, z))
FLAT = dict.fromkeys(("zmin", "zmax"), "type empty;")


def scattered(centre):
    """Three ranks, which meet along some faces of each pair, and share others."""
    return (centre @ [2.3, 1.4, 0.9]) // 1 % 3


def draw(folder, formulas, views, **variables):
    variables |= {f"v{n}": {"expr": text} for n, text in enumerate(formulas)}
    variables = {name: keys | {"range": [0, 1]} for name, keys in variables.items()}
    return render(folder, case="case", variables=variables, views=views, formats="vtp")


def drawn(folder, name):
    """The corners' x, y and z, their values, and the middle of a polygon at each."""
    reader = vtkXMLPolyDataReader()
    reader.SetFileName(str(folder / "out" / name / "000000.vtp"))
    reader.Update()
    data = reader.GetOutput()
    points = vtk_to_numpy(data.GetPoints().GetData())
    hubs, corners, _ = vtk_to_numpy(data.GetPolys().GetConnectivityArray()).reshape(-1, 3).T
    return points[corners].T, vtk_to_numpy(data.GetPointData().GetArray(0))[corners], points[hubs].T


def assert_formulas(folder, view, formulas, where=None):
    for number, (text, formula) in enumerate(formulas.items()):
        at, found, _ = drawn(folder, f"{view}/v{number}")
        counts = where(*at) if where else np.full(len(found), True)
        assert counts.sum() > 3
        expected = np.transpose(formula(*at))[counts]
        np.testing.assert_allclose(found[counts], expected, atol=2e-5, err_msg=f"{view}: {text}")


def wave(x, y, z, t=0):
    return np.sin(2 * np.pi * x + 0.4) * np.sin(2 * np.pi * y + 1) * np.sin(2 * np.pi * z + 2)


@pytest.mark.parametrize("layout", ["whole", "ranks", "blocks"])
def test_a_box_with_three_pairs_has_no_side_edge_or_corner(layout, tmp_path, monkeypatch):
    piece_of, pairs = scattered if layout == "ranks" else None, [ALONG_X, ALONG_Y, ALONG_Z]
    foam.write_case(tmp_path / "case", foam.hexes(4), {"p": wave}, "1", piece_of, cyclics=pairs)
    if layout == "blocks":
        monkeypatch.setattr(blocks, "MOST_CELLS", 30)
        assert open_case(tmp_path / "case").piece_count > 2
    # The mean of a wave over the eight cells at a point, and its central difference.
    mean, slope = np.cos(np.pi / 4) ** 3, 4 * np.sin(np.pi / 2)
    formulas = {
        "p": lambda x, y, z: mean * wave(x, y, z),
        "grad(p).y": lambda x, y, z: mean * slope * wave(x, y + 0.25, z),
        "x + 2 * z + 0 * p": lambda x, y, z: x + 2 * z,
    }
    draw(tmp_path, formulas, {"end": {"slice": {"z": 1}}, "across": {"slice": {"x": 0.25}}})
    assert_formulas(tmp_path, "end", formulas)
    assert_formulas(tmp_path, "across", formulas)


SECTOR_FIELDS = {
    "U": lambda x, y, z, t: (2 * x - 3 * y, 2 * y + 3 * x, 1),
    "R": lambda x, y, z, t: (x * x, x * y, x, y * y, y, 1),
    "p": lambda x, y, z, t: x * x + y * y,
}


def away_from_walls(x, y, z):
    return (np.maximum(x, y) < 0.41) & (x + y > 0)


@pytest.mark.parametrize("piece_of", [None, scattered], ids=["whole", "ranks"])
def test_vectors_and_tensors_turn_across_a_sector(piece_of, tmp_path):
    cells = foam.hexes(5, 5, 2)
    foam.write_case(tmp_path / "case", cells, SECTOR_FIELDS, "1", piece_of, cyclics=[QUARTER])
    formulas = {
        "U": lambda x, y, z: (2 * x - 3 * y, 2 * y + 3 * x, 1 + 0 * z),
        "U.x": lambda x, y, z: 2 * x - 3 * y,
        "R.xy + R.yz": lambda x, y, z: x * y + y,
        "grad(p)": lambda x, y, z: (2 * x, 2 * y, 0 * z),
        "grad(U.x * p).y": lambda x, y, z: 4 * x * y - 3 * x * x - 9 * y * y - 0.24,
        "div(grad(p))": lambda x, y, z: 4 + 0 * x,
    }
    draw(tmp_path, formulas, {"cut": {"slice": {"z": 0.5}}, "floor": {"surface": "zmin"}})
    for view in ("cut", "floor"):
        assert_formulas(tmp_path, view, formulas, away_from_walls)


@pytest.mark.parametrize("piece_of", [None, scattered], ids=["whole", "ranks"])
def test_iso_surfaces_meet_a_sector_at_their_level(piece_of, tmp_path):
    cells = foam.hexes(5, 5, 2)
    foam.write_case(tmp_path / "case", cells, SECTOR_FIELDS, "12", piece_of, cyclics=[QUARTER])
    quantities = {
        "plain": {"expr": "U.y"},
        "slope": {"expr": "grad(p).x + 1.5 * grad(p).y"},
        "mean": {"mean": "plain"},
    }
    views = {f"of_{name}": {"iso": {name: 0.7}, "variables": ["v0"]} for name in quantities}
    draw(tmp_path, ["U.x"], views, **quantities)
    for view, (a, b) in zip(views, [(3, 2), (2, 3), (3, 2)], strict=True):
        (x, y, _), found, _ = drawn(tmp_path, f"{view}/v0")
        assert x.min() == y.min() == 0
        np.testing.assert_allclose(a * x + b * y, 0.7, atol=1e-5)
        np.testing.assert_allclose(found, 2 * x - 3 * y, atol=1e-5)


def swirl(x, y, z, t):
    """It is alike in every quarter about the z axis, and repeats along that."""
    size = (1 + x * x * y * y + x * y * (x * x - y * y)) * (2 + np.sin(2 * np.pi * z + 1))
    return size * (x - 2 * y), size * (y + 2 * x), size


@pytest.mark.parametrize("layers", [1, 3])
def test_a_sector_that_is_periodic_along_its_axis_equals_the_whole_model(layers, tmp_path):
    side, heights = np.array([0, 0.2, 0.5, 1]), np.linspace(0, 1, layers + 1)
    across, along = np.union1d(-side, side) + 0.0, np.arange(-2, 3) / layers
    models = {
        "whole": (foam.hexes(across, across, along), None, []),
        "sector": (foam.hexes(side, side, heights), scattered, [QUARTER, ALONG_Z]),
    }
    formulas, found = ["U", "grad(U)", "qcriterion(U)"], {}
    for name, (cells, piece_of, pairs) in models.items():
        foam.write_case(tmp_path / name / "case", cells, {"U": swirl}, "1", piece_of, cyclics=pairs)
        draw(tmp_path / name, formulas, {"end": {"slice": {"z": 1e-9}}})
        for number in range(len(formulas)):
            at, values, _ = drawn(tmp_path / name, f"end/v{number}")
            found[name, number] = dict(zip(map(tuple, at[:2].T.round(6)), values, strict=True))
    for number, text in enumerate(formulas):
        for place in itertools.product(side[:3], repeat=2):
            ours, expected = (found[name, number][place] for name in ("sector", "whole"))
            error = 1e-4 if any(place) else 0.01 * np.abs(expected).max()  # it has three sectors
            np.testing.assert_allclose(ours, expected, atol=error, err_msg=f"{text} at {place}")


def test_an_iso_surface_loads_only_the_pieces_that_reach_its_level(tmp_path, monkeypatch):
    """The first of four slabs has no cell above the level, but its points on the pair are."""
    fields, pairs = {"p": lambda x, y, z, t: 8.0 * (x > 0.75)}, [ALONG_X, ALONG_Y]
    cells, loaded, load = foam.hexes(8, 2, 1), [], FoamReader.mesh
    foam.write_case(
        tmp_path / "case", cells, fields, "1", lambda c: 4 * c[0], types=FLAT, cyclics=pairs
    )
    monkeypatch.setattr(case_tasks, "CELLS_PER_MESH_GROUP", 4)
    monkeypatch.setattr(case_tasks, "CELLS_PER_FIELD_GROUP", 4)
    draw(tmp_path, ["p"], {"cut": {"slice": {"z": 0.5}}})
    monkeypatch.setattr(FoamReader, "mesh", lambda self, n: loaded.append(n) or load(self, n))
    draw(tmp_path, ["p"], {"level": {"iso": {"p": 2}}})
    assert set(drawn(tmp_path, "level/v0")[0][0].round(6)) == {0.0625, 0.6875}
    assert 0 in loaded
    assert 1 not in loaded


def channel(folder, pair=ALONG_X, xs=(0, 0.1, 0.5, 0.7, 1)):
    """The pressure falls by 6 along it."""
    cells, fields = foam.hexes(xs, 2, 1), {"p": lambda x, y, z, t: 8 - 6 * x + y}
    return foam.write_case(
        folder / "case", cells, fields, encoding=TEXT, types=FLAT, cyclics=[pair]
    )


@pytest.mark.parametrize("far", ["2.25 2.75", "2.05 2.95"], ids=["even", "uneven"])
def test_a_field_keeps_its_jump_across_a_periodic_pair(far, tmp_path):
    case = channel(tmp_path)
    for patch, values in (("xmin", "8.25 8.75"), ("xmax", far)):
        entries = f"type fixedJump; patchType cyclic; value nonuniform List<scalar> 2({values});"
        foam.set_condition(case, "p", patch, entries)
    formulas = {"p": lambda x, y, z: 8 - 6 * x + y, "grad(p).x": lambda x, y, z: -6 + 0 * x}
    warnings = draw(tmp_path, formulas, {"cut": {"slice": {"z": 0.5}}}).get("warnings", [])
    assert_formulas(tmp_path, "cut", formulas)
    assert any("the jump of 'p' varies along 'xmax'" in w for w in warnings) == ("2.05" in far)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("type fixedJump; jump uniform 6;", "type fixedJump;"),
        ("type fanPressureJump; jump nonuniform List<scalar> 2(6 6);", "type fanPressureJump;"),
        ("type uniformJump; jumpTable {type table; values ((0 0) (2 12));}", "type uniformJump;"),
        ("type prghCyclicPressure; jump uniform -6;", "type prghCyclicPressure; jump uniform 6;"),
    ],
    ids=["fixed", "fan", "table", "own"],
)
def test_a_jump_needs_no_values_beside_it(first, second, tmp_path):
    """As openfoam.org writes them. The second half's values are the first's plus the jump."""
    case = channel(tmp_path)
    foam.set_condition(case, "p", "xmin", second)
    foam.set_condition(case, "p", "xmax", first)  # which the mesh lists first
    formulas = {"p": lambda x, y, z: 8 - 6 * x + y, "grad(p).x": lambda x, y, z: -6 + 0 * x}
    assert not draw(tmp_path, formulas, {"cut": {"slice": {"z": 0.5}}}).get("warnings")
    assert_formulas(tmp_path, "cut", formulas)


def test_a_jump_that_cannot_be_worked_out_is_told_of(tmp_path):
    case = channel(tmp_path)
    for patch in ("xmin", "xmax"):
        foam.set_condition(case, "p", patch, "type uniformJump; jumpTable sine;")
    (warning,) = draw(tmp_path, ["p"], {"cut": {"slice": {"z": 0.5}}})["warnings"]
    assert "the jump of 'p' at 'xmax' cannot be worked out" in warning


def test_halves_that_match_only_roughly_are_joined(tmp_path):
    cells = foam.hexes(4, 4, 1)
    for face in (face for cell in cells for face in cell.faces):
        face[:] = [(x, y + 2e-5 * (x == 1 and y == 0.5), z) for x, y, z in face]
    fields = {"p": lambda x, y, z, t: wave(x, 0, 0)}
    foam.write_case(tmp_path / "case", cells, fields, types=FLAT, cyclics=[ALONG_X])
    formulas = {"p": lambda x, y, z: np.cos(np.pi / 4) * wave(x, 0, 0)}
    draw(tmp_path, formulas, {"cut": {"slice": {"z": 0.5}}})
    assert_formulas(tmp_path, "cut", formulas)


def test_halves_whose_faces_are_in_no_common_order_stay_apart_with_a_note(tmp_path):
    channel(tmp_path, ("xmin", "xmax", lambda x, y, z: (1, (y + 0.5) % 1 if y < 0.5 else y, z)))
    warnings = draw(tmp_path, ["p"], {"cut": {"slice": {"z": 0.5}}})["warnings"]
    assert any("cyclic patch 'xmax' do not match" in warning for warning in warnings)
    (x, y, _), found, _ = drawn(tmp_path, "cut/v0")
    np.testing.assert_allclose(found[(x == 0) & (y == 0.5)], 8.2)


def is_inside(x, y, z):
    return (x < 0.5) & (y < 0.5)


def is_around_it(centre):
    return max(centre[:2]) == 0.5


CUTS = {
    "whole": None,
    "across it": lambda c: c[2] > 0.5,
    "along it": lambda c: is_inside(*c),
    "scattered": scattered,
    "chequered": lambda c: (c * 4).astype(int).sum() % 2,
}


@pytest.mark.parametrize("piece_of", CUTS.values(), ids=CUTS)
def test_each_side_of_a_bent_baffle_shows_its_own_values(piece_of, tmp_path):
    fields = {"p": lambda x, y, z, t: is_inside(x, y, z)}
    case = tmp_path / "case"
    foam.write_case(case, foam.hexes(4), fields, "1", piece_of, TEXT, is_around_it)
    foam.set_condition(case, "p", "body", "type zeroGradient;")
    views = {
        "cut": {"slice": {"z": 0.5}},
        "low": {"slice": {"z": 0.1}},
        "level": {"iso": {"h": 0.4}},
    }
    draw(tmp_path, ["x", "p"], views, h={"expr": "z"})
    for view in views:
        _, found, middles = drawn(tmp_path, f"{view}/v1")
        np.testing.assert_array_equal(found, is_inside(*middles))
        assert_formulas(tmp_path, view, {"x": lambda x, y, z: x})


def test_a_baffle_may_cross_a_seam_between_two_triangles_of_one_square(tmp_path):
    fields, case = {"p": lambda x, y, z, t: x > y}, tmp_path / "case"
    cells = foam.tetrahedra(2)
    foam.write_case(case, cells, fields, "1", lambda c: c[2] > 0.5, TEXT, lambda c: c[0] == c[1])
    for patch in ("body", "xmin", "xmax", "ymin", "ymax"):
        foam.set_condition(case, "p", patch, "type zeroGradient;")
    draw(tmp_path, ["p"], {"cut": {"slice": {"z": 0.45}}})
    _, found, (x, y, _) = drawn(tmp_path, "cut/v0")
    np.testing.assert_allclose(found, x > y, atol=1e-6)


@pytest.mark.parametrize(
    ("cells", "view"),
    [
        (foam.hexes(4, 4, 2), {"slice": {"z": 0.5}}),
        (foam.hexes(4, 4, 2), {"surface": "zmin"}),
        (foam.tetrahedra(2), {"slice": {"z": 0.5}}),
    ],
    ids=["slice", "wall", "tetrahedra"],
)
def test_at_a_fan_only_the_field_with_a_jump_has_one(cells, view, tmp_path):
    def pressure(x, y, z, is_behind):  # the jump varies from face to face
        return 2 * x + is_behind * (5 + 3 * (y > 0.5))

    case = foam.write_case(
        tmp_path / "case",
        cells,
        {"p": lambda x, y, z, t: pressure(x, y, z, x > 0.5), "T": lambda x, y, z, t: 3 * x + y},
        encoding=TEXT,
        is_baffle=lambda centre: centre[0] == 0.5,
        patches_of=lambda at, cell: at[0] == 0.5 and ["front" if cell[0] < 0.5 else "back"],
        cyclics=[("front", "back", lambda *point: point)],
    )
    centres = (
        np.mean(face, axis=0) for cell in cells if cell.centre[0] < 0.5 for face in cell.faces
    )
    on_fan = np.array([centre for centre in centres if centre[0] == 0.5])
    for patch, is_behind in (("front", False), ("back", True)):
        values = " ".join(map(str, pressure(*on_fan.T, is_behind)))
        entries = f"type fan; value nonuniform List<scalar> {len(on_fan)}({values});"
        foam.set_condition(case, "p", patch, entries)
    draw(tmp_path, ["T", "p", "grad(p).x"], {"v": view})
    assert_formulas(tmp_path, "v", {"T": lambda x, y, z: 3 * x + y}, is_within_the_sides)
    at, found, middles = drawn(tmp_path, "v/v1")
    is_behind = middles[0] > 0.5
    counts = is_within_the_sides(*at) & ~(is_behind & (at[1] == 0.5))
    np.testing.assert_allclose(found[counts], pressure(*at, is_behind)[counts], atol=1e-5)
    (x, _, _), found, middles = drawn(tmp_path, "v/v2")
    np.testing.assert_allclose(found[x < 0.5], 2, atol=1e-4)


def is_within_the_sides(x, y, z):
    return (x % 1 > 0) & (y % 1 > 0)


@pytest.mark.parametrize("piece_of", [None, scattered], ids=["whole", "ranks"])
def test_the_sides_of_a_baffle_meet_at_its_free_edge(piece_of, tmp_path):
    def is_baffle(centre):
        return centre[0] == 0.5 and centre[1] < 0.75

    case, fields = tmp_path / "case", {"p": lambda x, y, z, t: x > 0.5}
    foam.write_case(case, foam.hexes(4, 4, 1), fields, "1", piece_of, TEXT, is_baffle, types=FLAT)
    foam.set_condition(case, "p", "body", "type zeroGradient;")
    draw(tmp_path, ["p"], {"cut": {"slice": {"z": 0.5}}})
    (x, y, _), found, middles = drawn(tmp_path, "cut/v0")
    np.testing.assert_array_equal(found[y < 0.75], middles[0, y < 0.75] > 0.5)
    np.testing.assert_allclose(found[(x == 0.5) & (y == 0.75)], 0.5)


@pytest.mark.parametrize("scene", [{}, {"background": "white"}], ids=["plain", "scene"])
@pytest.mark.parametrize(("camera", "side"), [("+x", 1), ("-x", 0)])
def test_sides_that_a_mesher_has_pushed_through_each_other_stay_apart(
    camera, side, scene, tmp_path
):
    def rough(point):
        x, y, z = point
        return x + 0.012 * np.sin(37 * y + 23 * z) * (x == 0.5), y, z

    halves = foam.hexes([0, 0.25, 0.5], 8, 8), foam.hexes([0.5 + 1e-4, 0.75, 1], 8, 8)
    cells = [foam.Cell(c.centre, [[*map(rough, f)] for f in c.faces]) for h in halves for c in h]

    def patches(face, cell):
        return ["body" if abs(face[0] - 0.5) < 0.05 else "outer"]

    fields = {"p": lambda x, y, z, t: x > 0.5}
    case = foam.write_case(tmp_path / "case", cells, fields, encoding=TEXT, patches_of=patches)
    foam.set_condition(case, "p", "body", "type zeroGradient;")
    view = {"surface": "body", "camera": camera} | scene
    render(tmp_path, case=case, variables="p", views={"v": view}, size=[200, 200])
    np.testing.assert_allclose(drawn_values(tmp_path, "v/p")[10:-10, 10:-10], side, atol=1e-5)
