"""The long chaos run: every kind of fault twice or more, and the driver killed twice.

unshare --mount python -m benchmarks.chaos [SEED]     # as root

The private mount namespace lets the output folder be a small disk that can be filled.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support import chaos
from tests.support.minislurm import MiniSlurm


def main():
    seed, started = int(sys.argv[1]) if len(sys.argv) > 1 else 1, time.monotonic()
    faults = [
        *chaos.OF_PROBES * 3,
        *chaos.OF_THE_SITE * 2,
        "fill_disk",
        "kill_driver",
        "kill_driver",
    ]
    folder = Path(tempfile.mkdtemp(prefix="chaos-"))
    print(f"Logs are in {folder}", flush=True)
    (folder / "wild/out").mkdir(parents=True)
    subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=200m", "none", folder / "wild/out"], check=True
    )
    with MiniSlurm() as slurm:
        dealt, tasks = chaos.compare(slurm, folder, 400, 4, faults, seed)
    print(
        f"{tasks} tasks, {dealt.total()} faults, {time.monotonic() - started:.0f} s: {dict(dealt)}"
    )
    print(
        "The outputs equal the undisturbed run's, and no job, process, key or partial file is left."
    )


if __name__ == "__main__":
    main()
