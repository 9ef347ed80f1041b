"""How the time and memory of reading XDMF grow with its cells and its steps.

python -m benchmarks.readers.xdmf
"""

from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np

from benchmarks.readers.tenfold import report
from tests.support import xdmf
from tests.support.formats import box, scalar

_BARE = "xpointer(/Xdmf/Domain/Grid[1]/*[self::Topology or self::Geometry])"


def write(folder: Path, layers: int, steps: int, kind: str) -> Path:
    points, cells, _ = box((100, 100, layers) if steps == 1 else (2, 2, 2))
    if kind == "Mixed":  # one wedge among hexahedra, so that each cell must be visited
        cells = np.concatenate([[8, *cells[0, :6]], np.insert(cells, 0, 9, axis=1).ravel()])
    with h5py.File(folder / "a.h5", "w") as file:

        def store(name: str, values: np.ndarray) -> str:
            return xdmf.item(values) if kind == "text" else xdmf.heavy(file, name, values)

        mesh = xdmf.mesh(points, cells, "Mixed" if kind == "Mixed" else "Hexahedron", store)
        include = xdmf.tag("xi:include", xpointer=_BARE)
        fields = (xdmf.attribute("f", store(f"f/{n}", scalar(points, n))) for n in range(steps))
        series = xdmf.temporal(*(xdmf.tag("Grid", include, field) for field in fields))
    return xdmf.write(folder / "a.xmf", xdmf.tag("Grid", mesh), series)


def cells(kind: str) -> Callable[[Path, int], Path]:
    return lambda folder, count: write(folder, count // 10_000, 1, kind)


if __name__ == "__main__":
    report(
        {
            "cells, HDF5": (cells("HDF5"), 300_000),
            "cells, Mixed": (cells("Mixed"), 100_000),
            "cells, text": (cells("text"), 30_000),
            "steps": (lambda folder, count: write(folder, 0, count, "HDF5"), 500),
        }
    )
