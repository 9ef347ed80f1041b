"""Which steps go into a statistic, and with which weights."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import foam
from tests.support.campaigns import assert_inside, render, unit_square, values, write_campaign
from vizdask.config.campaign import times
from vizdask.planning.plan import Options, make_plan

FIELDS = {"p": lambda x, y, z, t: t * t * x, "h": lambda x, y, z, t: z - 0.5 + 0 * t}
ABOVE = {"camera": {"direction": "top"}, "region": {"x": [0, 1], "y": [0, 1]}}
VIEWS = {"cut": {"slice": {"z": 0.4}}, "iso": {"iso": {"h": 0.1}} | ABOVE}
MEAN = {"m": {"mean": "p"}}
X, _ = unit_square()


def write(path, steps):
    return foam.write_case(path, foam.hexes(4), FIELDS, [f"{t:g}" for t in steps])


def assert_mean(folder, name, steps, weights=None):
    assert_inside(values(folder, name) / np.average(np.square(steps), weights=weights), X)


def planned(folder, **keys):
    return make_plan(Options(write_campaign(folder, annotations=True, size=[320, 180], **keys)))


@given(
    st.lists(st.tuples(st.integers(2, 500), st.integers(3, 6)), min_size=1, max_size=4),
    st.floats(1e-6, 1e3),
)
def test_no_step_takes_the_weight_of_missing_ones(runs, unit):
    gaps = [gap for hole, count in runs for gap in [hole] + [1] * (count - 1)]
    at = np.cumsum([0, *gaps]) * unit
    assert set(times.weights(at)) == set(times.weights(at[1:])) == {1}
    assert set(times.weights(-at[::-1])) == {1}


@pytest.mark.parametrize(
    "at",
    [[0, 60, 64], [0, 46, 50, 96, 100], [1, 2, 3, 20, 50, 51, 52], [0, 36.1, 40, 44.1, 48]],
)
def test_holes_are_found_beside_pairs_lone_steps_and_jitter(at):
    assert times.weights(at) == pytest.approx([1] * len(at), abs=0.03)


@pytest.mark.parametrize(
    "gaps",
    [
        [1, 1, 1, 5, 5, 5],
        [9, 9, 1, 1, 1],
        [1, 1, 8, 8, 1, 1],
        [1, 1, 3, 5, 5],
        [1, 1, 2, 4],
        [1, 1, 3, 9, 27],
        [1, 1.5, 6, 2, 1.2],
        [2, 1],
    ],
)
def test_uneven_output_is_weighted_by_time(gaps):
    expected = np.convolve([1, *gaps, 1], [0.5, 0.5], "valid")
    assert times.weights(np.cumsum([0, *gaps])) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("steps", "used", "weights"),
    [
        ([0, 36, 40, 44], [36, 40, 44], None),
        ([10, 36, 40, 44], [36, 40, 44], None),
        ([0, 36, 37, 39], [36, 37, 39], [1, 1.5, 1.5]),
        ([0, 4, 8, 40, 44], [0, 4, 8, 40, 44], None),
    ],
)
def test_a_mean_of_a_purged_case_is_that_of_its_results(tmp_path, steps, used, weights):
    keys = {"case": write(tmp_path / "case", steps), "variables": MEAN, "views": VIEWS}
    notes = render(tmp_path, **keys)["plan"].notes
    for view in VIEWS:
        assert_mean(tmp_path, f"{view}/m", used, weights)
    assert any("leave out its start conditions" in note for note in notes) == (used != steps)
    stamp = planned(tmp_path, **keys).outputs[0].chunks[0].frames[0].stamp
    assert stamp == f"t = {used[0]} to {used[-1]}"


def test_a_view_that_is_added_after_a_purge_leaves_out_the_start(tmp_path):
    case = write(tmp_path / "case", range(5))
    render(tmp_path, case=case, variables={"p": {}, "h": {}}, views={"old": {"slice": {"z": 0.2}}})
    for step in "12":
        shutil.rmtree(case / step)
    render(tmp_path, case=case, variables=MEAN, views=VIEWS)
    for view in VIEWS:
        assert_mean(tmp_path, f"{view}/m", [3, 4])


@pytest.mark.parametrize("steps", [[1, 2, 3, 9, 10], [1, 2, 3], [1, 2, 3, 5, 7]])
def test_a_statistic_is_taken_again_only_if_its_weights_differ(tmp_path, monkeypatch, steps):
    keys = {"case": write(tmp_path / "case", steps), "variables": MEAN, "views": VIEWS}
    with monkeypatch.context() as patch:
        patch.setattr(times, "holes", lambda _: {})
        render(tmp_path, **keys)
    assert bool(render(tmp_path, **keys)["phases"]) == (9 in steps)
    for view in VIEWS:
        assert_mean(tmp_path, f"{view}/m", steps, [1, 1, 1.5, 2, 1.5] if 7 in steps else None)
