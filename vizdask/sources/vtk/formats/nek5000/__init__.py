"""Nek5000, nekRS and Neko. Each step has its own order, fields, precision and list of elements."""

import math
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import InputError, Place
from vizdask.sources.remarks import remark
from vizdask.sources.vtk.assembly import add_field
from vizdask.sources.vtk.file_format import (
    Blocks,
    DataFile,
    Fields,
    Format,
    Timeline,
    damaged,
)
from vizdask.sources.vtk.formats.nek5000.elements import at_order, by_point, grid_of
from vizdask.sources.vtk.formats.nek5000.field_file import (
    MESH,
    PRESSURE,
    VELOCITY,
    FieldFile,
    read_header,
)
from vizdask.sources.vtk.formats.nek5000.series import Series, read_series

_SPEED = "Velocity Magnitude"


class Nek5000(Format):
    name, title, pattern = "nek5000", "Nek5000", "nek5000"
    has_times = has_files_per_step = has_separate_elements = is_threadsafe = True

    def files(self, data_file: DataFile, fields: Fields) -> list[Path]:
        series = read_series(data_file.path)
        now, mesh = data_file.step, series.mesh_step(data_file.step)
        is_enough = fields == () and _shape(series, now) in (None, _shape(series, mesh))
        return [
            path for step in ([mesh] if is_enough else [mesh, now]) for path in _paths(series, step)
        ]

    def check(self, data_file: DataFile, field: str) -> None:
        series = read_series(data_file.path)
        for step in (series.mesh_step(data_file.step), data_file.step):
            for header in series.headers(step):
                header.check()

    def timeline(self, path: Path) -> Timeline:
        series = read_series(path)
        steps = series.written_steps() or [0]
        headers = [read_header(series.file(step)) for step in steps]
        if len(steps) < (listed := series.count or steps[-1] + 1):
            first = series.file(min(set(range(len(steps) + 1)) - set(steps))).name
            remark(f"{path}: {listed - len(steps)} of its files, from {first}, are not there.")
        meshes = {(series.mesh_step(s), h.shape) for s, h in zip(steps, headers, strict=True)}
        times = tuple(header.time for header in headers)
        return Timeline(times, len(meshes) == 1, tuple(map(_fields, headers)), tuple(steps))

    def read(self, data_file: DataFile, fields: Fields) -> Blocks:
        with np.errstate(all="ignore"):  # a run that diverged has values that are no numbers
            return self._read(read_series(data_file.path), data_file.step, fields)

    def _read(self, series: Series, step: int, fields: Fields) -> Blocks:
        now, mesh = _Step(series.headers(step)), _Step(series.headers(series.mesh_step(step)))
        if MESH not in mesh.first.components:
            raise Place(series.path).error(
                "none of its field files holds the mesh. Add the run's first file to the series."
            )
        is_flat = now.first.shape[0] == 1
        if not np.array_equal(now.numbers, mesh.numbers) or is_flat != (mesh.first.shape[0] == 1):
            raise damaged(now.first.path, f"its elements are not those of {mesh.first.path.name}")
        positions = mesh.values(MESH)
        if mesh.first.shape != now.first.shape:
            positions = at_order(positions, now.first.shape)
        data = grid_of(positions)
        for name in now.first.components:
            has_speed = name == VELOCITY and (fields is None or _SPEED in fields)
            if name != MESH and (fields is None or name in fields or has_speed):
                add_field(data, "point", name, values := by_point(now.values(name)))
                if has_speed:
                    add_field(data, "point", _SPEED, np.hypot.reduce(values, axis=1))
        return [("", data)]


class _Step:
    """Its elements are sorted by their numbers, since a restart may deal them out anew."""

    def __init__(self, headers: list[FieldFile]) -> None:
        self._headers, self.first = headers, headers[0]
        numbers = np.concatenate([header.numbers() for header in headers])
        self._order = np.argsort(numbers, kind="stable")
        self.numbers = numbers[self._order]

    def values(self, name: str) -> Array:
        values = np.concatenate([header.values(name) for header in self._headers])[self._order]
        if name == PRESSURE and self.first.has_gauss_pressure:
            shape = [max(count - 2, 1) for count in self.first.shape]
            stored = values.reshape(len(values), math.prod(self.first.shape))[:, : math.prod(shape)]
            return at_order(stored.reshape(-1, 1, *shape), self.first.shape, is_gauss=True)
        return values


def _fields(header: FieldFile) -> frozenset[str]:
    return frozenset([*header.components, *[_SPEED] * (VELOCITY in header.components)]) - {MESH}


def _shape(series: Series, step: int) -> tuple[int, ...] | None:
    try:
        return read_header(series.file(step)).shape
    except InputError:
        return None


def _paths(series: Series, step: int) -> list[Path]:
    try:
        return [header.path for header in series.headers(step)]
    except InputError:  # reading it will say why
        return [series.file(step)]
