"""Tecplot, as text or binary. Zones with different solution times are steps."""

from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import Place
from vizdask.sources.remarks import remark
from vizdask.sources.vtk.assembly import add_field
from vizdask.sources.vtk.file_format import (
    Blocks,
    DataFile,
    Fields,
    Format,
    Timeline,
    Vtk,
    damaged,
)
from vizdask.sources.vtk.formats.tecplot.coordinates import axes_of
from vizdask.sources.vtk.formats.tecplot.grids import grid_of
from vizdask.sources.vtk.formats.tecplot.opening import grids_of, is_binary, open_file
from vizdask.sources.vtk.formats.tecplot.steps import steps_of
from vizdask.sources.vtk.formats.tecplot.text import first_time
from vizdask.sources.vtk.formats.tecplot.zones import TecplotFile, Zone, ZoneData

_AS_PARAVIEW = str.maketrans("()/", "[]_")


class Tecplot(Format):
    name, title, pattern = "tecplot", "Tecplot", "tec|tp|dat|plt"
    has_times = is_threadsafe = True

    def files(self, data_file: DataFile, fields: Fields) -> list[Path]:
        return [*grids_of(data_file.path)[:1], data_file.path]

    def check(self, data_file: DataFile, field: str) -> None:
        for path in self.files(data_file, (field,)):
            if is_binary(path):
                open_file(path)

    def timeline(self, path: Path) -> Timeline:
        file = open_file(path)
        steps = steps_of(file)
        meshes = {tuple(map(_mesh_sources, zones)) for zones in steps.zones}
        is_static = len(steps.times) > 1 and len(meshes) == 1
        fields = tuple(frozenset().union(*map(_active_names, zones)) for zones in steps.zones)
        is_varied = len(set(fields)) > 1 and file.kind == "full"
        return Timeline(tuple(steps.times), is_static, fields if is_varied else ())

    def stored_time(self, path: Path) -> float | None:
        if not is_binary(path) and (time := first_time(path)) is not None:
            return time
        return super().stored_time(path)

    def read(self, data_file: DataFile, fields: Fields) -> Blocks:
        file = open_file(data_file.path)
        steps = steps_of(file)
        if data_file.step >= len(steps.zones):
            raise damaged(file.path, f"it has only {len(steps.zones)} steps now")
        for note in sorted(file.notes):
            remark(f"{file.path}: {note}.")
        grid = _grid_file(file)
        blocks: Blocks = [(name, None) for name in steps.names]
        for place, zone in enumerate(steps.zones[data_file.step]):
            if zone.points and zone.cells and data_file.wants(name := steps.names[place]):
                blocks[place] = name, _read_zone(file, zone, grid, fields)
        _remark_on_overlap(file.path, [data for _, data in blocks if data])
        return blocks


def _mesh_sources(zone: Zone) -> tuple[object, ...]:
    axes = [axis for axis in axes_of(zone.variables, zone.is_solid)[0] if axis is not None]
    cells = zone.number if zone.cells_from is None else zone.cells_from
    points = [zone.shared.get(axis, zone.number) for axis in axes]
    return zone.shape if zone.kind == "ordered" else cells, *points


def _active_names(zone: Zone) -> set[str]:
    return {name for n, name in enumerate(_field_names(zone.variables)) if n not in zone.passive}


def _grid_file(file: TecplotFile) -> TecplotFile:
    if file.kind != "solution":
        return file
    if len(grids := grids_of(file.path)) != 1:
        found = ", ".join(grid.name for grid in grids[:4]) or "none"
        raise Place(file.path).error(
            f"this solution file needs one file with FILETYPE=GRID beside it, and has {found}. "
            "Put each grid in a folder with its solutions."
        )
    return open_file(grids[0])


def _read_zone(file: TecplotFile, zone: Zone, grid: TecplotFile, fields: Fields) -> Vtk:
    if not grid.zones:
        raise damaged(grid.path, "it has no zones")
    mesh = grid.zones[zone.number % len(grid.zones)]
    if (mesh.kind, mesh.points, mesh.cells) != (zone.kind, zone.points, zone.cells):
        raise file.fault(zone, f"the type or size is not that of the zone in {grid.path.name}")
    axes, is_assumed = axes_of(mesh.variables, mesh.is_solid)
    used = [axis for axis in axes if axis is not None]
    if max(used) >= len(mesh.variables) or mesh.on_cells & set(used) or mesh.passive >= set(used):
        raise Place(grid.path).error(
            f"zone {mesh.number + 1} has no coordinates at its points. Write X, Y and Z there."
        )
    if is_assumed:
        names = ", ".join(mesh.variables[axis] for axis in used)
        remark(f"{grid.path}: {names} are taken as the coordinates.")
    names_on_mesh = _wanted(mesh, fields, used)
    found = _gather(grid, mesh, {*used, *names_on_mesh}, with_lists=True)
    is_single = all(found.values[a].dtype == np.float32 for a in used if a in found.values)
    points = np.zeros((mesh.points, 3), np.float32 if is_single else np.float64)
    for column, axis in enumerate(axes):
        if axis in found.values:
            points[:, column] = found.values.pop(axis)
    data = grid_of(grid, mesh, points, found.lists)
    _add_fields(data, mesh, names_on_mesh, found.values)
    if grid is not file:
        names_here = _wanted(zone, fields, [])
        _add_fields(data, zone, names_here, _gather(file, zone, names_here, False).values)
    return data


def _wanted(zone: Zone, fields: Fields, axes: list[int]) -> dict[int, str]:
    return {
        variable: name
        for variable, name in enumerate(_field_names(zone.variables))
        if variable not in axes and (fields is None or name in fields)
    }


@lru_cache(maxsize=64)
def _field_names(variables: tuple[str, ...]) -> list[str]:
    names: dict[str, None] = {}
    for number, variable in enumerate(variables, 1):
        name = variable.translate(_AS_PARAVIEW)
        while not name or name in names:
            name = f"{name} V{number}".strip()
        names[name] = None
    return list(names)


def _gather(
    file: TecplotFile, zone: Zone, variables: Collection[int], with_lists: bool
) -> ZoneData:
    """From whichever zones store them. Passive variables have no values."""
    sources: dict[int, list[int]] = defaultdict(list)
    for variable in set(variables) - zone.passive:
        sources[zone.shared.get(variable, zone.number)].append(variable)
    with_cells = zone.number if zone.cells_from is None else zone.cells_from
    with_lists &= zone.kind != "ordered"
    found = ZoneData({}, [])
    for number in sorted({*sources, *[with_cells] * with_lists}):
        data = file.load(file.zones[number], sources[number], with_lists and number == with_cells)
        found.values |= data.values
        found.lists += data.lists
    return found


def _add_fields(data: Vtk, zone: Zone, names: dict[int, str], values: dict[int, Array]) -> None:
    for variable, name in names.items():
        if variable in values:
            add_field(
                data, "cell" if variable in zone.on_cells else "point", name, values[variable]
            )


def _remark_on_overlap(path: Path, zones: list[Vtk]) -> None:
    outlines = {(z.GetNumberOfCells(), z.GetBounds(), z.GetPoint(0)) for z in zones}
    if len(zones) > 1 and len(outlines) == 1:
        remark(
            f"{path}: its {len(zones)} zones have the same size and bounds, and are drawn "
            "together. If they are steps, give each a SOLUTIONTIME."
        )
