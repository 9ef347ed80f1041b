"""The driver at scale: the scaler's decision time, and memory and polls over 10,000 short tasks.

python -m benchmarks.driver
"""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from tests.support import standins
from tests.support.campaigns import VIZDASK, write_campaign
from tests.support.minislurm import MiniSlurm
from tests.support.queue import simulate

TASKS = 10_000


def decisions():
    tasks, ceilings = {"base": 75_000, "heavy": 25_000}, {"od_h200": 300, "od_b6000": 200}
    outcome = simulate(tasks, ceilings, lambda _, dice: dice.uniform(5, 400))
    times = outcome.decision_seconds
    print(
        f"{outcome.done:,} simulated tasks on {outcome.most_nodes}: {len(outcome.jobs)} jobs, "
        f"{outcome.reversals} reversals; a decision takes {statistics.median(times) * 1e3:.1f} ms "
        f"(at most {max(times) * 1e3:.1f} ms)"
    )


def short_tasks(slurm, folder):
    standins.wrap(folder / "bin", "squeue", f"date +%s.%N >> {folder}/polls")
    environment = os.environ | slurm.environment | {"PATH": f"{folder}/bin:{os.environ['PATH']}"}
    write_campaign(
        folder, variables=[f"v{i}" for i in range(TASKS)], views={"v": {"command": "true"}}
    )
    command = [*VIZDASK, "run", folder, "--partition=od_b6000", "--interface=lo", "--max-nodes=1"]
    driver = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    log, marks = folder / "out/.vizdask/events.jsonl", {}
    while driver.poll() is None:
        done = log.read_bytes().count(b'"task_done"') if log.exists() else 0
        marks.setdefault(done // 1000, (time.time(), psutil.Process(driver.pid).memory_info().rss))
        time.sleep(1)
    assert driver.returncode == 0
    sizes = ", ".join(f"{marks[k][1] >> 20}" for k in range(1, 10))
    print(f"Driver's memory after 1,000, 2,000 … 9,000 of {TASKS:,} tasks: {sizes} MB")
    (start, _), (end, _) = marks[1], marks[9]
    polls = sum(start < float(t) < end for t in (folder / "polls").read_text().split())
    print(f"{8000 / (end - start):.0f} tasks a second; {polls} polls in {end - start:.0f} s")


if __name__ == "__main__":
    decisions()
    with MiniSlurm() as cluster, tempfile.TemporaryDirectory() as name:
        short_tasks(cluster, Path(name))
