"""LIC and deltas."""

import numpy as np
import pytest

from tests.support import foam
from tests.support.campaigns import (
    BASELINE,
    VARIANT,
    pixels,
    render,
    streak_angle,
    unit_square,
    values,
)
from vizdask.errors import InputError

MID = {"v": {"slice": {"z": 0.45}}}
RIGHT, UP = unit_square()


@pytest.mark.parametrize("degrees", [30, 90, 160])
def test_streaks_follow_the_flow_on_slices_and_surfaces(degrees, tmp_path):
    flow = (np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), 0.7)
    case = foam.write_case(tmp_path / "case", foam.hexes(2), {"U": lambda *_: flow}, ["1", "2"])
    views = MID | {"skin": {"surface": "zmax", "camera": "top"}}
    render(
        tmp_path,
        case=case,
        variables={"flow": {"lic": "U"}},
        views=views,
        size=[240, 240],
        threads=2,
    )
    for view in views:
        picture = pixels(tmp_path, f"{view}/flow")
        assert streak_angle(picture) == pytest.approx(degrees, abs=5)
        assert picture[40:-40, 40:-40].std() > 15
        np.testing.assert_array_equal(picture, pixels(tmp_path, f"{view}/flow", 1))


@pytest.mark.parametrize("flow", [(0, 0, 0), (0, 0, 1)], ids=["still", "straight through"])
def test_no_flow_along_the_slice_gives_plain_colour(flow, tmp_path):
    fields = {"U": lambda *_: flow, "p": lambda x, y, z, t: x}
    case = foam.write_case(tmp_path / "case", foam.hexes(2), fields)
    render(tmp_path, case=case, variables={"p": {}, "flow": {"lic": "U", "color": "p"}}, views=MID)
    np.testing.assert_array_equal(pixels(tmp_path, "v/flow"), pixels(tmp_path, "v/p"))
    assert np.isfinite(values(tmp_path, "v/flow")).all()


def test_streaks_are_fine_and_stand_still_where_the_flow_does(tmp_path):
    fields = {"U": lambda x, y, z, t: (1, np.where(x < 0.25, np.sin(9 * t * y), 0.1), 0)}
    case = foam.write_case(tmp_path / "case", foam.hexes(8, 8, 1), fields, ["1", "2"])
    variables = {"flow": {"lic": "U", "range": [0, 2]}}
    render(tmp_path, case=case, variables=variables, views=MID, size=[400, 400])
    first, second = (pixels(tmp_path, "v/flow", frame).sum(axis=2) for frame in range(2))
    assert np.abs(first - second)[:, :100].mean() > 30
    np.testing.assert_array_equal(first[:, 220:], second[:, 220:])
    rises = np.diff(first[:, 220:], axis=0) > 0
    assert 1 / (rises[:-1] & ~rises[1:]).mean() < 3.4  # pixels between streaks; ParaView has 3


def test_a_case_minus_itself_is_zero(tmp_path):
    views = {"v": {"slice": {"z": 1.01}}, "skin": {"surface": "body"}}
    render(tmp_path, case=VARIANT, baseline=VARIANT, variables={"d": {"delta": "U"}}, views=views)
    for name in ("v/d", "skin/d"):
        assert np.nanmax(np.abs(values(tmp_path, name, 11))) == 0


def test_a_delta_is_the_difference_of_the_pictures_and_masked_in_both_bodies(tmp_path):
    keys = {
        "views": {"v": {"slice": {"z": 1.01}, "region": {"x": [-1, 1], "y": [-1, 1]}}},
        "times": {"from": 66},
    }
    render(
        tmp_path / "a",
        case=VARIANT,
        baseline=BASELINE,
        variables={"p": {}, "d": {"delta": "p"}},
        **keys,
    )
    render(tmp_path / "b", case=BASELINE, variables=["p"], **keys)
    case, baseline = values(tmp_path / "a", "v/p"), values(tmp_path / "b", "v/p")
    assert (np.isnan(case) & ~np.isnan(baseline)).any()
    assert (np.isnan(baseline) & ~np.isnan(case)).any()
    np.testing.assert_array_equal(values(tmp_path / "a", "v/d"), case - baseline)


@pytest.fixture
def unlike(tmp_path):
    """f = 100 + x + t on tetrahedra, and on hexahedra with a hole and other times."""
    fields = {"f": lambda x, y, z, t: 100 + x + t}
    holed = foam.with_hole(foam.hexes(10), [0.1, 0.1, 0], [0.3, 0.3, 1])
    return {
        "case": foam.write_case(tmp_path / "a", foam.tetrahedra(6), fields, ["1", "2", "3"]),
        "baseline": foam.write_case(tmp_path / "b", holed, fields, ["0.4", "1.4", "2.4"]),
        "variables": {"d": {"delta": "f"}},
        "views": MID,
    }


@pytest.mark.parametrize(("rule", "lags"), [("nearest", [-0.4, -0.4, 0.6]), ("index", [0.6] * 3)])
def test_unlike_meshes_subtract_without_false_values(rule, lags, unlike, tmp_path):
    facts = render(tmp_path, pair=rule, **unlike)
    hole = (np.abs(RIGHT - 0.2) < 0.1) & (np.abs(UP - 0.2) < 0.1)
    for frame, lag in enumerate(lags):
        delta = values(tmp_path, "v/d", frame)
        np.testing.assert_array_equal(np.isnan(delta), hole)
        np.testing.assert_allclose(delta[~hole], lag, atol=0.06)
        np.testing.assert_allclose(delta[12:36, 28:52], lag, atol=1e-4)
    assert facts["coverage"] == pytest.approx(0.96, abs=0.005)
    assert facts["range"][0] == -facts["range"][1]


def test_unmatched_times_are_not_paired_silently(unlike, tmp_path):
    with pytest.raises(InputError, match=r"no step for t = 1 \(by 'pair: time'\)"):
        render(tmp_path, **unlike)


def test_a_baseline_with_one_step_serves_every_step(tmp_path):
    fields, times = {"f": lambda x, y, z, t: t}, [str(t) for t in range(40)]
    case = foam.write_case(tmp_path / "a", foam.hexes(1), fields, times)
    baseline = foam.write_case(tmp_path / "b", foam.hexes(2), fields, ["500"])
    render(tmp_path, case=case, baseline=baseline, variables={"d": {"delta": "f"}}, views=MID)
    assert [values(tmp_path, "v/d", t)[9, 9] for t in range(40)] == [t - 500 for t in range(40)]
