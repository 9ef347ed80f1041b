"""Running Slurm's client programs."""

import os
import re
import subprocess
from collections.abc import Mapping

from vizdask.clusters.backend import BatchError

# Inherited settings would override our job scripts or filter the replies. These say which
# cluster is meant and who pays, so they stay.
_KEPT = (
    *("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT"),
    *("SBATCH_ACCOUNT", "SBATCH_QOS", "SBATCH_RESERVATION", "SBATCH_WCKEY"),
)
_DROPPED = re.compile(
    r"(SLURM|SLURMD|SBATCH|SQUEUE|SACCT|SCANCEL|SCONTROL|SRUN)_.*|CUDA_VISIBLE_DEVICES"
)
_EPOCH_TIMES = {"SLURM_TIME_FORMAT": "%s"}
_BUSY = re.compile(
    r"timed out|unable to contact|temporarily|try again|connection (refused|reset)|"
    r"zero bytes|standby mode|rate limit|communication",
    re.IGNORECASE,
)


def clean_environment(environment: Mapping[str, str]) -> dict[str, str]:
    return {k: v for k, v in environment.items() if k in _KEPT or not _DROPPED.fullmatch(k)}


def call(*command: str, timeout_s: float = 60) -> str:
    times = {} if command[0] == "sbatch" else _EPOCH_TIMES  # jobs inherit sbatch's environment
    try:
        done = subprocess.run(
            command,
            env={**clean_environment(os.environ), **times},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout_s,
            check=False,
            start_new_session=True,  # a Ctrl-C meant for us must not interrupt `scancel`
        )
    except subprocess.TimeoutExpired:
        raise BatchError(f"{command[0]} did not answer in {timeout_s:.0f} s", busy=True) from None
    except OSError as error:
        raise BatchError(f"{command[0]} cannot be started: {error.strerror}") from None
    if done.returncode:
        words = (done.stderr + done.stdout).strip() or f"{command[0]} exited {done.returncode}"
        raise BatchError(words, busy=bool(_BUSY.search(words)))
    return done.stdout
