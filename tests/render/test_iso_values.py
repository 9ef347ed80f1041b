"""Formulas, statistics and streaks on iso-surfaces, and work that is split by groups of pieces."""

import numpy as np
import pytest

from tests.support import foam
from tests.support.campaigns import assert_inside, pixels, render, streak_angle, unit_square, values
from vizdask.planning.extraction import case_tasks
from vizdask.sources.openfoam.reader import FoamReader

FIELDS = {
    "h": lambda x, y, z, t: z - t / 10,  # its level 0.2 is a plane that rises with time
    "p": lambda x, y, z, t: t * x + z,
    "U": lambda x, y, z, t: (1 + 0 * x, 1 + 0 * x, 0 * x),
    "r": lambda x, y, z, t: np.sqrt((x - 0.3) ** 2 + (y - 0.3) ** 2 + (z - 0.3) ** 2) + t / 99,
}
ABOVE = {"camera": {"direction": "top"}, "region": {"x": [0, 1], "y": [0, 1]}}
X, Y = unit_square()


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cubes")
    return foam.write_case(folder, foam.hexes(9), FIELDS, "123", lambda c: (3 * c) // 1 @ [1, 3, 9])


def test_a_moving_iso_surface_shows_formulas_and_statistics_of_where_it_is(case, tmp_path):
    variables = {"twice": {"expr": "2 * p"}, "mean": {"mean": "p"}, "off": {"expr": "p - mean"}}
    render(tmp_path, case=case, variables=variables, views={"v": {"iso": {"h": 0.2}} | ABOVE})
    for frame, time in enumerate([1, 2, 3]):
        z = 0.2 + time / 10
        assert_inside(values(tmp_path, "v/twice", frame), 2 * (time * X + z))
        assert_inside(values(tmp_path, "v/mean", frame), 2 * X + z)
        assert_inside(values(tmp_path, "v/off", frame), (time - 2) * X)


def test_an_iso_surface_of_a_statistic_stands_still(case, tmp_path):
    variables = {"mean_h": {"mean": "h"}, "p": {}, "most": {"max": "p"}}
    views = {"v": {"iso": {"mean_h": 0.2}, "variables": ["p", "most"]} | ABOVE}
    render(tmp_path, case=case, variables=variables, views=views)
    for frame, time in enumerate([1, 2, 3]):
        assert_inside(values(tmp_path, "v/p", frame), time * X + 0.4)
    assert_inside(values(tmp_path, "v/most"), 3 * X + 0.4)
    assert not (tmp_path / "out/v/most/000001.npy").exists()


def test_streaks_on_an_iso_surface_follow_the_flow(case, tmp_path):
    keys = {"variables": {"s": {"lic": "U"}}, "size": [256, 256], "times": "last"}
    render(tmp_path, case=case, views={"v": {"iso": {"h": 0.2}} | ABOVE}, **keys)
    assert streak_angle(pixels(tmp_path, "v/s")) == pytest.approx(45, abs=6)


def test_groups_of_pieces_give_the_same_values_and_load_only_what_they_must(
    case, tmp_path, monkeypatch
):
    views = {
        "ball": {"iso": {"r": 0.15}},
        "cut": {"slice": {"z": 0.5}},
        "wall": {"surface": "zmin"},
    }
    keys = {"case": case, "views": views, "variables": {"p": {}, "std": {"std": "p"}}}
    render(tmp_path / "one", **keys)
    monkeypatch.setattr(case_tasks, "CELLS_PER_MESH_GROUP", 200)
    monkeypatch.setattr(case_tasks, "CELLS_PER_FIELD_GROUP", 400)
    phases = render(tmp_path / "many", threads=2, **keys)["phases"]
    assert phases["compile"] == 3 * phases["index"] > 3 * phases["scan"] > 3
    for name in (f"{view}/{variable}" for view in views for variable in ("p", "std")):
        assert np.isfinite(values(tmp_path / "one", name)).any()
        np.testing.assert_array_equal(
            values(tmp_path / "many", name), values(tmp_path / "one", name)
        )

    loaded, load = [], FoamReader.mesh
    monkeypatch.setattr(FoamReader, "mesh", lambda self, n: loaded.append(n) or load(self, n))
    for view, most in (({"iso": {"r": 0.14}}, 8), ({"slice": {"y": 0.5}}, 9)):
        loaded.clear()
        render(tmp_path / "many", **keys | {"views": {"new": view}, "variables": "p"})
        assert 0 < len(loaded) <= most


def test_a_formula_is_evaluated_in_the_cells_with_all_the_files_digits(tmp_path):
    fields = {"p": lambda x, y, z, t: 101325 + 1e-3 * x}
    case = foam.write_case(tmp_path / "case", foam.hexes(4), fields)
    variables = {"gauge": {"expr": "1000 * (p - 101325)"}}
    render(tmp_path, case=case, variables=variables, views={"v": {"slice": {"z": 0.4}}})
    assert_inside(values(tmp_path, "v/gauge"), X)
