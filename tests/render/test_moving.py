"""Meshes that move or change from step to step."""

import shutil
from contextlib import nullcontext

import numpy as np
import pytest

import vizdask
from tests.support import foam, formats
from tests.support.campaigns import (
    pixels,
    render,
    stored_geometries,
    unit_square,
    values,
    write_campaign,
)
from vizdask.errors import InputError

RIGHT, UP = unit_square()
FIELDS = {"f": lambda x, y, z, t: x + 2 * y + t, "h": lambda x, y, z, t: z}
SQUARE = {"camera": "top", "region": {"x": [0, 1], "y": [0, 1]}}
VIEWS = {
    "slice": SQUARE | {"slice": {"z": 0.4}},
    "surface": SQUARE | {"surface": "zmax"},
    "iso": SQUARE | {"iso": {"h": 0.4}},
}


def write_changing(path, meshes):
    """A case whose steps 1, 2, … each have their own copy of one of these meshes."""
    for time, cells in enumerate(meshes, 1):
        one = foam.write_case(path / "one", cells, FIELDS, [str(time)])
        shutil.copytree(one / "constant/polyMesh", one / f"{time}/polyMesh")
        shutil.copytree(one / str(time), path / str(time))
        if time == 1:
            shutil.copytree(one / "constant", path / "constant")
        shutil.rmtree(one)
    return path


def slab(width, cells=8):
    return foam.hexes(np.linspace(0, width, cells + 1), 8, 4)


def compiled(folder):
    return len({geometry.digest for geometry in stored_geometries(folder)})


@pytest.mark.parametrize("view", VIEWS)
def test_each_step_is_drawn_on_its_own_mesh_through_one_camera(view, tmp_path):
    widths = [1, 0.75, 0.75, 0.5, 1]
    meshes = [slab(w, cells) for w, cells in zip(widths, [8, 8, 8, 5, 8], strict=True)]
    case = write_changing(tmp_path / "case", meshes)
    baseline = foam.write_case(tmp_path / "baseline", slab(1), FIELDS, ["0"])
    variables = {"f": {}} | ({} if view == "iso" else {"d": {"delta": "f"}})
    keys = {"case": case, "baseline": baseline, "variables": variables, "threads": 2}
    render(tmp_path, views={"v": VIEWS[view]}, **keys)
    for frame, width in enumerate(widths):
        drawn = values(tmp_path, "v/f", frame)
        np.testing.assert_array_equal(np.isnan(drawn), width < RIGHT)
        inside = (np.abs(RIGHT - width / 2) < width / 2 - 0.13) & (np.abs(UP - 0.5) < 0.37)
        np.testing.assert_allclose(drawn[inside], (RIGHT + 2 * UP + frame + 1)[inside], atol=1e-5)
        if "d" in variables:
            np.testing.assert_allclose(values(tmp_path, "v/d", frame)[inside], frame + 1, atol=1e-5)
    assert compiled(tmp_path) == (5 if view == "iso" else 3)


def test_a_mesh_that_is_only_written_again_is_compiled_once_and_has_statistics(tmp_path):
    case = write_changing(tmp_path / "case", [slab(1)] * 3)
    render(tmp_path, case=case, variables={"m": {"mean": "f"}}, views={"v": VIEWS["slice"]})
    assert compiled(tmp_path) == 1
    assert values(tmp_path, "v/m")[32, 32] == pytest.approx(RIGHT[32, 32] + 2 * UP[32, 32] + 2)


def test_a_statistic_over_unlike_meshes_is_refused(tmp_path):
    case = write_changing(tmp_path / "case", [slab(1), slab(0.9)])
    with pytest.raises(InputError, match="the mesh changes at t = 2"):
        render(tmp_path, case=case, variables={"m": {"mean": "f"}}, views={"v": VIEWS["slice"]})


@pytest.mark.parametrize("change", [{"shape": (5, 3, 2)}, {"shift": (0.1, 0, 0)}])
@pytest.mark.parametrize("view", [{"slice": {"z": 0.5}}, {"iso": {"m": 2100}}])
@pytest.mark.parametrize(
    ("span", "is_refused"),
    [({}, True), ({"from": 1}, True), ({"to": 1}, False), ({"from": 2}, False)],
)
def test_a_plan_refuses_a_statistic_over_unlike_files(tmp_path, change, view, span, is_refused):
    for time in range(4):
        formats.save(formats.grid(time, **change if time > 1 else {}), tmp_path / f"a_{time}.vtu")
    variables = {"m": {"mean": "p", **span}}
    campaign = write_campaign(tmp_path, case="a_*.vtu", variables=variables, views={"v": view})
    refusal = pytest.raises(InputError, match=r"the mesh changes between t = \d and 3")
    with refusal if is_refused else nullcontext():
        vizdask.plan(campaign)


def test_a_mesh_that_leaves_the_plane_gives_an_empty_frame(tmp_path):
    case = write_changing(tmp_path / "case", [slab(1), slab(0.5), slab(0.4), slab(0.4)])
    facts = render(tmp_path, case=case, variables="f", views={"v": {"slice": {"x": 0.7}}})
    assert [pixels(tmp_path, "v/f", frame).min() == 255 for frame in range(4)] == [0, 1, 1, 1]
    assert "has left the picture" in facts["warnings"][0]


@pytest.mark.parametrize("view", VIEWS)
def test_a_damaged_mesh_costs_only_its_step(view, tmp_path):
    case = write_changing(tmp_path / "case", [slab(1), slab(0.9), slab(0.8)])
    (case / "2/polyMesh/points").write_bytes((case / "2/polyMesh/points").read_bytes()[:900])
    with pytest.raises(InputError, match="2/polyMesh/points"):
        render(tmp_path, case=case, variables="f", views={"v": VIEWS[view]}, formats="png")
    assert sorted(path.stem for path in (tmp_path / "out/v/f").iterdir()) == ["000000", "000002"]


def test_a_sweep_may_cross_what_only_its_own_steps_mesh_reaches(tmp_path):
    case = write_changing(tmp_path / "case", [slab(0.5), slab(1)])
    views = {"v": {"sweep": {"x": [0.25, 0.8125], "frames": 2}}}
    render(tmp_path, case=case, variables="f", views=views)
    assert np.nanmean(values(tmp_path, "v/f", 1)) == pytest.approx(0.8125 + 1 + 2, abs=1e-3)
