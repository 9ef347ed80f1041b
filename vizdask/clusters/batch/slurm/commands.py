"""Running Slurm's client programs."""

import os
import re
from collections.abc import Mapping

from vizdask.clusters.batch.programs import run_program

# Inherited settings would override our job scripts or filter the replies. These say which
# cluster is meant, how to log in to it and who pays, so they stay.
_KEPT = (
    *("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_CLUSTERS"),
    *("SLURM_SACK_SOCKET", "SLURM_SACK_KEY", "SLURM_SACK_JWKS"),
    *("SBATCH_ACCOUNT", "SBATCH_QOS", "SBATCH_RESERVATION", "SBATCH_WCKEY"),
)
_DROPPED = re.compile(
    r"(SLURM|SLURMD|SBATCH|SQUEUE|SACCT|SCANCEL|SCONTROL|SRUN)_.*|"
    r"CUDA_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL|ROCR_VISIBLE_DEVICES|VIZDASK_STEP"
)
_EPOCH_TIMES = {"SLURM_TIME_FORMAT": "%s"}


def clean_environment(environment: Mapping[str, str]) -> dict[str, str]:
    kept = {k: v for k, v in environment.items() if k in _KEPT or not _DROPPED.fullmatch(k)}
    if "SLURM_JOB_ID" in environment:  # a job's own scratch folder is on its node, and ends with it
        kept.pop("TMPDIR", None)
    return kept


def call(*command: str, timeout_s: float = 60, umask: int = -1) -> str:
    times = {} if command[0] == "sbatch" else _EPOCH_TIMES  # jobs inherit sbatch's environment
    return run_program(command, {**clean_environment(os.environ), **times}, timeout_s, umask=umask)
