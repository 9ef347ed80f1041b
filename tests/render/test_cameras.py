"""A scene's camera: what it fits, how it moves, and what that costs."""

import itertools
import shutil

import numpy as np
import pytest

from tests.support import foam
from tests.support.campaigns import pixels, render, values
from tests.support.following import follow
from tests.support.scenes import write_cloud
from tests.support.solver import Solver
from vizdask.tasks.drawing import coverage

FIELDS = {
    "ball": lambda x, y, z, t: np.sqrt((x - t / 8 - 0.1) ** 2 + (y - 0.5) ** 2 + (z - 0.5) ** 2),
    "p": lambda x, y, z, t: x,
    "q": lambda x, y, z, t: y,
    "U": lambda x, y, z, t: (1, t / 10, 0),
}
BALL = {"iso": {"ball": 0.2}}


@pytest.fixture
def case(tmp_path):
    return foam.write_case(tmp_path / "case", foam.hexes(8), FIELDS, "1234")


def columns(folder, name, frame):
    return np.flatnonzero(np.isfinite(values(folder, name, frame)).any(axis=0))[[0, -1]]


def test_it_fits_what_is_seen_over_all_steps_and_redraws_only_if_that_grows(case, tmp_path):
    keys = {"case": case, "variables": {"p": {"range": [0, 1]}}, "size": [128, 128]}
    keys["views"] = {"v": BALL | {"camera": "top"}}
    render(tmp_path, times={"to": 2}, **keys)
    before = columns(tmp_path, "v/p", 0)
    render(tmp_path, times={"to": 3}, **keys)
    first, last = columns(tmp_path, "v/p", 0), columns(tmp_path, "v/p", 2)
    assert 2 <= first[0] <= 4 and 123 <= last[1] <= 125 and first[1] < before[1]
    assert not render(tmp_path, times={"to": 3}, **keys)["phases"]
    shutil.rmtree(case / "4")
    shutil.copytree(case / "2", case / "4")
    assert render(tmp_path, **keys)["frames"] == 1


def test_it_fits_what_only_leaves_and_follows_that_field(case, tmp_path):
    layer = {"surface": "zmin", "only": "p > 0.5 - t / 16 and p < 0.5 + t / 16"}
    view = {"layers": [layer | {"clip": {"y": [0.4, 0.6]}}], "camera": "top"}
    for last, reach in ((2, 1 / 8), (4, 1 / 4)):
        render(tmp_path, case=case, variables="p", views={"v": view}, times={"to": last})
        drawn = values(tmp_path, "v/p", last - 1)
        assert np.nanmax(drawn) == pytest.approx(0.5 + reach, abs=0.01)
        assert 58 <= np.isfinite(drawn[32]).sum() < 64


def test_an_orbit_passes_the_sides_in_turn_and_reads_no_field_again(case, tmp_path):
    keys = {"case": case, "times": "last", "variables": {"q": {"range": [0, 1]}}}
    view = {"surface": "*", "camera": {"direction": "front", "height": 2}}
    render(tmp_path, views={"v": view}, **keys)
    view["camera"] |= {"orbit": 360, "frames": 4}
    phases = render(tmp_path, views={"v": view}, **keys)["phases"]
    assert phases.keys() == {"aim", "draw"}
    found = [values(tmp_path, "v/q", frame)[32, [24, 39]] for frame in range(4)]
    low, high = 0.5 - 7.5 / 32, 0.5 + 7.5 / 32
    np.testing.assert_allclose(found, [[0, 0], [low, high], [1, 1], [high, low]], atol=1e-5)
    assert not (tmp_path / "out/v/q/000004.npy").exists()


def test_each_movie_makes_the_whole_turn_over_its_own_frames(case, tmp_path):
    for time in "12":
        (case / time / "p").unlink()
    variables = {"q": {}, "late": {"expr": "q + 0 * p"}, "still": {"mean": "q"}}
    view = {"surface": "*", "camera": {"direction": "front", "orbit": 360, "frames": 6}}
    render(tmp_path, case=case, variables=variables, views={"v": view})
    for name, first, behind in (("q", 0, 2), ("late", 2, 3), ("still", 0, 3)):
        found = [values(tmp_path, f"v/{name}", frame)[32, 32] for frame in (first, behind)]
        np.testing.assert_allclose(found, [0, 1], atol=1e-5)


def test_an_orbit_keeps_everything_in_the_picture(case, tmp_path):
    view = {"layers": [{"surface": "*", "clip": {"y": [0, 0.3]}}], "camera": {"orbit": 200}}
    render(tmp_path, case=case, variables="p", views={"v": view}, size=[128, 72])
    seen = np.isfinite([values(tmp_path, "v/p", frame) for frame in range(4)])
    assert not (seen[:, [0, -1]].any() or seen[:, :, [0, -1]].any())
    assert seen.any(axis=(0, 2)).mean() > 0.8 and (seen[0] != seen[1]).any()


def test_a_path_starts_and_ends_at_its_cameras(case, tmp_path):
    cameras = {"near": {"direction": "top", "zoom": 2}, "side": {"direction": [1, -2, 0.5]}}
    views = {name: BALL | {"camera": name} for name in cameras}
    views["v"] = BALL | {"camera": {"path": ["near", "back", "side"]}}
    render(tmp_path, case=case, cameras=cameras, variables="p", views=views)
    for frame, name in ((0, "near"), (3, "side")):
        np.testing.assert_allclose(
            values(tmp_path, "v/p", frame), values(tmp_path, f"{name}/p", frame), atol=1e-5
        )
    assert np.isfinite(values(tmp_path, "v/p", 1)).mean() > 0.05


def test_a_tracked_patch_stands_still_in_the_picture(tmp_path):
    def patches(face, cell):
        return ["body" if abs((face % 2) - 0.5).max() < 0.2 else "outer"]

    for time in "123":
        cells = foam.hexes(np.linspace(0, 1, 4) + int(time) * 2, 3, 3)
        del cells[13]
        one = foam.write_case(tmp_path / time, cells, FIELDS, time, patches_of=patches)
        shutil.copytree(one / "constant/polyMesh", one / f"{time}/polyMesh")
        shutil.copytree(one, tmp_path / "case", dirs_exist_ok=True)
    view = {"surface": "body", "camera": {"track": "body"}}
    render(tmp_path, case="case", variables="p", views={"v": view})
    first, last = (values(tmp_path, "v/p", frame) for frame in (0, 2))
    assert np.isfinite(first).mean() > 0.4
    np.testing.assert_allclose(last, first + 4, atol=1e-5)


def test_layers_that_stand_still_are_rasterised_once(case, tmp_path, monkeypatch):
    layers = [{"surface": "zmin"}, {"slice": {"x": 0.9}, "opacity": 0.5}, BALL]
    keys = {
        "case": case,
        "variables": ["p", "q"],
        "views": {"v": {"layers": layers, "floor": True}},
    }
    counts, rasterise = [], coverage.Model.coverages

    def counted(model, *arguments, **options):
        counts.append(model._spec.view.kind)
        return rasterise(model, *arguments, **options)

    monkeypatch.setattr(coverage.Model, "coverages", counted)
    render(tmp_path, **keys)
    assert sorted(counts) == ["iso"] * 8 + ["slice", "surface"]
    # As they would be if each frame drew them.
    monkeypatch.setattr("vizdask.tasks.drawing.layer_frames.LayerFrames._load", lambda *_: None)
    render(tmp_path / "afresh", **keys)
    np.testing.assert_array_equal(*(pixels(f, "v/q", 3) for f in (tmp_path, tmp_path / "afresh")))


def test_a_followed_scene_whose_steps_are_purged_ends_as_one_of_the_whole_case(case, tmp_path):
    for time in range(1, 5):
        at = [[time / 5, 0.2, 0.9]]
        write_cloud(case / f"{time}/lagrangian/spray", at, [[0]], d=[0.1 * time])
    layers = [
        BALL | {"color": "p", "opacity": 0.5},
        {"streamlines": "U", "seeds": {"patch": "xmin", "count": 4}, "color": "U"},
        {"particles": "spray", "color": "d", "radius": "d / 4"},
        {"volume": {}, "color": "ball", "opacity": 0.2},
    ]
    views = {"v": {"layers": layers, "floor": True, "camera": {"orbit": 90}}}
    views["cut"] = {"slice": {"z": 0.4}, "only": "ball < 0.3"}
    render(tmp_path / "whole", case=case, variables="p", views=views)
    solver = Solver(case, tmp_path / "followed/case", 1).set_up(end=4)

    def solving():
        for time in range(1, 5):
            solver.write(time)
            yield time

    followed = follow(tmp_path / "followed", solving(), case="case", variables="p", views=views)
    assert not followed.said("task_failed") and not (solver.case / "3").exists()
    for movie, frame in itertools.product(("v/scene", "cut/p"), range(4)):
        ours, theirs = (pixels(tmp_path / name, movie, frame) for name in ("followed", "whole"))
        np.testing.assert_array_equal(ours, theirs)


def test_a_comparison_shows_all_that_its_camera_would_alone(case, tmp_path):
    camera = {"position": [0.5, 0.5, 9], "target": [0.5, 0.5, 0], "height": 0.4}
    view = {"slice": {"z": 0.4}, "camera": camera}
    variables = {"p": {}, "both": {"compare": "p"}}
    render(
        tmp_path, case=case, baseline=case, variables=variables, views={"v": view}, size=[192, 96]
    )
    alone, panel = values(tmp_path, "v/p"), values(tmp_path, "v/both")[:, :64]
    assert np.nanmin(panel) == pytest.approx(alone.min(), abs=0.01)
    assert np.nanmax(panel) == pytest.approx(alone.max(), abs=0.01)


@pytest.mark.parametrize("shape", [{"slice": {"z": [0.3, 0.6]}}, {"surface": "zmin"}])
def test_a_plain_view_fits_what_only_leaves_over_all_steps_and_stands_still(shape, case, tmp_path):
    only = "p > 0.5 and p < 0.5 + t / 16 and q > 0.45 and q < 0.55"
    view = shape | {"only": only, "camera": "top"}
    variables = {"p": {"range": [0, 1]}, "d": {"delta": "p", "range": [-1, 1]}}
    keys = {"case": case, "baseline": case, "variables": variables, "views": {"v": view}}
    for last in (2, 4):
        render(tmp_path, times={"to": last}, size=[128, 128], **keys)
        for name in ("v/p", "v/d"):
            found = [columns(tmp_path, name, frame) for frame in range(last)]
            expected = [[3, 3 + 122 * (frame + 1) / last] for frame in range(last)]
            np.testing.assert_allclose(found, expected, atol=1.5)
    assert not render(tmp_path, size=[128, 128], **keys)["phases"]


def test_a_step_that_only_leaves_no_more_of_is_drawn_alone(case, tmp_path):
    view = {"slice": {"z": 0.4}, "only": "p > 0.5"}
    keys = {"case": case, "variables": "q", "views": {"v": view}}
    render(tmp_path, times={"to": 3}, **keys)
    assert render(tmp_path, **keys)["frames"] == 1


def test_the_body_of_a_plain_view_stays_in_the_picture_beside_what_only_leaves(case, tmp_path):
    view = {"slice": {"z": 0.4}, "only": "p > 0.9 and q > 0.9", "body": "zmin"}
    render(tmp_path, case=case, variables="p", views={"v": view}, size=[128, 128])
    np.testing.assert_allclose(columns(tmp_path, "v/p", 0), [3 + 0.9 * 122, 125], atol=1.5)
