"""The list of a Mixed topology, in which each cell's type tells where the next one starts."""

from vizdask._util.arrays import Array
from vizdask._util.jit import kernel

CELL, POINT, FACE, OF_FACE = 1, 2, 4, 8


@kernel
def mark(stream: Array, sizes: Array, are_polyhedra: bool, roles: Array) -> int:
    """Gives where it stopped. A size is 0 if the cell states it, and -1 for a polyhedron."""
    place, end = 0, len(stream)
    while place < end:
        start, size = place, -1
        roles[start] = CELL
        if not are_polyhedra:
            size = sizes[stream[place]] if 0 <= stream[place] < len(sizes) else -2
            place += 1
        if size < -1 or place >= end:
            return start
        faces = 0
        if size < 0:
            faces, place = stream[place], place + 1
        for _ in range(max(faces, int(size >= 0))):
            count = size
            if size <= 0:
                if place >= end:
                    return start
                roles[place] |= FACE if faces else 0
                count, place = stream[place], place + 1
            if not 0 <= count <= end - place:
                return start
            roles[place : place + count] = POINT | OF_FACE if faces else POINT
            place += count
    return end
