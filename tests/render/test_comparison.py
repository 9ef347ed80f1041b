"""Cases side by side, several cases, and deltas on bodies that differ."""

import numpy as np
import pytest

from tests.support import foam
from tests.support.campaigns import movie_frames, pixels, render, streak_angle, unit_square, values

RIGHT, UP = unit_square()
MID = {"v": {"slice": {"z": 0.5}}}


def plate(path, offset, cells=6, width=1.0, top=1.0):
    flow = (np.cos(np.pi / 6), np.sin(np.pi / 6), 0)
    fields = {"p": lambda x, y, z, t: x + offset * t, "U": lambda *_: flow}
    mesh = foam.hexes(np.linspace(0, width, cells + 1), cells, np.array([0, top]))
    return foam.write_case(path, mesh, fields, ["1", "2"])


@pytest.mark.parametrize(("panels", "size", "axis"), [("columns", 192, 1), ("rows", 64, 0)])
def test_a_comparison_has_one_camera_and_one_range(panels, size, axis, tmp_path):
    facts = render(
        tmp_path,
        case=plate(tmp_path / "case", 1),
        baseline=plate(tmp_path / "baseline", -1, cells=9, width=1.5),
        variables={"c": {"compare": "p", "cmap": "gray"}},
        views={"v": MID["v"] | {"panels": panels}},
        size=[size, 256 - size],
        formats=["npy", "png", "mp4"],
    )
    inside = np.s_[12:52, 12:52]
    baseline, case, delta = np.split(values(tmp_path, "v/c", 1), 3, axis)
    np.testing.assert_allclose(baseline[inside], RIGHT[inside] - 2, atol=1e-5)
    np.testing.assert_allclose(case[inside], RIGHT[inside] + 2, atol=1e-5)
    np.testing.assert_allclose(delta[inside], 4, atol=1e-5)
    assert facts["range"] == pytest.approx((-2, 3), abs=0.1)
    assert facts["delta_range"] == pytest.approx((-4, 4), abs=0.1)
    low, high = facts["range"]
    for drawn, painted in zip(
        (baseline, case), np.split(pixels(tmp_path, "v/c", 1), 3, axis), strict=False
    ):
        np.testing.assert_allclose(painted[..., 0], 255 * (drawn - low) / (high - low), atol=1.5)
    assert len(movie_frames(tmp_path / "out/v/c.mp4")) == 2


def test_a_compared_lic_has_its_streaks_in_both_cases_panels(tmp_path):
    render(
        tmp_path,
        case=plate(tmp_path / "case", 1),
        baseline=plate(tmp_path / "baseline", 0, cells=3),
        variables={"flow": {"lic": "U", "range": [0, 2]}, "c": {"compare": "flow"}},
        views={"v": MID["v"] | {"variables": "c"}},
        size=[720, 240],
    )
    baseline, case, delta = np.split(pixels(tmp_path, "v/c"), 3, axis=1)
    assert [streak_angle(baseline), streak_angle(case)] == pytest.approx([30, 30], abs=5)
    assert np.ptp(delta, axis=(0, 1)).max() == 0


def test_compared_iso_surfaces_stand_side_by_side_under_one_camera(tmp_path):
    view = {"iso": {"p": 0.5}, "camera": "+x", "variables": "c"}
    render(
        tmp_path,
        case=plate(tmp_path / "case", 0),
        baseline=plate(tmp_path / "baseline", 0, top=0.5),
        variables={"c": {"compare": "p"}},
        views={"v": view},
        size=[256, 128],
    )
    baseline, case = (np.isfinite(p).sum() for p in np.split(values(tmp_path, "v/c"), 2, axis=1))
    assert baseline / case == pytest.approx(0.5, abs=0.02)


def test_several_cases_share_the_baseline_the_camera_and_the_ranges(tmp_path):
    cases = [plate(tmp_path / "one", 1), plate(tmp_path / "two", 3, cells=12, width=2)]
    variables = {"p": {}, "d": {"delta": "p", "cmap": "gray"}}
    keys = {"baseline": plate(tmp_path / "baseline", 0), "variables": variables, "views": MID}
    render(tmp_path, cases=cases, **keys)
    for name, offset in (("one", 1), ("two", 3)):
        assert values(tmp_path, f"{name}/v/p")[32, 40] == pytest.approx(RIGHT[32, 40] + offset)
        assert values(tmp_path, f"{name}/v/d", 1)[32, 32] == pytest.approx(2 * offset)
        grey = pixels(tmp_path, f"{name}/v/d", 1)[32, 32, 0]
        assert grey == pytest.approx(255 * (2 * offset + 6) / 12, abs=2)
    assert len(list((tmp_path / "out/.vizdask/store").glob("*.map"))) == 3


@pytest.mark.parametrize(
    "camera",
    [
        {"direction": "top", "height": 1},
        {"position": [0.5, -1.5, 1.6], "target": [0.5, 0.5, 1], "height": 1},
        {"position": [0.5, -1.5, 1.6], "target": [0.5, 0.5, 1], "projection": "perspective"},
    ],
    ids=["square on", "at a slant", "in perspective"],
)
@pytest.mark.parametrize(("tolerance", "masked"), [(0.033, False), (0.027, True), (None, True)])
def test_surfaces_further_apart_than_the_tolerance_are_masked(camera, tolerance, masked, tmp_path):
    """The baseline's lid is 0.03 lower, and so is named 'body'."""
    facts = render(
        tmp_path,
        case=plate(tmp_path / "case", 1, cells=12),
        baseline=plate(tmp_path / "baseline", 0, cells=10, top=0.97),
        variables={"d": {"delta": "p"}},
        views={"v": {"surface": "[zb][mo][ad]*", "camera": camera, "tolerance": tolerance}},
    )
    assert np.isnan(values(tmp_path, "v/d")[30:34, 20:44]).all() == masked
    assert np.isfinite(values(tmp_path, "v/d")[30:34, 20:44]).all() != masked
    assert facts["coverage"] == 0 if masked else facts["coverage"] > 0.8


@pytest.mark.parametrize(
    ("case", "baseline", "title"),
    [
        ("aoa0", "aoa4/run", "aoa0 − aoa4/run"),
        ("a/run", "b/run", "a/run − b/run"),
        ("a", "b", "a − b"),
    ],
)
def test_a_title_tells_the_two_cases_apart(case, baseline, title, tmp_path):
    for name in (case, baseline):
        foam.write_case(tmp_path / name, foam.hexes(2), {"p": lambda x, y, z, t: x})
    keys = {"variables": {"d": {"delta": "p"}}, "views": {"v": {"slice": {"z": 0.4}}}}
    facts = render(tmp_path, case=case, baseline=baseline, annotations=True, size=[160, 90], **keys)
    (draw,) = (task.work for task in facts["plan"].tasks if task.kind.phase == "draw")
    assert draw.style.captions.title.startswith(f"{title}  ·")
