"""A campaign that follows its solver ends with the files of one that reads the whole solution."""

import itertools
import shutil
import time

import numpy as np
import pytest

import vizdask
from tests.store.projects import CUT, VIEWS, frames, solve
from tests.support import foam, formats
from tests.support.campaigns import movie_frames, render, write_campaign
from tests.support.following import follow
from tests.support.solver import Solver
from vizdask.planning.following import windows
from vizdask.reporting.record import build_record


def assert_as_unpurged(folder, solution, **keys):
    render(folder / "whole", **keys | {"case": solution})
    ours, theirs = folder / "out", folder / "whole/out"
    assert frames(ours) == frames(theirs) != {}
    for movie in theirs.glob("*/*.mp4"):
        assert np.array_equal(movie_frames(ours / movie.relative_to(theirs)), movie_frames(movie))


def in_threes(solver, steps):
    steps = list(steps)
    for start in range(0, len(steps), 3):
        solver.write(*steps[start : start + 3])
        yield steps[start : start + 3][-1]


def test_every_kind_of_render_over_three_chunks(tmp_path):
    solver = Solver(solve(tmp_path / "solution", range(1, 73)), tmp_path / "case")
    variables = {"p": {}, "U": {"range": [0, 80]}, "pMean": {"mean": "p"}}
    views = VIEWS | {"ball": VIEWS["ball"] | {"variables": ["p"]}}
    keys = {"case": "case", "variables": variables, "views": views, "formats": ["png", "mp4"]}

    def script():
        yield from in_threes(solver.set_up(end=72), range(1, 70))
        assert len(list(tmp_path.glob("out/cut/p/*.png"))) == 69
        assert len(movie_frames(tmp_path / "out/cut/U.mp4")) == 69
        solver.write(70, 71, 72)

    followed = follow(tmp_path, script(), **keys)
    assert_as_unpurged(tmp_path, solver.solution, **keys)
    assert not (tmp_path / "out/set-aside").exists()
    assert followed.said("task_failed") == []
    assert [text for text in followed.said("warning") if "Extraction takes" not in text] == []
    *_, latest, last = followed.plans
    assert [step.name for step in latest.inputs[0].steps] == ["1", *map(str, range(65, 73))]
    *told, _ = (event for event in followed.events if event["event"] == "plan_extended")
    assert told[-1]["plan"]["timelines"][""]["spans"] == [[64, 71, 65, 72]]
    start = {"event": "run_started", "time": 0, "vizdask": "", "plan": {"renders": []}}
    start |= {"run": "", "provenance": {}}
    spans = build_record([start, *told])["plan"]["timelines"][""]["spans"]
    assert {n + 1 for a, b, *_ in spans for n in range(a, b + 1)} == set(range(1, 73))
    assert all([start, end] == [a + 1, b + 1] for a, b, start, end in spans)
    assert len(latest.manifest.batches) < len(last.manifest.batches) / 3
    assert render(tmp_path, **keys)["phases"] == {}


def test_a_solver_that_is_restarted_from_an_earlier_step(tmp_path):
    first = Solver(solve(tmp_path / "first", range(1, 73)), tmp_path / "case", keeps=9)
    second = Solver(solve(tmp_path / "second", range(65, 77), level=1), first.case)
    keys = {"case": "case", "variables": ["p"], "views": CUT, "times": {"every": 2}}

    def script():
        for step in in_threes(first.set_up(end=76), range(1, 73)):
            yield step - 1 + step % 2
        for step in in_threes(second, range(65, 77)):
            yield step - 1 + step % 2

    assert follow(tmp_path, script(), **keys).said("task_failed") == []
    shutil.copytree(second.solution, first.solution, dirs_exist_ok=True)
    assert_as_unpurged(tmp_path, first.solution, **keys)
    assert (tmp_path / "out/set-aside").exists()  # the first solution's frames


def test_a_moving_mesh_keeps_the_camera_of_its_first_step(tmp_path):
    for step in range(1, 38):
        cells = foam.hexes(np.linspace(0, 1 + step / 37, 3), 2, 2)
        moved = foam.write_case(
            tmp_path / "moved", cells, {"p": lambda x, y, z, t: x * t}, [str(step)]
        )
        shutil.copytree(moved / "constant", moved / str(step), dirs_exist_ok=True)
    solver = Solver(moved, tmp_path / "case")
    keys = {"case": "case", "variables": {"p": {"range": [0, 60]}}, "views": CUT}
    followed = follow(tmp_path, in_threes(solver.set_up(end=37), range(1, 38)), **keys)
    assert_as_unpurged(tmp_path, moved, **keys)
    assert followed.plans[-1].tasks == []


@pytest.mark.parametrize("name", ["out_*.vtu", "out.pvd"])
def test_files_that_are_added_to_a_series_and_purged(name, tmp_path):
    def write(folder, last, first=1):
        folder.mkdir(exist_ok=True)
        for step in range(first, last + 1):
            formats.save(formats.grid(step), folder / f"out_{step}.vtu")
        sets = (f'<DataSet timestep="{n}" file="out_{n}.vtu"/>' for n in range(1, last + 1))
        listing = f"<VTKFile type='Collection'><Collection>{''.join(sets)}</Collection></VTKFile>"
        (folder / "out.pvd").write_text(listing)

    def script():
        for last in (3, 6, 9):
            write(tmp_path / "case", last, last - 2)
            yield last
            for step in range(max(last - 4, 1), last - 1):
                (tmp_path / f"case/out_{step}.vtu").unlink()

    keys = {"case": f"case/{name}", "variables": ["p"], "views": CUT, "times": {"to": 9}}
    assert follow(tmp_path, script(), **keys).said("task_failed") == []
    write(tmp_path / "solution", 9)
    assert_as_unpurged(tmp_path, tmp_path / "solution" / name, **keys)


def test_steps_that_are_purged_unseen_fail_the_run_and_are_named(tmp_path):
    solver = Solver(solve(tmp_path / "solution", range(1, 10)), tmp_path / "case", keeps=3)

    def script():
        solver.set_up(end=9).write(1, 2, 3)
        yield 3
        for rank in solver.ranks:  # at once, as the run sees it when it has been held up
            for step in "123":
                shutil.rmtree(solver.case / rank / step)
        Solver(solver.solution, solver.case).write(7, 8, 9)

    followed = follow(tmp_path, script(), case="case", variables=["p"], views=CUT)
    (why,) = followed.said("task_failed")
    assert why.endswith("purged steps before they were read: those between t = 3 and 7.")
    assert len(frames(tmp_path / "out")) == 2 * 6


DELTA = {"case": "case", "baseline": "base", "variables": {"d": {"delta": "p"}}, "views": CUT}


def two_solvers(folder):
    return [
        Solver(solve(folder / f"{name}-solution", range(1, 9), level), folder / name, 3).set_up(8)
        for level, name in enumerate(["case", "base"])
    ]


def baseline_at(step):
    return lambda followed: followed.plans[-1].inputs[0].baseline.steps[-1].time == step


@pytest.mark.parametrize("leader", ["case", "base"])
def test_a_delta_of_two_solvers_that_purge_has_every_step_whichever_leads(leader, tmp_path):
    case, base = two_solvers(tmp_path)
    case.write(1, 2)
    base.write(1, 2)
    turns = [in_threes(case, range(3, 9)), map(baseline_at, in_threes(base, range(3, 9)))]
    script = itertools.chain([2], *turns[:: 1 if leader == "case" else -1])
    assert follow(tmp_path, script, **DELTA).said("task_failed") == []
    assert_as_unpurged(tmp_path, case.solution, **DELTA | {"baseline": base.solution})


def test_a_baseline_that_purges_steps_unread_fails_the_run(tmp_path):
    case, base = two_solvers(tmp_path)
    base.write(1, 2, 3)

    def script():
        yield lambda followed: True  # with no step of the case, nothing can be extracted
        base.write(4)
        case.write(1, 2, 3)

    (why,) = follow(tmp_path, script(), **DELTA, times={"to": 3}).said("task_failed")
    assert why == f"{base.case} purged steps before they were read: t = 1."


def test_a_pause_at_the_start_of_a_chunk_is_not_taken_for_the_end(tmp_path, monkeypatch):
    monkeypatch.setattr(windows, "_LEAST_SILENCE_S", 0.2)
    solver = Solver(solve(tmp_path / "solution", range(35)), tmp_path / "case", keeps=99)
    solver.set_up(end=34).write(*range(33))
    for file in solver.solution.glob("processor*/0/p"):
        (solver.case / file.relative_to(solver.solution)).unlink()

    def script():
        yield 32
        shutil.copy(solver.case / "processor0/32/p", solver.case / "processor0/32/late")
        yield lambda followed: followed.plans[-1].inputs[0].planned.position
        until = time.monotonic() + 0.6
        yield lambda followed: time.monotonic() > until
        solver.write(33, 34)

    follow(tmp_path, script(), case="case", variables={"p": {"range": [0, 40]}}, views=CUT)
    assert (tmp_path / "out/cut/p/000034.png").exists()


def test_a_run_that_ends_for_want_of_steps_says_how_far_the_solver_came(tmp_path):
    Solver(solve(tmp_path / "solution", [1, 2]), tmp_path / "case").set_up(end=9).write(1, 2)
    (warning,) = follow(tmp_path, [], 0.1, case="case", variables=["p"], views=CUT).said("warning")
    assert warning.endswith("so the run ends. Its last is t = 2, and its endTime 9.")


def test_a_field_that_begins_later_is_awaited_and_one_that_never_comes_fails(tmp_path):
    solver = Solver(solve(tmp_path / "solution", range(1, 5)), tmp_path / "case")
    for file in solver.solution.glob("processor*/[34]/p"):
        shutil.copy(file, file.with_name("pMean"))
    solver.set_up(end=4).write(1, 2)
    keys = {"case": "case", "variables": ["p", "pMean", "TMean"], "views": CUT}
    (why,) = follow(tmp_path, in_threes(solver, [3, 4]), **keys).said("task_failed")
    assert "has no field 'TMean'" in why
    assert sorted(p.name for p in tmp_path.glob("out/cut/pMean/*.png")) == [
        "000002.png",
        "000003.png",
    ]


@pytest.mark.parametrize(
    ("stage", "keys", "message"),
    [
        ("absent", {"variables": {"p": {"cmap": "virdis"}}}, "Did you mean 'viridis'"),
        ("absent", {"variables": {"Cp": {"expr": "(p / 2"}}}, "is not a formula"),
        ("absent", {"size": [63, 64], "formats": ["mp4"]}, "even width"),
        ("absent", {"variables": {"d": {"delta": "p"}}, "baseline": "none"}, "baseline: "),
        ("started", {"views": {"wall": {"surface": "zmn"}}}, "Did you mean 'zmin'"),
        ("started", {"views": {"cut": {"slice": {"z": 9}}}}, "outside the mesh"),
        ("solved", {"variables": ["pp"]}, "has no field 'pp'"),
    ],
)
def test_what_can_be_checked_is_refused_at_the_start(stage, keys, message, tmp_path):
    if stage != "absent":
        solve(tmp_path / "case", [0, 1, 2] if stage == "solved" else [0])
    sound = {"case": "case", "variables": {"Cp": {"expr": "p / 2"}}, "views": CUT}
    assert vizdask.plan(write_campaign(tmp_path, **sound), follow=True)["following"]
    with pytest.raises(vizdask.InputError, match=message):
        vizdask.plan(write_campaign(tmp_path, **sound | keys), follow=True)


def test_a_statistic_of_every_cell_says_early_that_a_purge_will_cost_it_steps(tmp_path):
    solver = Solver(solve(tmp_path / "solution", range(1, 7)), tmp_path / "case", keeps=3)
    variables, views = {"p": {}, "pMean": {"mean": "p"}}, {"ball": VIEWS["ball"]}
    script = in_threes(solver.set_up(end=6), range(1, 7))
    followed = follow(tmp_path, script, case="case", variables=variables, views=views)
    assert "ball/pMean needs a statistic of every cell" in followed.said("warning")[0]
    (why,) = followed.said("task_failed")
    assert why.endswith("purged steps before they were read: t = 1, t = 2, t = 3.")


def test_a_view_that_is_added_after_a_purge_begins_later_and_is_no_failure(tmp_path):
    solver = Solver(solve(tmp_path / "solution", range(1, 7)), tmp_path / "case", keeps=3)
    keys = {"case": "case", "variables": {"p": {"range": [0, 9]}}}
    solver.set_up(end=6).write(1, 2, 3)
    render(tmp_path, **keys, views=CUT)
    solver.write(4, 5)
    views = CUT | {"late": {"slice": {"x": 0.4}}}
    followed = follow(tmp_path, in_threes(solver, [6]), **keys, views=views)
    assert followed.said("task_failed") == []
    counts = [len(list(tmp_path.glob(f"out/{view}/p/*.png"))) for view in views]
    assert counts[0] - counts[1] == 2
