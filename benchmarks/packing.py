"""Makespan and idle time of 36 base and 12 heavy tasks of uneven length, on two od_b6000 nodes.

python -m benchmarks.packing

Tasks sleep, so the three ways of running them go side by side, each on a private Slurm of its own.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.campaigns import PROBE, VIZDASK, events, probe_log, write_probes
from tests.support.minislurm import MiniSlurm, wait_for

NODES, PER_NODE = 2, {"base": 3, "heavy": 2}
DICE = random.Random(1)
TASKS = {
    "base": {f"b{i}": {"seconds": round(DICE.uniform(6, 24), 1)} for i in range(36)},
    "heavy": {f"h{i}": {"seconds": round(DICE.uniform(12, 36), 1)} for i in range(12)},
}
# Node-seconds of work. No packing, however clever, ends before this divided by the nodes.
WORK = sum(task["seconds"] / PER_NODE[stage] for stage in TASKS for task in TASKS[stage].values())


def ours(slurm, folder):
    """Each way returns the node-seconds that it held."""
    command = [
        *VIZDASK,
        "run",
        folder,
        "--partition=od_b6000",
        "--interface=lo",
        f"--max-nodes={NODES}",
    ]
    subprocess.run(command, env=os.environ | slurm.environment, check=True, capture_output=True)
    parts = {event["id"]: event["cpus"] / 96 for event in events(folder, "job_submitted")}
    return sum(seconds * parts[job] for job, seconds in job_seconds(slurm).items())


def array(slurm, folder, cpus):
    for stage in ("heavy", "base"):
        script = f'{sys.executable} -IS {PROBE} {stage[0]}$SLURM_ARRAY_TASK_ID "$PWD"'
        flags = [f"--array=0-{len(TASKS[stage]) - 1}", f"-c{cpus[stage]}", f"-D{folder}"]
        slurm("sbatch", "-pod_b6000", "-o/dev/null", *flags, f"--wrap={script}")
    while slurm.jobs():
        time.sleep(2)
    stages = {
        p["SLURM_JOB_ID"]: "base" if p["variable"][0] == "b" else "heavy" for p in probe_log(folder)
    }
    return sum(seconds * cpus[stages[job]] / 96 for job, seconds in job_seconds(slurm).items())


def job_seconds(slurm):
    """From Slurm's own log of finished jobs."""
    seconds = {}
    wait_for(lambda: not slurm.jobs())
    for line in (slurm.folder / "jobcomp.txt").read_text().splitlines():
        job = dict(word.split("=", 1) for word in line.split() if "=" in word)
        start, end = (
            time.mktime(time.strptime(job[k], "%Y-%m-%dT%H:%M:%S"))
            for k in ("StartTime", "EndTime")
        )
        seconds[job["JobId"]] = end - start
    return seconds


def measure(way):
    with MiniSlurm() as slurm, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_probes(folder, TASKS["base"], TASKS["heavy"])
        started = time.time()
        held = way(slurm, folder)
        probes = probe_log(folder)
        assert len(probes) == 48, json.dumps(probes)
        first, last = min(p["start"] for p in probes), max(p["time"] for p in probes)
        return last - started, first - started, 1 - WORK / held


def main():
    ways = {
        "vizdask": ours,
        "Job array, same barricade": lambda *at: array(*at, {"base": 32, "heavy": 48}),
        "One task per node": lambda *at: array(*at, {"base": 96, "heavy": 96}),
    }
    ideal = WORK / NODES
    print(f"Ideal packing: {ideal:.0f} s\n")
    print("| | Makespan, s | Of which start, s | Over ideal plus start | Held time idle |")
    print("|---|---|---|---|---|")
    with ThreadPoolExecutor() as threads:
        runs = {}
        for name, way in ways.items():
            runs[name] = threads.submit(measure, way)
            time.sleep(10)  # so that they do not start at once
        for name, run in runs.items():
            makespan, start, idle = run.result()
            over = (makespan - start) / ideal - 1
            print(
                f"| {name} | {makespan:.0f} | {start:.1f} | {over:.1%} | {idle:.1%} |", flush=True
            )


if __name__ == "__main__":
    main()
