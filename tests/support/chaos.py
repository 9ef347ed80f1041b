"""A campaign, run in peace on this machine and under faults on two partitions of Slurm."""

import contextlib
import os
import random
import signal
import subprocess
import time
from collections import Counter

import psutil

from tests.support import standins
from tests.support.campaigns import (
    BASELINE,
    VARIANT,
    VIZDASK,
    events,
    movie_frames,
    probe_log,
    published_files,
    several,
    succeed,
    write_probes,
    write_yaml,
)
from tests.support.minislurm import wait_for

# Probes bring these on themselves; the rest are methods of `Chaos`.
OF_PROBES = ("crash", "hang", "kill", "worker", "balloon")
OF_THE_SITE = (
    "scancel",
    "node_down",
    "preempt",
    "walltime",
    "busy",
    "refuse",
    "die_at_start",
    "misdirect",
)


def write_site(folder, tasks, seconds):
    """Nodes of 3 GB, so that real memory can pass a share."""
    stages = {"base": {"memory": "700MB"}, "heavy": {"memory": "1200MB"}}
    setup = standins.failing_once_for_each(f"{folder}/marks/die*", "a module is missing")
    for name, threads in (("od_b6000", 2), ("od_h200", 1)):
        node = {"cpus": 96, "threads_per_core": threads, "memory": "3GB", "gpus": 2}
        profile = {
            "node": node,
            "stages": stages,
            "max_nodes": 1,
            "setup": setup,
            "patience": "10s",
        }
        write_yaml(folder / f"profiles/{name}.yaml", profile)
    drawn = {"p": {}, "flow": {"lic": "U"}, "dp": {"delta": "p"}}
    views = {
        "mid": {"slice": {"z": 1.01}, "variables": list(drawn)},
        "cores": {"iso": {"Q": 0.3}, "variables": "p"},
    }
    base, heavy = (
        several("b", tasks * 3 // 4, seconds=seconds),
        several("h", tasks // 4, seconds=seconds),
    )
    pictures = {
        "case": VARIANT,
        "baseline": BASELINE,
        "formats": ["png", "npy", "mp4"],
        "timeout": "25s",
    }
    write_probes(folder, base, heavy, variables=drawn, views=views, **pictures)


class Chaos:
    def __init__(self, slurm, folder, seed):
        self.slurm, self.folder, self.dice = slurm, folder, random.Random(seed)
        self.dealt, self.driver = Counter(), None
        marks = folder / "marks"
        for name in ("marks", "faults"):
            (folder / name).mkdir()
        sbatch = [
            standins.failing_once_for_each(f"{marks}/busy*", standins.BUSY),
            standins.failing_once_for_each(
                f"{marks}/refuse*", "Job violates accounting/QOS policy"
            ),
            f"rm {marks}/misdirect 2>/dev/null && {standins.MISDIRECT}",
        ]
        standins.wrap(folder / "bin", "sbatch", "\n".join(sbatch))
        standins.wrap(
            folder / "bin",
            "squeue",
            standins.failing_once_for_each(f"{marks}/poll*", standins.BUSY),
        )
        self.environment = {**os.environ, **slurm.environment, "CHAOS": str(folder)}
        self.environment["PATH"] = f"{folder}/bin:{os.environ['PATH']}"

    def run(self, faults):
        """Deals the faults in a seeded order, and returns the last driver's exit status."""
        self.start()
        try:
            for fault in self.dice.sample(faults, len(faults)):
                probe = wait_for(self.running_probe, 180, f"a probe to hit with {fault}")
                if fault in OF_PROBES:
                    trigger = self.folder / f"faults/next.{fault}"
                    trigger.touch()
                    wait_for(
                        lambda path=trigger: not path.exists(), 180, f"a probe to take {fault}"
                    )
                else:
                    getattr(self, fault)(probe["SLURM_JOB_ID"], probe["SLURMD_NODENAME"])
                self.dealt[fault] += 1
                time.sleep(self.dice.uniform(0, 1))
            return self.driver.wait(1200)
        finally:
            self.driver.kill()
            self.driver.wait()

    def start(self):
        flags = ["--partition=od_b6000,od_h200", "--interface=lo", "--profiles=profiles"]
        with (self.folder / "run.log").open("a") as log:
            self.driver = subprocess.Popen(
                [*VIZDASK, "run", *flags],
                cwd=self.folder,
                env=self.environment,
                stdout=log,
                stderr=log,
            )

    def running_probe(self):
        assert self.driver.poll() is None, (self.folder / "run.log").read_text()[-3000:]
        jobs = self.slurm.jobs("-tR")
        live = [
            p
            for p in probe_log(self.folder, "start")[-8:]
            if p["SLURM_JOB_ID"] in jobs and psutil.pid_exists(p["pid"])
        ]
        return live and self.dice.choice(live)

    def scancel(self, job, node):
        self.slurm("scancel", job)

    def node_down(self, job, node):
        self.slurm.fail_node(node)

    def preempt(self, job, node):
        self.slurm.preempt(node)

    def walltime(self, job, node):
        self.slurm.expire(job)

    def busy(self, job, node):
        self._spoil_next_job(job, "busy1", "busy2", "poll")

    def refuse(self, job, node):
        self._spoil_next_job(job, "refuse")

    def die_at_start(self, job, node):
        self._spoil_next_job(job, "die")

    def misdirect(self, job, node):
        self._spoil_next_job(job, "misdirect")

    def kill_driver(self, job, node):
        self.driver.send_signal(signal.SIGKILL)
        self.driver.wait()
        self.start()

    def fill_disk(self, job, node):
        """Only for an output folder on a small file system of its own."""
        with contextlib.suppress(OSError), (self.folder / "out/filler").open("wb", 0) as filler:
            while True:
                filler.write(bytes(2**16))
        assert self.driver.wait(120) == 1
        (self.folder / "out/filler").unlink()
        self.start()

    def _spoil_next_job(self, job, *marks):
        for mark in marks:
            (self.folder / "marks" / mark).touch()
        self.slurm("scancel", job)
        wait_for(lambda: not any((self.folder / "marks").iterdir()), 180, f"a job to meet {marks}")

    def leftovers(self):
        """Jobs, processes, keys and partial files."""
        ours = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("CHAOS") == str(self.folder):
                    ours.append(process.cmdline())
        out = self.folder / "out"
        return [*self.slurm.jobs(), *ours, *out.rglob("*.pem"), *out.rglob("*-tmp")]


def differences(one, other):
    """Movies are compared by their pictures, since x264's bytes depend on its thread count."""
    ones, others = published_files(one / "out"), published_files(other / "out")

    def same(name):
        if not name.endswith(".mp4"):
            return ones[name].read_bytes() == others[name].read_bytes()
        pairs = zip(movie_frames(ones[name]), movie_frames(others[name]), strict=True)
        return all(abs(a - b).mean() < 3 for a, b in pairs)

    return sorted(ones.keys() ^ others.keys()) + [
        n for n in ones.keys() & others.keys() if not same(n)
    ]


def compare(slurm, folder, tasks, seconds, faults, seed):
    """Raises unless the disturbed run ends as the calm one does. Returns the faults dealt."""
    for name, pause in (("calm", 0), ("wild", seconds)):
        (folder / name).mkdir(exist_ok=True)
        write_site(folder / name, tasks, pause)
    succeed("run", folder / "calm", timeout=1200)
    chaos = Chaos(slurm, folder / "wild", seed)
    assert chaos.run(faults) == 0, (folder / "wild/run.log").read_text()
    assert differences(folder / "calm", folder / "wild") == []
    wait_for(lambda: not chaos.leftovers(), 20, f"these to go: {chaos.leftovers()}")
    assert "Traceback" not in (folder / "wild/run.log").read_text()
    return chaos.dealt, events(folder / "calm", "run_started")[0]["plan"]["tasks"]["total"]
