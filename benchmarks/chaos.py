"""The long chaos run: for each seed, every kind of fault beside a purging solver, and then more.

unshare --mount python -m benchmarks.chaos [--at-once N] [SEED ...]     # as root

The private mount namespace lets each output folder be a small disk that can be filled.
"""

import argparse
import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from tests.support import forks
from tests.support.chaos.faults import OF_COMMANDS
from tests.support.chaos.runs import Chaos, Reference
from tests.support.minislurm import MiniSlurm

STEPS = 40  # more than a chunk
# A new task process costs little. A new job or driver costs seconds of imports.
CHEAP = ["crash", "kill"]
DEAR = ["worker", "scancel", "node_down", "preempt", "kill_driver", "stab_driver", "fill_disk"]
RARE = ["hang", "balloon", "fork_server", "walltime", "interrupt_driver"]
OF_THE_NEXT_JOB = ["busy", "refuse", "die_at_start", "misdirect"]
FOLLOWING = [*CHEAP * 9, *["io_error"] * 4, *DEAR * 2, *RARE, *OF_THE_NEXT_JOB]


def run_seed(reference, seed):
    """Returns the faults and where they hit, or None if the run has failed."""
    folder, started = reference.folder.with_name(f"seed-{seed}"), time.monotonic()
    (out := folder / "out").mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "none", out], check=True)
    dice = random.Random(seed)
    anew = [*CHEAP * 7, "io_error", *dice.sample(DEAR, 4), dice.choice(RARE)]
    with MiniSlurm() as slurm:
        chaos = Chaos(slurm, folder, reference, seed)
        try:
            chaos.follow(FOLLOWING)
            chaos.draw_anew(anew, dice.sample(OF_COMMANDS, reference.probes))
        except Exception:
            print(f"Seed {seed} FAILED. {traceback.format_exc()}", flush=True)
            shutil.copytree(out, folder / "out-kept")  # the disk goes with the namespace
            return None
    dealt, seconds = chaos.faults.dealt(), time.monotonic() - started
    print(f"Seed {seed}: {dealt.total()} faults, {chaos.driver.starts} drivers, {seconds:.0f} s")
    return dealt, chaos.faults.places()


def in_words(counts):
    return ", ".join(f"{name} {count}" for name, count in counts.most_common())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=[1])
    parser.add_argument("--at-once", type=int, default=2, help="seeds, each on its own Slurm")
    arguments, started = parser.parse_args(), time.monotonic()
    folder = Path(tempfile.mkdtemp(prefix="chaos-"))
    os.environ.update(forks.THRIFT, XDG_STATE_HOME=str(folder), PYTHONUNBUFFERED="1")
    print(f"Logs are in {folder}", flush=True)
    reference = Reference(folder / "calm", STEPS, probes=3).make()
    with ProcessPoolExecutor(arguments.at_once, multiprocessing.get_context("spawn")) as pool:
        passed = list(filter(None, pool.map(partial(run_seed, reference), arguments.seeds)))
    dealt, tasks, operations = Counter(), Counter(), Counter()
    for faults, places in passed:
        dealt += faults
        for (task, operation), count in places.items():
            tasks[task] += count
            operations[operation] += count
    print(f"Faults: {in_words(dealt)}")
    print(f"In the tasks: {in_words(tasks)}")
    print(f"Before: {in_words(operations)}")
    print(
        f"{len(passed)} of {len(arguments.seeds)} seeds, with {dealt.total()} faults in all, gave "
        f"the undisturbed outputs and left nothing behind ({time.monotonic() - started:.0f} s)."
    )
    sys.exit(len(passed) < len(arguments.seeds))


if __name__ == "__main__":
    main()
