"""PLOT3D's files as blocks."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.files import stamp
from vizdask.sources.remarks import remark
from vizdask.sources.vtk.assembly import add_field, structured_grid
from vizdask.sources.vtk.file_format import (
    Blocks,
    DataFile,
    Fields,
    Format,
    Timeline,
    Vtk,
    check_present,
    damaged,
    mapped,
)
from vizdask.sources.vtk.formats.plot3d import names
from vizdask.sources.vtk.formats.plot3d.layouts import (
    Block,
    Shape,
    functions_in,
    grid_in,
    solution_in,
)
from vizdask.sources.vtk.formats.plot3d.streams import Stream, streams_of
from vizdask.sources.vtk.shapes import BLANKED_POINT

_LETTERS = re.compile(rb"(?i)(?!nan|inf)\b[a-z]{2}")


@dataclass(frozen=True)
class _Grid:
    shape: Shape
    points: Array
    blanks: Array | None


class Plot3d(Format):
    name, title, pattern = "plot3d", "PLOT3D", names.PATTERN
    has_times = True
    has_files_per_step = True
    is_threadsafe = True

    def files(self, data_file: DataFile, fields: Fields) -> list[Path]:
        files = names.files_of(data_file.path)
        return list(files if fields is None or fields else files[:1])

    def file_of(self, data_file: DataFile, field: str) -> Path:
        grid, solution, functions = names.files_of(data_file.path)
        return grid if field == "IBlank" else functions if "Function" in field else solution

    def check(self, data_file: DataFile, field: str) -> None:
        check_present(self.files(data_file, ())[0])
        check_present(self.file_of(data_file, field))

    def timeline(self, path: Path) -> Timeline:
        time = self.stored_time(path) or 0.0
        solution = names.files_of(path)[1]
        if time and not names.is_numbered(solution.name):
            remark(
                f"{solution}: its header's time, {time:g}, may be a count of iterations, so 0 is "
                "used. To use it, end the solution's name with a number."
            )
            time = 0.0
        return Timeline((time,), is_static=True)

    def stored_time(self, path: Path) -> float | None:
        grid, solution, _ = names.files_of(path)
        if solution != path and not solution.exists():
            return None
        with _beside(solution, grid, solution_in) as blocks:
            return blocks[0].time

    def read(self, data_file: DataFile, fields: Fields) -> Blocks:
        grid, solution, functions = names.files_of(data_file.path)
        meshes = [_mesh(block) for block in _grid(grid.absolute(), stamp(grid))]
        if fields is None and not solution.exists() and not functions.exists():
            remark(f"{grid}: there is no {solution.name} beside it, so it has no fields.")
        for path, layout, variables in (
            (solution, solution_in, _states),
            (functions, functions_in, _functions),
        ):
            is_needed = fields is None or any(self.file_of(data_file, f) == path for f in fields)
            is_there = path.exists() and not (path == functions and _is_program(path))
            if is_needed and (is_there or path == data_file.path):
                with _beside(path, grid, layout) as blocks:
                    for mesh, block in zip(meshes, blocks, strict=True):
                        _add(mesh, block, variables(block), fields)
        return [(f"block{n}" if len(meshes) > 1 else "", mesh) for n, mesh in enumerate(meshes)]


def _is_program(path: Path) -> bool:
    """`.f` is also the ending of Fortran's source."""
    with mapped(path) as content:
        head = content[:200]
    return path.suffix.lower() == ".f" and b"\0" not in head and bool(_LETTERS.search(head))


@contextmanager
def _opened(
    path: Path, layout: Callable[[Stream], Iterator[list[Block]]], otherwise: str
) -> Iterator[list[Block]]:
    with mapped(path) as content:
        found = (blocks for stream in streams_of(path, content) for blocks in layout(stream))
        if not (blocks := next(found, None)):
            raise damaged(path, f"it is cut short, or {otherwise}")
        yield blocks


@contextmanager
def _beside(
    path: Path, grid: Path, layout: Callable[..., Iterator[list[Block]]]
) -> Iterator[list[Block]]:
    shapes = [block.shape for block in _grid(grid.absolute(), stamp(grid))]
    with _opened(path, partial(layout, shapes=shapes), f"not for the grid {grid.name}") as blocks:
        yield blocks


@lru_cache(maxsize=1)  # it takes a stamp only so that a changed file is read again
def _grid(path: Path, version: object) -> list[_Grid]:
    with _opened(path, grid_in, "not a PLOT3D grid: its size fits no variant") as blocks:
        return [
            _Grid(b.shape, _vectors(b, range(b.variables)), b.blanks() if b.has_blanks else None)
            for b in blocks
        ]


def _vectors(block: Block, variables: range) -> Array:
    columns = [block.values(variable) for variable in variables]
    return np.stack([*columns, np.zeros_like(columns[0])][:3], axis=1)


def _mesh(grid: _Grid) -> Vtk:
    mesh = structured_grid((*grid.shape, 1)[:3], grid.points)
    if grid.blanks is not None:
        ghosts = np.where(grid.blanks == 0, BLANKED_POINT, 0).astype(np.uint8)
        add_field(mesh, "point", "vtkGhostType", ghosts)
        add_field(mesh, "point", "IBlank", grid.blanks)
    return mesh


def _states(block: Block) -> dict[str, range]:
    energy = len(block.shape) + 1
    usual = {"Density": range(1), "Momentum": range(1, energy)}
    # OVERFLOW's further variables, as ParaView calls them.
    others = ["StagnationEnergy", "Gamma"]
    others += [f"Species Density #{n + 1}" for n in range(block.species)]
    others += [f"Turb Field Quant #{n + 1}" for n in range(block.variables)]
    others = others[: block.variables - energy]
    return usual | {name: range(n, n + 1) for n, name in enumerate(others, energy)}


def _functions(block: Block) -> dict[str, range]:
    return {f"Function{n}": range(n, n + 1) for n in range(block.variables)}


def _add(mesh: Vtk, block: Block, variables: dict[str, range], fields: Fields) -> None:
    for name, places in variables.items():
        if fields is None or name in fields:
            values = block.values(places[0]) if len(places) == 1 else _vectors(block, places)
            add_field(mesh, "point", name, values)
