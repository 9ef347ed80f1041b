"""How the time and memory of reading Fluent's files grow with their cells.

python -m benchmarks.readers.fluent
"""

from functools import cache

import numpy as np

from benchmarks.readers.tenfold import report
from tests.support.fluent import Classic, Hdf, Mesh
from tests.support.formats import box

_SIDES = [[0, 3, 7, 4], [0, 4, 5, 1], [0, 1, 2, 3], [1, 5, 6, 2], [3, 2, 6, 7], [4, 7, 6, 5]]


@cache
def block(count):
    shape = np.array([20, 20, count // 400])
    points, cells, centres = box(tuple(shape))
    numbers, inside, walls = np.arange(1, count + 1), [], []
    for axis, stride in enumerate([1, 20, 400]):
        is_low, is_high = centres[:, axis] < 1, centres[:, axis] > shape[axis] - 1
        low, high = (cells[:, _SIDES[side]] + 1 for side in (axis, axis + 3))
        inside += np.c_[low, numbers, numbers - stride][~is_low].tolist()
        walls += np.c_[low, numbers, 0 * numbers][is_low].tolist()
        walls += np.c_[high, numbers, 0 * numbers][is_high].tolist()
    zones = [("inside", "interior", inside), ("walls", "wall", walls)]
    return Mesh(points, centres, [("air", count)], zones)


def written_by(writer):
    def write(folder, count):
        mesh = block(count)
        writer.data(folder / "a", mesh)
        return writer.case(folder / "a", mesh)

    return write


if __name__ == "__main__":
    writers = {"text": Classic(0), "binary": Classic(is_mixed=True), "HDF5": Hdf()}
    report({f"cells, {kind}": (written_by(writer), 50_000) for kind, writer in writers.items()})
