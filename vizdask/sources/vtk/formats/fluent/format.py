"""Fluent: a case file for the mesh, and data files for the values. Either stands for a pair."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from vizdask._util.files import stamp
from vizdask.sources.remarks import remark
from vizdask.sources.vtk.assembly import add_field
from vizdask.sources.vtk.file_format import (
    Blocks,
    DataFile,
    Fields,
    Format,
    Timeline,
    damaged,
    mapped,
)
from vizdask.sources.vtk.formats import hdf5_contents
from vizdask.sources.vtk.formats.fluent import cff, classic_case, classic_data, sections
from vizdask.sources.vtk.formats.fluent.fields import fields_of
from vizdask.sources.vtk.formats.fluent.pairing import pair_of
from vizdask.sources.vtk.formats.fluent.variables import with_species
from vizdask.sources.vtk.formats.fluent.zones import ZoneMesh, meshes_of

_MOTION = {"GRID_FLUX", "SV_GRID_FLUX", "SV_CELL_GRID_V"}  # stored only where the mesh moves

_building = threading.Lock()


class Fluent(Format):
    name, title, pattern = "fluent", "Fluent", r"cas|cas\.gz|dat\.gz"
    advice = "If the files are sound, export them from Fluent as EnSight Gold or CGNS."
    has_times = True
    has_files_per_step = True
    is_threadsafe = True

    read_case = staticmethod(classic_case.read_case)
    values_in = staticmethod(classic_data.values_in)
    flow_time = staticmethod(classic_data.flow_time)

    def files(self, data_file: DataFile, fields: Fields) -> list[Path]:
        case, data = pair_of(data_file.path)
        return [case, data] if fields is None or fields else [case]

    def timeline(self, path: Path) -> Timeline:
        time = self.stored_time(path)
        return Timeline((time,) if time else ())  # a steady solution stays at 0

    def stored_time(self, path: Path) -> float | None:
        data = pair_of(path)[1]
        return self.flow_time(data) if data == path or data.exists() else None

    def check(self, data_file: DataFile, field: str) -> None:
        for path in pair_of(data_file.path):
            self.check_file(path)

    def check_file(self, path: Path) -> None:
        with mapped(path) as content:
            if content[:2] != sections.GZIP:
                sections.check_closed(path, content)

    def read(self, data_file: DataFile, fields: Fields) -> Blocks:
        case, data = pair_of(data_file.path)
        if case != data_file.path and not case.exists():
            raise damaged(case, f"there is no such file, and {data.name} needs it for its mesh")
        with _building:
            meshes, species = _meshes(self, case.absolute(), stamp(case))
        blocks = [(mesh.name, mesh.grid.NewInstance()) for mesh in meshes]
        for mesh, (_, grid) in zip(meshes, blocks, strict=True):
            grid.ShallowCopy(mesh.grid)
        if fields is not None and not fields:
            return blocks
        if data != data_file.path and not data.exists():
            remark(f"{case}: there is no {data.name} beside it, so it has no fields.")
            return blocks
        cells, faces = ([m.zone for m in meshes if (m.cells is None) == c] for c in (True, False))
        with self.values_in(data, cells, faces) as stored:
            found = fields_of(data, case, meshes, with_species(stored, species), fields)
        is_own = data.name.lower().rpartition(".dat")[0] == case.name.lower().rpartition(".cas")[0]
        if not is_own and any(values.name in _MOTION for values in stored):
            remark(
                f"{case}: its mesh moves, but a data file without a case file of its own is drawn "
                "on the mesh as it lies here. Have Fluent save the case with each step."
            )
        for (_, grid), arrays in zip(blocks, found, strict=True):
            for name, values in arrays.items():
                add_field(grid, "cell", name, values)
        return blocks


class FluentHdf(Fluent):
    name, title, pattern = "fluent-cff", "Fluent", r"cas\.h5|dat\.h5"

    read_case = staticmethod(cff.read_case)
    values_in = staticmethod(cff.values_in)
    flow_time = staticmethod(cff.flow_time)

    def check_file(self, path: Path) -> None:
        hdf5_contents.check(path)


@lru_cache(maxsize=1)  # it takes a stamp only so that a changed file is read again
def _meshes(format: Fluent, path: Path, version: object) -> tuple[list[ZoneMesh], Sequence[str]]:
    """And the names of the species."""
    case = format.read_case(path)
    return meshes_of(case), case.species
