"""A script that deletes every step as soon as it is stored, even the newest."""

import shutil

import pytest

from tests.following.test_frames import assert_as_unpurged
from tests.store.projects import CUT, purge, solve
from tests.support.following import follow
from tests.support.solver import Solver
from vizdask.store.event_log import EventLog

KEYS = {"case": "case", "variables": ["p"], "views": CUT}


def has_idled(followed):
    return any("so the run ends" in text for text in followed.said("warning"))


@pytest.mark.parametrize(
    ("end", "is_over"),
    [
        (None, True),
        ({"state": "interrupted", "why": None}, True),
        ({"state": "failed", "why": "The disk is full."}, True),
        ({"state": "failed", "why": None}, False),
        ({"state": "done", "why": None}, False),
    ],
)
def test_an_emptied_case_has_ended_only_for_a_run_that_was_cut_short(end, is_over, tmp_path):
    """After any other, it has been cleaned for the next solution."""
    solver = Solver(solve(tmp_path / "solution", [1, 2, 3]), tmp_path / "case")
    solver.set_up(end=3).write(1, 2, 3)
    follow(tmp_path, [], **KEYS)
    purge(solver.case, [1, 2, 3])
    shutil.rmtree(tmp_path / "out/cut")
    earlier = EventLog(tmp_path / "out/.vizdask/earlier-events.jsonl")
    earlier.emit("task_done")
    if end:
        earlier.emit("run_ended", **end)
    earlier.close()
    followed = follow(tmp_path, [], 0.5, **KEYS)
    assert has_idled(followed) != is_over
    assert ("run without --follow" in " ".join(followed.said("warning"))) != is_over
    assert_as_unpurged(tmp_path, solver.solution, **KEYS)


def test_a_case_that_has_ended_stays_so_while_another_goes_on(tmp_path):
    solution = solve(tmp_path / "solution", [1, 2, 3])
    quick, slow = (Solver(solution, tmp_path / name).set_up(end=3) for name in "ab")

    def script():
        quick.write(1, 2, 3)
        yield 3
        purge(quick.case, [1, 2, 3])
        slow.write(1, 2, 3)

    keys = {"cases": {"a": "a", "b": "b"}, "variables": ["p"], "views": CUT}
    assert not has_idled(follow(tmp_path, script(), 5, **keys))
