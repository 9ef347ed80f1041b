"""The sizing rule: a job's part of a node's cores is never below its part of the memory.

So any mix of jobs that fits the cores fits the memory, even where the scheduler tracks none.
"""

from dataclasses import dataclass

from vizdask.config.units import GB, MB, format_memory

WORKER_BYTES = GB // 5  # a Dask worker, its nanny and its fork server, without the task process


@dataclass(frozen=True)
class Node:
    cores: int  # physical
    threads_per_core: int
    usable_bytes: int
    gpus: int

    @property
    def cpus(self) -> int:
        return self.cores * self.threads_per_core


@dataclass(frozen=True)
class Request:
    """What a job asks the scheduler for."""

    workers: int
    cpus: int
    memory_mib: int
    gpus: int


@dataclass(frozen=True)
class Barricade:
    """A node divided evenly among workers."""

    node: Node
    workers: int
    cpus_per_worker: int
    threads: int
    pinned: bool = False

    @property
    def share_bytes(self) -> int:
        return self.node.usable_bytes // self.workers

    @property
    def limit_bytes(self) -> int:
        """What a task may use."""
        return self.share_bytes - WORKER_BYTES

    def request(self, workers: int) -> Request:
        # Rounded down, the cores left over could admit a task for which no memory is left.
        cores = -(-workers * self.node.cores // self.workers)
        memory_mib = workers * self.share_bytes // MB
        gpus = min(workers, self.node.gpus)
        return Request(workers, cores * self.node.threads_per_core, memory_mib, gpus)

    def arithmetic(self, task_bytes: int) -> str:
        fits = self.node.usable_bytes // (task_bytes + WORKER_BYTES)
        line = (
            f"{format_memory(self.node.usable_bytes)} usable ÷ ({format_memory(task_bytes)} + "
            f"{WORKER_BYTES / GB:.1f} GB a worker) = {fits}"
        )
        if self.workers < fits:
            cause = "pinned" if self.pinned else "one for each core"
            line += f", but {self.workers} ({cause})"
        return (
            f"{line}; {self.node.cpus} CPUs ÷ {self.workers} = {self.cpus_per_worker} "
            f"each, with a share of {format_memory(self.share_bytes)}"
        )


def workers_that_fit(node: Node, task_bytes: int) -> int:
    return max(min(node.usable_bytes // (task_bytes + WORKER_BYTES), node.cores), 0)


def divide(node: Node, workers: int) -> Barricade:
    cores = node.cores // workers
    return Barricade(node, workers, cores * node.threads_per_core, cores)


def pin(node: Node, task_bytes: int, cpus: int) -> Barricade:
    """The division that a profile asks for. Raises `ValueError` if the rule forbids it."""
    if cpus % node.threads_per_core or cpus > node.cpus:
        raise ValueError(f"{cpus} CPUs are not a number of whole cores of a {node.cpus}-CPU node")
    workers = node.cpus // cpus
    if workers > workers_that_fit(node, task_bytes):
        raise ValueError(
            f"{cpus} cores let {workers} tasks of {format_memory(task_bytes)} share a node, "
            f"but it has only {format_memory(node.usable_bytes)} usable"
        )
    return Barricade(node, workers, cpus, cpus // node.threads_per_core, pinned=True)
