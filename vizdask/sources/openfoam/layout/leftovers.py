"""`processorN` folders that remain from an earlier decomposition into more pieces."""

import heapq
from collections.abc import Callable


def count_ranks(neighbours: Callable[[int], set[int]], folders: int) -> int:
    """A leftover piece borders on ranks that do not border on it."""
    rank = _one_sided(neighbours, folders - 1)
    if rank is None:
        return folders
    count, looked = rank + 1, 0
    while looked < min(count, folders):
        count = max(count, max(neighbours(looked), default=0) + 1)
        looked += 1
    return min(count, folders)


def _one_sided(neighbours: Callable[[int], set[int]], last: int) -> int | None:
    """Goes from the last rank toward the first, which takes few steps where all is well."""
    pending, seen = [(last, last)], set()
    while pending:
        rank, previous = heapq.heappop(pending)
        if rank != previous and previous not in neighbours(rank):
            return min(rank, previous)
        if rank == 0:
            break
        if rank not in seen:
            seen.add(rank)
            for neighbour in neighbours(rank):
                if neighbour < last:
                    heapq.heappush(pending, (neighbour, rank))
    return None
