"""Which partitions the user has asked for."""

import os
from collections.abc import Sequence

LOCAL, ALLOCATION = "local", "allocation"


def chosen_partitions(names: str | Sequence[str] | None) -> list[str]:
    names = names or os.environ.get("VIZDASK_PARTITION") or os.environ.get("SBATCH_PARTITION")
    listed = names.split(",") if isinstance(names, str) else names or []
    chosen = dict.fromkeys(name.strip() for name in listed if name.strip())
    return list(chosen) or [ALLOCATION if "SLURM_JOB_ID" in os.environ else LOCAL]
