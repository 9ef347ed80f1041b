"""The allocation that we run in, as a partition."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vizdask.clusters.backend import BatchError
from vizdask.clusters.slurm.commands import call
from vizdask.clusters.slurm.site import ask_slurm
from vizdask.errors import InputError
from vizdask.hardware.barricade import Node
from vizdask.hardware.partition import Partition, describe_node, resolve
from vizdask.hardware.profiles import find_profile, unwritten_profile
from vizdask.units import GB, MB, counted, parse_duration

_DRIVER_BYTES = GB // 2


def this_allocation(environment: Mapping[str, str], profiles: Path | None) -> Partition:
    """Its partition's profile gives the stages. The nodes are cut down to what was granted."""
    try:
        job, name = environment["SLURM_JOB_ID"], environment["SLURM_JOB_PARTITION"]
        hosts, cpus = environment["SLURM_JOB_NODELIST"], environment["SLURM_JOB_CPUS_PER_NODE"]
    except KeyError as absent:
        raise InputError(
            f"This is no Slurm allocation: {absent.args[0]} is not set. Start it by sbatch or "
            "salloc, or name a partition, or 'local' for this machine."
        ) from None
    source = find_profile(name, profiles) or unwritten_profile(name)
    source = replace(source, profile=source.profile.model_copy(update={"partition": name}))
    try:
        time_left = call("squeue", "--noheader", f"--jobs={job}", "--format=%L")
        site = ask_slurm(source, hosts)
    except BatchError as error:
        raise InputError(
            f"Slurm does not answer for job {job}, which SLURM_JOB_ID names: {error}. To use only "
            "this machine, give '--partition local'."
        ) from None
    if site is None:
        raise InputError(f"Slurm does not answer about {hosts}. Try again, or '--partition local'.")
    whole, seconds = resolve(source, site), float(365 * 86400)
    with suppress(ValueError):  # UNLIMITED
        seconds = parse_duration(time_left)
    # Such as "96(x2),48".
    counts = [int(count) for count in re.findall(r"(?<![x\d])\d+", cpus)]
    node, names = granted(whole.node, min(counts), environment), tuple(n.name for n in site.nodes)
    note = (
        f"{name}: in job {job}, on {counted(len(names), 'node')} with {describe_node(node)} each."
    )
    notes = (note + " Some were granted more, which stays unused." * (len(set(counts)) > 1),)
    return replace(whole, node=node, walltime_s=seconds, capped=True, notes=notes, allocated=names)


def granted(node: Node, cpus: int, environment: Mapping[str, str]) -> Node:
    """Memory that the job did not ask for is its own only in proportion to its cores."""

    def number(name: str) -> int:
        return int(text) if (text := environment.get(name, "")).isdigit() else 0

    cores = min(max(cpus // node.threads_per_core, 1), node.cores)
    usable = node.usable_bytes * cores // node.cores
    if asked := MB * (number("SLURM_MEM_PER_NODE") or number("SLURM_MEM_PER_CPU") * cpus):
        usable = min(node.usable_bytes, max(asked - _DRIVER_BYTES, asked // 2))
    listed = len(re.findall(r"[^,]+", environment.get("SLURM_JOB_GPUS", "")))
    return Node(
        cores, node.threads_per_core, usable, min(number("SLURM_GPUS_ON_NODE") or listed, node.gpus)
    )
