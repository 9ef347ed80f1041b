"""A profile, squared with what the scheduler or this machine says about the nodes."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from vizdask.clusters.hardware.barricade import Node
from vizdask.config.profiles.choice import ALLOCATION
from vizdask.config.profiles.profile import MemoryRequest, NodeShape, Profile, ProfileFile
from vizdask.config.units import counted, format_clock, format_memory

_ANY = 2**70
_MOST_SHAPES_NAMED = 4


@dataclass(frozen=True)
class NodeFacts:
    """What can be granted on a node."""

    name: str
    cpus: int
    threads_per_core: int
    memory_bytes: int  # 0 if the scheduler does not know it
    gpus: int
    on_loopback: bool = True


@dataclass(frozen=True)
class SiteFacts:
    nodes: Sequence[NodeFacts]
    max_seconds: float | None = None
    tracks_memory: bool = True
    remarks: Sequence[str] = ()
    hidden_nodes: int = 0  # further ones that it does not describe, such as a cloud's that are off


@dataclass(frozen=True, eq=False)
class Partition:
    source: ProfileFile
    node: Node
    walltime_s: float
    site: SiteFacts | None  # None if the scheduler did not answer
    capped: bool  # whether `node` is not what the profile states
    notes: tuple[str, ...]
    allocated: tuple[str, ...] = ()  # the nodes, if we hold them already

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

    @property
    def kind(self) -> str:
        """How its workers are started."""
        return ALLOCATION if self.allocated else self.profile.scheduler

    @property
    def memory_request(self) -> MemoryRequest:
        knows_memory = self.site is None or all(node.memory_bytes for node in self.site.nodes)
        return self.profile.memory_request if knows_memory else "none"

    def may_be_crowded(self, cpus: int) -> bool:
        """Whether others' jobs could take the memory of a job with this many CPUs."""
        is_alone = any(line.startswith("--exclusive") for line in self.profile.directives)
        is_alone |= cpus >= self.node.cpus or bool(self.allocated)
        return bool(self.site and not self.site.tracks_memory and not is_alone)

    def ceiling(self, wanted: int | None) -> int:
        """In nodes. `wanted` is the user's."""
        most = 1 if self.is_local else len(self.allocated)
        if most:
            return most if wanted is None else min(wanted, most)
        wanted = self.profile.max_nodes if wanted is None else wanted
        return min(wanted, self._room(self.site)) if self.site else wanted

    def _room(self, site: SiteFacts) -> int:
        """How many of our nodes the real ones hold. A profile may state only a part of one."""

        def held(real: NodeFacts) -> int:
            by_gpus = real.gpus // self.node.gpus if self.node.gpus else real.cpus
            return max(min(real.cpus // self.node.cpus, by_gpus), 1)

        return sum(map(held, site.nodes)) + site.hidden_nodes * max(map(held, site.nodes))


def resolve(source: ProfileFile, site: SiteFacts | None) -> Partition:
    profile, shape, notes = source.profile, source.profile.node, []
    walltime, stated = profile.walltime, None
    if site and (shape is None or shape.assumed) and all(n.memory_bytes for n in site.nodes):
        node = safe_shape(site.nodes, None, profile)
        if profile.scheduler != "local":
            what = "Slurm's figures replace the assumed ones" if shape else "Slurm gives"
            notes.append(f"{what}: {describe_node(node)}.")
    elif shape is None:
        cause = "Slurm does not know its nodes' memory" if site else "Slurm does not answer"
        raise source.place().error(
            f"{cause}, so cluster_profiles/{source.name}.yaml must say what a node has. Write "
            "there, say, node: {cpus: 96, memory: 768GB, gpus: 2}."
        )
    else:
        usable = shape.memory - profile.reserve_of(shape.memory)
        cores = shape.cpus // shape.threads_per_core
        node = stated = Node(cores, shape.threads_per_core, usable, shape.gpus)
        if site and profile.scheduler == "local":
            if usable > site.nodes[0].memory_bytes:
                real = format_memory(site.nodes[0].memory_bytes)
                notes.append(f"the profile promises more memory than this machine's {real}.")
        elif site:
            node = safe_shape(site.nodes, stated, profile)
            if node != stated:
                notes.append(f"Slurm's figures cap the profile's: {describe_node(node)}.")
        else:
            notes += [_unchecked(shape)] if profile.scheduler == "slurm" else []
    if site:
        notes += [*_unlike(site.nodes), *site.remarks]
    if site and site.max_seconds and site.max_seconds < walltime:
        walltime = site.max_seconds
        notes.append(f"the walltime is cut to the partition's limit of {format_clock(walltime)}.")
    named = tuple(f"{source.name}: {note}" for note in notes)
    return Partition(source, node, walltime, site, node != stated, named)


def safe_shape(nodes: Sequence[NodeFacts], stated: Node | None, profile: Profile) -> Node:
    """A shape that is safe on each of the nodes, and no larger than the stated one."""
    threads = max(node.threads_per_core for node in nodes)
    cpus = min([node.cpus for node in nodes] + ([stated.cpus] if stated else []))
    cores = max(cpus // threads, 1)
    # A node with more CPUs admits more jobs, so what counts is its memory for each CPU.
    usable = min(
        (node.memory_bytes - (0 if stated else profile.reserve_of(node.memory_bytes)) or _ANY)
        * min(cores * threads, node.cpus)
        // node.cpus
        for node in nodes
    )
    gpus = min(node.gpus for node in nodes)
    if stated:
        usable, gpus = min(usable, stated.usable_bytes), min(gpus, stated.gpus)
    return Node(cores, threads, usable, gpus)


def _unlike(nodes: Sequence[NodeFacts]) -> list[str]:
    shapes = Counter(
        f"{n.cpus} CPUs, {format_memory(n.memory_bytes)} and {counted(n.gpus, 'GPU')}"
        for n in nodes
    )
    if len(shapes) == 1:
        return []
    named = [f"{count} with {shape}" for shape, count in shapes.most_common(_MOST_SHAPES_NAMED)]
    return [
        f"its nodes differ ({'; '.join(named)}{'; …' * (len(shapes) > _MOST_SHAPES_NAMED)}). Jobs "
        "are sized by the fewest CPUs, the fewest GPUs and the least memory per CPU, so they are "
        "safe on each. To leave some out, name them by --exclude= under 'directives'."
    ]


def describe_node(node: Node) -> str:
    memory = format_memory(node.usable_bytes)
    return f"{node.cpus} CPUs on {node.cores} cores, {memory} usable, {counted(node.gpus, 'GPU')}"


def _unchecked(shape: NodeShape) -> str:
    if shape.assumed:
        figures = f"{shape.cpus} CPUs and {format_memory(shape.memory)}"
        return f"{figures} are assumed, since Slurm did not answer."
    return "Slurm did not answer, so the profile's figures are unchecked."
