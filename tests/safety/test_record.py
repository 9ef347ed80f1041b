"""`run.json` and the report give the true state, and keep what the work has cost."""

import vizdask
from tests.safety.projects import campaign, record, shell
from tests.support.minislurm import wait_for

VIEWS = {"own": shell('touch started; until [ -e go ]; do sleep 0.1; done; echo 1 > "$0/a"')}


def test_a_rerun_is_recorded_as_running_and_then_as_killed(start, tmp_path):
    out = tmp_path / "out"
    (tmp_path / "go").touch()
    vizdask.run(campaign(tmp_path, case=None, views=VIEWS))
    for name in ("go", "started"):
        (tmp_path / name).unlink()
    driver = start("--force")
    wait_for((tmp_path / "started").exists)
    assert record(out)["state"] == "running"
    assert 'class="state done"' not in (out / "index.html").read_text()
    driver.kill()
    driver.wait()
    wait_for(lambda: record(out)["state"] == "interrupted")

    (tmp_path / "go").touch()
    assert vizdask.run(tmp_path).state == record(out)["state"] == "done"
    assert not (out / "set-aside").exists()


def test_runs_with_nothing_to_do_keep_the_cost_of_the_last_real_one(tmp_path):
    (tmp_path / "go").touch()
    vizdask.run(campaign(tmp_path, case=None, views=VIEWS))
    real = record(tmp_path / "out")
    assert real["jobs"] and real["bill"]["core_hours"]["held"] > 0
    for _ in range(2):
        vizdask.run(tmp_path)
        idle = record(tmp_path / "out")
        assert (idle["jobs"], idle["bill"], idle["attempts"]) == (real["jobs"], real["bill"], [])
        assert idle["cost_of"] == real["name"] != idle["name"]
