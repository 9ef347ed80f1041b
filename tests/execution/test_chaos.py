import shutil

import pytest

from tests.support.chaos.checks import differences
from tests.support.chaos.runs import Chaos, Reference


@pytest.mark.timeout(600)
def test_a_short_chaos_run_ends_like_an_undisturbed_one(slurm, tmp_path):
    reference = Reference(tmp_path / "calm", steps=6, probes=2).make()
    chaos = Chaos(slurm, tmp_path / "wild", reference, seed=1)
    following, anew = ["crash", "kill", "scancel", "kill_driver"], ["balloon", "preempt"]
    chaos.follow(following)
    assert not list(tmp_path.glob("wild/case/processor*/[0-9]*"))
    chaos.draw_anew(anew, of_commands=["worker"])
    assert chaos.faults.dealt().keys() == {*following, *anew, "command_worker"}

    out = tmp_path / "wild/out"  # the comparison can fail
    shutil.copy(out / "cut/p/000001.png", out / "cut/p/000002.png")
    shutil.copy(out / "cut/p.mp4", out / "cut/Q.mp4")
    (out / "taps/p.csv").unlink()
    found = differences(reference.folder / "second/out", out)
    assert found == ["cut/Q.mp4", "cut/p/000002.png", "taps/p.csv"]
