"""From partition names to partitions."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from vizdask.clusters.slurm.site import ask_slurm
from vizdask.errors import InputError
from vizdask.hardware.machine import this_machine
from vizdask.hardware.partition import Partition, SiteFacts, resolve
from vizdask.hardware.profiles import LOCAL, find_profile


def find_partitions(names: str | Sequence[str] | None, profiles: Path | None) -> list[Partition]:
    names = names or os.environ.get("VIZDASK_PARTITION") or os.environ.get("SBATCH_PARTITION")
    listed = names.split(",") if isinstance(names, str) else names or []
    partitions = []
    for name in dict.fromkeys(name.strip() for name in listed if name.strip()) or [LOCAL]:
        source = find_profile(name, profiles)
        is_local = source.profile.scheduler == "local"
        partitions.append(
            resolve(source, SiteFacts([this_machine()]) if is_local else ask_slurm(source))
        )
    if sum(partition.is_local for partition in partitions) > 1:
        raise InputError("Two of these profiles would each fill this machine. Name only one.")
    return partitions


def check_runnable(partitions: Sequence[Partition]) -> None:
    remote = [partition.name for partition in partitions if not partition.is_local]
    if remote and not shutil.which("sbatch"):
        raise InputError(
            f"{remote[0]} is a Slurm partition, but there is no sbatch on PATH. Run this on the "
            "cluster's login node, or leave --partition out to use this machine."
        )
