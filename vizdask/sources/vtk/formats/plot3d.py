"""PLOT3D: a grid file, and beside it a solution (.q) and functions (.f) of the same name."""

import math
from pathlib import Path

from vizdask.sources.remarks import remark
from vizdask.sources.vtk.file_format import (
    Blocks,
    DataFile,
    Fields,
    Format,
    Timeline,
    Vtk,
    check_present,
    count_words,
    damaged,
    mapped,
    new,
    run,
    times_of,
)

GRIDS = (".xyz", ".x", ".p3d")


class Plot3d(Format):
    name, title, pattern = "plot3d", "PLOT3D", "xyz|x|p3d|q"
    has_times = True

    def files(self, data_file: DataFile, fields: Fields) -> list[Path]:
        """The grid, the solution and the functions, whether they exist or not."""
        path = data_file.path
        grid = path
        if path.suffix.lower() == ".q":  # numbered solutions share one grid
            own = [grid for suffix in GRIDS if (grid := path.with_suffix(suffix)).exists()]
            grids = own or [grid for suffix in GRIDS for grid in path.parent.glob(f"*{suffix}")]
            grid = own[0] if own else grids[0] if len(grids) == 1 else path.with_suffix(".xyz")
        solution = path if grid != path else path.with_suffix(".q")
        return [grid, solution, solution.with_suffix(".f")]

    def file_of(self, data_file: DataFile, field: str) -> Path:
        _, solution, functions = self.files(data_file, (field,))
        return functions if field.startswith("Function") else solution

    def check(self, data_file: DataFile, field: str) -> None:
        check_present(self.files(data_file, ())[0])
        check_present(self.file_of(data_file, field))

    def timeline(self, path: Path) -> Timeline:
        return Timeline(times_of(self._reader(DataFile(path), None)), is_static=True)

    def read(self, data_file: DataFile, fields: Fields) -> Blocks:
        return run(self._reader(data_file, fields), data_file)

    def _reader(self, data_file: DataFile, fields: Fields) -> Vtk:
        grid, solution, functions = self.files(data_file, fields)
        reader = new("IOParallel", "vtkMultiBlockPLOT3DReader")
        reader.SetXYZFileName(str(grid))
        _describe(reader, grid, solution)
        if fields is None or fields:
            if solution.exists():
                reader.SetQFileName(str(solution))
            if functions.exists():
                reader.SetFunctionFileName(str(functions))
            if not solution.exists() and not functions.exists():
                remark(f"{grid}: there is no {solution.name} beside it, so it has no fields.")
        return reader


def _describe(reader: Vtk, grid: Path, solution: Path) -> None:
    """VTK tells the variants of a binary file by its size. We do likewise for text."""
    with mapped(grid) as content:
        if b"\0" in content[:16]:
            reader.AutoDetectFormatOn()
            return
        head, words = content[:1_000_000].split(), count_words(content)
    counts = []
    for word in head:
        if not word.isdigit():
            break
        counts.append(int(word))
    for is_multi, axes, blanks in [(m, a, b) for m in (1, 0) for a in (3, 2) for b in (0, 1)]:
        blocks = counts[0] if is_multi and counts else 1
        start = is_multi + blocks * axes
        if start > len(counts):
            continue
        points = sum(math.prod(counts[at : at + axes]) for at in range(is_multi, start, axes))
        if words != start + points * (axes + blanks):
            continue
        if solution.exists():
            with mapped(solution) as content:
                if count_words(content) < start + 4 * blocks + points * (axes + 2):
                    raise damaged(solution, f"it is cut short, or not for the grid {grid.name}")
        reader.BinaryFileOff()
        reader.DoublePrecisionOn()
        reader.SetMultiGrid(is_multi)
        reader.SetTwoDimensionalGeometry(axes == 2)
        reader.SetIBlanking(blanks)
        return
    raise damaged(grid, "it is cut short, or not a PLOT3D grid: its size fits no variant")
