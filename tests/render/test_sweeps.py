"""A plane that moves through one step or through the mean, and bodies beside other shapes."""

import numpy as np
import pytest

from tests.support import foam
from tests.support.campaigns import VARIANT, movie_frames, pixels, render, unit_square, values

RIGHT, UP = unit_square()
INSIDE = np.s_[12:52, 12:52]
FIELDS = {"f": lambda x, y, z, t: x + 2 * y + 4 * z + 10 * t}


@pytest.fixture(scope="module", params=[None, lambda c: c[0] + c[2] > 0.9], ids=["whole", "split"])
def cube(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cube")
    return foam.write_case(folder, foam.hexes(6), FIELDS, ["1", "3", "6"], request.param)


def test_a_sweep_shows_each_plane_of_its_step_or_of_the_mean(cube, tmp_path):
    views = {
        "last": {"sweep": {"z": [0, 1], "frames": 37}},
        "back": {"sweep": {"x": [0.75, 0.25], "frames": 3, "time": 3}, "variables": "f"},
    }
    variables = {"f": {}, "mean": {"mean": "f"}}
    render(tmp_path, case=cube, variables=variables, views=views, formats=["npy", "mp4"])
    for frame in range(37):  # the first and the last plane lie on the boundary
        plane = (RIGHT + 2 * UP + 4 * frame / 36)[INSIDE]
        np.testing.assert_allclose(values(tmp_path, "last/f", frame)[INSIDE], plane + 60, atol=1e-4)
        np.testing.assert_allclose(
            values(tmp_path, "last/mean", frame)[INSIDE], plane + 35, atol=1e-4
        )
    for frame, x in enumerate([0.75, 0.5, 0.25]):
        plane = (x + 2 * RIGHT + 4 * UP + 30)[INSIDE]
        np.testing.assert_allclose(values(tmp_path, "back/f", frame)[INSIDE], plane, atol=1e-4)
    assert len(movie_frames(tmp_path / "out/last/mean.mp4")) == 37


@pytest.mark.parametrize("interpolate", ["smooth", "flat"])
def test_a_sweeps_frame_is_the_slice_at_that_place(interpolate, cube, tmp_path):
    normal, region = [0, 0.3, 1], {"x": [0.2, 0.7], "y": [0.3, 0.6], "z": [0, 1]}
    sweep = {"from": [0, 0, 0.31], "to": [0, 0, 0.91], "normal": normal, "frames": 4, "time": 6}
    common = {"region": region, "interpolate": interpolate, "camera": "top"}
    views = {
        "sweep": common | {"sweep": sweep},
        "slice": common | {"slice": {"origin": [0, 0, 0.71], "normal": normal}},
    }
    baseline = foam.write_case(tmp_path / "baseline", foam.hexes(3), FIELDS, ["0"])
    variables = {"f": {}, "d": {"delta": "f"}}
    render(tmp_path, case=cube, baseline=baseline, variables=variables, views=views)
    for name in variables:
        expected = values(tmp_path, f"slice/{name}", 2)
        np.testing.assert_allclose(values(tmp_path, f"sweep/{name}", 2), expected, atol=1e-4)


@pytest.mark.parametrize(
    "shape",
    [{"slice": {"z": 0.25}}, {"sweep": {"z": [0.25, 0.3], "frames": 2}}, {"iso": {"h": 0.25}}],
    ids=lambda shape: next(iter(shape)),
)
def test_a_body_is_grey_hides_what_is_behind_it_and_has_no_values(shape, tmp_path):
    """A block floats above the plane, and another lies below it."""
    cells = foam.with_hole(foam.hexes(8), [0.125, 0.125, 0.5], [0.5, 0.5, 0.75])
    cells = foam.with_hole(cells, [0.625, 0.625, 0], [0.875, 0.875, 0.125])
    case = foam.write_case(tmp_path / "case", cells, {"h": lambda x, y, z, t: z})
    bare = shape | {"camera": "top", "region": {"x": [0, 1], "y": [0, 1]}}
    views = {"bare": bare, "with": bare | {"body": "body"}}
    render(tmp_path, case=case, variables={"h": {"range": [0, 1]}}, views=views)
    block = (np.abs(RIGHT - 0.3125) < 0.1875) & (np.abs(UP - 0.3125) < 0.1875)
    np.testing.assert_array_equal(np.isnan(values(tmp_path, "with/h")), block)
    without, picture = pixels(tmp_path, "bare/h"), pixels(tmp_path, "with/h")
    shaded = np.hypot(RIGHT - 0.3125, UP - 0.3125) < 0.5 if "iso" in shape else block  # it is lit
    np.testing.assert_array_equal(picture[~shaded], without[~shaded])
    assert (picture[~block] <= without[~block]).all()
    assert np.ptp(picture[block], axis=1).max() == 0
    assert 100 < picture[block].mean() < 220


def test_a_plane_on_a_wall_that_the_mesher_left_rough_is_whole(tmp_path):
    views = {
        axis: {"sweep": {axis: ends, "frames": 2}}
        for axis, ends in {"y": [-3, 3], "z": [0, 2]}.items()
    }
    render(tmp_path, case=VARIANT, variables="p", views=views, size=[120, 60])
    for frame in range(2):
        assert np.isfinite(values(tmp_path, "y/p", frame)).sum() == 120 * 20
        assert 80 <= np.isnan(values(tmp_path, "z/p", frame)).sum() <= 100  # the pillar
