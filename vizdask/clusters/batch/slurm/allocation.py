"""The allocation that we run in, as a partition."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vizdask.clusters.backend import BatchError
from vizdask.clusters.batch.slurm.commands import call
from vizdask.clusters.batch.slurm.site import ask_slurm, count_gpus
from vizdask.clusters.hardware.barricade import Node
from vizdask.clusters.hardware.partition import Partition, describe_node, resolve
from vizdask.config.profiles.profile import find_profile, unwritten_profile
from vizdask.config.units import GB, MB, counted, parse_duration
from vizdask.errors import InputError

_DRIVER_BYTES = GB // 2


def this_allocation(environment: Mapping[str, str], profiles: Path | None) -> Partition:
    """Its partition's profile gives the stages. The nodes are cut down to what was granted."""
    try:
        job = environment["SLURM_JOB_ID"]
        hosts, cpus = environment["SLURM_JOB_NODELIST"], environment["SLURM_JOB_CPUS_PER_NODE"]
    except KeyError as absent:
        raise InputError(
            f"This is no Slurm allocation: {absent.args[0]} is not set. Start it by sbatch or "
            "salloc, or name a partition, or 'local' for this machine."
        ) from None
    try:
        # SLURM_JOB_PARTITION may hold every partition that the job was offered to.
        name, time_left, details = _read_own_job(job)
    except BatchError as error:
        raise InputError(
            f"Slurm does not answer for job {job}, which SLURM_JOB_ID names: {error}. To use only "
            "this machine, give '--partition local'."
        ) from None
    source = find_profile(name, profiles) or unwritten_profile(name)
    source = replace(source, profile=source.profile.model_copy(update={"partition": name}))
    if (site := ask_slurm(source, hosts)) is None:
        raise InputError(f"Slurm does not answer about {hosts}. Try again, or '--partition local'.")
    whole, seconds = resolve(source, site), float(365 * 86400)
    with suppress(ValueError):  # UNLIMITED
        seconds = parse_duration(time_left)
    # Such as "96(x2),48".
    counts = [int(count) for count in re.findall(r"(?<![x\d])\d+", cpus)]
    node = granted(whole.node, min(counts), least_gpus(details), environment, site.tracks_memory)
    names = tuple(n.name for n in site.nodes)
    note = (
        f"{name}: in job {job}, on {counted(len(names), 'node')} with {describe_node(node)} each."
    )
    notes = (note + " Some were granted more, which stays unused." * (len(set(counts)) > 1),)
    return replace(whole, node=node, walltime_s=seconds, capped=True, notes=notes, allocated=names)


def _read_own_job(job: str) -> tuple[str, str, str]:
    """Its partition, its time left and its details.

    For the id of an array or of a heterogeneous job, which one of its parts has, Slurm lists all.
    """
    lines = call("squeue", "--noheader", f"--jobs={job}", "--format=%A|%P|%L").splitlines()
    if not (own := [line.split("|") for line in lines if line.startswith(f"{job}|")]):
        raise BatchError("it has ended")
    records = re.split(r"(?m)^(?=JobId=)", call("scontrol", "--details", "show", "job", job))
    details = "".join(record for record in records if record.startswith(f"JobId={job} "))
    return own[0][1], own[0][2], details


def least_gpus(job_details: str) -> int:
    """On any of its nodes. Variables tell only of the first, and under salloc of none."""
    grants = re.findall(r"(?m)^\s*Nodes=\S+ CPU_IDs=.*? GRES(?:_IDX)?=(\S*)", job_details)
    return min(map(_count_granted, grants), default=0)


def _count_granted(gres: str) -> int:
    """`gpu:a100:2(IDX:0-1)`, or from older Slurms `gpu(IDX:0-1,3)`."""
    spans = ",".join(re.findall(r"\bgpu[^,(]*\(IDX:([\d,-]+)\)", gres))
    ends = re.findall(r"(\d+)(?:-(\d+))?", spans)
    return count_gpus(gres) or sum(int(last or first) - int(first) + 1 for first, last in ends)


def threads_in_use(node: Node, environment: Mapping[str, str]) -> int:
    """Of each core. Under --hint=nomultithread, Slurm counts only one as a CPU of the job."""
    stated = environment.get("SLURM_THREADS_PER_CORE", "")
    return (
        min(int(stated) if stated.isdigit() else 0, node.threads_per_core) or node.threads_per_core
    )


def granted(
    node: Node, cpus: int, gpus: int, environment: Mapping[str, str], tracks_memory: bool
) -> Node:
    """Memory that Slurm does not hold for the job is its own only in proportion to its cores."""

    def number(name: str) -> int:
        return int(text) if (text := environment.get(f"SLURM_MEM_PER_{name}", "")).isdigit() else 0

    cores = min(max(cpus // threads_in_use(node, environment), 1), node.cores)
    usable = node.usable_bytes * cores // node.cores
    if asked := MB * (number("NODE") or number("CPU") * cpus or number("GPU") * gpus):
        most = node.usable_bytes if tracks_memory else usable
        usable = min(most, max(asked - _DRIVER_BYTES, asked // 2))
    return Node(cores, node.threads_per_core, usable, min(gpus, node.gpus))
