"""Which steps go into a statistic, and with which weights."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vizdask
from tests.support import foam
from tests.support.campaigns import assert_inside, render, unit_square, values, write_campaign
from tests.support.following import follow
from tests.support.plots import table
from tests.support.solver import Solver
from vizdask._util.files import fingerprint
from vizdask.config.campaign import times
from vizdask.config.campaign.load import load_campaign
from vizdask.errors import InputError
from vizdask.fields.formula import Expression
from vizdask.fields.symmetry import on_copy
from vizdask.mesh.transforms import Transform
from vizdask.planning.plan import Options, make_plan

FIELDS = {"p": lambda x, y, z, t: t * t * x, "h": lambda x, y, z, t: z - 0.5 + 0 * t}
ABOVE = {"camera": {"direction": "top"}, "region": {"x": [0, 1], "y": [0, 1]}}
VIEWS = {"cut": {"slice": {"z": 0.4}}, "iso": {"iso": {"h": 0.1}} | ABOVE}
MEAN = {"m": {"mean": "p"}}
MIRROR = Transform.of(np.diag([1.0, -1, 1]), np.zeros(3))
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


@pytest.mark.parametrize("before", [[], [0.3], [0.8], [0.4, 0.6]])
@pytest.mark.parametrize("after", [[], [1], [1, 1], [0.3], [0.6, 1, 1]])
def test_a_write_out_of_turn_hides_no_hole(before, after):
    """A solver writes out of turn when it is stopped, and catches up after its restart."""
    closed = np.cumsum([0, 1, 1, *before, 1, *after])
    at = np.cumsum([0, 1, 1, *before, 6.7, *after])
    assert times.weights(at) == pytest.approx(times.weights(closed))
    assert times.weights(-at[::-1]) == pytest.approx(times.weights(closed)[::-1])


@pytest.mark.parametrize("seed", range(10))
def test_many_random_intervals_have_no_hole(seed):
    assert not times.holes(np.cumsum(np.random.default_rng(seed).uniform(0.1, 1, 2000)).tolist())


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


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return write(tmp_path_factory.mktemp("case"), [1, 2, 3, 4])


def test_a_span_goes_with_its_statistic_into_formulas_and_views(case, tmp_path):
    variables = MEAN | {
        "late": {"mean": "p", "from": 2.5},
        "middle": {"mean": "p", "from": 2, "to": 3},
        "off": {"expr": "p - late"},
        "early": {"mean": "off", "to": 2},
        "slope": {"expr": "grad(late).x"},
    }
    views = VIEWS | {"tap": {"probes": [0.5] * 3, "variables": ["middle"]}}
    render(tmp_path, case=case, variables=variables, views=views)
    for view in VIEWS:
        for name, steps in (("m", [1, 2, 3, 4]), ("late", [3, 4]), ("middle", [2, 3])):
            assert_mean(tmp_path, f"{view}/{name}", steps)
        assert_inside(values(tmp_path, f"{view}/off") / (1 - 12.5), X)
        assert_inside(values(tmp_path, f"{view}/early") / (2.5 - 12.5), X)
        assert values(tmp_path, f"{view}/slope")[32, 32] == pytest.approx(12.5, rel=0.01)
    np.testing.assert_allclose([*table(tmp_path, "tap/middle").values()], [[3], [6.5 / 2]], 1e-4)
    stored = vizdask.load(tmp_path / "out").extract("cut", "late")
    assert list(stored.times) == [3]


def test_a_span_holds_on_a_mirrored_copy():
    mean = Expression.of_field("U").over_time("mean", 3.0)
    for each in (mean, Expression((".", ("field", "U"), "y")).over_time("max", 3.0)):
        (statistic,) = on_copy(each, MIRROR, lambda _: 3).statistics
        assert statistic.span == (3, None)


def test_a_statistic_without_a_span_keeps_its_key():
    (statistic,) = Expression.of_field("p").over_time("mean").statistics
    stored = ["Statistic", {"reduction": "mean", "of": ["Expression", {"tree": ["field", "p"]}]}]
    assert fingerprint(statistic) == fingerprint(stored)


@pytest.mark.parametrize(
    ("steps", "pair", "used"),
    [([2, 3.5, 5], "time", [3.5, 5]), ([5, 6, 7, 8], "index", [7, 8]), ([1], "time", [1])],
)
def test_a_delta_takes_the_span_of_both_cases(case, tmp_path, steps, pair, used):
    keys = {"case": case, "baseline": write(tmp_path / "baseline", steps), "pair": pair}
    variables = {"m": {"mean": "p", "from": 3}, "d": {"delta": "m"}}
    render(tmp_path, variables=variables, views={"cut": VIEWS["cut"]}, **keys)
    assert_inside(values(tmp_path, "cut/d") / (12.5 - np.mean(np.square(used))), X)


@pytest.mark.parametrize(
    ("variable", "view", "words"),
    [
        ({"mean": "p", "from": 9}, {}, "no step is left for the mean from 9.*run from 1 to 4"),
        ({"mean": "p", "from": 3, "to": 2}, {}, "'to' lies before 'from'"),
        ({"expr": "p", "from": 3}, {}, "'from' goes with mean"),
        ({"mean": "p", "times": {"from": 3}}, {}, "belongs at the top level.*'from'"),
        ({"mean": "p"}, {"times": {"from": 3}}, "belongs at the top level.*'from'"),
    ],
)
def test_a_span_that_cannot_be_is_refused(case, tmp_path, variable, view, words):
    with pytest.raises(InputError, match=words):
        planned(tmp_path, case=case, variables={"m": variable}, views={"v": VIEWS["cut"] | view})


def test_a_preview_finds_a_short_span(tmp_path):
    keys = {"case": write(tmp_path / "case", range(1, 9)), "views": {"cut": VIEWS["cut"]}}
    path = write_campaign(tmp_path, variables={"m": {"mean": "p", "from": 3, "to": 3}}, **keys)
    plan = make_plan(Options(path), replace(load_campaign(path), is_preview=True))
    assert plan.outputs[0].chunks[0].frames[0].steps == ("3",)


def test_a_followed_formula_keeps_the_steps_before_its_statistics_span(tmp_path):
    solver = Solver(write(tmp_path / "solution", range(1, 7)), tmp_path / "case", keeps=3)
    variables = {"m": {"mean": "p", "from": 5}, "off": {"expr": "p - m"}}

    def script():
        solver.write(1, 2, 3)
        yield 3
        solver.write(4, 5, 6)

    solver.set_up(end=6)
    keys = {"case": "case", "variables": variables, "views": {"cut": VIEWS["cut"]}}
    assert follow(tmp_path, script(), **keys).said("task_failed") == []
    assert_mean(tmp_path, "cut/m", [5, 6])
    assert_inside(values(tmp_path, "cut/off") / (1 - 30.5), X)
