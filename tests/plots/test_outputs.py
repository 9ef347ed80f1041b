"""The files of plot views: shared among cases, kept up to date, and made beside a solver."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from tests.store.projects import purge, reads, solve
from tests.support.campaigns import movie_frames, pixels, published_files
from tests.support.following import follow
from tests.support.plots import SMALL, cells, plot, table
from tests.support.solver import Solver
from vizdask import load
from vizdask.errors import InputError
from vizdask.outputs.plots import Curve, Panel, Plot, write_plot

LINE = {"line": {"from": [0.2, 0.5, 0.5], "to": [0.8, 0.5, 0.5], "points": 4}}
VIEWS = {
    "taps": {"probes": {"a": [0.5, 0.5, 0.5]}, "spectrum": True},
    "wake": LINE,
    "cp": {"section": {"surface": "zmin", "y": 0.4}},
    "load": {"integral": {"surface": "zmin"}, "along": "x"},
    "all": {"average": "volume"},
}


def tables(folder):
    files = published_files(folder / "out")
    return {name: path.read_text() for name, path in files.items() if name.endswith(".csv")}


def test_plots_share_the_pictures_reads_and_outlive_the_case(tmp_path, drawn):
    case, views = solve(tmp_path / "case", range(1, 4)), VIEWS | {"wall": {"surface": "zmin"}}
    first = plot(tmp_path, variables=["p"], views=views)
    assert (first["phases"]["extract"], first["phases"]["compile"]) == (1, 5)
    assert "a spectrum needs 8 steps" in " ".join(first["warnings"])
    assert plot(tmp_path, variables=["p"], views=views)["phases"] == {}
    purge(solve(case, range(4, 10)), range(1, 4))
    plot(tmp_path, variables=["p"], views=views)
    assert_allclose(table(tmp_path, "taps/p")["a"], 0.5 + 0.5 * np.arange(1, 10), 1e-6)
    assert_allclose(table(tmp_path, "all/p")["value"], 0.5 + 0.5 * np.arange(1, 10))
    assert not (tmp_path / "out/set-aside").exists()
    before = tables(tmp_path)
    shutil.rmtree(case)
    shutil.rmtree(tmp_path / "out/.vizdask/store")
    views["cp"] = {"section": {"surface": "zmin", "x": 0.5}, "variables": "twice"}
    views["all"] = VIEWS["all"] | {"variables": "p", "title": "Mean"}
    later = plot(tmp_path, variables={"p": {}, "twice": {"expr": "2 * p"}}, views=views)
    assert not reads(later)
    assert tables(tmp_path).items() >= before.items()
    rows = table(tmp_path, "cp/twice")
    assert_allclose(rows["value"][1::7], np.arange(1, 10) + 2 / 6, 1e-5)
    assert drawn["all/p"].title == "Mean"


def test_cases_and_the_baseline_share_one_plot_and_one_table(tmp_path, drawn):
    for name, steps, level in (("a", [3, 4], 0), ("b", [7], 10), ("old", [1, 2], 20)):
        solve(tmp_path / name, steps, level)
    variables = {"p": {"invert": True}, "dp": {"delta": "p"}, "U": {}}
    views = {"wake": LINE, "load": {"integral": {"surface": "zmin"}}}
    cases = {"a": "a", "0412": {"case": "b"}}
    keys = {"times": "last", "baseline": "old", "variables": variables, "views": views}
    keys |= {"annotations": True, "size": [640, 400]}
    plot(tmp_path, case=None, cases=cases, **keys)
    assert cells(tmp_path, "load/p") == [
        ["case", "time", "value"],
        ["a", "4", "2.5"],
        ["'0412", "7", "14"],
        ["old (baseline)", "2", "21.5"],
    ]
    assert cells(tmp_path, "0412/load/p") == [["time", "value"], ["7", "14"]]
    (panel,) = (wake := drawn["wake/p"]).panels
    assert [c.label for c in panel.curves] == ["a, t = 4", "0412, t = 7", "old (baseline), t = 2"]
    assert_allclose(panel.curves[1].y, 10.5 + 7 * panel.curves[1].x, 1e-6)
    assert (wake.label, wake.is_inverted, drawn["wake/U"].is_inverted) == ("x  [m]", True, False)
    assert drawn["load/U"].names == ["a", "0412", "old (baseline)"]
    assert len(drawn["load/U"].panels) == 3
    assert not list(tmp_path.glob("out/**/dp*"))
    plot(tmp_path / "lone", case="../a", **keys | {"baseline": "../old"})
    assert cells(tmp_path / "lone", "load/p")[1:] == [["4", "2.5"]]
    assert cells(tmp_path / "lone", "load/p-baseline")[1:] == [["2", "21.5"]]


def test_a_movie_has_fixed_axes_and_only_new_frames_are_drawn(tmp_path):
    case = solve(tmp_path / "case", [1, 2, 3])
    view = LINE | {"title": r"$\oops$ _a", "yrange": [0, 5]}
    keys = {"variables": ["p"], "views": {"wake": view}, "formats": ["png", "mp4"]}
    plot(tmp_path, **keys)
    assert list(Image.open(tmp_path / "out/wake/p.png").size) == SMALL
    assert len(movie_frames(tmp_path / "out/wake/p.mp4")) == 3
    ends = []
    for frame in range(3):
        picture = pixels(tmp_path, "wake/p", frame)
        rows, columns = np.nonzero(picture[..., 2] - picture[..., 0] > 60)  # the blue curve
        ends.append(rows[columns == columns.max()].mean())
    assert ends[0] - ends[1] == pytest.approx(ends[1] - ends[2], abs=1)
    assert ends[0] - ends[1] == pytest.approx(0.8 / 5 * 0.8 * SMALL[1], rel=0.15)
    solve(case, [4])
    assert plot(tmp_path, **keys)["frames"] == 1
    plot(tmp_path, **keys | {"times": "last"})
    assert sorted(published_files(tmp_path / "out")) == ["wake/p.csv", "wake/p.png"]


def test_figures_that_are_no_longer_wanted_go_and_other_peoples_stay(tmp_path, drawn):
    solve(tmp_path / "case", [1])
    plot(tmp_path, variables=["p"], views={"v": VIEWS["load"]})
    plot(tmp_path, variables=["p"], views={"v": {"slice": {"z": 0.5}}})
    assert list(published_files(tmp_path / "out")) == ["v/p/000000.npy"]
    (tmp_path / "out/v/U.csv").write_text("mine")
    with pytest.raises(InputError, match=r"did not write is in the way: v/U\.csv"):
        plot(tmp_path, variables=["U"], views={"v": LINE})
    with pytest.raises(InputError, match="'p-along' is also the name of another variable's table"):
        plot(tmp_path, variables={"p": {}, "p-along": {"field": "p"}}, views={"w": VIEWS["load"]})


def test_tables_grow_beside_a_solver_that_purges(tmp_path, drawn):
    solver = Solver(solve(tmp_path / "solution", range(1, 40)), tmp_path / "case", keeps=13)
    keys = {"variables": ["p"], "views": VIEWS, "size": SMALL, "formats": ["npy"]}

    def script():
        solver.set_up(end=39)
        for last in (12, 24, 36, 38):
            solver.write(*range(last - (2 if last == 38 else 12) + 1, last + 1))
            yield last
        assert_allclose(table(tmp_path, "taps/p")["time"], range(1, 39))
        assert_allclose(table(tmp_path, "all/p")["value"], 0.5 + 0.5 * np.arange(1, 39))
        solver.write(39)

    followed = follow(tmp_path, script(), case="case", **keys)
    assert followed.said("task_failed") == []
    plot(tmp_path / "whole", case=solver.solution, **keys)
    assert tables(tmp_path) == tables(tmp_path / "whole")
    assert not (tmp_path / "out/set-aside").exists()


@pytest.mark.parametrize("view", VIEWS)
def test_a_restart_replaces_the_rows_of_its_steps(view, tmp_path, drawn):
    case, keys = solve(tmp_path / "case", [1, 2, 3]), {"variables": ["p"]}
    plot(tmp_path, views={view: VIEWS[view]}, **keys)
    solve(case, [2, 3], level=5)
    plot(tmp_path, views={view: VIEWS[view]}, **keys)
    plot(tmp_path / "fresh", case=case, views={view: VIEWS[view]}, **keys)
    assert tables(tmp_path) == tables(tmp_path / "fresh")
    assert list(tmp_path.glob(f"out/set-aside/*/{view}/p.csv"))


def test_the_baseline_is_left_out_only_if_a_case_has_its_numbers(tmp_path, drawn):
    solve(tmp_path / "short", [1])
    solve(tmp_path / "long", [1, 2])
    keys = {"case": None, "cases": ["short", "long"], "pair": "index", "constants": {"k": 1}}
    keys |= {"variables": {"q": {"expr": "k * p"}}, "views": {"all": VIEWS["all"]}}
    plot(tmp_path, baseline="long", **keys)
    assert table(tmp_path, "all/q")["case"] == ["short", "long", "long"]
    plot(tmp_path, baseline={"case": "long", "constants": {"k": 10}}, **keys)
    assert_allclose(table(tmp_path, "all/q")["value"], [1, 1, 1.5, 10, 15])


@pytest.mark.parametrize(("count", "letters"), [(3, 120), (40, 50), (90, 3)])
def test_a_legend_leaves_room_for_the_curves(count, letters, tmp_path):
    x = np.array([0.0, 1.0])
    curves = [Curve(f"{n:0{letters}}", x, 0 * x + n, colour=n) for n in range(count)]
    write_plot(tmp_path / "p.png", Plot("", "t", [Panel("p", curves)]), (400, 250))
    is_coloured = np.ptp(np.asarray(Image.open(tmp_path / "p.png"))[..., :3], axis=2) > 20
    assert is_coloured[190:].sum(axis=1).max() > 160  # the lowest curves, below the legend
    assert is_coloured[:20, 230:].any()


def test_python_is_sent_to_a_plots_table(tmp_path, drawn):
    solve(tmp_path / "case", [1])
    plot(tmp_path, variables=["p"], views={"wake": LINE})
    with pytest.raises(InputError, match=r"is a plot, .*/out/wake/p.csv. Its .* 'outputs'.$"):
        load(tmp_path / "out").extract("wake", "p")
