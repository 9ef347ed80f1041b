import os
import re
import signal

import pytest

from tests.support import campaigns, standins
from tests.support.campaigns import events, probe_log, several, succeed, write_probes, write_yaml
from tests.support.minislurm import wait_for

B6000 = {
    "node": {"cpus": 96, "threads_per_core": 2, "memory": "768GB", "gpus": 2},
    "stages": {"base": {"memory": "350GB"}},
}
# The process that runs the task stalls once, as it starts the task's command.
HOLD_THE_GIL = """
import ctypes, pathlib, sys

def hold(event, details, mark=pathlib.Path(__file__).with_name("held")):
    if event == "subprocess.Popen" and details[1] == ["true", "hold"] and not mark.exists():
        mark.touch()
        ctypes.PyDLL(None).sleep(10)

sys.addaudithook(hold)
"""


def options(folder, **profile):
    write_yaml(folder / "profiles/od_b6000.yaml", B6000 | profile)
    return "--partition", "od_b6000", "--profiles", folder / "profiles"


def run(folder, **profile):
    return campaigns.vizdask("run", folder, "--interface", "lo", *options(folder, **profile))


@pytest.fixture
def wrap(slurm, tmp_path, monkeypatch):
    def before(tool, lines):
        standins.wrap(tmp_path / "bin", tool, lines)
        monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")

    return before


def test_lost_jobs_are_replaced_and_not_held_against_their_tasks(slurm, start, tmp_path):
    write_probes(tmp_path, several("b", 2, until=["go"]))
    driver = start(*options(tmp_path))

    faults = [
        lambda job, node: slurm("scancel", job),
        lambda job, node: slurm.fail_node(node),
        lambda job, node: slurm.preempt(node),
        lambda job, node: slurm.expire(job),
    ]
    hit = set()
    for fault in faults:

        def fresh():
            probes = [p for p in probe_log(tmp_path, "start") if p["SLURM_JOB_ID"] not in hit]
            return len(probes) == 2 and probes[0]

        probe = wait_for(fresh, 120, "a new job")
        hit.add(probe["SLURM_JOB_ID"])
        fault(probe["SLURM_JOB_ID"], probe["SLURMD_NODENAME"])
    wait_for(fresh, 120, "a new job")
    (tmp_path / "go").touch()
    assert driver.wait(60) == 0
    assert [e["how"] for e in events(tmp_path, "job_ended")] == [
        "CANCELLED",
        "NODE_FAIL",
        "PREEMPTED",
        "TIMEOUT",
        "released",
    ]
    assert not any(event["larger"] for event in events(tmp_path, "task_retried"))
    assert [path.read_text() for path in sorted((tmp_path / "out/probe").glob("*/*"))] == [
        "b0",
        "b1",
    ]


def test_a_restarted_worker_keeps_its_gpu(slurm, tmp_path):
    write_probes(tmp_path, {"b0": {"together": 3}, "b1": {"faults": ["worker"]}})
    assert run(tmp_path).returncode == 0
    first, second = [probe for probe in probe_log(tmp_path, "start") if probe["variable"] == "b1"]
    keys = ("SLURM_JOB_ID", "VIZDASK_WORKER_INDEX", "VIZDASK_GPU")
    assert [first[key] for key in keys] == [second[key] for key in keys]


def test_a_task_that_holds_the_gil_past_the_workers_ttl_finishes_once(slurm, tmp_path, monkeypatch):
    (tmp_path / "modules").mkdir()
    (tmp_path / "modules/sitecustomize.py").write_text(HOLD_THE_GIL)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "modules"))
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL", "3s")
    campaigns.write_campaign(tmp_path, variables=["p"], views={"v": {"command": ["true", "hold"]}})
    assert run(tmp_path).returncode == 0
    assert (tmp_path / "modules/held").exists()
    assert len(events(tmp_path, "task_started")) == 1


def test_no_task_starts_that_cannot_finish_and_one_that_never_could_is_refused(slurm, tmp_path):
    history = tmp_path / "out/.vizdask/history.jsonl"
    succeed("run", write_probes(tmp_path, several("b", 3)))
    slow = re.sub(r'"seconds": [\d.]+', '"seconds": 110', history.read_text())
    history.write_text(slow)
    forced = ["run", tmp_path, "--force", "--interface", "lo", "--max-nodes", 1]
    succeed(*forced, *options(tmp_path, walltime="2min", stages={"base": {"memory": "700GB"}}))
    assert len({probe["SLURM_JOB_ID"] for probe in probe_log(tmp_path)[3:]}) == 3

    history.write_text(slow)
    done = campaigns.vizdask(*forced, *options(tmp_path, walltime="1min"))
    assert done.returncode == 2
    assert re.search(r"took 1 min 50 s .* Raise 'walltime'", done.stderr)


def test_a_busy_controller_is_tried_again(wrap, tmp_path):
    for mark in ("submit1", "submit2", "submit3", "poll1"):
        (tmp_path / mark).touch()
    wrap("squeue", standins.failing_once_for_each(f"{tmp_path}/poll?", standins.BUSY))
    wrap("sbatch", standins.failing_once_for_each(f"{tmp_path}/submit?", standins.BUSY))
    write_probes(tmp_path, {"b": {}})
    assert run(tmp_path).returncode == 0
    times = [event["time"] for event in events(tmp_path, "job_refused", "job_submitted")]
    assert all(times[n + 1] - times[n] >= 2**n for n in range(3))


@pytest.mark.parametrize(
    ("profile", "sbatch", "words"),
    [
        ({"directives": "--constraint=none"}, "", "Invalid feature specification"),
        (
            {"setup": ["echo no such module >&2", "exit 1"]},
            "",
            r"job-\d+.log:\n(.*\n)*  \| no such module",
        ),
        ({"interface": "ib77"}, "", r"no network interface 'ib77'. .* has .*lo \(127.0.0.1\)"),
        ({}, standins.MISDIRECT, r"scheduler at tls://127.0.0.1:1 cannot be reached"),
    ],
    ids=["refused", "dies at start", "no interface", "closed port"],
)
def test_a_job_that_cannot_start_ends_the_run_with_the_reason(
    profile, sbatch, words, slurm, wrap, tmp_path
):
    wrap("sbatch", sbatch)
    write_probes(tmp_path, {"b": {}})
    done = run(tmp_path, **profile)
    assert done.returncode == 1
    assert re.search(f"Stopped: (.*\n)*.*{words}", done.stdout)
    assert len(events(tmp_path, "job_submitted", "job_refused")) <= 4
    assert not slurm.jobs()


def test_a_node_that_keeps_failing_is_excluded(slurm, tmp_path):
    write_probes(tmp_path, {"b": {}})
    done = run(tmp_path, setup='[ "$SLURMD_NODENAME" = b6000-2 ] || exit 1')
    assert done.returncode == 0
    assert "Node b6000-1 keeps failing" in done.stdout


def test_the_controller_is_polled_at_most_once_in_5_s_while_nothing_changes(wrap, start, tmp_path):
    wrap("squeue", f"date +%s.%N >> {tmp_path}/polls")
    write_probes(tmp_path, {"b": {"until": ["go"]}} | several("c", 60, seconds=0.2))
    driver = start(*options(tmp_path, max_nodes=1))
    wait_for(lambda: len(probe_log(tmp_path)) > 5, 120)
    since = probe_log(tmp_path)[5]["time"]

    def polls():
        return [t for t in map(float, (tmp_path / "polls").read_text().split()) if t > since]

    wait_for(lambda: len(polls()) >= 3)
    first, second, third = polls()[:3]
    (tmp_path / "go").touch()
    assert driver.wait(120) == 0
    assert min(second - first, third - second) >= 5


@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL], ids=lambda n: n.name
)
def test_our_jobs_and_only_ours_end_with_the_driver(number, slurm, start, tmp_path):
    others = slurm.occupy("od_b6000", 1)
    write_probes(tmp_path, several("b", 6, until=["go"]))
    driver = start(*options(tmp_path))
    wait_for(lambda: probe_log(tmp_path, "start") and len(slurm.jobs("-tPD")) == 1, 120)
    driver.send_signal(number)
    if number == signal.SIGKILL:
        wait_for(lambda: slurm.jobs() == others, what="our jobs to go")
    else:
        assert driver.wait(60) == 130
        assert not list((tmp_path / "out/probe").iterdir())
    assert slurm.jobs() == others
    assert not (tmp_path / "out/.vizdask/keys").exists()


def test_cancel_clears_what_a_killed_driver_could_not(slurm, wrap, start, tmp_path):
    others = slurm.occupy("od_b6000", 2)
    (tmp_path / "busy").touch()
    wrap("scancel", standins.failing_once_for_each(tmp_path / "busy", standins.BUSY))
    write_probes(tmp_path, several("b", 4))
    driver = start(*options(tmp_path))
    wait_for(lambda: len(slurm.jobs("-tPD")) == 2)
    driver.kill()
    wait_for(lambda: not (tmp_path / "busy").exists())
    assert "2 jobs of earlier runs" in succeed("cancel", tmp_path / "out")
    assert sorted(slurm.jobs()) == sorted(others)


@pytest.mark.parametrize("everywhere", [False, True])
def test_a_node_is_blamed_only_for_what_succeeds_elsewhere(everywhere, slurm, tmp_path):
    script = f'[ "$SLURMD_NODENAME" = {"none" if everywhere else "b6000-2"} ] || exit 127; sleep 1'
    variables = [f"v{index}" for index in range(10)]
    campaigns.write_campaign(
        tmp_path, variables=variables, views={"v": {"command": ["sh", "-c", script]}}
    )
    done = run(tmp_path, max_nodes=2)
    assert len(events(tmp_path, "task_failed")) == (10 if everywhere else 0)
    assert len(events(tmp_path, "task_started")) <= 20
    if everywhere:
        assert "keeps failing" not in done.stdout


def test_long_tasks_go_to_the_partition_whose_jobs_last(slurm, tmp_path):
    history = tmp_path / "out/.vizdask/history.jsonl"
    succeed("run", write_probes(tmp_path, {"b": {}}))
    history.write_text(re.sub(r'"seconds": [\d.]+', '"seconds": 3000', history.read_text()))
    _, _, *profiles = options(tmp_path, walltime="2min")
    succeed("run", tmp_path, "--force", "--interface=lo", "--partition=od_b6000,od_a100", *profiles)
    assert [event["partition"] for event in events(tmp_path, "job_submitted")] == ["od_a100"]


def test_work_moves_on_from_a_partition_that_can_never_run_it_and_else_the_run_ends(
    slurm, tmp_path
):
    command = "run", write_probes(tmp_path, {"b": {}}), "--interface=lo"
    done = campaigns.vizdask(*command, "--partition=wide")
    assert (done.returncode, slurm.jobs()) == (1, [])
    assert re.search(r"Stopped: .*never start \(PartitionNodeLimit\).*MinNodes=2", done.stdout)
    assert len(events(tmp_path, "job_submitted")) == 1
    assert "goes on with cpu alone" in succeed(*command, "--partition=wide,cpu")
    assert [event["partition"] for event in events(tmp_path, "job_submitted")] == ["wide", "cpu"]
