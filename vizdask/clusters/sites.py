"""From partition names to partitions."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from vizdask.clusters.backend import BatchError
from vizdask.clusters.batch import system_named
from vizdask.clusters.batch.slurm.allocation import this_allocation
from vizdask.clusters.batch.slurm.site import read_partitions
from vizdask.clusters.hardware.machine import this_machine
from vizdask.clusters.hardware.partition import Partition, SiteFacts, resolve
from vizdask.config.profiles.choice import ALLOCATION, LOCAL, chosen_partitions
from vizdask.config.profiles.profile import (
    ProfileFile,
    find_profile,
    profile_paths,
    unwritten_profile,
)
from vizdask.errors import InputError, suggest


def find_partitions(names: str | Sequence[str] | None, profiles: Path | None) -> list[Partition]:
    partitions = [_partition(name, profiles) for name in chosen_partitions(names)]
    if sum(partition.is_local for partition in partitions) > 1:
        raise InputError("Two of these profiles would each fill this machine. Name only one.")
    if len({partition.name for partition in partitions}) < len(partitions):
        raise InputError("This allocation and its own partition cannot both be used. Name one.")
    return partitions


def check_runnable(partitions: Sequence[Partition]) -> None:
    for partition in (p for p in partitions if not p.is_local):
        system = system_named(partition.profile.scheduler)
        if not shutil.which(system.submit_program):
            raise InputError(
                f"{partition.name} is a {system.title} partition, but there is no "
                f"{system.submit_program} on PATH. Run this on the cluster's login node, or leave "
                "--partition out to use this machine."
            )


def _partition(name: str, profiles: Path | None) -> Partition:
    if name == ALLOCATION:
        return this_allocation(os.environ, profiles)
    source = find_profile(name, profiles) or _discovered(name, profiles)
    if source.profile.scheduler == "local":
        return resolve(source, SiteFacts([this_machine()]))
    return resolve(source, system_named(source.profile.scheduler).ask(source))


def _discovered(name: str, profiles: Path | None) -> ProfileFile:
    queues, cause = list[str](), "Slurm does not answer"
    with suppress(BatchError):
        queues, cause = list(read_partitions()), "Slurm has no such partition"
    if name in queues:
        return unwritten_profile(name)
    raise InputError(
        f"There is no profile for partition '{name}', and {cause}. "
        f"{suggest(name, [*queues, *profile_paths(profiles), LOCAL])} "
        f"To add one, write cluster_profiles/{name}.yaml."
    )
