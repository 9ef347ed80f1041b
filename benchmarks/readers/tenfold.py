"""A table of what reading takes, for files of one size and of ten times that."""

import ctypes
import resource
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

from vizdask.sources.vtk.file_format import DataFile
from vizdask.sources.vtk.formats import format_of

_MMAP_THRESHOLD = -3  # glibc's number for that setting


def read(path: Path) -> None:
    for file in path.parent.iterdir():
        file.touch()  # so that it is parsed again
    format = format_of(path)
    steps = range(max(len(format.timeline(path).times), 1))
    for step in steps:
        format.files(DataFile(path, step=step), None)
    format.read(DataFile(path, step=steps[-1]), None)


def cost(path: Path) -> tuple[float, float]:
    """Seconds of CPU in all, and those of them that the kernel took."""
    started, before = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_stime
    read(path)
    return time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_stime - before


def peak_megabytes(path: Path) -> float:
    """The most that Python and NumPy hold."""
    tracemalloc.start()
    read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def report(runs: dict[str, tuple[Callable[[Path, int], Path], int]]) -> None:
    """Each run has a writer, which takes a folder and a count, and the smaller count.

    Words on the command line choose runs by their titles.
    """
    # Or else only the small file's arrays would reuse pages, which no first read can.
    ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 1 << 17)
    print(f"{'':32} {'file MB':>8} {'CPU s':>8} {'kernel':>8} {'peak MB':>8}")
    for title, (write, least) in runs.items():
        if sys.argv[1:] and not any(word in title for word in sys.argv[1:]):
            continue
        for count in (least, 10 * least):
            with tempfile.TemporaryDirectory() as name:
                path = write(Path(name), count)
                size = sum(file.stat().st_size for file in path.parent.iterdir()) / 1e6
                (seconds, kernel), peak = min(cost(path) for _ in range(3)), peak_megabytes(path)
            label = f"{count:,} {title}"
            print(f"{label:32} {size:8.1f} {seconds:8.3f} {kernel:8.3f} {peak:8.1f}", flush=True)
