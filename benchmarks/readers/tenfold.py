"""A table of what reading takes, for files of one size and of ten times that."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.readers.xdmf import measure
from vizdask.sources.vtk.file_format import DataFile
from vizdask.sources.vtk.formats import format_of


def read(path: Path) -> None:
    for file in path.parent.iterdir():
        file.touch()  # so that it is parsed again
    format = format_of(path)
    steps = range(max(len(format.timeline(path).times), 1))
    for step in steps:
        format.files(DataFile(path, step=step), None)
    format.read(DataFile(path, step=steps[-1]), None)


def report(runs: dict[str, tuple[Callable[[Path, int], Path], int]]) -> None:
    """Each run has a writer, which takes a folder and a count, and the smaller count."""
    print(f"{'':32} {'file MB':>8} {'CPU s':>8} {'peak MB':>8}")
    for title, (write, least) in runs.items():
        for count in (least, 10 * least):
            with tempfile.TemporaryDirectory() as name:
                path = write(Path(name), count)
                size = sum(file.stat().st_size for file in path.parent.iterdir()) / 1e6
                seconds, peak = measure(read, path)
            print(f"{f'{count:,} {title}':32} {size:8.1f} {seconds:8.3f} {peak:8.1f}")
