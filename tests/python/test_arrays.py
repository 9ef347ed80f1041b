"""`vizdask.load`: shapes and values from the store alone."""

import shutil

import numpy as np
import pytest

import vizdask
from tests.python.projects import MID, plate
from tests.support import formats
from tests.support.campaigns import render

VARIABLES = {"Cp": {"expr": "p / q"}, "U": {}, "m": {"mean": "Cp"}, "d": {"delta": "Cp"}}
BOX = {"x": [0.25, 0.75], "y": [0.25, 0.75]}
VIEWS = {
    "v": MID["v"] | {"clip": BOX},
    "half": MID["v"] | {"mirror": "y", "clip": BOX | {"y": [-0.75, -0.25]}, "variables": ["U"]},
    "cut": MID["v"] | {"clip": BOX, "only": "p > 2.5", "interpolate": "flat", "variables": ["Cp"]},
    "sweep": {"sweep": {"x": [0.3, 0.7], "frames": 3}, "variables": ["Cp"]},
    "scene": {"layers": [{"iso": {"p": 2.5}}, MID["v"] | {"color": "U"}], "variables": ["Cp"]},
    "own": {"command": ["true"], "variables": ["U"]},
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """A copy of the output folder, without its caches. Its campaign and cases are gone."""
    project, copy = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("copy") / "out"
    for name, factor in {"a": 1, "b": 3, "base": 5}.items():
        plate(project / name, factor, ["1", "2", "3"])
    cases = {"a": "a", 4: {"case": "b", "constants": {"q": 6}}}
    keys = {"constants": {"q": 1}, "variables": VARIABLES, "views": VIEWS, "formats": ["npy"]}
    render(project, cases=cases, baseline="base", **keys)
    shutil.copytree(project / "out", copy, ignore=shutil.ignore_patterns("store"))
    shutil.rmtree(project)
    return vizdask.load(copy)


def area(snapshot):
    a, b, c = snapshot.points[snapshot.faces].swapaxes(0, 1)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


@pytest.mark.parametrize(("case", "factor"), [("a", 1), (4, 0.5), ("baseline", 5)])
def test_a_formula_on_a_clipped_slice(case, factor, results):
    found = results.extract("v", "Cp", case=case)
    assert (found.is_fixed, found.location, list(found.times)) == (True, "points", [1, 2, 3])
    expected = factor * (found.points[:, 0] + found.times[:, None])
    np.testing.assert_allclose(found.values, expected, rtol=1e-6)
    assert area(found[0]) == pytest.approx(0.25)


def test_a_statistic_is_taken_without_writing_to_the_folder(results):
    found = results.extract("v", "m", case="a")
    np.testing.assert_allclose(found.values, [found.points[:, 0] + 2], rtol=1e-6)
    assert not (results.output / ".vizdask/store").exists()


def test_a_mirrored_vector_keeps_its_components(results):
    (found,) = results.snapshots("half", "U", case="a", times=2)
    y = found.points[:, 1]
    np.testing.assert_allclose(found.values, np.c_[-y, -1 + 0 * y, 0 * y], atol=1e-6)


def test_shapes_that_change_have_arrays_for_each_frame(results):
    cut = results.extract("cut", "Cp", case="a")
    assert (cut.is_fixed, cut.location) == (False, "faces")
    assert [area(each) for each in cut] == pytest.approx([0, 0.125, 0.25])
    assert [each.shape for each in cut.values] == [(len(faces),) for faces in cut.faces]
    iso = results.extract("scene", "Cp", case="a")
    assert [len(each) > 0 for each in iso.points] == [False, True, False]
    np.testing.assert_allclose(iso.points[1][:, 0], 0.5, atol=1e-6)
    np.testing.assert_allclose(iso.values[1], 2.5, rtol=1e-6)
    sweep = results.extract("sweep", "Cp", case="a")
    assert [each.points[:, 0].mean() for each in sweep] == pytest.approx([0.3, 0.5, 0.7])
    assert results.extract("scene", "U", case="a", layer=1).values.shape[::2] == (3, 3)


@pytest.mark.parametrize(
    ("choice", "times"),
    [
        ({"times": np.array([3, 1])}, [3, 1]),
        ({"times": slice(2, None)}, [2, 3]),
        ({"frames": -1}, [3]),
        ({"times": slice(1, 2), "frames": slice(1, None)}, [2]),
    ],
)
def test_frames_can_be_chosen(choice, times, results):
    found = results.extract("v", "p", case="a", **choice)
    np.testing.assert_allclose(found.values, found.points[:, 0] + np.c_[times], rtol=1e-6)


@pytest.mark.parametrize(
    ("wish", "message"),
    [
        ({"view": "swep"}, "no view 'swep'. Did you mean 'sweep'"),
        ({"view": "own"}, "'own' is a command or a ParaView view"),
        ({"variable": "cp"}, "no values of 'cp' .* Choose from: Cp, U, d, m"),
        ({"view": "cut", "variable": "U"}, "no values of 'U' on 'cut' .* Choose from: Cp"),
        ({"variable": "d"}, "Take 'Cp' of each"),
        ({"case": None}, "Give 'case'. Choose from: 4, a"),
        ({"case": "c"}, "no case 'c'. Choose from: 4, a, baseline"),
        ({"view": "scene", "variable": "U"}, r"Give 'layer'.* 0 \(iso\), 1 \(slice\)"),
        ({"times": 2.2}, "no frame at t = 2.2; the nearest is 2"),
        ({"frames": 3}, "It has 3 frames, from t = 1 to 3"),
    ],
)
def test_what_is_not_there_is_named_with_the_choices(wish, message, results):
    with pytest.raises(vizdask.InputError, match=message):
        results.extract(**{"view": "v", "variable": "Cp", "case": "a"} | wish)


def test_outputs_are_found_where_the_folder_now_is(results):
    assert list(results.outputs) == ["a", "4"]
    assert results.outputs["4"]["v"]["Cp"] == [results.output / "4/v/Cp"]
    assert list(results.times("v", "U", case=4)) == [1, 2, 3]


def test_a_moving_mesh_with_default_views_and_an_earlier_versions_folder(tmp_path):
    for number in (1, 2):
        formats.save(formats.grid(number, shift=(number, 0, 0)), tmp_path / f"flow_{number}.vtu")
    render(tmp_path, case="flow_*.vtu")
    found = vizdask.load(tmp_path / "out").extract("mid", "U")
    assert [points[:, 0].min() for points in found.points] == [1, 2]
    np.testing.assert_allclose(found.values[1], formats.vector(found.points[1], 2), atol=1e-5)
    (tmp_path / "out/.vizdask/contents.json").unlink()
    with pytest.raises(vizdask.InputError, match="Run its campaign once more"):
        vizdask.load(tmp_path / "out")
    with pytest.raises(vizdask.InputError, match="no output folder"):
        vizdask.load(tmp_path)


def test_a_plot_that_cases_share_comes_after_each_ones_own_table(tmp_path):
    cases, out = [plate(tmp_path / name) for name in "ab"], tmp_path / "out"
    render(tmp_path, cases=cases, variables=["p"], views={"at": {"probes": {"o": [0.5] * 3}}})
    found = vizdask.load(out)
    assert found.outputs["b"]["at"]["p"] == [out / "b/at/p.csv", out / "at/p.png", out / "at/p.csv"]
    assert found._repr_html_().count("<img") == 1
