"""Whole runs on a private Slurm."""

import re

import psutil
import pytest

import vizdask
from tests.support import campaigns
from tests.support.campaigns import (
    events,
    most_at_once,
    movie_frames,
    probe_log,
    several,
    succeed,
    write_example,
    write_probes,
    write_yaml,
)
from tests.support.minislurm import wait_for
from vizdask.execution.submissions import Submissions

both_selectors = pytest.mark.parametrize("slurm", ["CR_Core", "CR_Core_Memory"], indirect=True)


def run(folder, partition, *options):
    return succeed("run", folder, "--partition", partition, "--interface", "lo", *options)


@pytest.mark.parametrize(
    ("partition", "slurm"),
    [("od_b6000", "CR_Core"), ("od_h200", "CR_Core_Memory"), ("od_a100", "CR_Core")],
    indirect=["slurm"],
)
def test_the_example_completes(slurm, partition, tmp_path, monkeypatch):
    monkeypatch.setenv("DISPLAY", ":4321")  # stale
    text = run(write_example(tmp_path, times={"every": 4}), partition, "--max-nodes=1")
    assert not slurm.jobs()
    assert [len(movie_frames(path)) for path in (tmp_path / "out").glob("*/*.mp4")] == [3] * 7
    assert {event["stage"] for event in events(tmp_path, "job_submitted")} == {"base", "heavy"}
    assert not events(tmp_path, "task_retried")
    assert re.search(r"Warning: .* A GPU was granted, but .* on the CPU", text)


@both_selectors
def test_a_b6000_node_runs_three_base_or_two_heavy_tasks_on_alternate_gpus(
    slurm, tmp_path, monkeypatch
):
    for name, value in {
        "SBATCH_GRES": "gpu:1",
        "SBATCH_MEM_PER_NODE": "1G",
        "SQUEUE_STATES": "PD",
    }.items():
        monkeypatch.setenv(name, value)
    base, heavy = several("b", 8, together=3, seconds=1), several("h", 5, together=2, seconds=1)
    run(write_probes(tmp_path, base, heavy), "od_b6000", "--max-nodes=3")
    probes = probe_log(tmp_path)
    for node in {probe["SLURMD_NODENAME"] for probe in probes}:
        here = [probe for probe in probes if probe["SLURMD_NODENAME"] == node]
        assert most_at_once(here, lambda p: 32 if p["variable"] in base else 48) == 96
    for stage, count, threads in (("base", 3, "16"), ("heavy", 2, "24")):
        keys = (
            "VIZDASK_WORKER_INDEX",
            "VIZDASK_GPU",
            "CUDA_VISIBLE_DEVICES",
            "NUM_GPUS",
            "OMP_NUM_THREADS",
        )
        ours = [probe for probe in probes if probe["VIZDASK_STAGE"] == stage]
        assert {probe["variable"][0] for probe in ours} == {stage[0]}
        seats = {tuple(probe[key] for key in keys) for probe in ours}
        assert seats == {(str(i), str(i % 2), str(i % 2), "2", threads) for i in range(count)}
    assert not slurm.jobs()


def test_tasks_ask_dask_for_their_stages_resources_and_name_no_worker(slurm, tmp_path, monkeypatch):
    asked, transition = {}, Submissions.transition

    def watch(self, key, start, finish, *arguments, **options):
        if finish == "processing":
            task = self._scheduler.tasks[key]
            asked[key[0]] = task.resource_restrictions, task.worker_restrictions
        transition(self, key, start, finish, *arguments, **options)

    monkeypatch.setattr(Submissions, "transition", watch)
    write_probes(tmp_path, {"b": {}}, {"h": {}})
    vizdask.run(tmp_path, partition="od_b6000", interface="lo")
    assert asked == {"b": ({"MEM": 230, "GPU": 1}, None), "h": ({"MEM": 350, "GPU": 1}, None)}


@both_selectors
def test_on_a100_every_task_gets_gpu_0(slurm, tmp_path):
    stages = {"base": {"memory": "100GB"}}
    run(write_probes(tmp_path, several("b", 4, together=3), {"h": {}}, stages=stages), "od_a100")
    probes = probe_log(tmp_path)
    assert {(p["VIZDASK_GPU"], p["CUDA_VISIBLE_DEVICES"], p["NUM_GPUS"]) for p in probes} == {
        ("0", "0", "1")
    }
    assert (len(probes), most_at_once(probes), slurm.jobs()) == (5, 3, [])


def test_the_gpus_are_those_granted_whatever_the_profile_says(slurm, tmp_path):
    """Another job holds the node's first GPU, and the other partition has none."""
    slurm("sbatch", "-pod_b6000", "-wb6000-1", "--gres=gpu:1", "-o/dev/null", "--wrap=sleep 600")
    node, stages = (
        {"cpus": 96, "threads_per_core": 2, "memory": "768GB", "gpus": 4},
        {"base": {"memory": "20GB", "cores": 8}},
    )
    write_yaml(
        tmp_path / "p/od_b6000.yaml",
        {"node": node, "stages": stages, "directives": "--nodelist=b6000-1"},
    )
    write_yaml(tmp_path / "p/cpu.yaml", {"node": node, "stages": stages})
    for partition in ("od_b6000", "cpu"):
        run(write_probes(tmp_path, {"b": {}}), partition, "--force", "--profiles", tmp_path / "p")
    seen = [
        (p["NUM_GPUS"], p.get("VIZDASK_GPU"), p["CUDA_VISIBLE_DEVICES"])
        for p in probe_log(tmp_path)
    ]
    assert seen == [("1", "0", "1"), ("0", None, "")]


def test_overflow_goes_to_the_next_partition_in_a_smaller_job(slurm, tmp_path):
    run(write_probes(tmp_path, several("b", 5, together=5)), "od_b6000,od_h200", "--max-nodes=1")
    jobs = [(e["partition"], e["workers"], e["cpus"]) for e in events(tmp_path, "job_submitted")]
    assert jobs == [("od_b6000", 3, 96), ("od_h200", 2, 24)]
    assert most_at_once(probe_log(tmp_path)) == 5


def test_jobs_that_pend_too_long_give_way_to_the_next_partition(slurm, tmp_path):
    others = slurm.occupy("od_a100", 1)
    write_yaml(
        tmp_path / "p/od_a100.yaml", {"node": {"cpus": 24, "memory": "9GB"}, "patience": "8s"}
    )
    text = run(write_probes(tmp_path, {"b": {}}), "od_a100,od_h200", "--profiles", tmp_path / "p")
    assert "is pending: Resources" in text
    assert [probe["SLURM_JOB_PARTITION"] for probe in probe_log(tmp_path)] == ["od_h200"]
    assert slurm.jobs() == others


def test_a_live_run_grows_shrinks_and_moves_without_losing_work(slurm, start, tmp_path):
    write_probes(tmp_path, several("b", 7, until=["go"]) | several("c", 4))
    driver = start("--partition", "od_b6000", "--max-nodes", 1)

    def running(count):
        wait_for(lambda: len(probe_log(tmp_path, "start")) == count, 120, f"{count} probes")

    running(3)
    (job,) = slurm.jobs()
    assert "TimeMin=00:30:00" in slurm("scontrol", "show", "job", job)
    worker = psutil.Process(probe_log(tmp_path, "start")[0]["pid"]).parents()[2]
    assert {c.laddr.ip for c in worker.net_connections() if c.status == "LISTEN"} == {"127.0.0.1"}
    assert succeed("scale", tmp_path / "out", "--max-nodes", 2) == "od_b6000 may use 2 nodes.\n"
    running(6)
    refused = campaigns.vizdask("scale", tmp_path, "--partition", "od_a10", "--max-nodes", 1)
    assert (refused.returncode, "Did you mean" in refused.stderr) == (2, True)
    succeed("scale", tmp_path, "--max-nodes", 0)
    succeed("scale", tmp_path, "--partition", "od_a100", "--max-nodes", 1)
    running(7)
    (tmp_path / "go").touch()
    assert driver.wait(120) == 0
    starts = probe_log(tmp_path, "start")
    assert [probe["SLURM_JOB_PARTITION"] for probe in starts] == ["od_b6000"] * 6 + ["od_a100"] * 5
    assert not slurm.jobs()


def test_an_idle_job_is_released_while_a_busy_one_stays(slurm, start, tmp_path):
    write_probes(tmp_path, {"b": {"until": ["go"]}} | several("bb", 5, together=6))
    driver = start("--partition", "od_b6000")
    wait_for(lambda: len(probe_log(tmp_path)) == 5, 120)
    (slow,) = [probe for probe in probe_log(tmp_path, "start") if probe["variable"] == "b"]
    wait_for(lambda: slurm.jobs() == [slow["SLURM_JOB_ID"]], what="the idle job to go")
    (tmp_path / "go").touch()
    assert driver.wait(60) == 0
    assert (len(events(tmp_path, "job_submitted")), len(probe_log(tmp_path, "start"))) == (2, 6)
