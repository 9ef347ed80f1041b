"""Patch surfaces, iso-surfaces and cameras."""

import numpy as np
import pytest

from tests.support import foam
from tests.support.campaigns import VARIANT, pixels, render, unit_square, values

RIGHT, UP = unit_square(200)
FIELDS = {
    "X": lambda x, y, z, t: (x, y, z),
    "r": lambda x, y, z, t: np.sqrt((x - 0.5) ** 2 + (y - 0.5) ** 2 + (z - 0.5) ** 2) / t,
}
XYZ = {axis: {"expr": f"X.{axis}"} for axis in "xyz"}


@pytest.fixture(scope="module")
def cube(tmp_path_factory):
    return foam.write_case(
        tmp_path_factory.mktemp("cube"), foam.hexes(12), FIELDS, ["0.01", "0.7", "1"]
    )


def seen_points(folder, frame=0):
    return np.stack([values(folder, f"v/{axis}", frame) for axis in "xyz"], axis=2)


@pytest.mark.parametrize(
    ("camera", "expected"),
    [
        ("+x", (1, RIGHT, UP)),
        ("front", (RIGHT, 0, UP)),
        ("top", (RIGHT, UP, 1)),
        ("back", (1 - RIGHT, 1, UP)),
    ],
)
def test_a_named_camera_sees_the_nearest_patch(camera, expected, cube, tmp_path):
    view = {"surface": "*", "camera": camera, "region": {"x": [0, 1]}}
    render(
        tmp_path, case=cube, variables=XYZ, views={"v": view}, size=[200, 200], times={"from": 1}
    )
    expected = np.stack(np.broadcast_arrays(*expected), axis=2)
    np.testing.assert_allclose(
        seen_points(tmp_path)[20:-20, 20:-20], expected[20:-20, 20:-20], atol=1e-5
    )


@pytest.mark.parametrize("position", [[-1, -2, 2], [0.3, 0.25, 0.1]], ids=["outside", "inside"])
def test_in_perspective_each_pixel_shows_the_point_on_its_ray(position, cube, tmp_path):
    camera = {
        "position": position,
        "target": [0.5, 0.5, 0],
        "projection": "perspective",
        "angle": 60,
    }
    views = {"v": {"surface": "zmin", "camera": camera}}
    render(tmp_path, case=cube, variables=XYZ, views=views, size=[200, 200], times={"from": 1})
    forward = np.subtract(camera["target"], position) / np.linalg.norm(
        np.subtract(camera["target"], position)
    )
    right = np.cross(forward, [0, 0, 1]) / np.linalg.norm(forward[:2])
    offsets = (2 * RIGHT[..., None] - 1) * right + (2 * UP[..., None] - 1) * np.cross(
        right, forward
    )
    rays = forward + np.tan(np.pi / 6) * offsets
    hits = position - rays * (position[2] / rays[..., 2:])
    distance = np.where(rays[..., 2] < 0, np.abs(hits[..., :2] - 0.5).max(axis=2), 9)
    np.testing.assert_allclose(
        seen_points(tmp_path)[distance < 0.4], hits[distance < 0.4], atol=1e-5
    )
    assert (distance < 0.4).sum() > 500
    assert np.isnan(seen_points(tmp_path)[distance > 0.501]).all()


def test_surfaces_are_lit_whole_in_view_and_have_smooth_edges(cube, tmp_path):
    variables = {
        "one": {"expr": "0 * r", "range": [0, 1], "cmap": "gray_r"},
        "none": {"expr": "0 * r", "range": [0, 1], "cmap": "gray"},
    }
    render(tmp_path, case=cube, variables=variables, views={"v": {"surface": "*"}}, size=[200, 200])
    white, black = pixels(tmp_path, "v/one")[..., 0], pixels(tmp_path, "v/none")[..., 0]
    assert len({white[50, 100], white[130, 60], white[130, 140]}) == 3
    assert (black[[0, -1]] == 255).all()
    assert (black[:, [0, -1]] == 255).all()
    assert len(np.unique(black[black > 60])) > 5


def test_a_field_that_lives_only_on_patches_is_drawn_there(tmp_path):
    views = {"v": {"surface": "wall"}}  # a group
    render(tmp_path, case=VARIANT, times={"from": 66}, variables=["wallShearStress"], views=views)
    assert np.nanmin(values(tmp_path, "v/wallShearStress")) > 0


@pytest.mark.parametrize("projection", ["parallel", "perspective"])
def test_an_iso_surface_is_the_sphere_of_its_formula(projection, cube, tmp_path):
    camera = {"position": [0.5, 0.5, 3], "target": [0.5] * 3, "projection": projection}
    view = {
        "iso": {"r": 0.35},
        "camera": camera | ({"height": 1} if projection == "parallel" else {}),
    }
    keys = {"case": cube, "variables": XYZ, "views": {"v": view}, "size": [200, 200]}
    render(tmp_path, threads=2, **keys)
    points = seen_points(tmp_path, 2) - 0.5
    hit = np.isfinite(points[..., 0])
    np.testing.assert_allclose(np.linalg.norm(points[hit], axis=1), 0.35, atol=1 / 12 / 6)
    scale = 1 if projection == "parallel" else 2 * np.tan(np.pi / 12) * (2.5 - points[..., 2])
    for axis, screen in enumerate((RIGHT, UP)):
        np.testing.assert_allclose(points[..., axis][hit], ((screen - 0.5) * scale)[hit], atol=2e-3)
    assert hit[np.hypot(RIGHT - 0.5, UP - 0.5) < 0.25].all()
    assert np.median(points[..., 2][hit]) > 0.2  # the near side


def test_an_absent_iso_surface_gives_a_background_frame_and_the_camera_stands_still(cube, tmp_path):
    keys = {
        "case": cube,
        "variables": XYZ,
        "views": {"v": {"iso": {"r": 0.35}}},
        "annotations": True,
    }
    render(tmp_path, size=[320, 180], **keys)
    areas = [np.isfinite(values(tmp_path, "v/x", frame)).sum() for frame in range(3)]
    assert areas[0] == 0
    assert areas[1] / areas[2] == pytest.approx(0.7**2, abs=0.05)
    legends = [pixels(tmp_path, "v/x", frame)[-38:] for frame in range(3)]
    assert legends[0].min() < 100
    assert all(np.array_equal(legend, legends[0]) for legend in legends)


def test_an_iso_surfaces_range_leaves_out_what_is_beyond_the_picture(cube, tmp_path):
    view = {"iso": {"z": 0.5}, "camera": "top", "region": {"x": [0.3, 0.55], "y": [0.3, 0.55]}}
    facts = render(tmp_path, case=cube, variables=XYZ, views={"v": view | {"variables": "x"}})
    assert facts["range"] == pytest.approx((3 / 12, 7 / 12), abs=1e-5)  # of the cells in sight
