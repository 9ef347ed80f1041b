"""A profile, squared with what the scheduler or this machine says about the nodes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from vizdask.hardware.barricade import Node
from vizdask.hardware.profiles import NodeShape, Profile, ProfileFile
from vizdask.units import format_clock, format_memory


@dataclass(frozen=True)
class NodeFacts:
    """What can be granted on a node."""

    name: str
    cpus: int
    threads_per_core: int
    memory_bytes: int
    gpus: int
    on_loopback: bool = True


@dataclass(frozen=True)
class SiteFacts:
    nodes: Sequence[NodeFacts]
    max_seconds: float | None = None
    tracks_memory: bool = True


@dataclass(frozen=True, eq=False)
class Partition:
    source: ProfileFile
    node: Node
    walltime_s: float
    site: SiteFacts | None  # None if the scheduler did not answer
    capped: bool  # whether `node` is not what the profile states
    notes: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def profile(self) -> Profile:
        return self.source.profile

    @property
    def queue(self) -> str:
        return self.profile.partition or self.name

    @property
    def longest_job_s(self) -> float:
        return math.inf if self.is_local else self.walltime_s

    @property
    def is_local(self) -> bool:
        return self.profile.scheduler == "local"


def resolve(source: ProfileFile, site: SiteFacts | None) -> Partition:
    profile, shape, notes = source.profile, source.profile.node, []
    walltime, stated = profile.walltime, None
    if site and (shape is None or shape.assumed):
        node = _smallest(site.nodes, None, profile)
        if shape:
            notes.append(f"Slurm's figures replace the assumed ones: {_describe(node)}.")
    else:
        assert shape is not None  # only this machine needs none, and it always answers
        usable = shape.memory - profile.reserve_of(shape.memory)
        cores = shape.cpus // shape.threads_per_core
        node = stated = Node(cores, shape.threads_per_core, usable, shape.gpus)
        if site and profile.scheduler == "local":
            if usable > site.nodes[0].memory_bytes:
                real = format_memory(site.nodes[0].memory_bytes)
                notes.append(f"the profile promises more memory than this machine's {real}.")
        elif site:
            node = _smallest(site.nodes, stated, profile)
            if node != stated:
                notes.append(f"Slurm's figures cap the profile's: {_describe(node)}.")
        else:
            notes.append(_unchecked(shape))
    if site and site.max_seconds and site.max_seconds < walltime:
        walltime = site.max_seconds
        notes.append(f"the walltime is cut to the partition's limit of {format_clock(walltime)}.")
    named = tuple(f"{source.name}: {note}" for note in notes)
    return Partition(source, node, walltime, site, node != stated, named)


def _smallest(nodes: Sequence[NodeFacts], stated: Node | None, profile: Profile) -> Node:
    """A shape that is safe on each of the nodes, and no larger than the stated one."""
    threads = max(node.threads_per_core for node in nodes)
    cpus = min([node.cpus for node in nodes] + ([stated.cpus] if stated else []))
    cores = max(cpus // threads, 1)
    # A node with more CPUs admits more jobs, so what counts is its memory for each CPU.
    usable = min(
        (node.memory_bytes - (0 if stated else profile.reserve_of(node.memory_bytes)))
        * min(cores * threads, node.cpus)
        // node.cpus
        for node in nodes
    )
    gpus = min(node.gpus for node in nodes)
    if stated:
        usable, gpus = min(usable, stated.usable_bytes), min(gpus, stated.gpus)
    return Node(cores, threads, usable, gpus)


def _describe(node: Node) -> str:
    memory = format_memory(node.usable_bytes)
    return f"{node.cpus} CPUs on {node.cores} cores, {memory} usable, {node.gpus} GPU(s)"


def _unchecked(shape: NodeShape) -> str:
    if shape.assumed:
        figures = f"{shape.cpus} CPUs and {format_memory(shape.memory)}"
        return f"{figures} are assumed, since Slurm did not answer."
    return "Slurm did not answer, so the profile's figures are unchecked."
