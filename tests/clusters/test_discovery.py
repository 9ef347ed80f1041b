"""Partitions that have no profile, and allocations."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.campaigns import (
    EXAMPLES,
    VARIANT,
    VIZDASK,
    events,
    most_at_once,
    movie_frames,
    probe_log,
    several,
    succeed,
    vizdask,
    write_probes,
)
from tests.support.minislurm import wait_for
from vizdask.clusters.batch.slurm.allocation import granted, least_gpus, this_allocation
from vizdask.clusters.batch.slurm.site import site_facts
from vizdask.clusters.batch.slurm.steps import _Step
from vizdask.clusters.hardware.barricade import Node
from vizdask.clusters.hardware.partition import resolve
from vizdask.clusters.sites import find_partitions
from vizdask.config.profiles.profile import unwritten_profile
from vizdask.config.units import GB
from vizdask.errors import InputError

DRAWN = {
    "case": VARIANT,
    "formats": "mp4",
    "variables": {"p": {}},
    "views": {"mid": {"slice": {"z": 1}, "variables": "p"}},
}


def test_discovery_writes_the_shapes_that_slurm_has(slurm, tmp_path):
    (tmp_path / "p").mkdir()
    (tmp_path / "p/cpu.yaml").write_text("max_nodes: 1\n")
    assert "Kept" in succeed("discover", "--output", tmp_path / "p")
    written = {path.stem: yaml.safe_load(path.read_text()) for path in (tmp_path / "p").iterdir()}
    shapes = {name: list(profile.get("node", {}).values()) for name, profile in written.items()}
    assert shapes["od_b6000"] == [96, 2, "768000MB", 2]
    assert shapes["unlike"] == [8, 2, "32000MB", 0]  # the small node has the least per CPU too
    assert shapes["capped"] == [24, 1, "48000MB", 1]
    assert shapes["growing"] == [2, 1, "3000MB", 0]  # Slurm hides its future node
    assert (shapes["cpu"], written["capped"]["walltime"]) == ([], "01:30:00")

    write_probes(tmp_path, {"b": {}}, stages={"base": {"memory": "10GB"}})
    for name in ("unlike", "capped"):
        plans = [
            json.loads(succeed("plan", tmp_path, "--partition", name, "--json", *profiles))
            for profiles in ([], ["--profiles", tmp_path / "p"])
        ]
        assert plans[0]["pools"][0]["job_script"] == plans[1]["pools"][0]["job_script"]
    assert "its nodes differ (1 with" in succeed("plan", tmp_path, "--partition", "unlike")
    (tmp_path / "p/unlike.yaml").write_text("directives: '--exclude=cpu-[1-1]'")
    rest = succeed("plan", tmp_path, "--partition=unlike", "--profiles", tmp_path / "p")
    assert "its nodes differ" not in rest
    refused = vizdask("plan", tmp_path, "--partition", "caped")
    assert (refused.returncode, "Did you mean 'capped'?" in refused.stderr) == (2, True)


@pytest.mark.parametrize("slurm", ["CR_Core_Memory"], indirect=True)
def test_a_campaign_runs_on_a_partition_without_a_profile(slurm, tmp_path):
    write_probes(tmp_path, several("b", 2), **DRAWN)
    old = os.umask(0o077)
    try:
        succeed("run", tmp_path, "--partition=capped", "--interface=lo", "--max-nodes=1")
    finally:
        os.umask(old)
    assert len(movie_frames(tmp_path / "out/mid/p.mp4")) == 12
    # Past MaxMemPerCPU, Slurm would have raised the CPUs.
    (job,) = events(tmp_path, "job_submitted")
    assert f" NumCPUs={job['cpus']} " in slurm("scontrol", "show", "job", job["id"])
    assert not [path for path in (tmp_path / "out").rglob("*") if path.stat().st_mode & 0o077]
    assert not Path(probe_log(tmp_path)[0]["VIZDASK_SCRATCH"]).exists()


def submit(slurm, folder, *words, **environment):
    """As from a login node with vizdask on its PATH."""
    environment |= {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    command = ["sbatch", "--parsable", *map(str, words)]
    job = subprocess.check_output(command, cwd=folder, env=os.environ | environment, text=True)
    wait_for(lambda: not slurm.jobs("-tR,PD"), 240)  # --wait looks only after 2, 10 and 42 s
    log = "".join(path.read_text() for path in folder.glob("*.log"))
    assert " ExitCode=0:0" in slurm("scontrol", "show", "job", job.strip()), log
    return log


@pytest.mark.parametrize("slurm", ["CR_Core", "CR_Core_Memory"], indirect=True)
def test_the_one_script_fills_the_two_nodes_that_it_is_given(slurm, tmp_path):
    write_probes(tmp_path, several("b", 7, together=6), {"h": {}})
    job = ("-pod_b6000", "--gres=gpu:2", "--nodes=2", EXAMPLES / "submit.sbatch")
    log = submit(slurm, tmp_path, *job, tmp_path, "--interface=lo", SBATCH_PARTITION="od_h200")
    assert "on 2 nodes with 96 CPUs" in log
    probes = probe_log(tmp_path)
    assert len({probe["SLURM_JOB_ID"] for probe in probes}) == 1
    for node in ("b6000-1", "b6000-2"):
        here = [probe for probe in probes if probe["SLURMD_NODENAME"] == node]
        assert most_at_once(here, lambda p: 48 if p["variable"] == "h" else 32) == 96
        seats = {(p["VIZDASK_WORKER_INDEX"], p["CUDA_VISIBLE_DEVICES"]) for p in here}
        assert seats == {("0", "0"), ("1", "1"), ("2", "0")}
    assert not any(Path(probe["VIZDASK_SCRATCH"]).exists() for probe in probes)


def test_a_step_that_is_released_as_the_run_ends_still_tidies_up(tmp_path):
    script = "trap 'touch tidying; until [ -e go ]; do sleep 0.05; done; touch tidy' EXIT; "
    script += "touch ready; while true; do sleep 0.05; done"
    with subprocess.Popen(["bash", "-c", script], cwd=tmp_path) as process:
        step = _Step("job", "node", process, 0)
        for mark in ("ready", "tidying"):
            wait_for((tmp_path / mark).exists)
            step.stop()
        (tmp_path / "go").touch()
    assert (tmp_path / "tidy").exists()


@pytest.mark.parametrize("slurm", ["CR_Core_Memory"], indirect=True)
def test_a_driver_in_a_small_job_passes_none_of_it_on(slurm, tmp_path):
    write_probes(tmp_path, several("b", 3, together=3))
    command = " ".join([*VIZDASK, "run", str(tmp_path), "--partition=od_b6000", "--interface=lo"])
    small = ("-pod_a100", "--mem-per-cpu=100M", "-c2", "--gres=gpu:1", "--time=9", "-odriver.log")
    submit(slurm, tmp_path, *small, f"--wrap=SBATCH_TIMELIMIT=1 SLURM_HINT=nomultithread {command}")
    (job,) = events(tmp_path, "job_submitted")
    shown = slurm("scontrol", "show", "job", job["id"]).split()
    assert {"NumCPUs=96", "Partition=od_b6000"} <= set(shown)
    assert {"TimeLimit=04:00:00", "TimeLimit=00:30:00"} & set(shown)  # backfill may take the least
    assert sorted(probe["CUDA_VISIBLE_DEVICES"] for probe in probe_log(tmp_path)) == ["0", "0", "1"]


def test_salloc_on_the_login_node_uses_the_gpus_and_all_cores_without_their_threads(
    slurm, tmp_path
):
    write_probes(tmp_path, several("b", 3, together=3))
    job = ["salloc", "-pod_b6000", "--exclusive", "--gres=gpu:2", "--hint=nomultithread"]
    subprocess.run([*job, *VIZDASK, "run", tmp_path, "--interface=lo"], check=True, timeout=120)
    assert sorted(probe["CUDA_VISIBLE_DEVICES"] for probe in probe_log(tmp_path)) == ["0", "0", "1"]


def test_an_arrays_task_and_a_job_with_several_partitions_know_what_they_have(slurm):
    """The array's id is also that of its last task."""
    options = "--array=1-2", "-psmall,od_b6000", "--gres=gpu:1", "-c4", "-t60", "-o/dev/null"
    job = slurm("sbatch", "--parsable", *options, "--wrap=sleep 900").strip()
    wait_for(lambda: len(slurm.jobs("-tR")) == 2)
    tasks = dict(line.split() for line in slurm("squeue", "-h", "-o%A %N").splitlines())
    (other,) = tasks.keys() - {job}
    slurm("scontrol", "update", f"JobId={other}", "TimeLimit=5")
    environment = {
        "SLURM_JOB_ID": job,
        "SLURM_JOB_PARTITION": "small,od_b6000",  # as salloc leaves it in 23.02 to 24.05
        "SLURM_JOB_NODELIST": tasks[job],
        "SLURM_JOB_CPUS_PER_NODE": "4",
    }
    found = this_allocation(environment, None)
    assert (found.name, found.node.gpus) == ("od_b6000", 1)
    assert 3000 < found.walltime_s <= 3600


def test_no_more_jobs_are_allowed_than_the_nodes_can_hold(slurm, tmp_path):
    (tmp_path / "od_h200.yaml").write_text("node: {cpus: 24, memory: 500GB, gpus: 1}")
    (tmp_path / "urgent.yaml").write_text("directives: '--nodelist=h200-1'")
    partitions = find_partitions("cpu,od_b6000,od_h200,urgent", tmp_path)
    assert [partition.ceiling(9) for partition in partitions] == [1, 2, 4, 1]
    assert [partition.ceiling(None) for partition in partitions] == [1, 2, 4, 1]
    assert [partition.ceiling(1) for partition in partitions] == [1] * 4


@pytest.mark.parametrize(
    ("cpus", "asked", "tracks_memory", "expected"),
    [
        (96, {"NODE": "0"}, True, (48, 720)),
        (24, {}, True, (12, 180)),
        (24, {"NODE": "51200"}, True, (12, 49.5)),
        (8, {"CPU": "1024"}, True, (4, 7.5)),
        (24, {"GPU": "16384"}, True, (12, 31.5)),
        (8, {"NODE": "614400"}, True, (4, 599.5)),
        (8, {"NODE": "614400"}, False, (4, 60)),
    ],
)
def test_part_of_a_node_has_its_part_of_the_memory(cpus, asked, tracks_memory, expected):
    environment = {f"SLURM_MEM_PER_{name}": value for name, value in asked.items()}
    node = granted(Node(48, 2, 720 * GB, 2), cpus, 2, environment, tracks_memory)
    assert (node.cores, node.usable_bytes / GB) == expected


@pytest.mark.parametrize(
    ("grants", "least"),
    [
        (["GRES=gpu:a100:2(IDX:0,2)", "GRES=gpu:1(IDX:3)"], 1),
        (["GRES=gpu:2(IDX:0-1)", "GRES="], 0),
        (["GRES_IDX=gpu(IDX:0-1,3)"], 3),
    ],
)
def test_the_node_with_the_fewest_gpus_counts(grants, least):
    lines = [f"     Nodes=n{n} CPU_IDs=0-7 Mem=0 {grant}" for n, grant in enumerate(grants)]
    assert least_gpus("\n".join(["JobId=1", "   JOB_GRES=gpu:9", *lines])) == least


def test_a_partition_that_gets_half_the_cores_gets_half_the_memory():
    node = {"NodeName": "n", "CPUTot": "96", "RealMemory": "768000"}
    (facts,) = site_facts({"PartitionName": "x", "MaxCPUsPerNode": "48"}, [node], {}).nodes
    assert (facts.cpus, facts.memory_bytes) == (48, 384000 * 2**20)


def test_what_slurm_does_not_know_or_promise_is_not_assumed():
    partition = {"PartitionName": "x", "OverSubscribe": "FORCE:4", "MaxMemPerNode": "UNLIMITED"}
    nodes = [{"NodeName": "n", "CPUTot": "8", "RealMemory": "64000", "State": "IDLE"}]
    nodes.append({"NodeName": "later", "CPUTot": "1", "RealMemory": "1", "State": "FUTURE"})
    site = site_facts(partition, nodes, {"MaxMemPerCPU": "1024", "SelectTypeParameters": "CR_CORE"})
    found = resolve(unwritten_profile("x"), site)
    assert found.node.usable_bytes == pytest.approx(0.95 * 8 * GB)
    assert "cores are no barricade" in found.notes[-1]
    with pytest.raises(InputError, match="does not know its nodes' memory"):
        resolve(unwritten_profile("x"), site_facts(partition, [nodes[0] | {"RealMemory": "1"}], {}))
