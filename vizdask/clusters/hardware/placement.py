"""Dividing a job's physical cores among its workers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

_CPUS = Path("/sys/devices/system/cpu")


class Core(NamedTuple):
    numa_node: int
    cpus: tuple[int, ...]  # its hardware threads that we may use


def read_cores(cpus: Iterable[int], root: Path = _CPUS) -> list[Core]:
    threads: dict[tuple[int, str], list[int]] = defaultdict(list)
    for cpu in sorted(cpus):
        folder = root / f"cpu{cpu}"
        try:
            siblings = (folder / "topology/thread_siblings_list").read_text()
        except OSError:
            siblings = str(cpu)
        node = next((int(link.name[4:]) for link in folder.glob("node[0-9]*")), 0)
        threads[node, siblings].append(cpu)
    return sorted(Core(node, tuple(own)) for (node, _), own in threads.items())


def place_workers(cores: Sequence[Core], near: Sequence[frozenset[int]]) -> list[frozenset[int]]:
    """Each worker's CPUs: equally many whole cores. `near` has the CPUs beside each one's GPU.

    First come those that fit beside their GPU, then those that fit any one NUMA node. The rest
    share what is left.
    """
    size, free, placed = len(cores) // len(near), defaultdict(list), dict[int, list[Core]]()
    for core in cores:
        free[core.numa_node].append(core)

    def is_beside(node: int, worker: int) -> bool:
        return any(near[worker].intersection(core.cpus) for core in free[node])

    for must_be_near in (True, False):
        for worker in (w for w in range(len(near)) if w not in placed):
            nodes = [node for node in free if len(free[node]) >= size]
            nodes = [node for node in nodes if is_beside(node, worker) or not must_be_near]
            if nodes:  # the emptiest, to spread the workers over the memory channels
                node = max(nodes, key=lambda node: len(free[node]))
                placed[worker], free[node] = free[node][:size], free[node][size:]
    for worker in (w for w in range(len(near)) if w not in placed):
        placed[worker] = []
        for node in sorted(free, key=lambda n: (not is_beside(n, worker), -len(free[n]))):
            wanted = size - len(placed[worker])
            placed[worker], free[node] = placed[worker] + free[node][:wanted], free[node][wanted:]
    return [frozenset(cpu for core in placed[w] for cpu in core.cpus) for w in range(len(near))]
