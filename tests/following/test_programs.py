"""Views that a program draws straight from the case, while the solver purges it."""

import sys

from tests.following.test_frames import in_threes
from tests.store.projects import frames, solve
from tests.support.campaigns import VARIANT, movie_frames, pixels, succeed, write_campaign
from tests.support.following import follow
from tests.support.minislurm import wait_for
from tests.support.solver import Solver

PAINTER = """
import sys
from PIL import Image
for n in sys.argv[1].split(","):
    Image.new("RGB", (32, 32), (int(n) * 5, 0, 0)).save(f"{sys.argv[2]}/{n}.png")
"""


def test_a_command_draws_each_step_once_and_one_without_frames_runs_at_the_end(tmp_path):
    solver = Solver(solve(tmp_path / "solution", range(1, 10)), tmp_path / "case")
    views = {
        "old": {"command": [sys.executable, "-c", PAINTER, "{times}", "{output}"], "frames": "*"},
        "sum": {"command": ["cp", "-r", "{case}/processor0", "{output}"]},
    }
    script = in_threes(solver.set_up(end=9), range(1, 10))
    followed = follow(tmp_path, script, case="case", variables=["p"], views=views)
    assert [pixels(tmp_path, "old/p", n)[0, 0, 0] for n in range(9)] == list(range(5, 50, 5))
    assert len(movie_frames(tmp_path / "out/old/p.mp4")) == 9
    assert sum("sum/p" in {task.id for task in plan.tasks} for plan in followed.plans) == 1
    assert (tmp_path / "out/sum/p/processor0/9").exists()


def test_paraview_keeps_the_frames_and_the_range_of_purged_steps(pvbatch, start, tmp_path):
    solver, steps = Solver(VARIANT, tmp_path / "case", keeps=1), ("60.5", "61")
    views = {"wake": {"paraview": {"state": VARIANT.parents[1] / "paraview/wake.pvsm"}}}
    write_campaign(tmp_path, case="case", variables=["p"], views=views, formats=["png", "mp4"])
    solver.set_up(end=61).write(steps[0])
    run = start("--follow")
    wait_for((tmp_path / "out/wake/p.mp4").exists, seconds=250)
    first = frames(tmp_path / "out")
    solver.write(steps[1])
    assert run.wait(250) == 0
    assert first.items() < frames(tmp_path / "out").items()
    assert len(movie_frames(tmp_path / "out/wake/p.mp4")) == 2
    assert "keeps the colour range of its first steps" in (tmp_path / "run.log").read_text()
    assert not (tmp_path / "out/set-aside").exists()
    assert "Nothing to do" in succeed("plan", tmp_path)
