"""Statistics over time, and ranges by percentile."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.support import foam
from tests.support.campaigns import pixels, render, unit_square, values, write_campaign
from vizdask.config.campaign.times import holes, weights
from vizdask.errors import InputError
from vizdask.planning.plan import Options, make_plan
from vizdask.render.colour.quantiles import QuantileSketch

FLAT = {"v": {"slice": {"z": 0.5}, "interpolate": "flat"}}
TIMES = np.arange(1, 41) / 4  # more than one task's worth
FIELDS = {
    "p": lambda x, y, z, t: 1000 + x * np.sin(t) + y * np.cos(3 * t),
    "U": lambda x, y, z, t: (np.cos(t) + x, y * np.sin(2 * t), 0.25),
}
CELL_X, CELL_Y = ((np.floor(axis * 4) + 0.5) / 4 for axis in unit_square())


def write(path, times=TIMES, cells=4):
    return foam.write_case(path, foam.hexes(cells, cells, 1), FIELDS, [f"{t:g}" for t in times])


def history(field, times=TIMES):
    """(steps, components, rows, columns), from the formula."""
    steps = (FIELDS[field](CELL_X, CELL_Y, 0, t) for t in times)
    return np.array([np.broadcast_arrays(*s) if field == "U" else [s] for s in steps])


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return write(tmp_path_factory.mktemp("case"))


@given(st.lists(st.integers(1, 1000), min_size=2, unique=True), st.floats(1e-6, 1e3))
def test_weights_are_the_trapezoid_rules_but_for_half_an_interval_at_each_end(ticks, unit):
    at, values = np.sort(ticks) * unit, np.sin(np.sort(ticks))
    assume(not holes(at))
    shortest = np.diff(at).min()
    integral = np.trapezoid(values, at) / shortest + (values[0] + values[-1]) / 2
    assert np.dot(weights(at), values) == pytest.approx(integral, abs=1e-6 * len(ticks))
    assert set(weights(np.arange(len(ticks)) * unit)) == {1}


def test_statistics_equal_numpys(case, tmp_path):
    oracles = {
        "mean": np.mean,
        "std": np.std,
        "min": np.min,
        "max": np.max,
        "rms": lambda steps, axis: np.sqrt(np.mean(steps**2, axis=axis)),
    }
    variables = {f"{kind}{field}": {kind: field} for kind in oracles for field in FIELDS}
    render(tmp_path, case=case, variables=variables, views=FLAT, formats=["npy", "mp4"])
    p, vectors = history("p")[:, 0], history("U")
    for kind, oracle in oracles.items():
        np.testing.assert_allclose(values(tmp_path, f"v/{kind}p"), oracle(p, axis=0), atol=1e-4)
        expected = oracle(np.linalg.norm(vectors, axis=1), axis=0)
        if kind == "mean":  # of the vector, not of its magnitude
            expected = np.linalg.norm(vectors.mean(axis=0), axis=0)
        np.testing.assert_allclose(values(tmp_path, f"v/{kind}U"), expected, atol=1e-6)
    stills = sorted(path.name for path in (tmp_path / "out/v/meanp").iterdir())
    assert stills == ["000000.npy", "000000.png"]
    assert not list((tmp_path / "out/v").glob("*.mp4"))


def test_formulas_build_on_statistics_and_statistics_on_those(case, tmp_path):
    variables = {
        "M": {"mean": "U"},
        "gust": {"expr": "U.x - M.x"},
        "product": {"expr": "gust * (U.y - M.y)"},
        "stress": {"mean": "product"},
    }
    render(tmp_path, case=case, variables=variables, views=FLAT, formats="npy")
    gusts = history("U") - history("U").mean(axis=0)
    np.testing.assert_allclose(values(tmp_path, "v/gust", 37), gusts[37, 0], atol=1e-6)
    stress = (gusts[:, 0] * gusts[:, 1]).mean(axis=0)
    np.testing.assert_allclose(values(tmp_path, "v/stress"), stress, atol=1e-6)


def test_a_delta_of_statistics_needs_no_steps_in_common(case, tmp_path):
    others = np.arange(0.1, 12, 0.7)
    baseline = write(tmp_path / "baseline", others)
    variables = {"swing": {"std": "p"}, "d": {"delta": "swing"}}
    keys = {"case": case, "baseline": baseline, "variables": variables, "views": FLAT}
    render(tmp_path, times={"from": 2, "to": 9}, **keys)
    ours, theirs = (history("p", t[(t >= 2) & (t <= 9)])[:, 0].std(axis=0) for t in (TIMES, others))
    np.testing.assert_allclose(values(tmp_path, "v/d"), ours - theirs, atol=1e-4)
    write_campaign(tmp_path, times={"from": 2, "to": 9}, annotations=True, size=[320, 180], **keys)
    plan = make_plan(Options(tmp_path))
    assert plan.outputs[-1].chunks[0].frames[0].stamp == "t = 2 to 9, baseline t = 2.2 to 8.5"
    assert "d sets a statistic of 29 steps against the baseline's 10." in plan.notes


def test_a_damaged_step_fails_the_statistic_and_is_named(tmp_path):
    case = write(tmp_path / "case", [1, 2, 3])
    (case / "2/p").write_bytes((case / "2/p").read_bytes()[:260])
    with pytest.raises(InputError, match="2/p"):
        render(tmp_path, case=case, variables={"m": {"mean": "p"}}, views=FLAT)
    assert not (tmp_path / "out/v/m").exists()


def test_a_range_by_percentile_is_that_of_all_pixels_of_all_steps(case, tmp_path):
    views = {"v": {"slice": {"z": 0.5}}}
    variables = {"p": {"percentile": ["5%", 90]}}
    low, high = render(tmp_path, case=case, variables=variables, views=views)["range"]
    drawn = np.array([values(tmp_path, "v/p", frame) for frame in range(len(TIMES))])
    assert [(drawn < low).mean(), (drawn < high).mean()] == pytest.approx([0.05, 0.9], abs=0.002)
    assert pixels(tmp_path, "v/p").std() > 0


@given(
    st.lists(st.integers(0, 3000), min_size=1, max_size=6), st.floats(0, 100), st.integers(0, 99)
)
def test_merged_spreads_keep_ranks_and_extremes(counts, percent, seed):
    random = np.random.default_rng(seed)
    parts = [random.lognormal(random.normal(), 2, count) for count in [*counts, 4000]]
    spread, everything = QuantileSketch.merged(map(QuantileSketch.of, parts)), np.concatenate(parts)
    assert (everything < spread.percentile(percent)).mean() == pytest.approx(
        percent / 100, abs=2e-3
    )
    assert (spread.percentile(0), spread.percentile(100)) == (everything.min(), everything.max())
