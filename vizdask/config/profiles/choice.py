"""The batch systems that there are, and the partitions that the user has asked for."""

import os
from collections.abc import Sequence

LOCAL, ALLOCATION = "local", "allocation"
# Profiles are checked against this table, so it lies below the code that it names.
BATCH_SYSTEMS = {
    "slurm": "vizdask.clusters.batch.slurm.system:Slurm",
    "sge": "vizdask.clusters.batch.sge:GridEngine",
    "pbs": "vizdask.clusters.batch.pbs:Pbs",
    "lsf": "vizdask.clusters.batch.lsf:Lsf",
}


def chosen_partitions(names: str | Sequence[str] | None) -> list[str]:
    names = names or os.environ.get("VIZDASK_PARTITION") or os.environ.get("SBATCH_PARTITION")
    listed = names.split(",") if isinstance(names, str) else names or []
    chosen = dict.fromkeys(name.strip() for name in listed if name.strip())
    return list(chosen) or [ALLOCATION if "SLURM_JOB_ID" in os.environ else LOCAL]
