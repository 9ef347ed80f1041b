"""Which steps are drawn beside a solver that writes, purges and starts again."""

import json
import os
import shutil

import numpy as np
import pytest

from tests.store.projects import CUT, VIEWS, purge, run, shown_steps, solve, warnings
from tests.support import campaigns
from tests.support.campaigns import (
    assert_inside,
    movie_frames,
    succeed,
    unit_square,
    values,
    write_campaign,
)
from vizdask.planning.plan import Options, make_plan

X, Y = unit_square()
BOTH = {"variables": ["p", "U"]}


def touch(paths):
    for path in paths:
        os.utime(path)


def files(case, times):
    return [path for time in times for path in case.glob(f"processor*/{time}/*")]


UNFINISHED = {
    "one rank lacks it": lambda case: shutil.rmtree(case / "processor1/3"),
    "half written": lambda case: os.truncate(case / "processor0/3/U", 700),
    "just opened": lambda case: os.truncate(case / "processor1/3/U", 0),
}


@pytest.mark.parametrize("how", UNFINISHED)
@pytest.mark.parametrize("times", ["all", "last"])
def test_the_newest_step_waits_until_it_is_whole(tmp_path, how, times):
    UNFINISHED[how](case := solve(tmp_path / "case", [1, 2, 3]))
    keys = {"variables": ["U"], "formats": ["mp4"], "times": times}
    facts = run(tmp_path, **keys)
    assert shown_steps(facts) == (["1", "2"] if times == "all" else ["2"])
    assert times == "last" or "t = 3" in " ".join(facts["plan"].notes)
    solve(case, [3])
    assert shown_steps(run(tmp_path, **keys))[-1] == "3"
    assert len(movie_frames(tmp_path / "out/cut/U.mp4")) == (3 if times == "all" else 1)


@pytest.mark.parametrize("view", ["cut", "ball"])
def test_a_step_that_is_purged_during_the_run_costs_only_its_frame(tmp_path, monkeypatch, view):
    case = solve(tmp_path / "case", [1, 2, 3])

    def then_purge(options):
        plan = make_plan(options)
        purge(case, [1])
        return plan

    monkeypatch.setattr(campaigns, "make_plan", then_purge)
    facts = run(tmp_path, views={view: VIEWS[view]}, formats=["mp4"])
    assert "t = 1 was removed before it could be read" in warnings(facts)
    assert len(movie_frames(tmp_path / f"out/{view}/p.mp4")) == 2


@pytest.mark.parametrize("old_steps", ["stay", "are purged", "are copied too"])
def test_solving_again_supersedes_the_later_steps_until_they_are_rewritten(tmp_path, old_steps):
    case = solve(tmp_path / "case", range(1, 21))
    run(tmp_path, **BOTH)
    solve(case, [8, 9, 10], level=5)
    purge(case, range(11, 21) if old_steps == "are purged" else [])
    touch(files(case, range(1, 21)) if old_steps == "are copied too" else [])
    for _ in range(2):
        facts = run(tmp_path, **BOTH)
        assert shown_steps(facts) == [str(time) for time in range(1, 11)]
        assert "10 later steps of the old solution are superseded" in warnings(facts)
    assert_inside(values(tmp_path, "cut/p", 9), 5 + 10 * X + Y)
    assert not (tmp_path / "out/cut/p/000010.npy").exists()

    touch(files(case, [15]))
    solve(case, [11], level=5)
    assert shown_steps(run(tmp_path, **BOTH))[-2:] == ["10", "11"]


def test_no_field_of_the_old_solution_outlives_a_step_that_was_solved_again(tmp_path):
    case = solve(tmp_path / "case", [1, 2])
    run(tmp_path, **BOTH)
    solve(case, [1, 2, 3], level=5)
    run(tmp_path)
    purge(case, [1, 2])
    assert shown_steps(run(tmp_path, variables=["U"])) == ["3"]


def edit_one_field(case):
    other = solve(case.with_name("other"), [2], level=5)
    for rank in (0, 1):
        shutil.copyfile(other / f"processor{rank}/2/p", case / f"processor{rank}/2/p")


def add_a_field(case):
    for rank in (0, 1):
        shutil.copyfile(case / f"processor{rank}/2/p", case / f"processor{rank}/2/k")


@pytest.mark.parametrize(
    "change", [lambda case: touch(files(case, [2])), edit_one_field, add_a_field]
)
def test_a_copied_or_edited_step_supersedes_nothing(tmp_path, change):
    case = solve(tmp_path / "case", [1, 2, 3])
    run(tmp_path)
    change(case)
    facts = run(tmp_path)
    assert (shown_steps(facts), warnings(facts)) == (["1", "2", "3"], "")
    level = 5 * (change is edit_one_field)
    assert_inside(values(tmp_path, "cut/p", 1), level + 2 * X + Y)


def test_force_draws_what_the_case_holds(tmp_path):
    case = solve(tmp_path / "case", [1, 2, 3])
    run(tmp_path)
    solve(case, [1], level=5)
    assert shown_steps(run(tmp_path)) == ["1"]
    plan = make_plan(Options(tmp_path, force=True))
    assert shown_steps({"plan": plan}) == ["1", "2", "3"]


def test_with_no_record_steps_that_are_much_older_than_an_earlier_one_are_named(tmp_path):
    case = solve(tmp_path / "case", [1, 2, 3, 4])
    for path in files(case, [3, 4]):
        os.utime(path, (1e9, 1e9))
    assert "the files of t = 3, 4 are much older" in warnings(run(tmp_path))


def test_steps_that_no_run_has_read_are_compared_with_later_ones_by_their_times(tmp_path):
    case = solve(tmp_path / "case", [1, 2, 3, 4])
    for path in files(case, [1, 2, 3, 4]):
        os.utime(path, (1e9, 1e9))
    run(tmp_path, times={"from": 3})
    solve(case, [1, 2], level=5)
    assert "the files of t = 3, 4 are much older" in warnings(run(tmp_path))


def test_last_takes_each_cases_own_and_the_picture_says_the_baselines_time(tmp_path):
    solve(tmp_path / "case", [1, 2, 3])
    solve(tmp_path / "old", [4, 6, 8])
    keys = {"baseline": "old", "variables": {"d": {"delta": "p"}}, "size": [160, 90]}
    plan = run(tmp_path, times={"last": 2}, annotations=True, **keys)["plan"]
    stamps = [frame.stamp for frame in plan.outputs[0].chunks[0].frames]
    assert stamps == ["t = 2, baseline t = 6", "t = 3, baseline t = 8"]
    assert "6 for 2, 8 for 3" in plan.cases[1]
    assert np.nanmin(values(tmp_path, "cut/d", 1)) == pytest.approx(-5, abs=0.1)

    plan = run(tmp_path, times={"from": 3}, pair="nearest", annotations=True, **keys)["plan"]
    assert plan.outputs[0].chunks[0].frames[0].stamp == "t = 3, baseline t = 4"


def test_plan_gives_the_extracts_size_and_status_the_steps_that_are_extracted(tmp_path):
    case = solve(tmp_path / "case", [1, 2, 3, 4])
    os.truncate(case / "processor0/2/U", 700)  # kept, though nothing draws it
    os.truncate(case / "processor0/4/p", 300)
    write_campaign(tmp_path, case="case", variables=["p"], keep="U", views=CUT)
    assert "The extracts will take about" in succeed("plan", tmp_path)
    planned = json.loads(succeed("plan", tmp_path, "--json"))["extracts"]
    assert "processor0/2/U" in succeed("run", tmp_path, "--partition", "local")
    assert json.loads(succeed("status", tmp_path, "--json"))["extracted"] == [1, 3]
    taken = sum(path.stat().st_size for path in tmp_path.rglob("*.arrays"))
    assert taken / 5 < planned["new_bytes"] < 5 * taken < planned["free_bytes"]


@pytest.mark.parametrize(
    ("times", "span", "cause"),
    [
        ("last", {}, "'times' chooses no other"),
        ({"from": 3}, {}, "'times' chooses no other"),
        ("all", {"from": 3}, "'from' and 'to'"),
        ("all", {"from": 2}, None),
    ],
)
def test_a_statistic_of_a_single_step_is_warned_of(tmp_path, times, span, cause):
    solve(tmp_path / "case", [1, 2, 3])
    said = run(tmp_path, times=times, variables={"m": {"mean": "p", **span}})["plan"].warnings
    assert [cause in each for each in said if "single step, t = 3" in each] == [True] * bool(cause)


def test_steps_that_were_purged_unread_are_noted_once(tmp_path):
    case = solve(tmp_path / "case", [1, 2, 3, 4])
    run(tmp_path, variables=["p"])
    purge(case, [1, 2])
    variables = {"U": {}, "speed": {"expr": "mag(U)"}, "m": {"mean": "U", "from": 2}}
    notes = run(tmp_path, variables=variables)["plan"].notes
    (note,) = (note for note in notes if "t = 1" in note or "t = 2" in note)
    assert "no longer has 2 steps" in note
