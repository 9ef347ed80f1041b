import pytest

from tests.support import chaos


@pytest.mark.timeout(600)
def test_a_short_chaos_run_ends_like_an_undisturbed_one(slurm, tmp_path):
    faults = ["crash", "kill", "worker", "balloon", "scancel", "preempt", "kill_driver"]
    dealt, _ = chaos.compare(slurm, tmp_path, tasks=60, seconds=3, faults=faults, seed=1)
    assert dealt.total() == len(faults)
