"""How the time and memory of reading XDMF grow with its cells and its steps.

python -m benchmarks.readers.xdmf
"""

import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np

from tests.support import xdmf
from tests.support.formats import box, scalar
from vizdask.sources.vtk.file_format import DataFile
from vizdask.sources.vtk.formats import format_of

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


def read(path: Path) -> None:
    path.touch()  # so that it is parsed again
    format = format_of(path)
    for step in range(len(format.timeline(path).times)):
        format.files(DataFile(path, step=step), None)
    format.read(DataFile(path), None)


def measure(work: Callable[[Path], None], path: Path) -> tuple[float, float]:
    """Seconds of CPU, and the most MB that Python and NumPy hold."""
    work(path)
    started = time.process_time()
    work(path)
    seconds = time.process_time() - started
    tracemalloc.start()
    work(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6


def main() -> None:
    print(f"{'':24} {'file MB':>8} {'CPU s':>8} {'peak MB':>8}")
    runs = [(kind, n, 1) for kind in ("HDF5", "Mixed") for n in (10, 100)]
    runs += [("text", n, 1) for n in (3, 30)] + [("HDF5", 0, n) for n in (500, 5000)]
    for kind, layers, steps in runs:
        with tempfile.TemporaryDirectory() as name:
            path = write(Path(name), layers, steps, kind)
            size = sum(file.stat().st_size for file in path.parent.iterdir()) / 1e6
            seconds, peak = measure(read, path)
        what = f"{kind}, {layers * 10_000:,} cells" if layers else f"{steps:,} steps"
        print(f"{what:24} {size:8.1f} {seconds:8.3f} {peak:8.1f}")


if __name__ == "__main__":
    main()
