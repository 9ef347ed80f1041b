"""Plots over time: missing steps, means that drift, and the unit of time."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from tests.store.projects import solve
from tests.support import foam
from tests.support.plots import plot, table
from vizdask.fields.signals import gaps, running_mean, spectrum, unbroken
from vizdask.outputs.plots import Curve, Panel, Plot, write_plot

PURGED = [0, *range(32, 65, 4)]
TAPS = {"probes": {"a": [0.5, 0.5, 0.5]}, "spectrum": True}
LIFT = {"history": "coeffs", "spectrum": True}


def log(case, times, values):
    (folder := case / "postProcessing/coeffs/0").mkdir(parents=True)
    rows = np.column_stack([times, values])
    np.savetxt(folder / "coefficient.dat", rows, delimiter="\t", header="Time\tCl")
    return case


@pytest.mark.parametrize("scale", [1, 1e-4, 0.3])
@pytest.mark.parametrize(
    ("times", "after"),
    [
        ([], []),
        ([0, 50], []),
        (PURGED, [32]),
        ([0, 60, 64], [60]),
        ([1, 2, 3, 6, 7, 8], [6]),
        ([1, 2, 3, 5, 6, 7], []),
        ([1, 2, 3, 40], [40]),
        ([0, 20, 56, 60, 64], [20, 56]),
        ([0, 32, 36, 40, 64, 68, 100, 104, 108], [32, 64, 100]),
        ([4, 8, 12, 13.3, 40, 44, 48], [40]),
        ([0, 1, 2, 3, 30, 35, 40], [30]),
        ([0, 31.9, 36.05, 40, 44.1, 48], [31.9]),
        ([0, 1, 2, 3, 13, 23, 33], []),
        ([0, 10, 20, 21, 22, 23], []),
        ([0, 1, 2, 12, 22, 23, 24], []),
        (2.0 ** np.arange(12), []),
        (np.cumsum([8, 4, 2, 1, 1, 1, 1]), []),
    ],
)
def test_a_gap_lies_between_even_or_lone_steps(times, after, scale):
    times = np.array(times, float)
    assert times[gaps(scale * times)].tolist() == after


@pytest.mark.parametrize("seed", range(10))
def test_adaptive_and_random_steps_have_no_gap(seed):
    random = np.random.default_rng(seed)
    for intervals in (np.cumprod(random.uniform(0.83, 1.2, 500)), random.uniform(0.1, 1, 50_000)):
        assert not len(gaps(np.cumsum(intervals)))


@pytest.mark.parametrize(
    ("counts", "chosen"), [((30, 20), 1), ((30, 10), 0), ((9, 6), 0), ((3, 40, 25, 3), 2)]
)
def test_the_last_stretch_is_taken_unless_it_is_short(counts, chosen):
    stretches = [100.0 * n + np.arange(count) for n, count in enumerate(counts)]
    times = np.concatenate(stretches)
    assert_allclose(times[unbroken(times)], stretches[chosen])


@pytest.mark.parametrize(("start", "begins"), [(0, 60), (40, 60), (70.5, 70.5)])
def test_a_mean_does_not_cross_a_gap(start, begins):
    times = np.append(np.arange(21.0), np.arange(60.0, 101))
    mean = running_mean(times, 2 * times, start)
    assert (mean.start, mean.means[-1]) == (begins, pytest.approx(begins + 100))


def test_no_line_and_no_spectrum_crosses_a_gap(tmp_path, drawn):
    times = np.array(PURGED, float)
    log(solve(tmp_path / "case", PURGED), times, 0.5 + times / 2)
    views = {"taps": TAPS, "load": {"integral": {"surface": "zmin"}, "spectrum": True}}
    views |= {"all": {"average": "volume", "spectrum": True}, "lift": LIFT | {"mean_from": 0}}
    plot(tmp_path, variables=["p"], views=views)
    for name in ("taps/p", "load/p", "all/p", "lift/Cl"):
        expected = np.insert(0.5 + times / 2, 1, np.nan)
        assert_allclose(drawn[name].panels[0].curves[0].y, expected, 1e-5)
        assert_allclose(table(tmp_path, name)["time"], times)
        assert_allclose(table(tmp_path, f"{name}-spectrum")["frequency"], np.arange(1, 5) / 36)
        assert drawn[f"{name}-spectrum"].title.endswith("t = 32 to 64")
        assert drawn[f"{name}-spectrum"].panels[0].curves[0].label.endswith("no peak resolved")


@pytest.mark.parametrize("unknown", [np.s_[:9], np.s_[30:32], np.s_[-20:]], ids=str)
def test_no_spectrum_crosses_steps_without_a_value(unknown):
    times = np.arange(64.0)
    signals = np.tile(np.sin(times)[:, None], 3)
    signals[unknown, 1] = signals[40, 2] = np.nan
    whole, broken, lacking_one = spectrum(times, signals).T[1:]
    assert np.isnan(broken).all()
    assert lacking_one.max() == pytest.approx(whole.max(), rel=0.05)


def test_a_probe_that_is_blank_for_a_while_says_why_it_has_no_spectrum(tmp_path, drawn):
    def p(x, y, z, t):
        return np.where((t < 3) | ((x > 0.5) & (6 < t < 9)), np.nan, np.sin(0.6 * np.pi * t))

    foam.write_case(tmp_path / "case", foam.hexes(4), {"p": p}, list(map(str, range(1, 13))))
    taps = {"probes": {"a": [0.1] * 3, "b": [0.9] * 3}, "spectrum": True, "interpolate": "flat"}
    plot(tmp_path, variables=["p"], views={"taps": taps})
    assert drawn["taps/p-spectrum"].title.endswith("t = 3 to 12")
    a, b = drawn["taps/p-spectrum"].panels[0].curves
    assert a.label.startswith("a: peak at 0.3 ")
    assert b.label == "b: no spectrum, as values are missing"


def test_each_case_has_its_own_span_and_its_own_mean(tmp_path, drawn):
    times, kept = np.arange(400) / 2, np.r_[:50, 200:400]
    log(tmp_path / "a", times, 3 + np.sin(2 * np.pi * 0.2 * times))
    log(tmp_path / "b", times[kept], times[kept] / 100)
    plot(tmp_path, case=None, cases=["a", "b"], views={"lift": LIFT | {"mean_from": 0}})
    assert [curve.label for curve in drawn["lift/Cl-spectrum"].panels[0].curves] == [
        "a, t = 0 to 199.5: peak at 0.2 ± 0.01 Hz",
        "b, t = 100 to 199.5: no peak resolved",
    ]
    curves = drawn["lift/Cl"].panels[0].curves
    assert [curve.style for curve in curves] == ["line", "mean"] * 2
    assert curves[1].label.startswith("a: running mean 3.00")
    assert "±" in curves[1].label
    assert curves[3].label.startswith("b: running mean 1.49")
    assert curves[3].label.endswith("from t = 100, still drifting")
    assert np.isnan(table(tmp_path, "lift/Cl-mean")["uncertainty"]).tolist() == [False, True]


def test_a_lone_point_can_be_seen(tmp_path):
    curve = Curve("", np.array([0.0, 5, 9, 10]), np.array([1, np.nan, 0, 0]))
    write_plot(tmp_path / "p.png", Plot("", "t", [Panel("p", [curve])]), (600, 400))
    picture = np.asarray(Image.open(tmp_path / "p.png")).astype(int)
    is_blue = picture[..., 2] - picture[..., 0] > 60
    assert is_blue[:100, :150].any()
    assert not is_blue[:, 150:450].any()


@pytest.mark.parametrize("scale", [1e-6, 1, -300])
@pytest.mark.parametrize(
    ("signal", "is_drifting"),
    [
        (lambda t: 0.77 - 0.36 * t, True),
        (lambda t: 1 + np.exp(-3 * t), True),
        (lambda t: (t - 0.5) ** 2, True),
        (lambda t: t + np.sin(200 * t), True),
        (lambda t: 1 + 0 * t, False),
        (lambda t: 1 + 1e-7 * np.exp(-t), False),
        *((lambda t, n=n: np.sin(2 * np.pi * n * t), False) for n in (10.3, 20.5, 31, 77.7)),
    ],
)
def test_a_mean_that_drifts_has_no_uncertainty(signal, is_drifting, scale):
    times = np.linspace(0, 1, 2000)
    mean = running_mean(times, scale * signal(times), 0)
    assert mean.is_drifting == np.isnan(mean.uncertainties[-1]) == is_drifting


def test_noise_is_seldom_taken_for_a_drift():
    random, times = np.random.default_rng(0), np.arange(40.0)
    assert sum(running_mean(times, random.normal(size=40), 0).is_drifting for _ in range(400)) < 16


@pytest.mark.parametrize(
    ("scheme", "step", "time", "frequency"),
    [
        ("bounded Euler", 4, "t  [s]", "Hz"),
        ("CrankNicolson 0.9", 0.5, "t  [s]", "Hz"),
        ("steadyState", 4, "iteration", "1 / iteration"),
        ("localEuler", 0.5, "t", "1 / t"),
        ("none", 4, "t", "1 / t"),
        ("none", 0.5, "t  [s]", "Hz"),
    ],
)
def test_all_plots_of_a_case_have_one_unit_of_time(scheme, step, time, frequency, tmp_path, drawn):
    case = log(solve(tmp_path / "case", [step, 2 * step]), [step, 2 * step], [1, 2])
    header = "FoamFile { version 2.0; format ascii; class dictionary; object fvSchemes; }\n"
    (case / "system/fvSchemes").write_text(f"{header}ddtSchemes {{ default {scheme}; }}\n")
    keys = {"variables": ["p"], "views": {"taps": TAPS, "lift": LIFT}}
    plot(tmp_path, **keys)
    for name in ("taps/p", "lift/Cl"):
        assert drawn[name].label == time
        assert drawn[f"{name}-spectrum"].label == f"frequency  [{frequency}]"
        assert ("iteration 4 to 8" in drawn[f"{name}-spectrum"].title) == (time == "iteration")
    assert ("from iteration 4" in drawn["lift/Cl"].panels[0].curves[1].label) == (
        time == "iteration"
    )
    shutil.rmtree(case)
    assert plot(tmp_path, **keys)["phases"] == {}
