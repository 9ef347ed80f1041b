"""Whole runs on a private Grid Engine."""

import os
import re
import signal

import psutil
import pytest

from tests.support import campaigns, minisge, standins
from tests.support.campaigns import (
    VARIANT,
    events,
    most_at_once,
    probe_log,
    several,
    succeed,
    write_probes,
    write_yaml,
)
from tests.support.minislurm import wait_for

PROFILE = {
    "scheduler": "sge",
    "partition": minisge.QUEUE,
    "node": {"cpus": 96, "threads_per_core": 2, "memory": "768GB", "gpus": 2},
    "stages": {"base": {"memory": "230GB"}, "heavy": {"memory": "350GB"}},
}
NO_REAL_GPU = "nvidia-smi() { false; }"
ONE_WORKER = {"base": {"memory": "700GB"}}


def options(folder, **profile):
    write_yaml(folder / "profiles/grid.yaml", PROFILE | profile)
    return "--partition", "grid", "--profiles", folder / "profiles"


def test_stages_share_a_node_by_the_barricade_whatever_the_user_has_set(sge, tmp_path, monkeypatch):
    folder = tmp_path / "it's $HOME: a, b"
    (folder / "out/.vizdask/logs").mkdir(parents=True)
    (folder / "out/.vizdask/logs/.sge_request").write_text("-b y -C XX -t 1-3 -h -pe smp 1 -soft\n")
    (sge.folder / "default/common/sge_qstat").write_text("-s r -u nobody\n")
    for name, value in {
        "SGE_HGR_gpu": "7",
        "CUDA_VISIBLE_DEVICES": "7",
        "DASK_JOBQUEUE__SGE__RESOURCE_SPEC": "h_vmem=1M",
    }.items():
        monkeypatch.setenv(name, value)
    base, heavy = several("b", 4, together=3, seconds=0.5), several("h", 3, together=2, seconds=0.5)
    standins.wrap(tmp_path / "bin", "true", "")
    (tmp_path / "bin/true").rename(tmp_path / "bin/only-on-our-path")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    own = {"command": ["only-on-our-path"], "variables": ["p"]}
    picture = {"slice": {"z": 1.01}, "variables": ["p"]}
    keys = {"case": VARIANT, "times": {"from": 66}, "variables": {"p": {}}}
    write_probes(folder, base, heavy, views={"z": picture, "own": own}, **keys)
    site = options(
        tmp_path, account="aero", project="wings", grid_engine={"memory_resource": "mem"}
    )
    succeed("run", folder, "--interface=lo", "--max-nodes=2", *site)
    assert not sge.jobs()
    assert campaigns.pixels(folder, "z/p").std() > 10
    assert not events(folder, "task_retried", "job_refused")
    assert {event["how"] for event in events(folder, "job_ended")} == {"released"}
    assert len(events(folder, "job_submitted")) >= 2
    assert events(folder, "job_pending")
    probes = probe_log(folder)
    assert most_at_once(probes, lambda p: 32 if p["variable"] in base else 48) == 96
    keys = ("VIZDASK_WORKER_INDEX", "CUDA_VISIBLE_DEVICES", "NUM_GPUS", "OMP_NUM_THREADS")
    for stage, count, threads in (("base", 3, "16"), ("heavy", 2, "24")):
        seats = {tuple(p[key] for key in keys) for p in probes if p["VIZDASK_STAGE"] == stage}
        assert seats >= {(str(i), str(i % 2), "2", threads) for i in range(count)}


def test_a_deleted_job_is_replaced_and_ctrl_c_ends_only_ours(sge, start, tmp_path):
    other = sge.occupy(slots=2)
    write_probes(tmp_path, {"b": {"until": ["never"]}})
    driver = start(*options(tmp_path, account="aero", project="wings", setup=NO_REAL_GPU))
    (first,) = wait_for(lambda: probe_log(tmp_path, "start"), 120)
    granted = sge("qstat", "-j", first["VIZDASK_JOB_ID"])
    for line in ("account: +aero", "project: +wings", "smp range: 32", "mem_free=7782M"):
        assert re.search(line, granted)
    assert (first["CUDA_VISIBLE_DEVICES"], first["VIZDASK_GPU"]) == ("1", "0")
    sge("qdel", first["VIZDASK_JOB_ID"])
    (second,) = wait_for(lambda: probe_log(tmp_path, "start")[1:], 120, "a new job")
    assert sge.jobs() == [other, second["VIZDASK_JOB_ID"]]
    driver.send_signal(signal.SIGINT)
    assert driver.wait(60) == 130
    assert sge.jobs() == [other]
    wait_for(lambda: campaigns.is_gone(first["pid"]) and campaigns.is_gone(second["pid"]))


@pytest.mark.parametrize(
    ("profile", "words"),
    [
        ({"node": {"cpus": 200, "memory": "768GB"}, "stages": ONE_WORKER}, "no suitable queues"),
        (
            {"setup": ["echo no such module >&2", "exit 1"]},
            r"job-\d+.log:\n(.*\n)*.*no such module",
        ),
        ({"directives": "-wd /no/such/folder"}, r"in error \(Eqw\).*chdir to /no/such/folder"),
    ],
    ids=["refused", "dies at start", "in error"],
)
def test_a_job_that_cannot_start_ends_the_run_with_the_reason(profile, words, sge, start, tmp_path):
    write_probes(tmp_path, {"b": {}})
    assert start(*options(tmp_path, **profile)).wait(120) == 1
    assert re.search(f"Stopped: (.*\n)*.*{words}", (tmp_path / "run.log").read_text())
    assert not sge.jobs()


def test_cancel_clears_what_a_killed_driver_could_not(sge, start, tmp_path, monkeypatch):
    other = sge.occupy(slots=minisge.SLOTS)
    (tmp_path / "busy").touch()
    standins.wrap(tmp_path / "bin", "qdel", standins.failing_once_for_each(tmp_path / "busy", "no"))
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    write_probes(tmp_path, several("b", 4))
    driver = start(*options(tmp_path))
    wait_for(lambda: len(sge.jobs("p")) == 2)
    driver.kill()
    wait_for(lambda: not (tmp_path / "busy").exists())
    assert "2 jobs of earlier runs" in succeed("cancel", tmp_path / "out")
    assert sge.jobs() == [other]


def test_the_daemons_have_only_loopback(sge):
    assert list(psutil.net_if_stats()) == ["lo"]
    assert minisge.QUEUE in sge("qconf", "-sql")
