"""Meshes that overlap, slide along each other or meet as regions, from the files to the picture."""

import numpy as np
import pytest

from tests.support import foam
from tests.support.campaigns import render, unit_square, values
from tests.support.foam import Encoding
from vizdask.sources import open_case
from vizdask.sources.openfoam import blocks

X, Y = unit_square()
TEXT = Encoding(binary=False)
FLAT = dict.fromkeys(("zmin", "zmax"), "type empty;")
SLICE = {"slice": {"z": 0.5}}
DECOMPOSITIONS = {"whole": None, "decomposed": lambda centre: centre[1] > 0.5}
decompositions = pytest.mark.parametrize("piece_of", DECOMPOSITIONS.values(), ids=DECOMPOSITIONS)


def within(x, y, reach):
    return np.maximum(abs(x - 0.5), abs(y - 0.5)) < reach


def overset_case(path, piece_of=None, is_background_first=True, times="1", upper_hole=None):
    """p is 1 in the background, 2 around the body, and stale in the background's hole."""
    background = foam.hexes(16, 16, 1)
    fitted = foam.with_hole(
        foam.hexes(np.linspace(0.23, 0.77, 10), np.linspace(0.23, 0.77, 10), 1),
        (0.41, 0.41, 0),
        (0.59, 0.59, 1),
    )

    def zone(x, y, z, t):  # the background's cells and faces lie at multiples of 1/32
        return abs(x * 32 - np.round(x * 32)) + abs(y * 32 - np.round(y * 32)) > 1e-9

    def is_hole(x, y, z, t):
        is_upper = upper_hole is not None and np.hypot(x - upper_hole[0], y - upper_hole[1]) < 1e-9
        return is_upper | (~zone(x, y, z, t) & within(x, y, 0.125))

    fields = {
        "zoneID": zone,
        "cellTypes": lambda *at: 2 * is_hole(*at),
        "p": lambda *at: np.where(is_hole(*at), 1000, 1 + zone(*at)),
    }
    return foam.write_case(
        path,
        background + fitted if is_background_first else fitted + background,
        fields,
        times,
        piece_of,
        patches_of=lambda at, _: at[2] == 0.5 and 0.2 < abs(at - 0.5).max() < 0.3 and ["fringe"],
        types=FLAT | {"fringe": "type overset;"},
    )


@decompositions
@pytest.mark.parametrize(("interpolate", "is_background_first"), [("smooth", 1), ("flat", 0)])
def test_overset_holes_are_blank_and_the_fitted_mesh_is_on_top(
    piece_of, interpolate, is_background_first, tmp_path
):
    case = overset_case(tmp_path / "case", piece_of, is_background_first)
    render(tmp_path, case=case, variables=["p"], views={"v": SLICE | {"interpolate": interpolate}})
    drawn = values(tmp_path, "v/p")
    assert np.isnan(drawn[within(X, Y, 0.08)]).all()
    np.testing.assert_allclose(drawn[within(X, Y, 0.26) & ~within(X, Y, 0.1)], 2, rtol=1e-6)
    np.testing.assert_allclose(drawn[~within(X, Y, 0.28)], 1, rtol=1e-6)
    source = open_case(case)
    assert source.extremes("p", source.steps()[0]) == (1, 2)
    assert source.extremes("cellTypes", source.steps()[0]) == (0, 2)


@pytest.mark.parametrize("interpolate", ["smooth", "flat"])
def test_a_hole_in_an_upper_mesh_shows_the_mesh_below(interpolate, tmp_path):
    case = overset_case(tmp_path / "case", upper_hole=(0.26, 0.26))
    render(tmp_path, case=case, variables=["p"], views={"v": SLICE | {"interpolate": interpolate}})
    drawn = values(tmp_path, "v/p")
    np.testing.assert_allclose(drawn[np.maximum(X, Y) < 0.29], 1, rtol=1e-6)


def test_an_overset_step_needs_its_cell_types(tmp_path):
    case = overset_case(tmp_path / "case", times="12")
    (case / "2/cellTypes").unlink()
    source = open_case(case)
    assert source.why_incomplete("p", source.steps()[1]).endswith("2/cellTypes is missing")
    (case / "1/cellTypes").unlink()
    facts = render(tmp_path, case=case, variables=["p"], views={"v": SLICE})
    assert any("some steps lack 'cellTypes'" in warning for warning in facts["warnings"])


SLIDING = {
    "ACMI": "type cyclicACMI; neighbourPatch {far}Couple; nonOverlapPatch {near}Wall;",
    "NCC": "type nonConformalCyclic; neighbourPatch {far}Couple; originalPatch {near}Wall;",
}


def sliding_case(path, kind="ACMI", piece_of=None, settings="", encoding=TEXT):
    """A duct from y = 0.25 to 0.75 opens into a room. The flow is 1, and the walls have 0."""
    duct = foam.hexes(np.linspace(0, 0.5, 5), np.linspace(0.2501, 0.7501, 4), 1)
    room = foam.hexes(np.linspace(0.5, 1, 5), 8, 1)
    types = dict(FLAT)
    for near, far in (("duct", "room"), ("room", "duct")):
        types[f"{near}Couple"] = SLIDING[kind].format(near=near, far=far) + settings

    def patches_of(face, cell):
        side = "duct" if cell[0] < 0.5 else "room"
        return face[0] == 0.5 and [f"{side}Couple", f"{side}Wall"]

    fields = {"u": lambda x, y, z, t: x != 0.5}
    foam.write_case(
        path, duct + room, fields, "1", piece_of, encoding, patches_of=patches_of, types=types
    )
    return path


def assert_open_where_the_duct_is(folder, case):
    wall = {
        "surface": "roomWall",
        "camera": {"direction": "+x"},
        "region": {"y": [0, 1], "z": [0, 1]},
    }
    facts = render(folder, case=case, variables=["u"], views={"v": SLICE, "wall": wall})
    drawn = values(folder, "v/u")
    np.testing.assert_allclose(drawn[abs(Y - 0.5) < 0.08], 1, rtol=1e-6)
    np.testing.assert_allclose(drawn[[12, 51], 32], (0.5 / 64) / 0.125, rtol=1e-5)
    return np.isfinite(values(folder, "wall/u")).mean(), facts.get("warnings", [])


@pytest.mark.parametrize("kind", SLIDING)
@pytest.mark.parametrize(
    "piece_of", [None, lambda centre: centre[0] > 0.5, DECOMPOSITIONS["decomposed"]]
)
def test_a_sliding_interface_is_a_wall_only_where_it_meets_nothing(kind, piece_of, tmp_path):
    case = sliding_case(tmp_path / "case", kind, piece_of)
    assert assert_open_where_the_duct_is(tmp_path, case) == (0.5, [])


def test_a_sliding_interface_in_a_mesh_that_is_read_in_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "MOST_CELLS", 12)
    case = sliding_case(tmp_path / "case", encoding=Encoding())
    assert open_case(case).piece_count > 2
    assert assert_open_where_the_duct_is(tmp_path, case) == (0.5, [])


def test_an_interface_that_the_solver_switches_is_drawn_open_and_says_so(tmp_path):
    case = sliding_case(tmp_path / "case", settings="scale table ((0 1) (2 0));")
    share, warnings = assert_open_where_the_duct_is(tmp_path, case)
    assert share == 1
    assert any("'roomCouple' is open depends on its scale" in warning for warning in warnings)


@decompositions
def test_regions_keep_their_own_values_up_to_their_interface(piece_of, tmp_path):
    def region(name, start, fields):
        cells = foam.hexes(np.linspace(start, start + 0.5, 3), 4, 2)
        foam.write_case(tmp_path / name, cells, fields, piece_of=piece_of, encoding=TEXT)
        foam.set_condition(tmp_path / name, "T", "body", "type zeroGradient;")
        return tmp_path / name

    fluid = region("fluid", 0, {"T": lambda *_: 300, "u": lambda *_: 1})
    solid = region("solid", 0.5, {"T": lambda *_: 400})
    case = foam.join_regions(tmp_path / "case", fluid=fluid, solid=solid)
    top = {"camera": {"direction": "top"}, "region": {"x": [0, 1], "y": [0, 1]}}
    views = {"slice": {"slice": {"z": 0.4}}, "floor": {"surface": "zmin", **top}}
    views["level"] = {"iso": {"height": 0.4}, **top}
    variables = {"T": {}, "u": {}, "height": {"expr": "z"}}
    parts = {"by-name": "solid", "by-pattern": "solid/*"}
    skins = {name: {"surface": part, "variables": "T", **top} for name, part in parts.items()}
    render(tmp_path, case=case, variables=variables, views=views | skins)
    for name in parts:
        np.testing.assert_allclose(
            values(tmp_path, f"{name}/T"), np.where(X < 0.5, np.nan, 400), 1e-6
        )
    for view in views:
        np.testing.assert_allclose(values(tmp_path, f"{view}/T"), np.where(X < 0.5, 300, 400), 1e-6)
        np.testing.assert_allclose(
            values(tmp_path, f"{view}/u"), np.where(X < 0.5, 1, np.nan), 1e-6
        )


@pytest.mark.parametrize("kind", ["empty", "wedge"])
def test_cells_that_are_far_wider_than_thick_are_cut(kind, tmp_path):
    cells = foam.hexes(2, 2, [-1e-4, 1e-4])
    case = foam.write_case(
        tmp_path / "case",
        cells,
        {"p": lambda x, y, z, t: x},
        patches_of=lambda face, _: face[2] != 0 and ["sides"],
        types={"sides": f"type {kind};"},
    )
    render(tmp_path, case=case, variables=["p"], views={"v": {"slice": {"z": 0}}})
    np.testing.assert_allclose(values(tmp_path, "v/p")[32, 16:48], X[32, 16:48], atol=0.02)
