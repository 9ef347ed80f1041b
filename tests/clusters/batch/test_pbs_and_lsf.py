"""Whole runs through programs that stand in for PBS's and LSF's."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.campaigns import events, probe_log, several, write_probes, write_yaml
from tests.support.minislurm import wait_for
from vizdask.clusters.backend import BatchError
from vizdask.clusters.batch import system_named

pytestmark = pytest.mark.parametrize("scheduler", ["pbs", "lsf"])


@pytest.fixture
def site(tmp_path, monkeypatch):
    folder, standin = tmp_path / "site", Path(__file__).with_name("standin.py")
    folder.mkdir()
    for program in ("qsub", "qstat", "qselect", "qdel", "bsub", "bjobs", "bkill"):
        line = f'exec "{sys.executable}" -IS "{standin}" "{folder}" {program} "$@"'
        (folder / program).write_text(f"#!/bin/sh\n{line}\n")
        (folder / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return folder


def test_a_run_pins_its_workers_logs_at_once_and_leaves_no_job(
    scheduler, site, start, tmp_path, monkeypatch
):
    monkeypatch.setenv("BSUB_QUIET", "1")
    profile = {
        "scheduler": scheduler,
        "node": {"cpus": 96, "memory": "768GB", "gpus": 2},
        "stages": {"base": {"memory": "350GB"}},
        "setup": "echo set up >&2",
    }
    write_yaml(tmp_path / "p/gpu.yaml", profile)
    write_probes(tmp_path, several("b", 2, together=2, until=["go"]))
    output = tmp_path / "it's $out %s \\ *"
    driver = start("--partition=gpu", "--profiles", tmp_path / "p", "--output", output)
    (tmp_path / "out").symlink_to(output)
    wait_for(lambda: len(probe_log(tmp_path, "start")) == 2 and events(tmp_path, "job_placed"), 120)
    log = output / ".vizdask/logs/job-1234567890.log"
    assert (log.read_text().partition("\n")[0], log.stat().st_mode & 0o077) == ("set up", 0)
    (tmp_path / "go").touch()
    assert driver.wait(60) == 0
    keys = ("VIZDASK_JOB_ID", "CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS")
    assert {tuple(probe[key] for key in keys) for probe in probe_log(tmp_path)} == {
        ("1234567890", gpu, "48") for gpu in ("GPU-aa-0", "GPU-bb-1")
    }
    assert [(e["how"], e["node"]) for e in events(tmp_path, "job_ended")] == [("released", "node7")]
    assert "may be left" not in (tmp_path / "run.log").read_text()
    assert not [p for p in Path("/proc").glob("[0-9]*/cmdline") if runs_a_job_of(site, p)]


def runs_a_job_of(site, cmdline):
    try:
        return f"{site}/1234567890.sh".encode() in cmdline.read_bytes()
    except OSError:
        return False


def test_cancelling_spares_other_runs_and_forgives_only_that_jobs_are_gone(scheduler, site):
    system, script = system_named(scheduler), site / "script"
    script.write_text("sleep 60; true\n")
    for run in ("1", "1", "2"):
        pbs, lsf = (
            ("qsub", "-N", f"vzd-0000000{run}", script),
            ("bsub", "-J", f"vizdask-0000000{run}"),
        )
        system.call(*(pbs if scheduler == "pbs" else lsf), text=script.read_text())

    def running(run_name):
        return [i for i, job in system.read_queue(run_name).items() if job.state == "running"]

    (site / "calls").unlink()
    assert running("vizdask-00000001") == ["1234567890", "1234567891"]
    assert len((site / "calls").read_text().split()) == 1
    assert system.read_queue("vizdask-00000003") == {}
    for _ in range(2):
        subprocess.run(system.cancel_run_command("vizdask-00000001"), check=True)
        wait_for(lambda: not running("vizdask-00000001"))
    assert running("vizdask-00000002") == ["1234567892"]
    system.cancel(["1234567890", "1234567892"])
    wait_for(lambda: not running("vizdask-00000002"))
    for program in ("qselect", "qstat", "bkill", "bjobs"):
        (site / program).write_text("#!/bin/sh\necho cannot connect to server >&2; exit 1\n")
    with pytest.raises(BatchError, match="cannot connect"):
        system.call(*system.cancel_run_command("vizdask-00000001"))
    with pytest.raises(BatchError, match="cannot connect"):
        system.read_queue("vizdask-00000001")
