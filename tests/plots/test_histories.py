"""Histories, and measured data on plots."""

import re
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from PIL import Image

from tests.store.projects import solve
from tests.support import following
from tests.support.campaigns import do_tasks
from tests.support.following import follow
from tests.support.plots import cells, plot, table
from vizdask.errors import InputError

HISTORY = {"cd": {"history": "coeffs", "columns": ["Cd"]}}
PATTERN = {"history": "h.csv", "columns": "C*"}
LINE = {"line": {"from": [0.2, 0.5, 0.5], "to": [0.8, 0.5, 0.5], "points": 4}}


def log(case, start, times, level):
    """Drag that starts with a spike, and lift at 0.25 Hz."""
    times = np.array(times, float)
    drag = level + 1e4 * np.exp(-5 * times) + 0.1 * np.sin(np.pi * times)
    (file := case / f"postProcessing/coeffs/{start}/coefficient.dat").parent.mkdir(
        parents=True, exist_ok=True
    )
    rows = np.column_stack([times, drag, np.sin(np.pi / 2 * times)])
    np.savetxt(file, rows, delimiter="\t", header="Force coefficients\nTime\tCd\tCl")
    return case


def test_a_history_gives_its_mean_and_its_spectrum(tmp_path):
    steps = np.cumsum(np.random.default_rng(1).uniform(0.02, 0.08, 4000))
    log(tmp_path / "case", 0, steps, 0.4)
    plot(tmp_path, views={"forces": {"history": "coeffs", "spectrum": True}})
    assert cells(tmp_path, "forces/Cd")[0] == ["time", "value"]
    assert_allclose(table(tmp_path, "forces/Cl")["value"], np.sin(np.pi / 2 * steps), atol=1e-8)
    mean = table(tmp_path, "forces/Cd-mean")
    assert 2 < mean["from"][0] < 20
    assert abs(mean["mean"][0] - 0.4) < mean["uncertainty"][0] < 0.003
    for column, frequency in (("Cl", 0.25), ("Cd", 0.5)):
        spectrum = table(tmp_path, f"forces/{column}-spectrum")
        peak = spectrum["frequency"][spectrum["value"].argmax()]
        assert peak == pytest.approx(frequency, abs=spectrum["frequency"][0] / 2)
    picture = np.asarray(Image.open(tmp_path / "out/forces/Cd.png")).astype(int)
    rows = np.flatnonzero((picture[..., 2] - picture[..., 0] > 25).sum(axis=1) > 50)
    assert np.ptp(rows) > len(picture) / 3  # the spike has not flattened the rest


def test_a_history_grows_and_restarts_and_outlives_its_case(tmp_path, drawn):
    case = log(tmp_path / "case", 0, range(10, 20), 1)
    keys = {"views": HISTORY, "baseline": log(tmp_path / "old", 0, range(10, 30), 5)}
    plot(tmp_path, **keys)
    assert plot(tmp_path, **keys)["phases"] == {}
    log(case, 0, range(10, 24), 1)
    plot(tmp_path, **keys)
    assert not (tmp_path / "out/set-aside").exists()
    log(case, 20, [21, 22], 2)
    plot(tmp_path, **keys)
    assert_allclose(table(tmp_path, "cd/Cd")["value"], [1] * 11 + [2] * 2)
    assert_allclose(table(tmp_path, "cd/Cd-baseline")["value"], [5] * 20)
    (earlier,) = tmp_path.glob("out/set-aside/*/cd/Cd.csv")
    assert earlier.read_text().endswith("23,1\n")
    shutil.rmtree(case)
    facts = plot(tmp_path, **keys, times={"from": 19})
    assert "is gone" in facts["plan"].warnings[0]
    assert_allclose(table(tmp_path, "cd/Cd")["time"], range(19, 23))
    labels = [curve.label for curve in drawn["cd/Cd"].panels[0].curves if curve.label]
    assert labels[::2] == ["case", "old (baseline)"]
    assert [label.partition(": running mean")[0] for label in labels[1::2]] == labels[::2]


def test_a_missing_column_or_history_is_named(tmp_path):
    log(tmp_path / "a", 0, range(5), 1)
    (tmp_path / "b").mkdir()
    (tmp_path / "log.csv").write_text("time,Cd\n1,2\n")
    shutil.copy(tmp_path / "log.csv", tmp_path / "a")
    with pytest.raises(InputError, match=r"yaml:\d+: .*coefficient.dat has no column 'cd'.*'Cd'"):
        plot(tmp_path, case="a", views={"cd": {"history": "coeffs", "columns": "cd"}})
    with pytest.raises(InputError, match=r"yaml:\d+: .*/b\b.*log\.csv"):
        plot(tmp_path, case=None, cases=["a", "b"], views={"cd": {"history": "log.csv"}})


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("x,p\n0.25,1.5\n0.5,2\n", {}),
        ("\ufeffTunnel run 4\r\n\r\nP [Pa];x [m]\r\n1,5;0,25\r\n2;0,5\r\n", {}),
        ("x/c,upper,lower\n0,1.5,9\n1,2,9\n", {"y": "upper", "scale": 0.25, "offset": 0.25}),
    ],
)
def test_measured_data_is_laid_over_the_plot(text, keys, tmp_path, drawn):
    solve(tmp_path / "case", [1])
    (tmp_path / "tunnel.csv").write_text(text, newline="")
    views = {"wake": LINE | {"measured": {"file": "tunnel.csv"} | keys}}
    plot(tmp_path, variables=["p"], views=views)
    _, curve = drawn["wake/p"].panels[0].curves
    assert (curve.label, curve.x.tolist(), curve.y.tolist()) == ("tunnel", [0.25, 0.5], [1.5, 2])
    (tmp_path / "tunnel.csv").write_text(text + "\n", newline="")
    assert plot(tmp_path, variables=["p"], views=views)["phases"] == {"table": 1}


@pytest.mark.parametrize(
    ("text", "keys", "words"),
    [
        ("x,a,b\n1,2,3\n", {}, "no column p. Its columns are a"),
        ("x,a,b\n1,2,3\n", {"y": "c"}, "no column 'c'"),
        ("y,p\n1,2\n", {}, "drawn against x, but no column has that name"),
    ],
)
def test_measured_data_that_does_not_fit_is_named(text, keys, words, tmp_path):
    solve(tmp_path / "case", [1])
    (tmp_path / "tunnel.csv").write_text(text)
    views = {"wake": LINE | {"measured": {"file": "tunnel.csv"} | keys}}
    with pytest.raises(InputError, match=rf"yaml:\d+: .*tunnel.csv.*{words}"):
        plot(tmp_path, variables=["p"], views=views)


@pytest.mark.parametrize("other", [{"case": "next"}, {"views": {"cd": {"history": "forces"}}}])
def test_what_was_last_read_does_not_pass_for_another_history(other, tmp_path, drawn):
    case = log(tmp_path / "case", 0, range(10, 20), 1)
    plot(tmp_path, views=HISTORY)
    shutil.rmtree(case)
    with pytest.raises(InputError, match="no earlier run has read its history"):
        plot(tmp_path, **{"views": HISTORY} | other)


@pytest.mark.parametrize("keys", [{"case": "lost"}, {"case": "lost2.5"}, {"baseline": "lost"}])
def test_a_missing_case_is_not_taken_for_a_missing_history(keys, tmp_path, drawn):
    log(tmp_path / "case", 0, range(10, 20), 1)
    try:
        (message,) = plot(tmp_path, views=HISTORY, **keys)["plan"].warnings
    except InputError as error:
        message = str(error)
    assert re.search(r"yaml:\d+: \S*lost\S* does not exist", message)


@pytest.mark.parametrize("column", ["Cd", "C*"])
@pytest.mark.parametrize(
    ("start", "words"), [(50, "'times' leaves nothing"), (0, "ends at t = 19, so it has no mean")]
)
def test_an_empty_table_is_explained(column, start, words, tmp_path, drawn):
    log(tmp_path / "case", 0, range(10, 20), 1)
    views = {"cd": {"history": "coeffs", "columns": column, "mean_from": 50, "spectrum": True}}
    (warning,) = plot(tmp_path, views=views, times={"from": start})["warnings"]
    assert words in warning


def test_a_last_line_without_its_end_waits_for_the_end_of_its_solver(tmp_path):
    def solver():
        yield lambda followed: (tmp_path / "out/cd/Cd.csv").exists()
        assert list(table(tmp_path, "cd/Cd")["value"]) == [0.25, 0.5]

    solve(tmp_path / "case", [1])
    (tmp_path / "case/log.csv").write_text("time,Cd\n1,0.25\n2,0.5\n3,0.7")
    keys = {"case": "case", "views": {"cd": {"history": "log.csv"}}, "formats": ["npy"]}
    follow(tmp_path, solver(), idle_s=0.5, **keys)
    assert list(table(tmp_path, "cd/Cd")["value"]) == [0.25, 0.5, 0.7]


@pytest.mark.parametrize(("keys", "count"), [({}, 1), ({"mean_from": 5}, 2)])
def test_a_logarithmic_history_has_a_mean_only_on_request(keys, count, tmp_path, drawn):
    log(tmp_path / "case", 0, np.arange(40), 0.4)
    plot(tmp_path, views={"cd": HISTORY["cd"] | {"yscale": "log", **keys}})
    assert len(drawn["cd/Cd"].panels[0].curves) == count


def test_the_columns_that_fit_a_pattern_share_a_plot_and_a_table(tmp_path, drawn):
    (case := tmp_path / "case").mkdir()
    (case / "log.dat").write_text(
        "# Time p_0 p_1 p_2 p_rgh_0 other\n1 5 N/A -1e300 7 0\n2 4 3 -1e300 6 0\n"
    )
    views = {"taps": {"history": "log.dat", "columns": ["p_rgh_*", "p_*"], "yscale": "log"}}
    (warning,) = plot(tmp_path, views=views)["warnings"]
    assert "no values of 'p_2'" in warning
    rows = [["time", "p_0", "p_1", "p_2"], ["1", "5", "", ""], ["2", "4", "3", ""]]
    assert (cells(tmp_path, "taps/p"), set(drawn)) == (rows, {"taps/p", "taps/p_rgh"})
    (panel,) = drawn["taps/p"].panels
    assert ([curve.label for curve in panel.curves], drawn["taps/p"].logs[1]) == (rows[0][1:], True)
    with pytest.raises(InputError, match=r"yaml:\d+: .*no column 'U_\*'"):
        plot(tmp_path, views={"taps": {"history": "log.dat", "columns": "U_*"}})

    shutil.rmtree(case)
    plot(tmp_path, views={"taps": views["taps"] | {"title": "Again"}})
    assert (cells(tmp_path, "taps/p"), drawn["taps/p"].title) == (rows, "Again")
    for others in ("p_*", "p_0"):
        with pytest.raises(InputError, match="the columns that it had"):
            plot(tmp_path, views={"taps": {"history": "log.dat", "columns": others}})


def test_cases_may_differ_in_the_columns_that_fit_a_pattern(tmp_path, drawn):
    for name, text in (("a", "t,p_1,U_1\n1,2,3\n"), ("b", "t,k_1,p_1\n1,4,5\n")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "log.csv").write_text(text)
    views = {"log": {"history": "log.csv", "columns": "*"}}
    plot(tmp_path, case=None, cases=["a", "b"], views=views)
    assert cells(tmp_path, "log/all") == [
        ["case", "time", "p_1", "U_1", "k_1"],
        ["a", "1", "2", "3", ""],
        ["b", "1", "5", "", "4"],
    ]


@pytest.mark.parametrize("column", ["Cd", "Cd*"])
def test_a_history_that_has_only_its_header_is_awaited(column, tmp_path):
    def solver():
        yield 1
        log(case, 0, [1, 2], 1)
        solve(case, [2])
        yield 2

    solve(case := log(tmp_path / "case", 0, [], 1), [1])
    views = {"cd": {"history": "coeffs", "columns": column}, "wake": LINE}
    keys = {"variables": ["p"], "views": views, "times": {"to": 2}, "size": [320, 200]}
    followed = follow(tmp_path, solver(), case="case", formats=["npy"], **keys)
    assert followed.said("task_failed") == []
    assert list(table(tmp_path, "cd/Cd")["time"]) == [1, 2]


def test_a_row_that_is_filled_in_later_sets_no_table_aside(tmp_path, drawn):
    """The solver adds rows between the reading of one column and that of the next."""
    (case := tmp_path / "case").mkdir()
    for value, asides in (("N/A", 0), ("3", 0), ("30", 1)):
        (case / "log.dat").write_text(f"# Time a b\n1 1 2\n2 {value} 4\n")
        plot(tmp_path, views={"log": {"history": "log.dat", "columns": "*"}})
        assert len(list(tmp_path.glob("out/set-aside/*/log/all.csv"))) == asides


def coefficients(case, names=("Cd", "Cl")):
    """A slow start-up that dies away, over drag of 1 at 2 Hz and lift of 0 at 1 Hz."""
    t = np.arange(1, 2001) / 20
    start_up = 30 * np.exp(-t / 3) * np.sin(0.6 * np.pi * t)
    columns = {"Cd": 1 + 0.05 * np.sin(4 * np.pi * t), "Cl": np.sin(2 * np.pi * t), "Cm": 0 * t}
    rows = np.column_stack([t, *(columns[name] + start_up for name in names)])
    case.mkdir(exist_ok=True)
    np.savetxt(case / "h.csv", rows, delimiter=",", header=",".join(["t", *names]), comments="")


@pytest.mark.parametrize("keys", [{}, {"mean_from": 40}])
def test_the_spectrum_of_a_pattern_leaves_out_the_start_up(keys, tmp_path, drawn):
    coefficients(tmp_path / "case")
    plot(tmp_path, views={"c": PATTERN | {"spectrum": True} | keys})
    found = table(tmp_path, "c/C-spectrum")
    peaks = [found["frequency"][found[name].argmax()] for name in ("Cd", "Cl")]
    assert_allclose(peaks, [2, 1], atol=0.05)
    assert (tmp_path / "out/c/C-mean.csv").exists() == bool(keys)


@pytest.mark.parametrize("cases", [["a"], ["a", "b"]])
def test_each_column_of_a_pattern_has_its_mean_on_request(cases, tmp_path, drawn):
    for case in cases:
        coefficients(tmp_path / case)
    plot(tmp_path, case=None, cases=cases, views={"c": PATTERN | {"mean_from": 40}})
    found = table(tmp_path, "c/C-mean")
    means = [found[name][-1] for name in ("Cd_from", "Cd_mean", "Cl_mean")]
    assert_allclose(means, [40, 1, 0], atol=1e-4)
    curves = [c for panel in drawn["c/C"].panels for c in panel.curves if c.style == "mean"]
    assert_allclose([c.y[-1] for c in curves], np.repeat([1, 0], len(cases)), atol=1e-4)
    assert len({curve.label for curve in curves}) == len(curves)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [({}, {"Cl, m": (7, 1), "Cd, m": (8, 0)}), ({"y": {"Cl": "Cd"}}, {"Cl, m": (8, 1)})],
)
def test_measured_data_goes_with_the_columns_of_a_pattern(keys, expected, tmp_path, drawn):
    coefficients(tmp_path / "case")
    (tmp_path / "m.csv").write_text("time,Cl,Cd\n40,7,8\n")
    view = PATTERN | {"columns": ["C*", "Cl"], "measured": {"file": "m.csv"} | keys}
    plot(tmp_path, views={"c": view})
    assert {c.label: (*c.y, c.colour) for c in drawn["c/C"].panels[0].curves[2:]} == expected
    assert drawn["c/Cl"].panels[0].curves[-1].y.tolist() == [expected["Cl, m"][0]]


def test_a_case_that_is_gone_is_drawn_beside_one_with_more_columns(tmp_path, drawn):
    coefficients(tmp_path / "a")
    coefficients(tmp_path / "b", ["Cm", "Cl", "Cd"])
    plot(tmp_path, case=None, cases={"a": "a"}, views={"c": PATTERN})
    before = table(tmp_path, "a/c/C")
    shutil.rmtree(tmp_path / "a")
    facts = plot(tmp_path, case=None, cases={"b": "b", "a": "a"}, views={"c": PATTERN})
    assert "warnings" not in facts
    assert_equal(table(tmp_path, "a/c/C"), before | {"Cm": np.full(2000, np.nan)})


def test_a_pattern_that_an_earlier_one_leaves_nothing_is_explained(tmp_path):
    coefficients(tmp_path / "case")
    with pytest.raises(InputError, match=r"yaml:\d+: .*fits 'Cl\*'.*Put it before 'C\*'"):
        plot(tmp_path, views={"c": PATTERN | {"columns": ["C*", "Cl*"]}})


def test_a_following_run_tells_of_a_probe_without_values(tmp_path, drawn, monkeypatch):
    def solver():
        yield lambda followed: (tmp_path / "out/taps/p.csv").exists()
        assert not warnings

    warnings = []
    monkeypatch.setattr(
        following, "do_tasks", lambda *a: warnings.extend(do_tasks(*a).get("warnings", ()))
    )
    solve(tmp_path / "case", [1])
    (tmp_path / "case/log.dat").write_text("# Time p_0 p_1\n1 5 -1e300\n2 4 -1e300\n")
    views = {"taps": {"history": "log.dat", "columns": "p_*"}}
    follow(tmp_path, solver(), idle_s=0.5, case="case", views=views, formats=["npy"])
    (warning,) = warnings
    assert "no values of 'p_1'" in warning


@pytest.mark.parametrize("column", ["Cm", "Cm*"])
def test_a_column_that_the_solver_never_logs_costs_only_its_own_plot(column, tmp_path, drawn):
    def solver():
        yield 1
        log(case, 0, [1, 2], 1)
        solve(case, [2])
        yield 2

    solve(case := tmp_path / "case", [1])
    (tmp_path / "m.csv").write_text("time,Cm\n1,7\n")
    history = {"history": "coeffs", "columns": [column, "Cd"], "measured": "m.csv"}
    keys = {"variables": ["p"], "views": {"c": history, "wake": LINE}, "times": {"to": 2}}
    followed = follow(tmp_path, solver(), case="case", formats=["npy"], **keys)
    (failure,) = followed.said("task_failed")
    assert f"has no column '{column}'" in failure
    assert {*table(tmp_path, "c/Cd")["time"]} == {*table(tmp_path, "wake/p")["time"]} == {1, 2}
    with pytest.raises(InputError, match="has no column 'Cm"):  # now the log is there at the start
        follow(tmp_path, [], case="case", formats=["npy"], **keys)
